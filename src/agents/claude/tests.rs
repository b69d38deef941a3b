use serde_json::{Value, json};

use super::CLAUDE;
use crate::agents::testing::{Host, VERIFY, read, recording, session};
use crate::agents::{Notice, Outbox};
use crate::evidence::{AgentEvent, Answer, Cost, Money, Reason, Settlement, ToolClass};

fn replay(text: &str) -> Outbox {
    read((CLAUDE.recording_reader)(), text)
}

fn system(subtype: &str, mut fields: Value) -> Value {
    (fields["type"], fields["subtype"]) = (json!("system"), json!(subtype));
    fields
}

fn running() -> Host {
    let mut host = Host::start(&CLAUDE, None);
    host.hear(system("session_state_changed", json!({"state": "running"})));
    host.hear(system("init", json!({"session_id": "s", "cwd": "/repo", "apiKeySource": "ANTHROPIC_API_KEY"})));
    host.out = Outbox::default();
    host
}

fn end_turn(host: &mut Host, mut result: Value) {
    result["type"] = json!("result");
    host.hear(result);
    host.hear(system("session_state_changed", json!({"state": "idle"})));
}

fn whole_response(id: &str, content: Value) -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    json!({"type": "assistant", "message": {"id": id, "content": [content], "stop_reason": "end_turn", "usage": usage}})
}

#[test]
fn the_stream_and_the_transcript_give_the_same_receipts() {
    let streamed = replay(recording!("claude/tools")).keyed_tokens();
    let mut saved = read((CLAUDE.session_reader)(), recording!("claude/transcript")).keyed_tokens();
    saved.dedup();
    assert_eq!((streamed.len(), &streamed), (5, &saved));
}

#[test]
fn a_run_ends_at_idle_and_shows_nothing_of_a_subagent_or_an_error() {
    let out = replay(recording!("claude/subagent"));
    assert_eq!(out.settlements(), [Settlement::Completed]);
    assert_eq!(out.kept_text(), "Parent goes on.Parent done.");
    assert_eq!(replay(recording!("claude/errors")).kept_text(), "");
}

#[test]
fn estimates_and_heartbeats_prove_nothing() {
    let out = replay(concat!(recording!("claude/errors"), recording!("claude/interrupt")));
    let made_up = |event| matches!(event, &AgentEvent::TokenSample { .. } | &AgentEvent::ToolProgressed { .. });
    assert!(!out.events.iter().any(made_up));
    assert!(out.events.contains(&AgentEvent::Unattributed));
    assert_eq!(out.receipts().map(|receipt| receipt.tokens.output).sum::<u64>(), 19 + 32);
}

#[test]
fn an_answer_that_was_not_streamed_replaces_the_dropped_one_and_counts_once() {
    let mut host = running();
    let event = |event| json!({"type": "stream_event", "event": event});
    host.hear(event(json!({"type": "message_start", "message": {"id": "a", "usage": {"input_tokens": 10}}})));
    host.hear(event(json!({"type": "content_block_delta", "delta": {"text": "Half"}})));
    host.hear(whole_response("b", json!({"type": "thinking", "thinking": "secret"})));
    host.hear(whole_response("b", json!({"type": "text", "text": "Whole"})));
    assert_eq!((host.out.kept_text().as_str(), host.out.receipts().count()), ("Whole", 1));
}

#[test]
fn the_running_cost_and_the_statement_add_up_to_this_process_alone() {
    let mut host = running();
    let models = |usd| json!({"m": {"inputTokens": 10, "outputTokens": 5, "costUSD": usd}});
    let totals = |usd| {
        let response = json!({"request_id": "cost", "response": {"session": {"model_usage": models(usd)}}});
        json!({"type": "control_response", "response": response})
    };
    host.hear(totals(7.0));
    host.hear(whole_response("a", json!({"type": "text", "text": "x"})));
    host.hear(totals(7.25));
    end_turn(&mut host, json!({"is_error": false, "model_usage_since_last_result": models(1.0)}));
    host.hear(totals(8.0));
    let costs: Vec<_> = host.out.receipts().map(|receipt| receipt.cost).collect();
    assert_eq!(costs, [Cost::Deferred, Cost::Reported(Money::from_usd(0.25)), Cost::Reported(Money::from_usd(0.75))]);
}

#[test]
fn the_price_of_an_unknown_model_is_hidden() {
    let out = replay(&recording!("claude/edit-turn").replace(r#""costBasis":"list""#, r#""costBasis":"unknown""#));
    assert_eq!(out.receipts().map(|receipt| receipt.cost).collect::<Vec<_>>(), [Cost::Deferred, Cost::Unpriced]);
}

#[test]
fn a_second_refusal_of_the_key_ends_the_retries() {
    let mut host = running();
    host.hear(system("api_retry", json!({"error_status": 401})));
    assert_eq!(host.sent("/request/subtype"), [""; 0]);
    host.hear(system("api_retry", json!({"error_status": 401})));
    assert_eq!(host.sent("/request/subtype"), ["interrupt"]);
    end_turn(&mut host, json!({"is_error": true, "terminal_reason": "aborted_streaming"}));
    assert_eq!(host.out.settlements(), [Settlement::Failed(Reason::Auth)]);
}

#[test]
fn a_usage_limit_carries_its_reset_time() {
    let mut host = running();
    host.hear(json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 9}}));
    end_turn(&mut host, json!({"is_error": true, "terminal_reason": "api_error", "api_error_status": 429}));
    assert_eq!(host.out.settlements(), [Settlement::Limited { resets_at_ms: 9000 }]);
}

#[test]
fn a_command_moved_to_the_background_holds_the_run_open() {
    let mut host = running();
    host.hear(whole_response("a", json!({"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "x"}})));
    host.hear(system("task_started", json!({"task_id": "t", "tool_use_id": "c", "is_backgrounded": false})));
    host.hear(system("task_updated", json!({"task_id": "t", "patch": {"is_backgrounded": true}})));
    assert!(
        matches!(host.out.events.last(), Some(AgentEvent::ToolStarted(tool)) if tool.class == ToolClass::Background)
    );
    host.hear(json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "c"}]}}));
    end_turn(&mut host, json!({"is_error": false}));
    assert_eq!(host.out.settlements(), []);
    host.hear(system("task_notification", json!({"task_id": "t", "status": "completed"})));
    end_turn(&mut host, json!({"is_error": false}));
    assert_eq!(host.out.settlements(), [Settlement::Completed]);
}

#[test]
fn a_resume_is_attested_before_the_prompt_goes_on() {
    for (id, cwd, same) in [("s", "/repo", true), ("other", "/repo", false), ("s", "/elsewhere", false)] {
        let mut host = Host::start(&CLAUDE, session("s"));
        let request = json!({"subtype": "hook_callback", "input": {"session_id": id, "cwd": cwd}});
        host.hear(json!({"type": "control_request", "request_id": "r", "request": request}));
        assert_eq!(host.out.events, [AgentEvent::Attested { same }]);
        assert_eq!(host.sent("/response/response/decision").is_empty(), same);
    }
    let mut host = Host::start(&CLAUDE, session("s"));
    host.hear(json!({"type": "result", "is_error": true, "session_id": "s"}));
    assert_eq!(host.out.events.last(), Some(&AgentEvent::Attested { same: false }));
}

#[test]
fn requests_show_what_is_approved_and_take_their_own_answers() {
    let mut host = Host::start(&CLAUDE, None);
    host.play(recording!("claude/permissions"));
    let question = "Which colour?\n- Red: warm\n- Blue: cold";
    assert_eq!(host.out.asked(), ["Bash\ncommand: sh test.sh", "Bash\ncommand: sh test.sh 0 1", question]);
    host.out.stdin.clear();
    let answers = [Answer::Allow, Answer::Deny, Answer::Text("Blue".into())];
    for (notice, answer) in std::mem::take(&mut host.out.notices).iter().zip(answers) {
        let Notice::Asked { request, .. } = notice else { panic!("{notice:?}") };
        host.adapter.answer(request, &answer, &mut host.out);
    }
    let verdicts = host.sent("/response/response");
    assert_eq!(verdicts.iter().map(|it| &it["behavior"]).collect::<Vec<_>>(), ["allow", "deny", "allow"]);
    assert_eq!(verdicts[2]["updatedInput"]["answers"], json!({"Which colour?": "Blue"}));
}

#[test]
fn only_the_verify_command_itself_needs_no_asking() {
    let mut host = running();
    for command in [VERIFY.to_owned(), format!("{VERIFY}; rm x")] {
        let request = json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": command}});
        host.hear(json!({"type": "control_request", "request_id": command, "request": request}));
    }
    assert_eq!(host.sent("/response/request_id"), [VERIFY]);
    assert_eq!(host.out.asked().len(), 1);
}

#[test]
fn malformed_and_unknown_lines_are_counted() {
    let out =
        replay("nonsense\n[]\n{\"type\":\"new\"}\n{\"type\":\"assistant\"}\n{\"type\":\"stream_event\",\"event\":7}");
    assert_eq!(out.events, [AgentEvent::Skipped { lines: 5 }]);
}
