//! Processes on Linux. The mark is the soft `RLIMIT_LOCKS`: the kernel has not enforced it since 2.4,
//! and it is inherited through `setsid`, `exec` and `env -i`.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io, ptr};

use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal};

use super::daemons::CommandLine;
use super::{Marker, Process};

/// On a machine where short processes come and go without pause, listing has to stop somewhere.
const MOST_LISTINGS: usize = 64;

pub(super) fn mark(command: &mut Command, marker: Marker) {
    if marks_are_proof() {
        let limit = Rlimit { current: Some(marker.0), maximum: None };
        // SAFETY: one system call, with no allocation or lock.
        unsafe { command.pre_exec(move || Ok(process::setrlimit(Resource::Locks, limit)?)) };
    }
}

/// Under a hard limit there is no room for the token, and only the variable is left.
pub(super) fn marks_are_proof() -> bool {
    process::getrlimit(Resource::Locks).maximum.is_none()
}

pub(super) fn processes() -> io::Result<Vec<Process>> {
    let marker_of = if marks_are_proof() { marker_in_limit } else { marker_in_environment };
    let (mut seen, mut live) = (HashSet::new(), Vec::new());
    for _ in 0..MOST_LISTINGS {
        let mut complete = true;
        for entry in fs::read_dir("/proc")? {
            let pid = entry?.file_name().to_str().and_then(|name| name.parse().ok());
            let Some(pid) = pid.filter(|pid| seen.insert(*pid)) else { continue };
            // The mark is read between two looks at the process, so it cannot be a successor's.
            match read_stat(pid).map(|first| (first, marker_of(pid))) {
                Some((first, marker)) if marker.is_none() && exists(pid) => live.push(first),
                Some((first, marker)) if is_alive(&first) => live.push(Process { marker, ..first }),
                // It may have forked before it went, and the child is not in this listing.
                _ => complete = false,
            }
        }
        if complete {
            break;
        }
    }
    Ok(live)
}

fn exists(pid: i32) -> bool {
    Pid::from_raw(pid).is_some_and(|pid| process::test_kill_process(pid) != Err(Errno::SRCH))
}

fn is_alive(process: &Process) -> bool {
    read_stat(process.pid).is_some_and(|now| now.started == process.started)
}

pub(super) fn read_stat(pid: i32) -> Option<Process> {
    let stat = read(pid, "stat");
    // The name before the fields may hold spaces and brackets.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let (state, parent, threads, started) = (fields.first()?, fields.get(1)?, fields.get(17)?, fields.get(19)?);
    // A process whose main thread has left shows as a zombie while its other threads run.
    if matches!(*state, "Z" | "X") && matches!(*threads, "0" | "1") {
        return None;
    }
    let session = fields.get(3)?.parse().ok();
    Some(Process { pid, parent: parent.parse().ok()?, session, started: started.parse().ok()?, marker: None })
}

fn marker_in_limit(pid: i32) -> Option<Marker> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: no new limit is set, and the old one is written to a live struct.
    if unsafe { libc::prlimit64(pid, libc::RLIMIT_LOCKS, ptr::null(), &mut limit) } == 0 {
        return Marker::from_token(limit.rlim_cur);
    }
    // Slower, but readable for a process that has changed its user or group.
    let limits = read(pid, "limits");
    Marker::from_token(limits.split_once("Max file locks")?.1.split_whitespace().next()?.parse().ok()?)
}

fn marker_in_environment(pid: i32) -> Option<Marker> {
    read(pid, "environ").split('\0').find_map(Marker::from_entry)
}

pub(super) fn command_line(pid: i32) -> CommandLine {
    let args = read(pid, "cmdline").split_terminator('\0').map(String::from).collect();
    CommandLine { name: read(pid, "comm").trim_end().into(), args }
}

/// Empty once the process is gone.
pub(super) fn read(pid: i32, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into_owned()
}

/// A signal that fails needs no report: the next scan finds the process again.
pub(super) fn signal(target: &Process, signals: &[Signal]) {
    let Some(pid) = Pid::from_raw(target.pid) else { return };
    let handle = process::pidfd_open(pid, PidfdFlags::empty());
    // Checked with the handle open, so the handle cannot be to a process that reused the pid.
    if !is_alive(target) {
        return;
    }
    for signal in signals {
        let _ = match &handle {
            Ok(handle) => process::pidfd_send_signal(handle, *signal),
            // Kernels before 5.3 and some containers have no pidfd.
            Err(_) => process::kill_process(pid, *signal),
        };
    }
}

/// Makes this process the parent of its orphaned descendants. It must then reap them.
pub fn adopt_orphans() {
    // Fencing does not depend on it, so a refusal is harmless.
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// This very program, even after the file was replaced. For this process to execute, not to pass on.
pub fn own_executable() -> PathBuf {
    let running = PathBuf::from("/proc/self/exe");
    let file_id = |path: &PathBuf| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    // The real path is preferred because it gives the process its name in `ps`.
    fs::read_link(&running).ok().filter(|path| file_id(path) == file_id(&running)).unwrap_or(running)
}

/// The command's process gets SIGTERM when the *thread* that spawned it ends.
pub fn die_with_parent(command: &mut Command) {
    let parent = process::getpid();
    let ask_for_signal = move || {
        process::set_parent_process_death_signal(Some(Signal::TERM))?;
        // The parent may have died before the request was made.
        if process::getppid() == Some(parent) { Ok(()) } else { Err(Errno::SRCH.into()) }
    };
    // SAFETY: two system calls, with no allocation or lock.
    unsafe { command.pre_exec(ask_for_signal) };
}

/// Returns freed memory to the system, which glibc does not do for the middle of its heap.
pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer and is thread-safe.
    unsafe {
        libc::malloc_trim(0);
    }
}
