use serde_json::json;

use super::PI;
use crate::agents::testing::{self, Host, recording};
use crate::agents::{AnswerPart, Notice, Outbox};
use crate::evidence::{AgentEvent, Answer, MessageId, Reason, Receipt, SafeText, Session, Settlement, WaitKind};

fn read(text: &str) -> Outbox {
    testing::read((PI.recording_reader)(), text)
}

fn receipts(out: Outbox) -> Vec<Receipt> {
    out.receipts().cloned().collect()
}

macro_rules! count {
    ($out:expr, $pattern:pat) => {
        $out.events.iter().filter(|event| matches!(event, $pattern)).count()
    };
}

#[test]
fn the_stream_and_the_session_file_give_the_same_receipts() {
    let streamed = receipts(read(recording!("pi/json-anthropic-tools")));
    assert_eq!(streamed.len(), 5);
    assert_eq!(streamed, receipts(testing::read((PI.session_reader)(), recording!("pi/session-file"))));

    let entry = json!({"type": "compaction", "id": "e1", "timestamp": "t", "firstKeptEntryId": "891ed253",
        "tokensBefore": 120045, "usage": {"input": 3000, "output": 81, "cost": {"total": 0.010215}}});
    let saved = receipts(testing::read((PI.session_reader)(), &entry.to_string()));
    assert_eq!(receipts(read(recording!("pi/rpc-compaction")))[2..], saved);
}

#[test]
fn a_retry_is_not_a_new_request_and_voids_the_failed_text() {
    let out = read(recording!("pi/json-retry-then-success"));
    assert_eq!(count!(out, AgentEvent::RequestStarted { .. }), 1);
    assert_eq!(count!(out, AgentEvent::Retrying), 6);
    assert_eq!(out.answer.iter().filter(|part| **part == AnswerPart::Discard).count(), 3);
    assert_eq!(out.events.last(), Some(&AgentEvent::Settled(Settlement::Completed)));
}

#[test]
fn placeholders_and_single_jumps_are_no_samples() {
    for text in
        [recording!("pi/rpc-compaction"), recording!("pi/json-edit-turn"), recording!("pi/json-anthropic-tools")]
    {
        assert_eq!(count!(read(text), AgentEvent::TokenSample { .. }), 0);
    }
    assert!(count!(read(recording!("pi/rpc-openai-running-usage-unpriced")), AgentEvent::TokenSample { .. }) > 1);
}

#[test]
fn filler_zeros_are_no_receipt() {
    let out = read(recording!("pi/json-auth-failure"));
    assert_eq!(out.events.last(), Some(&AgentEvent::Settled(Settlement::Failed(Reason::Auth))));
    assert_eq!(receipts(out), []);
}

#[test]
fn only_new_output_is_progress_and_bad_arguments_still_start_a_call() {
    let update =
        |content| json!({"type": "tool_execution_update", "toolCallId": "c", "partialResult": {"content": content}});
    let start = json!({"type": "tool_execution_start", "toolCallId": "c", "toolName": "bash", "args": {"command": 7}});
    let lines = [start, update(json!([])), update(json!(["a"])), update(json!(["a"])), update(json!(["ab"]))];
    let out = read(&lines.map(|line| line.to_string()).join("\n"));
    assert_eq!((count!(out, AgentEvent::ToolStarted(_)), count!(out, AgentEvent::ToolProgressed { .. })), (1, 2));
}

#[test]
fn malformed_and_unknown_lines_are_counted() {
    let out = read("nonsense\n[]\n{\"type\":\"new\"}\n{\"type\":\"message_end\"}\n{\"type\":\"message_update\"}");
    assert_eq!(out.events, [AgentEvent::Skipped { lines: 5 }]);
}

fn started(resume: Option<Session>, prompt: &str) -> Host {
    let mut host = Host::prompt(&PI, resume, prompt);
    assert_eq!(host.sent("/type"), ["get_state"]);
    host
}

fn running() -> Host {
    let mut host = started(None, "go");
    hello(&mut host, "s", 0);
    reply(&mut host, "prompt", true);
    host.out = Outbox::default();
    host
}

fn hello(host: &mut Host, id: &str, messages: u64) {
    let data = json!({"sessionId": id, "sessionFile": "f/s.jsonl", "messageCount": messages});
    host.hear(json!({"type": "response", "id": "hello", "command": "get_state", "success": true, "data": data}));
}

fn reply(host: &mut Host, id: &str, success: bool) {
    host.hear(json!({"type": "response", "id": id, "command": "prompt", "success": success}));
}

#[test]
fn a_resume_prompts_only_the_same_session_with_its_messages() {
    let session = Session { id: SafeText::new("s"), file: Some("f/s.jsonl".into()) };
    for (id, messages, same) in [("s", 3, true), ("s", 0, false), ("other", 3, false)] {
        let mut host = started(Some(session.clone()), "go");
        assert!(host.adapter.invocation().args.join(" ").contains("--session f/s.jsonl"));
        hello(&mut host, id, messages);
        assert_eq!(host.out.events, [AgentEvent::Attested { same }]);
        assert_eq!(host.sent("/type").len(), usize::from(same));
    }
}

#[test]
fn a_prompt_is_never_a_command() {
    for (prompt, sent) in [("/compact", " /compact"), ("@file", "@file"), ("--help", "--help")] {
        let mut host = started(None, prompt);
        hello(&mut host, "s", 0);
        assert_eq!(host.sent("/message"), [sent]);
    }
}

#[test]
fn an_abort_during_the_handshake_stops_the_prompt_and_waiting_messages() {
    let mut host = started(None, "go");
    host.adapter.say(MessageId(1), "more", &mut host.out);
    host.adapter.abort(&mut host.out);
    hello(&mut host, "s", 0);
    assert!(host.out.stdin.is_empty());
    assert_eq!(host.out.events, [AgentEvent::Settled(Settlement::Aborted)]);
    assert_eq!(host.out.notices, [Notice::Delivery { id: MessageId(1), delivered: false }]);
}

#[test]
fn an_abort_cancels_dialogs_clears_the_queue_and_is_repeated_when_the_run_starts() {
    let mut host = running();
    host.hear(json!({"type": "extension_ui_request", "id": "d", "method": "input", "title": "Name?"}));
    host.adapter.abort(&mut host.out);
    assert_eq!(host.sent("/type"), ["extension_ui_response", "clear_queue", "abort"]);
    host.hear(json!({"type": "agent_start"}));
    assert_eq!(host.sent("/type"), ["clear_queue", "abort"]);
}

#[test]
fn a_dialog_is_a_wait_that_is_answered_once() {
    let mut host = running();
    host.hear(json!({"type": "extension_ui_request", "id": "n", "method": "notify", "message": "hi"}));
    host.hear(
        json!({"type": "extension_ui_request", "id": "d", "method": "confirm", "title": "Run?", "message": "ls"}),
    );
    let asked = Notice::Asked { request: "d".into(), kind: WaitKind::Approval, text: "Run?\nls".into() };
    assert_eq!(host.out.notices, [asked]);
    host.adapter.answer("d", &Answer::Deny, &mut host.out);
    host.adapter.answer("d", &Answer::Allow, &mut host.out);
    assert_eq!(host.sent("/confirmed"), [false]);
}

#[test]
fn a_run_that_settles_under_a_message_is_over_only_if_the_message_is_refused() {
    for delivered in [true, false] {
        let mut host = running();
        host.adapter.say(MessageId(4), "more", &mut host.out);
        host.hear(json!({"type": "agent_settled", "aborted": false}));
        reply(&mut host, "say-4", delivered);
        (0..2).for_each(|_| host.hear(json!({"type": "message_end", "message": {"role": "user"}})));
        assert_eq!(host.out.notices, [Notice::Delivery { id: MessageId(4), delivered }]);
        assert_eq!(count!(host.out, AgentEvent::Settled(_)), usize::from(!delivered));
    }
}

#[test]
fn a_message_that_is_still_in_pis_queue_when_the_run_ends_was_not_delivered() {
    let mut host = running();
    host.adapter.say(MessageId(4), "more", &mut host.out);
    reply(&mut host, "say-4", true);
    assert_eq!(host.out.notices, []);
    host.hear(json!({"type": "agent_settled", "aborted": false}));
    assert_eq!(host.out.notices, [Notice::Delivery { id: MessageId(4), delivered: false }]);
    assert_eq!(count!(host.out, AgentEvent::Settled(_)), 1);
}
