use serde_json::{Value, json};

use super::CLINE;
use crate::agents::Outbox;
use crate::agents::testing::{Host, read, recording, session};
use crate::evidence::{AgentEvent, Reason, Settlement, ToolClass};

fn replay(text: &str) -> Outbox {
    read((CLINE.recording_reader)(), text)
}

fn replay_lines<const N: usize>(lines: [Value; N]) -> Outbox {
    replay(&lines.map(|line| line.to_string()).join("\n"))
}

#[test]
fn the_saved_messages_alone_give_the_same_receipts_and_text() {
    let stream = recording!("cline/sdk-anthropic-tools");
    let saved: Vec<_> = stream.lines().filter(|line| line.starts_with(r#"{"type":"message-added""#)).collect();
    let (streamed, saved) = (replay(stream), read((CLINE.session_reader)(), &saved.join("\n")));
    assert_eq!((streamed.keyed_tokens().len(), streamed.keyed_tokens()), (3, saved.keyed_tokens()));
    assert_eq!(streamed.kept_text(), saved.kept_text());
}

#[test]
fn a_failed_command_is_known_by_its_output_and_an_empty_chunk_is_no_progress() {
    let (mut classes, mut failures, mut progress) = (vec![], vec![], 0);
    for event in replay(recording!("cline/sdk-anthropic-tools")).events {
        match event {
            AgentEvent::ToolStarted(tool) => classes.push(tool.class),
            AgentEvent::ToolFinished { failed, .. } => failures.push(failed),
            AgentEvent::ToolProgressed { .. } => progress += 1,
            _ => {}
        }
    }
    assert_eq!(classes, [ToolClass::Write, ToolClass::Other, ToolClass::Test]);
    assert_eq!((failures, progress), (vec![false, false, true], 3));
}

#[test]
fn a_retry_voids_the_text_so_far() {
    let delta = |text| json!({"type": "assistant-text-delta", "text": text});
    let retry = json!({"type": "status-notice", "message": "x", "metadata": {"kind": "provider_error_retry"}});
    let out = replay_lines([delta("Half"), retry, delta("Whole")]);
    assert_eq!(out.kept_text(), "Whole");
    assert!(out.events.contains(&AgentEvent::Unattributed));
}

#[test]
fn a_response_that_left_no_message_still_counts() {
    let usage = json!({"type": "usage-updated", "usage": {"inputTokens": 30, "cacheReadTokens": 10, "totalCost": 0}});
    let out = replay_lines([usage, json!({"type": "run-failed", "error": {"message": "empty response"}})]);
    assert_eq!(out.receipts().map(|it| (it.tokens.input, it.tokens.cache_read)).collect::<Vec<_>>(), [(20, 10)]);
    assert_eq!(out.settlements(), [Settlement::Failed(Reason::Provider)]);
}

#[test]
fn only_the_same_session_with_its_messages_is_prompted() {
    for (id, messages, same) in [("s", 2, true), ("s", 0, false), ("other", 2, false)] {
        let mut host = Host::start(&CLINE, session("s"));
        host.hear(json!({"type": "session", "id": id, "messages": messages}));
        assert_eq!(host.out.events, [AgentEvent::Attested { same }]);
        assert_eq!(host.sent("/text").len(), usize::from(same));
    }
}

#[test]
fn an_abort_before_the_session_opens_sends_no_prompt() {
    let mut host = Host::start(&CLINE, None);
    host.adapter.abort(&mut host.out);
    host.hear(json!({"type": "session", "id": "unique", "messages": 0}));
    assert_eq!(host.sent("/type"), ["open", "abort"]);
    assert_eq!(host.out.settlements(), [Settlement::Aborted]);
}
