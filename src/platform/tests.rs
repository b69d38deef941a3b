use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::*;

const LONG: Duration = Duration::from_secs(60);

fn unique_marker() -> Marker {
    Marker::new(&uuid::Uuid::new_v4().to_string())
}

fn shell(marker: Marker, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    marker.apply(&mut command);
    command
}

/// Returns once the script has printed a line.
fn start(command: &mut Command) -> Child {
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

/// Every process that a script starts holds its pipe, so the pipe's end is a proof apart from the scan.
fn assert_all_gone(mut child: Child) {
    let mut pipe = child.stdout.take().unwrap();
    rustix::fs::fcntl_setfl(&pipe, rustix::fs::OFlags::NONBLOCK).unwrap();
    pipe.read_to_end(&mut Vec::new()).expect("a process still holds the pipe");
    child.wait().unwrap();
}

#[test]
fn an_orphan_in_its_own_session_with_no_environment_is_ended() {
    let marker = unique_marker();
    let child = start(&mut shell(marker, "setsid -f env -i /bin/sh -c 'echo up; exec sleep 600'"));
    let report = fence(&marker, &[], LONG).unwrap();
    assert!(report.ended >= 1 && !report.best_effort, "{report:?}");
    assert_all_gone(child);
}

#[test]
fn a_descendant_that_shed_its_mark_and_ignores_sigterm_is_killed_after_its_parent() {
    let marker = unique_marker();
    let script = "(ulimit -x unlimited; trap '' TERM; echo up; exec env -i /bin/sleep 600) & wait";
    let child = start(&mut shell(marker, script));
    assert_eq!(own_processes(&marker), 2);
    assert_eq!(fence(&marker, &[], Duration::from_millis(50)).unwrap().ended, 2);
    assert_all_gone(child);
}

#[test]
fn a_stopped_process_gets_to_handle_sigterm() {
    let marker = unique_marker();
    let mut child = start(&mut shell(marker, "trap 'exit 7' TERM; echo up; while :; do read -t 0.05; done"));
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::STOP).unwrap();
    fence(&marker, &[], LONG).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

#[test]
fn a_process_that_keeps_moving_to_a_new_pid_is_caught() {
    let marker = unique_marker();
    let script = "trap '' TERM; hop() { [ $1 -gt 0 ] && hop $(($1 - 1)) & }; echo up; hop 2000";
    let child = start(&mut shell(marker, script));
    fence(&marker, &[], Duration::ZERO).unwrap();
    assert_all_gone(child);
}

#[test]
fn another_task_is_left_alone() {
    let (ours, theirs) = (unique_marker(), unique_marker());
    let mut other = start(&mut shell(theirs, "echo up; read"));
    let script = format!("(ulimit -Sx {}; echo up; exec sleep 600) & wait", theirs.0);
    let parent = start(&mut shell(ours, &script));
    assert_eq!(fence(&ours, &[], LONG).unwrap().ended, 1);
    assert!(other.try_wait().unwrap().is_none());
    assert_eq!(fence(&theirs, &[], LONG).unwrap().ended, 2);
    assert_all_gone(parent);
    assert_all_gone(other);
}

#[test]
fn a_disowned_process_belongs_to_no_task() {
    let marker = unique_marker();
    let mut command = shell(marker, "echo up; read; test -z \"$WORKTEND_MARK\"");
    Marker::disown(&mut command);
    let mut keeper = start(&mut command);
    assert_eq!(fence(&marker, &[], LONG).unwrap().ended, 0);
    assert!(keeper.wait().unwrap().success());
}

#[test]
fn a_shared_daemon_and_its_descendants_are_spared_and_listed() {
    let marker = unique_marker();
    let child = start(&mut shell(marker, "(exec -a buildd bash -c 'sleep 600 & echo up; wait') & wait"));
    let report = fence(&marker, &["buildd".into()], LONG).unwrap();
    assert_eq!((report.ended, report.spared.len()), (1, 1));
    assert_eq!(fence(&marker, &[], LONG).unwrap().ended, 2);
    assert_all_gone(child);
}

#[test]
fn an_orphan_in_a_session_of_a_shared_daemon_is_spared_with_it() {
    let marker = unique_marker();
    let script = "setsid -f bash -c \"exec -a buildd bash -c '(sleep 600 &); echo up; read'\"";
    let mut child = start(&mut shell(marker, script));
    let _keeps_it_reading = child.stdin.take();
    child.wait().unwrap();
    assert_eq!(fence(&marker, &["buildd".into()], LONG).unwrap().ended, 0);
    assert_eq!(fence(&marker, &[], LONG).unwrap().ended, 2);
    assert_all_gone(child);
}

#[test]
fn a_process_that_only_shares_a_pid_is_not_signalled() {
    let mut child = start(&mut shell(unique_marker(), "echo up; read; exit 3"));
    let earlier = Process { pid: child.id().cast_signed(), parent: 1, session: None, started: 0, marker: None };
    system::signal(&earlier, &[rustix::process::Signal::KILL]);
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn a_child_can_be_made_to_die_with_its_parent() {
    let spawn = || {
        let mut command = shell(unique_marker(), "echo up; exec sleep 60");
        die_with_parent(&mut command);
        start(&mut command)
    };
    let mut child = std::thread::spawn(spawn).join().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
}
