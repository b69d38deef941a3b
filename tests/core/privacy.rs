//! What live status may claim, and what it may never show.

use std::path::Path;

use serde_json::{Value, json};
use worktend::agents::{self, Lines, Outbox};
use worktend::home::Home;
use worktend::store::Reader;

use crate::support::{World, text};

/// A script step that waits for the test, and the function that lets it go on.
fn gate(world: &World, name: &str) -> (String, impl Fn() + use<>) {
    let path = world.root.join(name);
    (format!("until {}", path.display()), move || std::fs::write(&path, "").unwrap())
}

fn row(world: &World, name: &str, label: &str) -> String {
    let dump = world.ok(&["tui-dump", name, "--width", "240", "--height", "70"]);
    dump.lines().find(|line| line.contains(label)).unwrap_or_else(|| panic!("no {label} in\n{dump}")).to_owned()
}

#[test]
fn live_progress_usage_is_deduplicated_and_unknown_is_honest() {
    let world = World::new();
    usage_counts_once_across_events_and_process_epochs(&world);
    a_rate_needs_numeric_samples(&world);
    a_missing_count_or_cost_is_unknown(&world);
    an_observed_change_never_resets_silence(&world);
}

fn usage_counts_once_across_events_and_process_epochs(world: &World) {
    let usage = json!({"input": 7000, "output": 700, "cacheRead": 70, "cacheWrite": 7, "cost": {"total": 0.5}});
    let message = json!({"role": "assistant", "responseId": "r", "timestamp": 1, "stopReason": "stop", "usage": usage});
    let copies = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "message_update", "usage": usage, "assistantMessageEvent": {"type": "text_start"}}),
        json!({"type": "message_end", "message": message}),
        json!({"type": "turn_end", "message": message}),
        json!({"type": "agent_end", "messages": [message]}),
    ];
    let copies = copies.map(|line| format!("raw {line}")).join("\n");
    // Two more responses, of 100 and 20 tokens each, are both in the stream and in the session file.
    world.start("repeated", &format!("{copies}\nwrite a.txt a\n{copies}\ndie\n{copies}\ntext Back."), &[]);
    let task = world.rest("repeated", 0);
    assert_eq!(task["watchdog"]["continuations"], 1);
    let expected = json!({
        "input": 7200, "output": 740, "cache_read": 70, "cache_write": 7, "total": 8017, "cost_usd": 0.5012,
        "possibly_unattributed": task["usage"]["possibly_unattributed"],
    });
    assert_eq!((&task["usage"], &task["summary"]["usage"]), (&expected, &expected));
}

fn a_rate_needs_numeric_samples(world: &World) {
    world.start("placeholder", "pace 5\nthink\nstream 1000000", &[]);
    world.start("counted", "pace 5\ncounts running\nthink one two three\nstream 1000000", &[]);
    let tokens = world.until("placeholder", |task| task["tokens"]["chars"].as_u64() > Some(500))["tokens"].take();
    assert_eq!(json!([tokens["output"], tokens["thinking"], tokens["rolling_per_sec"]]), json!([null, null, null]));
    assert!(row(world, "placeholder", "tok/s").contains("Unknown"));
    let tokens = world.until("counted", |task| task["tokens"]["rolling_per_sec"].as_f64() > Some(0.0))["tokens"].take();
    assert!(tokens["output"].as_u64() > Some(3) && tokens["thinking"] == 3, "{tokens}");
    for name in ["placeholder", "counted"] {
        world.ok(&["cancel", name]);
        assert_eq!(world.rest(name, 130)["usage"]["possibly_unattributed"], true);
    }
}

fn a_missing_count_or_cost_is_unknown(world: &World) {
    world.start("unreported", "usage none\nthink\ntext Plenty of text.", &[]);
    world.start("unpriced", "price none\ntext Plenty of text.", &[]);
    let unknown = json!({
        "input": null, "output": null, "cache_read": null, "cache_write": null, "total": null, "cost_usd": null,
        "possibly_unattributed": true,
    });
    assert_eq!(world.rest("unreported", 0)["usage"], unknown);
    assert!(row(world, "unreported", "input (uncached)").contains("Unknown"));
    let usage = world.rest("unpriced", 0)["usage"].take();
    assert_eq!((&usage["total"], &usage["cost_usd"]), (&120.into(), &Value::Null));
    assert!(!world.ok(&["status", "unpriced"]).contains('$'));
}

fn an_observed_change_never_resets_silence(world: &World) {
    world.start("silent", "text Hm\nhang always", &[]);
    let before =
        world.until("silent", |task| task["phase"] == "Generating" && task["observed"]["health"] == "watching");
    std::fs::write(world.worktree("silent").join("by-hand.txt"), "x").unwrap();
    let after = world.until("silent", |task| task["observed"]["path"] == "by-hand.txt");
    for kept in ["/proven", "/phase", "/watchdog/quiet_since", "/watchdog/proof_deadline"] {
        assert_eq!(after.pointer(kept).filter(|value| !value.is_null()), before.pointer(kept), "{kept}");
    }
    assert!(after["watchdog"]["observed_deadline"].is_string());
}

const HOSTILE_NAME: &str = "red\x1b[31m\x07\u{202e}name.txt";
const CLEANED_NAME: &str = "red\u{fffd}[31m\u{fffd}\u{fffd}name.txt";

/// Every line of Pi's that can hold private text, with a canary of its own in each such field.
fn planted_lines() -> Vec<Value> {
    let update = |event: Value| json!({"type": "message_update", "assistantMessageEvent": event});
    let text = |canary: &str| json!([{"type": "text", "text": canary}]);
    let failed = |place: &str| {
        let thinking = json!({
            "type": "thinking", "thinking": format!("CANARY_REASONING_{place}"),
            "thinkingSignature": format!("CANARY_REASONING_SIGNATURE_{place}"),
        });
        let call = json!({"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "CANARY_CALL"}});
        json!({
            "role": "assistant", "content": [thinking, call], "stopReason": "error", "responseId": place,
            "errorMessage": format!("500 CANARY_ERROR_{place}"), "diagnostics": ["CANARY_DIAGNOSTICS"],
        })
    };
    let result = json!({"role": "toolResult", "content": text("CANARY_RESULT"), "details": {"diff": "CANARY_DIFF"}});
    let system = json!({"role": "system", "content": "CANARY_SYSTEM", "sections": {"rules": "CANARY_SECTION"}});
    let tool =
        |kind: &str, key: &str, value: Value| json!({"type": kind, "toolCallId": "c", "toolName": "bash", key: value});
    vec![
        json!({"type": "message_end", "message": system}),
        json!({"type": "message_end", "message": {"role": "user", "content": text("CANARY_USER")}}),
        json!({"type": "queue_update", "steering": ["CANARY_STEERING"], "followUp": ["CANARY_FOLLOW_UP"]}),
        json!({"type": "message_start", "message": failed("START")}),
        update(json!({"type": "thinking_delta", "delta": "CANARY_REASONING_DELTA"})),
        update(json!({"type": "thinking_end", "content": "CANARY_REASONING_BLOCK"})),
        update(json!({"type": "toolcall_delta", "delta": "CANARY_ARGUMENT_DELTA"})),
        update(json!({"type": "toolcall_end", "toolCall": {"arguments": {"command": "CANARY_ARGUMENTS"}}})),
        json!({"type": "message_end", "message": failed("END")}),
        tool("tool_execution_start", "args", json!({"command": "CANARY_COMMAND", "path": "CANARY_NO_PATH"})),
        tool("tool_execution_update", "partialResult", json!({"content": text("CANARY_PARTIAL")})),
        tool(
            "tool_execution_end",
            "result",
            json!({"content": text("CANARY_OUT"), "structuredContent": "CANARY_DATA"}),
        ),
        json!({"type": "message_end", "message": result}),
        json!({"type": "turn_end", "message": failed("TURN"), "toolResults": [result]}),
        json!({"type": "agent_end", "messages": [failed("RUN")]}),
        json!({"type": "auto_retry_start", "errorMessage": "CANARY_RETRY"}),
        json!({"type": "auto_retry_end", "finalError": "CANARY_FINAL_ERROR"}),
        json!({"type": "summarization_retry_scheduled", "errorMessage": "CANARY_SUMMARY_RETRY"}),
        json!({"type": "compaction_end", "result": {"summary": "CANARY_SUMMARY"}, "errorMessage": "CANARY_COMPACTION"}),
        json!({"type": "extension_error", "error": "CANARY_EXTENSION"}),
        json!({"type": "extension_ui_request", "id": "n", "method": "notify", "message": "CANARY_NOTICE"}),
        json!({"type": "response", "command": "get_messages", "success": true, "data": {"messages": [failed("REPLY")]}}),
        json!({"type": "response", "command": "steer", "success": false, "error": "CANARY_REFUSAL"}),
        json!({"type": "new_kind", "thinking": "CANARY_REASONING_UNKNOWN"}),
        json!({"type": "message_end", "message": "CANARY_REASONING_MALFORMED"}),
    ]
}

/// Checks each status surface, and returns the detail view.
#[track_caller]
fn assert_status_is_clean(world: &World) -> String {
    let dump = ["tui-dump", "hostile", "--width", "240", "--height", "90"];
    let narrow = ["tui-dump", "hostile", "--width", "40", "--height", "90"];
    let task = ["status", "hostile", "--json"];
    for args in [&["status"][..], &["status", "--json"], &task[..2], &task, &dump, &narrow] {
        let shown = world.ok(args);
        for banned in ["CANARY", "\x1b", "\\u001b", "\x07", "\u{202e}"] {
            assert!(!shown.contains(banned), "{banned:?} in {args:?}:\n{shown}");
        }
    }
    world.ok(&dump)
}

/// All that Worktend has written, apart from the agent's own session file.
fn stored_bytes(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| stored_bytes(&entry.unwrap().path())).collect(),
        Err(_) if path.is_file() && path.extension().is_none_or(|extension| extension != "jsonl") => {
            text(&std::fs::read(path).unwrap_or_default())
        }
        Err(_) => String::new(),
    }
}

#[test]
fn live_progress_never_renders_reasoning_or_hostile_output() {
    let world = World::new();
    let planted: Vec<String> = planted_lines().iter().map(Value::to_string).collect();
    let ((after_writing, go_on), (in_tool, end_tool)) = (gate(&world, "first"), gate(&world, "second"));
    let long_name = format!("\x1b]0;{}", "n".repeat(500));
    let long_tool = json!({"type": "tool_execution_start", "toolCallId": "long", "toolName": long_name});
    let script = [
        planted.iter().map(|line| format!("raw {line}\n")).collect(),
        "think CANARY_REASONING_STREAMED\ntext \"CANARY_ANSWER\\u001b[2J\"\nretry 500 CANARY_PROVIDER".to_owned(),
        "text CANARY_KEPT_ANSWER\nbash printf 'CANARY_TEST_OUTPUT\\033[2J'; exit 1".to_owned(),
        format!("write {} CANARY_CONTENT\nthink CANARY_REASONING_LIVE\n{after_writing}", json!(HOSTILE_NAME)),
        format!("raw {long_tool}\n{in_tool}\nconfirm CANARY_DIALOG\nfail 401 CANARY_LAST_ERROR"),
    ];
    // The script is not in the prompt, since the prompt is rightly stored.
    let file = world.root.join("script");
    std::fs::write(&file, script.join("\n")).unwrap();
    let command = json!([world.binary, "scripted-pi", "--script", file]);
    world.write_settings(&format!("agent = \"pi\"\n[agents.pi]\ncommand = {command}"));
    world.ok(&["run", "--name", "hostile", "CANARY_PROMPT \x1b[2J"]);

    let task = world.until("hostile", |task| task["phase"] == "Thinking" && task["observed"]["path"] == CLEANED_NAME);
    assert_eq!((&task["tools"]["last"]["path"], &task["skipped_lines"]), (&CLEANED_NAME.into(), &2.into()));
    let dump = assert_status_is_clean(&world);
    assert!(["Thinking", "write", CLEANED_NAME].iter().all(|label| dump.contains(label)), "{dump}");

    go_on();
    let name = world.until_phase("hostile", "Tool")["tools"]["open"][0]["name"].take();
    assert_eq!(name, format!("\u{fffd}]0;{}…", "n".repeat(115)));
    assert!(assert_status_is_clean(&world).contains("\u{fffd}]0;nnn"));

    end_tool();
    world.until_phase("hostile", "Waiting user");
    assert_status_is_clean(&world);
    world.ok(&["answer", "hostile", "--allow"]);
    let task = world.rest("hostile", 1);
    assert_eq!(
        (&task["summary"]["reason"], &task["summary"]["observed"]["path"]),
        (&"auth".into(), &CLEANED_NAME.into())
    );
    assert!(assert_status_is_clean(&world).contains("auth"));

    let content = world.ok(&["output", "hostile"]) + &world.ok(&["logs", "hostile"]);
    assert!(content.contains("CANARY_KEPT_ANSWER") && !content.contains('\x1b'), "{content}");
    assert!(world.session_files(1).contains("CANARY_REASONING_STREAMED"), "the agent did reason");
    let stored = stored_bytes(&world.home);
    assert!(stored.contains("CANARY_PROMPT"), "the store was searched");
    assert!(!(stored + &content).contains("CANARY_REASONING"));

    let (store, task) = Reader::open_at(&Home::at(world.home.clone()), None, "hostile").unwrap();
    let mut out = Outbox::default();
    let mut reader = (agents::find("pi").unwrap().recording_reader)();
    let lines = format!("{}\n{}\n", planted.join("\n"), world.session_files(1));
    Lines::default().feed(lines.as_bytes(), &mut *reader, &mut out);
    assert!(!format!("{task:?}{:?}{:?}", store.events(task.id).unwrap(), out.events).contains("CANARY"));
    assert!(!format!("{out:?}").contains("CANARY_REASONING"));
}
