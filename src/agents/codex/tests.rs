use serde_json::{Value, json};

use super::CODEX;
use crate::agents::testing::{Host, VERIFY, read, recording, session};
use crate::agents::{Notice, Outbox};
use crate::evidence::{AgentEvent, Answer, Reason, Session, Settlement};

fn replay(text: &str) -> Outbox {
    read((CODEX.recording_reader)(), text)
}

fn opened(resume: Option<Session>, sandbox: &str) -> Host {
    let cwd = Vec::from_iter(resume.as_ref().map(|_| "/repo"));
    let mut host = Host::start(&CODEX, resume);
    host.hear(json!({"id": "hello", "result": {}}));
    assert_eq!(host.sent("/params/cwd"), cwd);
    host.hear(
        json!({"id": "open", "result": {"thread": {"id": "root"}, "cwd": "/repo", "sandbox": {"type": sandbox}}}),
    );
    host
}

fn running() -> Host {
    let mut host = opened(None, "workspaceWrite");
    host.hear(turn("started", "root", "inProgress"));
    host.out = Outbox::default();
    host
}

fn turn(change: &str, thread: &str, status: &str) -> Value {
    json!({"method": format!("turn/{change}"), "params": {"threadId": thread, "turn": {"id": "t", "status": status}}})
}

fn usage(thread: &str, total: u64, last: u64) -> Value {
    let usage = json!({"total": {"outputTokens": total}, "last": {"outputTokens": last}});
    json!({"method": "thread/tokenUsage/updated", "params": {"threadId": thread, "turnId": "t", "tokenUsage": usage}})
}

#[test]
fn the_stream_and_the_rollout_give_the_same_receipts() {
    let streamed = replay(recording!("codex/app-server-tools")).keyed_tokens();
    let saved = read((CODEX.session_reader)(), recording!("codex/rollout")).keyed_tokens();
    assert_eq!((streamed.len(), &streamed), (4, &saved));
}

#[test]
fn equal_responses_and_one_that_was_not_announced_keep_the_keys_of_the_rollout() {
    let mut host = running();
    for (total, last) in [(5, 5), (10, 5), (10, 5), (20, 3)] {
        host.hear(usage("root", total, last));
    }
    let rows = [("a", 5), ("b", 5), ("b", 5), ("c", 7), ("d", 3)].map(|(id, output)| {
        let payload = json!({"turn_id": "t", "response_id": id, "usage": {"output_tokens": output}});
        json!({"type": "token_usage_record", "payload": payload}).to_string()
    });
    let streamed = host.out.keyed_tokens();
    assert_eq!((streamed.len(), &streamed), (4, &replay(&rows.join("\n")).keyed_tokens()));
    assert_ne!(streamed[0].0, streamed[1].0);
}

#[test]
fn a_retry_voids_the_text_of_the_failed_stream() {
    let out = replay(recording!("codex/app-server-errors"));
    assert_eq!(out.kept_text(), "Recovered fine.");
    assert_eq!(out.settlements(), [Settlement::Completed, Settlement::Failed(Reason::Auth)]);
}

#[test]
fn a_subagent_has_its_own_total_and_holds_the_run_open() {
    let mut host = running();
    host.hear(usage("root", 9, 9));
    host.hear(turn("started", "child", "inProgress"));
    host.hear(json!({"method": "item/agentMessage/delta", "params": {"threadId": "child", "delta": "report"}}));
    host.hear(usage("child", 4, 4));
    host.hear(turn("completed", "root", "completed"));
    assert_eq!(host.out.settlements(), []);
    host.hear(turn("completed", "child", "failed"));
    assert_eq!(host.out.settlements(), [Settlement::Completed]);
    assert_eq!(host.out.receipts().map(|receipt| receipt.tokens.output).collect::<Vec<_>>(), [9, 4]);
    assert_eq!(host.out.kept_text(), "");
}

#[test]
fn a_usage_limit_carries_the_reset_of_the_spent_window() {
    let mut host = running();
    let window = |used, resets| json!({"usedPercent": used, "resetsAt": resets});
    let limits = json!({"primary": window(100, 9), "secondary": window(40, 99)});
    host.hear(json!({"method": "account/rateLimits/updated", "params": {"rateLimits": limits}}));
    let mut failed = turn("completed", "root", "failed");
    failed["params"]["turn"]["error"] = json!({"message": "", "codexErrorInfo": "usageLimitExceeded"});
    host.hear(failed);
    assert_eq!(host.out.settlements(), [Settlement::Limited { resets_at_ms: 9000 }]);
}

#[test]
fn no_prompt_goes_to_another_thread_or_another_sandbox() {
    for (wanted, sandbox, event, prompts) in [
        ("root", "workspaceWrite", AgentEvent::Attested { same: true }, 1),
        ("other", "workspaceWrite", AgentEvent::Attested { same: false }, 0),
        ("root", "dangerFullAccess", AgentEvent::Settled(Settlement::Failed(Reason::Launch)), 0),
    ] {
        let mut host = opened(session(wanted), sandbox);
        assert_eq!((host.sent("/params/input").len(), host.out.events), (prompts, vec![event]));
    }
}

#[test]
fn an_abort_before_the_turn_has_an_id_still_interrupts_it() {
    let mut host = opened(None, "workspaceWrite");
    host.adapter.abort(&mut host.out);
    host.hear(turn("started", "root", "inProgress"));
    assert_eq!(host.sent("/method"), ["turn/start", "turn/interrupt", "thread/backgroundTerminals/clean"]);
}

#[test]
fn requests_show_what_is_approved_and_take_their_own_answers() {
    let mut host = Host::start(&CODEX, None);
    let lines = recording!("codex/app-server-approvals").lines();
    let unresolved = lines.filter(|line| !line.contains("serverRequest/resolved") && !line.contains("turn/completed"));
    host.play(&unresolved.collect::<Vec<_>>().join("\n"));
    let asked = host.out.asked();
    assert!(asked[0].ends_with("\ncommand: /bin/bash -lc 'sh test.sh'\ncwd: /repo"), "{}", asked[0]);
    assert!(asked[1].contains("/home/user/outside.txt") && asked[1].contains("diff: one\n    two"), "{}", asked[1]);
    assert!(!asked.concat().contains("call_"));
    host.adapter.answer("2", &Answer::Text("Blue".into()), &mut host.out);
    host.adapter.answer("0", &Answer::AllowAgain, &mut host.out);
    assert_eq!(
        host.sent("/result"),
        [json!({"answers": {"colour": {"answers": ["Blue"]}}}), json!({"decision": "accept"})]
    );
    host.hear(json!({"method": "serverRequest/resolved", "params": {"requestId": 1}}));
    assert_eq!(host.out.notices.last(), Some(&Notice::Withdrawn { request: "1".into() }));
}

#[test]
fn only_the_verify_command_in_the_worktree_needs_no_asking() {
    let mut host = running();
    for (id, shell, cwd) in [(0, "/bin/bash", "/repo"), (1, "/bin/bash", "/other"), (2, "./bash", "/repo")] {
        let params = json!({"kind": "command", "command": format!("{shell} -lc '{VERIFY}'"), "cwd": cwd});
        host.hear(json!({"id": id, "method": "item/commandExecution/requestApproval", "params": params}));
    }
    assert_eq!((host.sent("/id"), host.out.asked().len()), (vec![json!(0)], 2));
}

#[test]
fn a_request_that_we_cannot_serve_is_refused_rather_than_left_open() {
    let mut host = running();
    host.hear(json!({"id": 4, "method": "item/tool/call", "params": {}}));
    assert_eq!(host.sent("/error/code"), [-32601]);
}
