//! `worktend replay` on recordings of the real Pi, against what its provider sent.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::World;

fn recording(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings/pi").join(name)
}

fn replay(world: &World, file: &Path, flags: &[&str]) -> String {
    world.ok(&[&["replay", "--agent", "pi", file.to_str().unwrap()], flags].concat())
}

fn replay_bytes(world: &World, bytes: impl AsRef<[u8]>) -> Value {
    let file = world.root.join("a recording.jsonl");
    std::fs::write(&file, bytes).unwrap();
    serde_json::from_str(&replay(world, &file, &["--json"])).unwrap()
}

#[test]
fn every_recording_gives_the_providers_totals_and_shows_no_canary() {
    let world = World::new();
    let expected: Value = serde_json::from_slice(&std::fs::read(recording("expected.json")).unwrap()).unwrap();
    let captures = expected["captures"].as_object().unwrap();
    assert_eq!(captures.len() + 1, std::fs::read_dir(recording("")).unwrap().count());
    for (name, want) in captures {
        let [plain, json] = [&[][..], &["--json"]].map(|flags| replay(&world, &recording(name), flags));
        assert!(!plain.contains("CANARY") && !json.contains("CANARY"), "{name}: {plain}{json}");
        let task: Value = serde_json::from_str(&json).unwrap();
        for key in ["input", "output", "cache_read", "cache_write", "cost_usd"] {
            let count = if want["usage_in_stream"] == true { &want[key] } else { &Value::Null };
            assert_eq!(&task["usage"][key], count, "{name}: {key}");
        }
        assert_eq!(task["tools"]["started"], want["tool_calls"], "{name}");
        assert_eq!(task["tools"]["failed"], want["tool_failures"], "{name}");
        let ending = match want["outcome"].as_str().unwrap() {
            "completed" => json!(["done", null]),
            "cancelled" => json!(["cancelled", null]),
            "interrupted" => json!(["failed", "interrupted"]),
            _ => json!(["failed", "auth"]),
        };
        assert_eq!(json!([task["state"], task["reason"]]), ending, "{name}");
        assert_eq!((&task["skipped_lines"], task["session_id"].is_string()), (&0.into(), true), "{name}");
    }
    assert!(!world.home.join("store.db").exists());
}

#[test]
fn crlf_a_bom_and_a_missing_final_newline_change_nothing_and_garbage_is_counted() {
    let world = World::new();
    for name in ["json-anthropic-tools.jsonl", "session-file.jsonl"] {
        let text = std::fs::read_to_string(recording(name)).unwrap();
        let clean = replay_bytes(&world, &text);
        assert_eq!(replay_bytes(&world, format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))), clean);

        let garbage: &[u8] =
            b"\nnot json\n\xff\x00\n{\"type\":\"from_the_future\"}\n{\"type\":\"message_end\",\"mess\n";
        let lines: Vec<&[u8]> = text.lines().map(str::as_bytes).collect();
        let dirty = replay_bytes(&world, lines.join(garbage));
        assert_eq!(dirty["skipped_lines"], 4 * (lines.len() - 1));
        for key in ["usage", "tools", "state"] {
            assert_eq!(dirty[key], clean[key], "{name}: {key}");
        }
    }
}

#[test]
fn a_recording_that_is_cut_anywhere_is_interrupted() {
    let world = World::new();
    let bytes = std::fs::read(recording("json-retry-then-success.jsonl")).unwrap();
    for end in (1000..bytes.len() - 2).step_by(1500) {
        assert_eq!(replay_bytes(&world, &bytes[..end])["reason"], "interrupted", "cut at {end}");
    }
}

#[test]
fn another_agents_recording_is_pointed_out() {
    let (world, file) = (World::new(), recording("session-file.jsonl"));
    let note = |agent| world.output(&["replay", "--agent", agent, file.to_str().unwrap()]).stderr;
    assert!(crate::support::text(&note("cline")).contains("lines were skipped"));
    assert_eq!(note("pi"), b"");
}
