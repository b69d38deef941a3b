use std::process::{Command, Stdio};

use super::Supervisor;
use crate::progress::{Phase, Task};

impl Supervisor {
    /// Runs the user's `notify_command` once when the task comes to wait, stall or end.
    pub(super) fn notify(&self, before: &Task) {
        let (task, Some(script)) = (&self.task, &self.settings.notify_command) else { return };
        let event = if task.summary.is_some() && before.summary.is_none() {
            task.state().as_str()
        } else if task.phase == Phase::Stalled && task.run.holds != before.run.holds {
            "stalled"
        } else if task.last_wait != before.last_wait {
            "waiting"
        } else {
            return;
        };
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).stdin(Stdio::null()).stdout(Stdio::null());
        command.env("WORKTEND_TASK", task.name().as_str()).env("WORKTEND_EVENT", event);
        match command.env("WORKTEND_REASON", task.reason().unwrap_or_default()).spawn() {
            Ok(mut child) => drop(std::thread::spawn(move || child.wait())),
            Err(error) => self.note(format_args!("cannot run notify_command: {error}")),
        }
    }
}
