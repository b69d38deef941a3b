//! Anthropic's Messages API.

use serde_json::{Value, json};
use worktend::evidence::Tokens;

use super::{Api, Part, REASONING, Stop, halves};

/// The output count that opens every reply.
pub const PLACEHOLDER: u64 = 1;

pub struct Messages {
    id: String,
    model: Value,
    usage: Tokens,
    blocks: usize,
    /// The events that close the open block.
    closing: Vec<Value>,
}

impl Messages {
    pub fn new(id: String, model: &Value, usage: Tokens) -> Self {
        Self { id, model: model.clone(), usage, blocks: 0, closing: Vec::new() }
    }
}

impl Api for Messages {
    fn open(&mut self) -> Vec<Value> {
        let Tokens { input, cache_read, cache_write, .. } = self.usage;
        let usage = json!({"input_tokens": input, "output_tokens": PLACEHOLDER,
            "cache_read_input_tokens": cache_read, "cache_creation_input_tokens": cache_write});
        let message = json!({"id": format!("msg_{}", self.id), "type": "message", "role": "assistant",
            "model": self.model, "content": [], "usage": usage});
        vec![json!({"type": "message_start", "message": message})]
    }

    fn part(&mut self, part: &Part) -> Vec<Value> {
        let index = self.blocks;
        let (block, kind, field, text) = match part {
            Part::Think => {
                (json!({"type": "thinking", "thinking": ""}), "thinking_delta", "thinking", REASONING.repeat(2))
            }
            Part::Text(text) => (json!({"type": "text", "text": ""}), "text_delta", "text", (*text).to_owned()),
            Part::Call(name, input) => {
                let block =
                    json!({"type": "tool_use", "id": format!("toolu_{}_{index}", self.id), "name": name, "input": {}});
                (block, "input_json_delta", "partial_json", input.to_string())
            }
            _ => return vec![json!({"type": "ping"})],
        };
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let mut events = std::mem::take(&mut self.closing);
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(halves(&text).map(|half| delta(json!({"type": kind, field: half}))));
        if matches!(part, Part::Think) {
            self.closing.push(delta(json!({"type": "signature_delta", "signature": "c2lnbmVk"})));
        }
        self.closing.push(json!({"type": "content_block_stop", "index": index}));
        self.blocks += 1;
        events
    }

    fn close(&mut self, stop: Stop) -> Vec<Value> {
        let reason = match stop {
            Stop::Done => "end_turn",
            Stop::ToolUse => "tool_use",
            Stop::Length => "max_tokens",
        };
        let mut events = std::mem::take(&mut self.closing);
        let usage = json!({"output_tokens": self.usage.output});
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
        events.push(json!({"type": "message_stop"}));
        events
    }
}
