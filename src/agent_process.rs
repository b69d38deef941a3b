//! One agent process with its pipes and its adapter. Tasks and edit turns both drive agents through it.

use std::io::{ErrorKind, PipeReader, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::agents::{Adapter, AnswerPart, Launch, Lines, Notice, Outbox, Reader};
use crate::config::InstalledAgent;
use crate::evidence::AgentEvent;
use crate::home::create_private_dir;
use crate::platform::{self, FenceReport, Marker, Unkillable};

const CHUNK_BYTES: usize = 32 << 10;
/// A flood is read in turns of this size, so that commands and deadlines are never starved.
const TURN_BYTES: usize = 1 << 20;
/// How long an aborted agent has to close its run and report its usage.
const ABORT_GRACE: Duration = Duration::from_secs(1);
pub const TERMINATE_GRACE: Duration = Duration::from_secs(2);

/// Something that the agent reported. Events and notices keep their order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Event(AgentEvent),
    Answer(AnswerPart),
    Notice(Notice),
}

pub struct AgentProcess {
    protocol: Protocol,
    out: Outbox,
    lines: Lines,
    marker: Marker,
    stdin: Option<ChildStdin>,
    /// How much of the outbox's bytes the agent has taken.
    sent: usize,
    stdout: Option<ChildStdout>,
    /// Hangs up when the process ends. Its stdout cannot tell: a child may keep that open.
    exit: PipeReader,
}

struct Protocol {
    adapter: Box<dyn Adapter>,
    ordered: Vec<Report>,
}

impl Reader for Protocol {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        self.adapter.line(line, out);
        if !out.notices.is_empty() {
            self.collect(out);
        }
    }
}

impl Protocol {
    fn collect(&mut self, out: &mut Outbox) {
        self.ordered.extend(out.answer.drain(..).map(Report::Answer));
        self.ordered.extend(out.events.drain(..).map(Report::Event));
        self.ordered.extend(out.notices.drain(..).map(Report::Notice));
    }
}

impl AgentProcess {
    /// The agent is told to stop when the calling thread ends. `adjust` sets its stderr and environment.
    pub fn spawn(
        installed: &InstalledAgent,
        launch: Launch,
        marker: Marker,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<Self> {
        let mut command = Command::new(&installed.program);
        command.current_dir(&launch.cwd).env("PWD", &launch.cwd).process_group(0);
        create_private_dir(&launch.folder)?;
        let adapter = (installed.agent.adapter)(launch);
        let invocation = adapter.invocation();
        for (path, content) in &invocation.files {
            std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))?;
        }
        command.args(&installed.leading_args).args(invocation.args).args(&installed.trailing_args);
        command.envs(invocation.env).stdin(Stdio::piped()).stdout(Stdio::piped());
        marker.apply(&mut command);
        platform::die_with_parent(&mut command);
        adjust(&mut command);

        let (exit, held_until_exit) = std::io::pipe()?;
        let mut child = command.spawn().with_context(|| format!("cannot start {}", installed.program.display()))?;
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
        for pipe in [stdin.as_ref().map(AsFd::as_fd), stdout.as_ref().map(AsFd::as_fd)].into_iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        std::thread::Builder::new().spawn(move || drop((child.wait(), held_until_exit)))?;
        let protocol = Protocol { adapter, ordered: Vec::new() };
        Ok(Self { protocol, out: Outbox::default(), lines: Lines::default(), marker, stdin, sent: 0, stdout, exit })
    }

    /// Has the adapter say something. Nothing goes out before `write`.
    pub fn tell(&mut self, speak: impl FnOnce(&mut dyn Adapter, &mut Outbox)) {
        speak(self.protocol.adapter.as_mut(), &mut self.out);
    }

    /// Takes what the agent has written, without blocking. Returns the number of bytes.
    pub fn read(&mut self) -> usize {
        let (mut chunk, mut total) = ([MaybeUninit::uninit(); CHUNK_BYTES], 0);
        while let Some(stdout) = self.stdout.as_mut().filter(|_| total < TURN_BYTES) {
            match rustix::io::read(stdout, &mut chunk) {
                Err(Errno::AGAIN | Errno::INTR) => break,
                Ok(([], _)) | Err(_) => {
                    self.stdout = None;
                    self.lines.finish(&mut self.protocol, &mut self.out);
                }
                Ok((bytes, unused)) => {
                    self.lines.feed(bytes, &mut self.protocol, &mut self.out);
                    total += bytes.len();
                    if !unused.is_empty() {
                        break;
                    }
                }
            }
        }
        total
    }

    /// Sends what the agent will take, without blocking.
    pub fn write(&mut self) {
        while let Some(stdin) = self.stdin.as_mut().filter(|_| self.sent < self.out.stdin.len()) {
            match stdin.write(&self.out.stdin[self.sent..]) {
                Ok(bytes) => self.sent += bytes,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => return,
                Err(_) => self.stdin = None,
            }
        }
        (self.out.stdin, self.sent) = (Vec::new(), 0);
        self.stdin.take_if(|_| self.out.close_stdin);
    }

    /// The events that are waiting to be taken. None if a notice waits too, which never keeps.
    pub fn waiting_events(&self) -> Option<&[AgentEvent]> {
        (self.protocol.ordered.is_empty() && self.out.notices.is_empty()).then_some(&self.out.events)
    }

    pub fn take(&mut self) -> Vec<Report> {
        self.protocol.collect(&mut self.out);
        std::mem::take(&mut self.protocol.ordered)
    }

    /// Whether the process has ended. If so, all that it wrote has been read.
    pub fn has_exited(&mut self) -> bool {
        let now = rustix::event::Timespec::default();
        let exited = poll(&mut [PollFd::new(&self.exit, PollFlags::IN)], Some(&now)).is_ok_and(|ready| ready > 0);
        if exited {
            self.read();
            self.read();
        }
        exited
    }

    /// Blocks until the agent ends, can take more input or (if `listen`) has written, `also` is readable, or time is up.
    pub fn wait(&self, listen: bool, also: Option<BorrowedFd>, timeout: Option<Duration>) -> Woken {
        let stdout = self.stdout.as_ref().filter(|_| listen).map(AsFd::as_fd);
        let stdin = self.stdin.as_ref().filter(|_| !self.out.stdin.is_empty());
        let readable = [Some(self.exit.as_fd()), also, stdout].into_iter().flatten();
        let mut fds: Vec<_> = readable.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        fds.extend(stdin.map(|fd| PollFd::new(fd, PollFlags::OUT)));
        // An interrupted wait only makes the caller look again.
        let _ = poll(&mut fds, timeout.and_then(|timeout| timeout.try_into().ok()).as_ref());
        let ready = |index: usize| !fds[index].revents().is_empty();
        Woken { exited: ready(0), also: also.is_some() && ready(1) }
    }

    /// Asks the agent to stop its run, and gives it a moment to report what that used.
    pub fn abort(&mut self) {
        self.tell(|adapter, out| adapter.abort(out));
        let deadline = Instant::now() + ABORT_GRACE;
        while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| !self.has_settled()) {
            self.write();
            let woken = self.wait(true, None, Some(left));
            self.read();
            if woken.exited {
                break;
            }
        }
    }

    fn has_settled(&mut self) -> bool {
        self.protocol.collect(&mut self.out);
        self.protocol.ordered.iter().any(|report| matches!(report, Report::Event(AgentEvent::Settled(_))))
    }

    /// Ends the agent and all that it started. Its output is drained meanwhile, or it could not exit.
    pub fn fence(&mut self, spare: &[String]) -> Result<FenceReport, Unkillable> {
        self.stdin = None;
        let marker = self.marker;
        let fenced = std::thread::scope(|scope| {
            let fencing = scope.spawn(move || platform::fence(&marker, spare, TERMINATE_GRACE));
            while !fencing.is_finished() && !self.wait(true, None, Some(Duration::from_millis(20))).exited {
                self.read();
            }
            fencing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        self.has_exited();
        fenced
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Woken {
    pub exited: bool,
    pub also: bool,
}
