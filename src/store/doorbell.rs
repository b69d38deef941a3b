use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};

use crate::evidence::TaskId;
use crate::home::{Home, create_private_dir};

/// The supervisor's bell lies in the mailbox, where a sandboxed `worktend ask` can ring it.
pub const BELL: &str = "bell";

/// A named pipe that becomes readable when there is something new in the store. It carries no data.
pub struct Doorbell {
    pipe: Arc<File>,
    path: PathBuf,
}

impl Doorbell {
    /// Rung after every commit.
    pub fn for_viewer(home: &Home) -> Result<Self> {
        Self::install(home, home.run("viewers").join(uuid::Uuid::new_v4().to_string()))
    }

    pub fn for_supervisor(home: &Home, task: TaskId) -> Result<Self> {
        Self::install(home, supervisor_bell(home, task))
    }

    fn install(home: &Home, path: PathBuf) -> Result<Self> {
        create_private_dir(path.parent().unwrap_or(&path))?;
        // A bell that nobody holds is swept away, so it is opened before it is put in place.
        let draft = home.run(&uuid::Uuid::new_v4().to_string());
        let name = std::ffi::CString::new(draft.as_os_str().as_bytes())?;
        // SAFETY: `name` is a valid C string.
        unsafe { libc::mkfifo(name.as_ptr(), 0o600) };
        let opened = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&draft);
        let pipe = opened.with_context(|| format!("cannot make a named pipe in {}", home.run("").display()))?;
        std::fs::rename(&draft, &path)?;
        Ok(Self { pipe: Arc::new(pipe), path })
    }

    /// Rings this bell from another thread.
    pub fn ringer(&self) -> impl Fn() + Send + Sync + 'static {
        let pipe = Arc::clone(&self.pipe);
        // A full pipe is already ringing.
        move || drop((&*pipe).write(b"!"))
    }

    /// Stops the ringing. Read the store after this, not before.
    pub fn silence(&self) {
        let mut rings = [0; 4096];
        while matches!((&*self.pipe).read(&mut rings), Ok(4096)) {}
    }

    /// Blocks until the bell rings or the time is up, and silences it.
    pub fn wait(&self, timeout: Option<Duration>) {
        let timeout = timeout.and_then(|timeout| timeout.try_into().ok());
        // An interrupted wait only makes the caller look again.
        let _ = poll(&mut [PollFd::new(self, PollFlags::IN)], timeout.as_ref());
        self.silence();
    }
}

impl AsFd for Doorbell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

impl Drop for Doorbell {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn supervisor_bell(home: &Home, task: TaskId) -> PathBuf {
    home.mailbox(task).join(BELL)
}

pub fn ring_supervisor(home: &Home, task: TaskId) {
    // A supervisor that has no bell yet reads the store when it starts.
    let _ = ring(&supervisor_bell(home, task));
}

pub fn ring_viewers(home: &Home) {
    for bell in std::fs::read_dir(home.run("viewers")).into_iter().flatten().flatten() {
        if ring(&bell.path()).is_err_and(|error| error.raw_os_error() == Some(libc::ENXIO)) {
            let _ = std::fs::remove_file(bell.path());
        }
    }
}

pub fn ring(bell: &Path) -> std::io::Result<()> {
    File::options().write(true).custom_flags(libc::O_NONBLOCK).open(bell)?.write_all(b"!")
}
