//! Hangs and kills: the task goes on in the same session, or says why it cannot.

use std::path::Path;

use serde_json::Value;
use worktend::evidence::FenceCause::Silence;
use worktend::evidence::WatchdogEvent::{FenceOpened, Fenced, ResumeCharged, Suspected};
use worktend::evidence::{Event, Stamped};
use worktend::home::Home;
use worktend::store::Reader;

use crate::provider::Part::{Hang, Pause, PingForever, Text, Think};
use crate::provider::{PROMPT, Step, reply};
use crate::rig::{Rig, TASK, TEST, TOOL_OUTPUT};
use crate::support::kill;

/// An agent's start is silence too, so the fence leaves time for one on a busy machine.
const IMPATIENT: &str = "meaningful_silence_secs = 2\nprobe_grace_secs = 1\nfence_after_secs = 15";

pub fn a_hang_before_headers_is_resumed(rig: Rig) {
    recovers_from(&rig, Step::Silence);
}

pub fn a_hang_mid_stream_is_resumed(rig: Rig) {
    recovers_from(&rig, reply([Think, Text("Half an answer"), Hang]));
}

pub fn a_hang_with_only_pings_is_resumed(rig: Rig) {
    recovers_from(&rig, reply([PingForever]));
}

fn recovers_from(rig: &Rig, hang: Step) {
    rig.set_watchdog(IMPATIENT);
    rig.run([rig.shell(TEST), hang]);
    rig.until_hangs(1);
    let suspect =
        rig.until(TASK, |task| task["phase"] == "Suspect" && !task["watchdog"]["probe_answered_at"].is_null());
    let task = rig.end(0);
    // Fencing is over too soon to be seen by polling.
    let (store, stored) = Reader::open_at(&Home::at(rig.home.clone()), None, TASK).unwrap();
    let of_watchdog = |stamped: Stamped| if let Event::Watchdog(event) = stamped.event { Some(event) } else { None };
    let steps: Vec<_> = store.events(stored.id).unwrap().into_iter().filter_map(of_watchdog).collect();
    let is_recovery = |steps: &[_]| matches!(steps, [Suspected, FenceOpened(Silence), Fenced(_), ResumeCharged]);
    assert!(steps.windows(4).any(is_recovery), "{steps:?}");
    assert_resumed_once(rig, &suspect, &task);
    assert!(rig.provider.last_request().contains(TOOL_OUTPUT));
}

#[track_caller]
fn assert_resumed_once(rig: &Rig, before: &Value, after: &Value) {
    assert!(before["session_id"].is_string() && before["session_id"] == after["session_id"], "{after:#}");
    let (source, watchdog) = (&after["source"], &after["watchdog"]);
    assert_eq!([&source["attempt"], &source["continuation_epoch"], &watchdog["continuations"]], [1, 1, 1]);
    assert_eq!([&source["process_epoch"], &watchdog["attested"]], [&Value::from(2), &Value::from(true)]);
    assert_eq!(watchdog["last_fence"]["best_effort"], false);
    assert_eq!(rig.provider.last_request().matches(PROMPT).count(), 1, "the history holds the prompt once");
}

pub fn an_endless_hang_stalls_and_resume_grants_one_more(rig: Rig) {
    rig.set_watchdog(IMPATIENT);
    rig.provider.always(Step::Silence);
    rig.run([]);
    rig.until_hangs(4);
    let stalled = rig.rest(TASK, 3);
    assert_eq!(stalled["watchdog"]["hold_reason"], "continuations-spent");
    assert_eq!(stalled["watchdog"]["continuations"], 3);
    assert_eq!(rig.provider.record().hangs, 4);

    rig.provider.script([reply([Text("Back again.")])]);
    rig.ok(&["resume", TASK]);
    let task = rig.end(0);
    assert_eq!(task["watchdog"]["continuations"], 4);
    assert_eq!(task["session_id"], stalled["session_id"]);
}

pub fn a_kill_mid_tool_is_resumed_with_usage_counted_once(rig: Rig) {
    rig.hold_tests();
    rig.run([rig.shell("ls"), rig.shell(TEST), reply([Text("Back again."), Pause])]);
    let strays = rig.until_test_is_held();
    rig.until_session_is_written();
    let before = rig.status(TASK);
    kill_agent(&rig);
    rig.until(TASK, |task| task["phase"] == "Generating" && task["watchdog"]["continuations"] == 1);
    assert!(rig.processes().iter().all(|(pid, _)| !strays.contains(pid)), "the old command runs beside the new agent");
    rig.release_tests();
    rig.provider.release();
    let task = rig.end(0);
    assert_resumed_once(&rig, &before, &task);
    assert!(rig.provider.last_request().contains("effect is unknown"));
}

/// Kills the agent's own processes, and none of its commands.
fn kill_agent(rig: &Rig) {
    let is_agent = |line: &str| {
        line.trim() == "pi" || ["stream-json", "app-server", "bridge.mjs"].iter().any(|it| line.contains(it))
    };
    let agents: Vec<_> = rig.processes().into_iter().filter(|(_, line)| is_agent(line)).collect();
    assert!(!agents.is_empty(), "{:#?}", rig.processes());
    agents.into_iter().for_each(|(pid, _)| kill(pid));
}

pub fn a_lost_session_is_not_replaced_by_a_new_one(rig: Rig) {
    rig.run([]);
    rig.end(0);
    rig.until_no_process();
    assert!(remove_session_files(&rig.root) > 0);
    rig.ok(&["say", TASK, "one more thing"]);
    assert_eq!(rig.rest(TASK, 3)["watchdog"]["hold_reason"], "session-not-attested");
    assert_eq!(rig.provider.record().requests.len(), 1);
}

fn remove_session_files(folder: &Path) -> usize {
    let remove = |entry: std::fs::DirEntry| match entry.path() {
        path if entry.file_type().unwrap().is_dir() => remove_session_files(&path),
        path if path.extension().is_some_and(|end| end == "jsonl") => usize::from(std::fs::remove_file(path).is_ok()),
        _ => 0,
    };
    std::fs::read_dir(folder).unwrap().flatten().map(remove).sum()
}
