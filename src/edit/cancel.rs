use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The signal to stop a turn. Once raised it stays so, and it wakes a turn that waits for its agent.
pub struct Cancel {
    raised: UnixStream,
    raiser: UnixStream,
}

impl Cancel {
    pub fn new() -> io::Result<Self> {
        let (raised, raiser) = UnixStream::pair()?;
        raiser.set_nonblocking(true)?;
        Ok(Self { raised, raiser })
    }

    /// Raised by Ctrl-C, a hang-up or SIGTERM, which then no longer end the process.
    pub fn on_signals() -> io::Result<Self> {
        let cancel = Self::new()?;
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::low_level::pipe::register(signal, cancel.raiser.try_clone()?)?;
        }
        Ok(cancel)
    }

    pub fn raise(&self) {
        // A full socket is raised already.
        let _ = (&self.raiser).write(b"!");
    }

    pub fn is_raised(&self) -> bool {
        poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
    }
}

impl AsFd for Cancel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.raised.as_fd()
    }
}
