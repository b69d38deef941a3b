//! Blocking work that a cancel must be able to interrupt: git, setup and verify.

use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{TryRecvError, channel};
use std::time::Duration;

use anyhow::{Result, bail};

use super::{Supervisor, TaskEnvironment, marker};
use crate::watchdog;
use crate::worktree::git::Git;

const TICK: Duration = Duration::from_secs(1);

impl Supervisor {
    /// Runs `job` on a thread while commands, deadlines and the observer are served; `tick` runs in between.
    /// Gives nothing if the task was fenced meanwhile, which ends the job's processes.
    pub(super) fn run_job<T: Send + 'static>(
        &mut self,
        job: impl FnOnce() -> T + Send + 'static,
        mut tick: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<Option<T>> {
        let ((sender, outcome), ring, source) = (channel(), self.bell.ringer(), self.task.source);
        std::thread::Builder::new().spawn(move || {
            let _ = sender.send(job());
            ring();
        })?;
        loop {
            let fenced = self.task.source != source;
            match outcome.try_recv() {
                Ok(outcome) => return Ok((!fenced).then_some(outcome)),
                Err(TryRecvError::Disconnected) => bail!("a job of the supervisor panicked"),
                Err(TryRecvError::Empty) if fenced && self.sweep()?.is_none() => return Ok(None),
                Err(TryRecvError::Empty) => {}
            }
            self.idle(Some(TICK))?;
            tick(self)?;
            if watchdog::due(&self.task.watch, crate::platform::now()).is_some() {
                self.change(|change| {
                    watchdog::due(&change.task().watch, change.now).map_or(Ok(()), |event| change.record(event))
                })?;
            }
        }
    }

    /// Git in `folder`, with its processes and hooks marked as the task's own.
    pub(super) fn git(&self, folder: &std::path::Path) -> Git {
        let marker = marker(self.home(), self.task.id);
        let patience = Duration::from_secs(self.task.watch.policy.tool_lease_secs.get());
        Git::new(folder).patience(patience).with(Arc::new(move |command: &mut Command| marker.apply(command)))
    }

    /// A job that runs a command from the settings in the worktree, with its output in the log.
    pub(super) fn script(
        &self,
        role: &str,
        script: &str,
    ) -> Result<impl FnOnce() -> std::io::Result<ExitStatus> + use<>> {
        self.note(format_args!("{role}: {script}"));
        let mut command = TaskEnvironment::of(self.home(), &self.task).shell(script, &self.task.spec.worktree);
        command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        Ok(move || command.status())
    }

    /// Logs how a script ended, and tells whether it passed.
    pub(super) fn passed(&self, role: &str, status: std::io::Result<ExitStatus>) -> bool {
        match &status {
            Ok(status) if status.success() => self.note(format_args!("{role} passed")),
            Ok(status) => self.note(format_args!("{role} failed with {status}")),
            Err(error) => self.note(format_args!("{role} could not be run: {error}")),
        }
        status.is_ok_and(|status| status.success())
    }
}
