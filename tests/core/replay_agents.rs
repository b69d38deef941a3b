//! `replay` against the true totals of recordings from Claude Code, Codex and Cline.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::World;

/// Replays every recording in the agent's folder, and compares it with its entry in `expected.json`.
fn replays_exactly(agent: &str) {
    let (world, folder) = (World::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").join(agent));
    let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let expected = expected["captures"].as_object().unwrap();
    assert_eq!(expected.len() + 1, std::fs::read_dir(&folder).unwrap().count(), "every recording has an entry");
    for (name, truth) in expected {
        let file = folder.join(name);
        let args = ["replay", "--agent", agent, file.to_str().unwrap(), "--json"];
        let (json, plain) = (world.ok(&args), world.ok(&args[..4]));
        assert!(!json.contains("CANARY") && !plain.contains("CANARY"), "{name}: {json}{plain}");
        let task: Value = serde_json::from_str(&json).unwrap();

        let (usage, totals) = (&task["usage"], truth.get("totals").unwrap_or(truth));
        let has_usage = truth["usage_in_stream"] != false;
        for key in ["input", "output", "cache_read", "cache_write"] {
            assert_eq!(usage[key], if has_usage { totals[key].clone() } else { json!(null) }, "{name}: {key}");
        }
        match (usage["cost_usd"].as_f64(), truth["cost_usd"].as_f64().filter(|_| has_usage)) {
            (Some(cost), Some(truth)) => assert!((cost - truth).abs() < 1e-8, "{name}: {cost}"),
            (Some(_), None) => assert_eq!(usage["possibly_unattributed"], true, "{name}: a part of the cost says so"),
            (None, truth) => assert_eq!(truth, None, "{name}"),
        }
        let failures = truth.get("tool_calls_failed").unwrap_or(&truth["tool_failures"]);
        assert_eq!([&task["tools"]["started"], &task["tools"]["failed"]], [&truth["tool_calls"], failures], "{name}");
        let ending = match truth["outcome"].as_str().unwrap() {
            "completed" => json!(["done", null]),
            "cancelled" => json!(["cancelled", null]),
            "killed" => json!(["failed", "interrupted"]),
            _ => json!(["failed", "auth"]),
        };
        assert_eq!(json!([task["state"], task["reason"]]), ending, "{name}");
        assert_eq!(task["skipped_lines"], 0, "{name}");
    }
}

#[test]
fn claude_recordings_replay_exactly() {
    replays_exactly("claude");
}

#[test]
fn codex_recordings_replay_exactly() {
    replays_exactly("codex");
}

#[test]
fn cline_recordings_replay_exactly() {
    replays_exactly("cline");
}
