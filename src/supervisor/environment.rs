use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::mailbox::MAILBOX_VARIABLE;
use crate::evidence::TaskId;
use crate::home::Home;
use crate::platform::Marker;
use crate::progress::Task;

/// Below the range from which systems pick ports by themselves.
const PORTS: std::ops::Range<i64> = 20_000..32_000;

/// The mark on every process of a task, by which a fence finds them.
pub fn marker(home: &Home, task: TaskId) -> Marker {
    // The same home can be named through a symbolic link.
    let root = home.root.canonicalize().unwrap_or_else(|_| home.root.clone());
    Marker::new(&format!("{} {task}", root.display()))
}

/// A folder on the task's PATH that holds only `worktend`.
pub(super) fn program_folder(home: &Home, task: TaskId) -> PathBuf {
    home.sessions(task).join("bin")
}

/// What the agent, setup and verify find in their environment.
#[derive(Clone)]
pub struct TaskEnvironment {
    pub marker: Marker,
    variables: Vec<(&'static str, OsString)>,
}

impl TaskEnvironment {
    pub fn of(home: &Home, task: &Task) -> Self {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [program_folder(home, task.id)].into_iter().chain(std::env::split_paths(&inherited));
        let path = std::env::join_paths(folders).unwrap_or(inherited.clone());
        let port = PORTS.start + task.id.0 % (PORTS.end - PORTS.start);
        let variables = vec![
            ("PATH", path),
            ("WORKTEND_TASK", task.name().as_str().into()),
            ("WORKTEND_PORT", port.to_string().into()),
            (MAILBOX_VARIABLE, home.mailbox(task.id).into()),
        ];
        Self { marker: marker(home, task.id), variables }
    }

    pub fn set_variables(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
    }

    /// A command from the settings, marked as the task's own and with nothing to read.
    pub fn shell(&self, script: &str, folder: &Path) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(folder).env("PWD", folder).stdin(Stdio::null()).process_group(0);
        self.set_variables(&mut command);
        self.marker.apply(&mut command);
        command
    }
}
