//! Writes session files in the agents' formats, with the keys that their recordings have.

// The tests and the benchmarks each use their own part of this.
#![allow(dead_code)]

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Child;

use serde_json::{Value, json};

use crate::support::World;

pub const NOON: &str = "2027-01-02T12:00:00.000Z";

pub fn user_file(world: &World, path: &str) -> PathBuf {
    let file = world.root.join("user").join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    file
}

pub fn append(file: &Path, text: &str) {
    std::fs::File::options().create(true).append(true).open(file).unwrap().write_all(text.as_bytes()).unwrap();
}

/// A process that stands in for an agent, and ends with the test.
pub struct StandIn(pub Child);

impl StandIn {
    pub fn named(world: &World, name: &str, folder: &Path) -> Self {
        // The system names a process after the file that it was started from.
        let link = world.root.join(name);
        if !link.exists() {
            std::os::unix::fs::symlink("/bin/sh", &link).unwrap();
        }
        let mut shell = world.program(link);
        Self(shell.arg0(name).current_dir(folder).stdin(std::process::Stdio::piped()).spawn().unwrap())
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A Claude Code transcript.
pub struct Claude {
    pub id: String,
    pub file: PathBuf,
    pub cwd: PathBuf,
    pub at: String,
    pub model: &'static str,
    subagent: bool,
}

impl Claude {
    pub fn new(world: &World, id: &str) -> Self {
        let folder = world.repo.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let file = user_file(world, &format!(".claude/projects/{folder}/{id}.jsonl"));
        Self {
            id: id.into(),
            file,
            cwd: world.repo.clone(),
            at: NOON.into(),
            model: "claude-sonnet-4-6",
            subagent: false,
        }
    }

    pub fn subagent(&self) -> Self {
        let file = self.file.with_extension("").join("subagents/agent-1.jsonl");
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        Self {
            id: self.id.clone(),
            file,
            cwd: self.cwd.clone(),
            at: self.at.clone(),
            model: self.model,
            subagent: true,
        }
    }

    pub fn write(&self, rows: &[String]) -> &Self {
        append(&self.file, &rows.concat());
        self
    }

    fn row(&self, fields: &str) -> String {
        let (uuid, cwd) = ("e59d04ee-09d3-4844-8e97-49c13532cc06", json!(self.cwd));
        let Self { id, at, subagent, .. } = self;
        format!(
            r#"{{"parentUuid":"{uuid}","isSidechain":{subagent},{fields},"uuid":"{uuid}","timestamp":"{at}","userType":"external","entrypoint":"cli","cwd":{cwd},"sessionId":"{id}","version":"2.1.358","gitBranch":"main"}}"#
        ) + "\n"
    }

    pub fn prompt(&self, text: &str) -> String {
        self.row(&format!(r#""type":"user","message":{{"role":"user","content":{}}}"#, json!(text)))
    }

    /// One block of a response that read 1,000 tokens from the cache and wrote 100.
    pub fn block(&self, id: &str, block: Value, stop: Option<&str>, input: u64, output: u64) -> String {
        let (model, stop) = (self.model, json!(stop));
        self.row(&format!(
            r#""message":{{"id":"msg_{id}","type":"message","role":"assistant","model":"{model}","content":[{block}],"stop_reason":{stop},"stop_sequence":null,"usage":{{"input_tokens":{input},"cache_creation_input_tokens":100,"cache_read_input_tokens":1000,"output_tokens":{output},"output_tokens_details":{{"thinking_tokens":0}},"server_tool_use":{{"web_search_requests":0,"web_fetch_requests":0}},"service_tier":"standard","cache_creation":{{"ephemeral_1h_input_tokens":0,"ephemeral_5m_input_tokens":100}},"inference_geo":"","iterations":[],"speed":"standard"}},"stop_details":null}},"apiBlockIndex":0,"requestId":"req_{id}","requestedModel":"{model}","type":"assistant""#
        ))
    }

    pub fn answer(&self, id: &str, input: u64, output: u64) -> String {
        self.block(id, json!({"type": "text", "text": "CANARY_ANSWER"}), Some("end_turn"), input, output)
    }

    pub fn call(&self, id: &str, tool: &str, input: Value) -> String {
        let block = json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": tool, "input": input});
        self.block(id, block, Some("tool_use"), 10, 20)
    }

    /// Claude Code writes a tool's output twice.
    pub fn result(&self, id: &str, output: &str) -> String {
        let output = json!(output);
        self.row(&format!(
            r#""type":"user","message":{{"role":"user","content":[{{"tool_use_id":"toolu_{id}","type":"tool_result","content":{output},"is_error":false}}]}},"toolUseResult":{{"stdout":{output},"stderr":"","interrupted":false}}"#
        ))
    }

    /// The running totals after this many responses.
    pub fn statement(&self, responses: u64, input: u64, output: u64, usd: f64) -> String {
        let totals = json!({"inputTokens": input, "outputTokens": output, "cacheReadInputTokens": 1000 * responses,
            "cacheCreationInputTokens": 100 * responses, "costUSD": usd});
        format!("{}\n", json!({"type": "cost-state", "sessionId": self.id, "modelUsage": {self.model: totals}}))
    }

    pub fn register(&self, world: &World, process: &StandIn, status: &str) {
        let pid = process.0.id();
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok();
        let started = stat.as_ref().and_then(|stat| stat.split(' ').nth(21));
        let entry = json!({"pid": pid, "procStart": started, "sessionId": self.id, "cwd": self.cwd, "status": status,
            "startedAt": jiff::Timestamp::now().as_millisecond(), "entrypoint": "cli", "kind": "interactive"});
        std::fs::write(user_file(world, &format!(".claude/sessions/{pid}.json")), entry.to_string()).unwrap();
    }
}

/// Puts one of the recorded session files where its agent keeps them, as if it had run in the world's repository.
pub fn recorded(world: &World, agent: &str) -> PathBuf {
    let (text, place) = match agent {
        "pi" => (include_str!("../../recordings/pi/session-file.jsonl"), ".pi/agent/sessions/--repo--/1.jsonl"),
        "claude" => (include_str!("../../recordings/claude/transcript.jsonl"), ".claude/projects/-repo/1.jsonl"),
        _ => (include_str!("../../recordings/codex/rollout.jsonl"), ".codex/sessions/2027/01/02/rollout-1.jsonl"),
    };
    let file = user_file(world, place);
    std::fs::write(&file, text.replace(r#""cwd":"/repo""#, &format!(r#""cwd":{}"#, json!(world.repo)))).unwrap();
    file
}
