//! The keeper adopts orphans and starts the supervisor again if that dies.
//!
//! Both hold the task's lock, which each receives as its stdin. So the lock is never free between the
//! command that starts a task and the keeper's first step.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, WaitOptions};

use super::environment::program_folder;
use super::marker;
use crate::agent_process::TERMINATE_GRACE;
use crate::evidence::TaskId;
use crate::home::{Home, create_private_dir, open_private};
use crate::platform::{self, Marker};

pub const KEEPER: &str = "keeper";
pub const SUPERVISOR: &str = "supervisor";
const MAX_RESTARTS: u32 = 20;
/// A command run from a git hook inherits these, and they would point the agent's git at the main checkout.
const GIT_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// Starts a keeper in a session of its own, with the caller's environment. `lock` is the task's, already held.
pub fn spawn(home: &Home, task: TaskId, lock: File) -> Result<()> {
    link_program(home, task)?;
    let mut command = role(KEEPER, home, task, lock);
    command.current_dir("/").stdout(Stdio::null()).stderr(open_private(&home.log(task))?);
    for variable in GIT_VARIABLES {
        command.env_remove(variable);
    }
    Marker::disown(&mut command);
    // SAFETY: setsid is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut keeper = command.spawn().context("cannot start the task's supervisor")?;
    // The screen outlives many keepers, and must not collect zombies.
    std::thread::spawn(move || keeper.wait());
    Ok(())
}

/// The `main` of both roles. `args` are the home and the task's id.
pub fn main(role: &str, args: &[std::ffi::OsString]) -> Result<()> {
    let [root, id] = args else { bail!("`worktend {role}` is started by Worktend itself") };
    let (home, task) = (Home::at(PathBuf::from(root)), TaskId(id.to_string_lossy().parse()?));
    // Moved to a close-on-exec descriptor, so that no other child can inherit the lock.
    let lock = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    if role == KEEPER { keep(&home, task, &lock) } else { super::supervise(&home, task) }
}

fn keep(home: &Home, task: TaskId, lock: &File) -> Result<()> {
    platform::adopt_orphans();
    for restarts in 0..=MAX_RESTARTS {
        std::thread::sleep(Duration::from_millis(50) * restarts.saturating_sub(1));
        let supervisor = Pid::from_child(&role(SUPERVISOR, home, task, lock.try_clone()?).spawn()?);
        let status = loop {
            match rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))? {
                Some((pid, status)) if pid == supervisor => break status,
                _ => {}
            }
        };
        if status.exit_status() == Some(0) {
            return Ok(());
        }
    }
    platform::fence(&marker(home, task), &[], TERMINATE_GRACE)?;
    bail!("the supervisor died {} times, so the task was stopped; `worktend resume` continues it", MAX_RESTARTS + 1)
}

fn role(role: &str, home: &Home, task: TaskId, lock: File) -> Command {
    let mut command = Command::new(platform::own_executable());
    command.arg0("worktend").arg(role).arg(&home.root).arg(task.to_string()).stdin(lock);
    command
}

/// Lets the agent run `worktend ask` wherever this binary was installed.
fn link_program(home: &Home, task: TaskId) -> Result<()> {
    let (folder, program) = (program_folder(home, task), std::env::current_exe()?);
    let link = folder.join("worktend");
    // After an upgrade a long-lived screen's own path is gone, and the old link is the better one.
    if program.exists() && link.read_link().ok().as_ref() != Some(&program) {
        create_private_dir(&folder)?;
        let _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(program, link)?;
    }
    Ok(())
}
