//! Processes on macOS, as `ps` shows them. Only the variable marks a process, so fencing is best effort.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use super::daemons::CommandLine;
use super::{Marker, Process};

pub(super) fn mark(_: &mut Command, _: Marker) {}

pub(super) fn marks_are_proof() -> bool {
    false
}

pub(super) fn processes() -> io::Result<Vec<Process>> {
    let parse = |line: &str| {
        let mut words = line.split_whitespace();
        let (pid, parent) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let is_live = !words.next()?.starts_with('Z');
        is_live.then(|| Process { pid, parent, session: None, started: 0, marker: words.find_map(Marker::from_entry) })
    };
    Ok(ps(&["-axEww", "-o", "pid=,ppid=,stat=,command="])?.lines().filter_map(parse).collect())
}

pub(super) fn command_line(pid: i32) -> CommandLine {
    let column = |name| ps(&["-ww", "-o", name, "-p", &pid.to_string()]).unwrap_or_default();
    let args = column("command=").split_whitespace().map(String::from).collect();
    CommandLine { name: column("ucomm=").trim().into(), args }
}

fn ps(args: &[&str]) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&Command::new("/bin/ps").args(args).output()?.stdout).into_owned())
}

pub(super) fn signal(target: &Process, signals: &[Signal]) {
    let Some(pid) = Pid::from_raw(target.pid) else { return };
    for signal in signals {
        let _ = kill_process(pid, *signal);
    }
}

pub fn adopt_orphans() {}

pub fn own_executable() -> PathBuf {
    std::env::current_exe().unwrap_or_else(|_| "worktend".into())
}

pub fn die_with_parent(_: &mut Command) {}

pub fn release_memory() {}
