//! One response of the make-believe provider.

use std::time::Duration;

use serde_json::{Value, json};

use super::record::fresh_id;
use super::script::Setting;
use crate::evidence::{Moment, Tokens};

#[derive(Clone, Copy)]
pub struct Provider {
    pub pace: Duration,
    tokens: Tokens,
    priced: bool,
    running_counts: bool,
}

impl Default for Provider {
    fn default() -> Self {
        let tokens = Tokens { input: 100, output: 20, ..Tokens::default() };
        Self { pace: Duration::ZERO, tokens, priced: true, running_counts: false }
    }
}

impl Provider {
    pub fn set(&mut self, setting: Setting) {
        match setting {
            Setting::Pace(pace) => self.pace = pace,
            Setting::Usage(tokens) => self.tokens = tokens,
            Setting::Priced(priced) => self.priced = priced,
            Setting::RunningCounts(running) => self.running_counts = running,
        }
    }
}

pub struct Response {
    id: String,
    requested: Moment,
    blocks: Vec<Block>,
    deltas: u64,
    thinking_deltas: u64,
}

enum Block {
    Words { kind: &'static str, words: String },
    Call(Value),
}

impl Response {
    pub fn requested() -> Self {
        Self { id: fresh_id(), requested: crate::platform::now(), blocks: Vec::new(), deltas: 0, thinking_deltas: 0 }
    }

    pub fn has_begun(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Adds a delta of `text` or `thinking`, and returns the lines that stream it.
    pub fn add_words(&mut self, kind: &'static str, delta: &str, provider: &Provider) -> Vec<Value> {
        let mut lines = Vec::new();
        self.deltas += 1;
        self.thinking_deltas += u64::from(kind == "thinking");
        match self.blocks.last_mut() {
            Some(Block::Words { kind: open, words }) if *open == kind => words.push_str(delta),
            _ => {
                self.blocks.push(Block::Words { kind, words: delta.to_owned() });
                lines.push(self.update(json!({"type": format!("{kind}_start")}), provider));
            }
        }
        lines.push(self.update(json!({"type": format!("{kind}_delta"), "delta": delta}), provider));
        lines
    }

    pub fn add_call(&mut self, id: &str, name: &str, arguments: &Value, provider: &Provider) -> [Value; 2] {
        self.blocks.push(Block::Call(json!({"type": "toolCall", "id": id, "name": name, "arguments": arguments})));
        let start = json!({"type": "toolcall_start", "id": id, "toolName": name});
        let delta = json!({"type": "toolcall_delta", "delta": arguments.to_string()});
        [start, delta].map(|event| self.update(event, provider))
    }

    pub fn message(&self, stop_reason: &str, provider: &Provider) -> Value {
        let content = self.blocks.iter().map(|block| match block {
            Block::Words { kind, words } => json!({"type": kind, *kind: words}),
            Block::Call(call) => call.clone(),
        });
        let complete = matches!(stop_reason, "stop" | "toolUse" | "length");
        json!({
            "role": "assistant", "content": content.collect::<Vec<_>>(), "provider": "scripted", "model": "scripted",
            "usage": self.usage(complete, provider), "stopReason": stop_reason, "responseId": self.id,
            "timestamp": self.requested.wall_ms,
            "durationMs": crate::platform::now().since(self.requested).as_millis(),
        })
    }

    fn update(&self, mut event: Value, provider: &Provider) -> Value {
        event["contentIndex"] = json!(self.blocks.len() - 1);
        json!({"type": "message_update", "usage": self.usage(false, provider), "assistantMessageEvent": event})
    }

    /// Until the response is complete, the output count is a placeholder or the running count.
    fn usage(&self, complete: bool, provider: &Provider) -> Value {
        let reported = provider.tokens.total() > 0 && (complete || self.has_begun());
        let running = reported && provider.running_counts;
        let mut tokens = if reported { provider.tokens } else { Tokens::default() };
        tokens.output = match (complete, running) {
            (true, true) => tokens.output.saturating_add(self.deltas),
            (true, false) => tokens.output,
            (false, true) => self.deltas,
            (false, false) => reported.into(),
        };
        let Tokens { input, output, cache_read, cache_write } = tokens;
        let cost = [(input, 3.0), (output, 15.0), (cache_read, 0.3), (cache_write, 3.75)]
            .map(|(count, per_million)| if provider.priced { count as f64 * per_million / 1e6 } else { 0.0 });
        json!({
            "input": input, "output": output, "cacheRead": cache_read, "cacheWrite": cache_write,
            "reasoning": if running { self.thinking_deltas } else { 0 }, "totalTokens": tokens.total(),
            "cost": {
                "input": cost[0], "output": cost[1], "cacheRead": cost[2], "cacheWrite": cost[3],
                "total": cost.iter().sum::<f64>(),
            },
        })
    }
}
