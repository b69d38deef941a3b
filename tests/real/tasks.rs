//! A task's ordinary life: work, errors, messages and cancelling.

use crate::provider::Part::{Disconnect, Hang, Pause, Text, Think};
use crate::provider::{FINISHED, PROMPT, Step, reply};
use crate::rig::{Rig, TASK, TEST, TOOL_OUTPUT};
use crate::support::{kill, text};

pub fn thinks_writes_and_tests_to_done_with_exact_usage(rig: Rig) {
    let before = rig.git(&["rev-parse", "HEAD"]);
    rig.hold_tests();
    rig.run([reply([Pause, Think, Pause, Text("I will add a file."), Pause, (rig.subject.shell)("ls")])]);
    let write = (rig.subject.write)(&rig.file("greeting.txt"), "héllo 日本語");
    rig.provider.script([reply([write]), rig.shell(TEST), reply([Think, Text(FINISHED)])]);
    for phase in ["Waiting provider", "Thinking", "Generating"] {
        let task = rig.until_phase(TASK, phase);
        assert!(task["tokens"]["output"].is_null() && task["usage"]["total"].is_null(), "{task:#}");
        rig.provider.release();
    }
    rig.until_test_is_held();
    rig.assert_no_canary();
    rig.release_tests();

    let task = rig.end(0);
    assert_eq!([&task["tools"]["started"], &task["tools"]["failed"]], [3, 0]);
    assert_eq!(task["usage"]["possibly_unattributed"], false);
    assert_eq!(rig.provider.record().requests.len(), 4);
    assert!(rig.provider.last_request().contains(TOOL_OUTPUT));
    let output = rig.ok(&["output", TASK]);
    assert_eq!([output.matches("I will add a file.").count(), output.matches(FINISHED).count()], [1, 1], "{output}");
    assert_eq!(rig.git(&["diff", "--name-only", "main", "worktend/job"]), "greeting.txt");
    assert_eq!(rig.git(&["show", "worktend/job:greeting.txt"]), "héllo 日本語");
    assert_eq!(
        (rig.git(&["rev-parse", "HEAD"]), rig.git(&["status", "--porcelain", "--ignored"])),
        (before, "".into())
    );
}

pub fn a_bad_key_fails_as_auth(rig: Rig) {
    rig.provider.always(Step::Error(401));
    rig.run([]);
    assert_eq!(rig.end(1)["reason"], "auth");
    // Left alone, Claude Code would try eleven times.
    assert!(rig.provider.record().requests.len() <= 4);
}

pub fn a_rejected_request_fails_as_provider(rig: Rig) {
    rig.provider.always(Step::Error(400));
    rig.run([rig.shell(TEST)]);
    assert_eq!(rig.end(1)["reason"], "provider");
}

pub fn a_dropped_stream_is_retried(rig: Rig) {
    rig.run([rig.shell(TEST), reply([Think, Pause, Disconnect])]);
    rig.until_phase(TASK, "Thinking");
    rig.provider.release();
    let task = rig.end(0);
    assert_eq!(task["usage"]["possibly_unattributed"], true);
    assert_eq!(task["watchdog"]["continuations"], 0);
}

pub fn a_prompt_or_message_is_text_whatever_it_starts_with(rig: Rig) {
    for (number, start) in ["--help", "@README.md", "/compact"].into_iter().enumerate() {
        let prompt = format!("{start} {PROMPT}");
        rig.ok(&["run", "--name", &format!("task{number}"), "--", &prompt]);
        rig.rest(&format!("task{number}"), 0);
        assert!(rig.provider.last_request().contains(&prompt), "{prompt}");
    }
    rig.ok(&["say", "task0", "/clear one\u{2028}two"]);
    assert_eq!(rig.rest("task0", 0)["source"]["generation"], 2);
    let request = rig.provider.last_request();
    assert!(request.contains("/clear one\u{2028}two") && request.contains(&format!("--help {PROMPT}")));
}

pub fn cancel_while_the_agent_starts_leaves_no_process(rig: Rig) {
    rig.provider.always(Step::Silence);
    rig.run([]);
    rig.until(TASK, |task| task["state"] == "running");
    rig.ok(&["cancel", TASK]);
    rig.end(130);
}

pub fn cancel_mid_stream_leaves_no_process(rig: Rig) {
    rig.run([rig.shell(TEST), reply([Think, Text("Half an answer"), Hang])]);
    rig.until_hangs(1);
    rig.until(TASK, |task| task["phase"] == "Generating" && task["tokens"]["chars"] == "Half an answer".len());
    rig.ok(&["cancel", TASK]);
    assert_eq!(rig.end(130)["usage"]["possibly_unattributed"], true);
    assert_eq!(rig.provider.record().requests.len(), 2);
}

pub fn cancel_mid_tool_leaves_no_process(rig: Rig) {
    rig.hold_tests();
    rig.provider.always(Step::Silence);
    rig.run([rig.shell(TEST)]);
    rig.until_test_is_held();
    rig.ok(&["cancel", TASK]);
    rig.end(130);
    assert!(rig.worktree(TASK).is_dir());
}

pub fn a_message_steers_a_running_task(rig: Rig) {
    rig.run([reply([Text("Nearly done."), Pause])]);
    rig.until_phase(TASK, "Generating");
    rig.ok(&["say", TASK, "also mind the docs"]);
    rig.provider.release();
    let task = rig.end(0);
    assert_eq!([&task["messages"]["queued"], &task["messages"]["undelivered"]], [0, 0]);
    assert_eq!(rig.provider.last_request().matches("also mind the docs").count(), 1);
    assert_eq!(task["source"]["generation"], 1);
}

pub fn a_message_that_a_hang_kept_from_the_model_comes_with_the_resume(rig: Rig) {
    rig.run([rig.shell(TEST), Step::Silence]);
    rig.until_hangs(1);
    rig.until_session_is_written();
    assert!(rig.ok(&["say", TASK, "also mind the docs"]).contains("queued"));
    kill(rig.pid("worktend supervisor"));
    let task = rig.end(0);
    assert_eq!([&task["messages"]["queued"], &task["messages"]["undelivered"]], [0, 0]);
    assert!(rig.provider.last_request().contains("also mind the docs"));
}

pub fn a_message_that_a_cancel_kept_from_the_model_stays_undelivered(rig: Rig) {
    rig.run([rig.shell(TEST), Step::Silence]);
    rig.until_hangs(1);
    rig.until_session_is_written();
    rig.ok(&["say", TASK, "also mind the docs"]);
    assert!(rig.ok(&["cancel", TASK]).contains("1 message was not delivered"));
    rig.ok(&["resume", TASK]);
    assert_eq!(rig.rest(TASK, 0)["messages"]["undelivered"], 1);
    assert!(!rig.provider.last_request().contains("also mind the docs"));
}

pub fn doctor_finds_the_tested_version(rig: Rig) {
    let agent = worktend::agents::find(rig.subject.agent).unwrap();
    let report = text(&rig.output(&["doctor"]).stdout);
    let line = report.lines().find(|line| line.contains(agent.tested_version));
    assert!(line.is_some_and(|line| line.contains("(the tested version)")), "{report}");
    assert_eq!(rig.provider.record().requests.len(), 0);
}

pub fn a_task_goes_from_run_through_a_follow_up_to_merge(rig: Rig) {
    rig.run([reply([Pause, (rig.subject.shell)(TEST)])]);
    let write = |name, line| reply([(rig.subject.write)(&rig.worktree(TASK).join(name), line)]);
    rig.until_phase(TASK, "Waiting provider");
    rig.provider.script([write("first.txt", "one")]);
    rig.provider.release();
    let first = rig.end(0);

    rig.provider.script([write("second.txt", "two")]);
    rig.ok(&["say", TASK, "add a second file"]);
    let second = rig.end(0);
    assert_eq!([&second["session_id"], &second["earlier_summaries"][0]], [&first["session_id"], &first["summary"]]);
    assert!(rig.provider.last_request().contains(TOOL_OUTPUT), "the follow-up has the history");

    rig.ok(&["merge", TASK]);
    let merged = ["first.txt", "second.txt"].map(|name| std::fs::read_to_string(rig.repo.join(name)).unwrap());
    assert_eq!(merged, ["one\n", "two\n"]);
    assert_eq!(rig.git(&["status", "--porcelain"]), "");
}
