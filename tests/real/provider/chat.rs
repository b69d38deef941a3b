//! OpenAI's chat completions API.

use serde_json::{Value, json};
use worktend::evidence::Tokens;

use super::{Api, Part, REASONING, Stop, halves};

pub struct Chat {
    id: String,
    usage: Tokens,
    calls: usize,
}

impl Chat {
    pub fn new(id: String, usage: Tokens) -> Self {
        Self { id, usage, calls: 0 }
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        json!({"id": self.id, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
    }
}

impl Api for Chat {
    fn open(&mut self) -> Vec<Value> {
        vec![self.chunk(json!({"role": "assistant"}), None)]
    }

    fn part(&mut self, part: &Part) -> Vec<Value> {
        let deltas = match part {
            Part::Think => vec![json!({"reasoning_content": REASONING}); 2],
            Part::Text(text) => halves(text).map(|half| json!({"content": half})).into(),
            Part::Call(name, input) => {
                let (index, function) = (self.calls, json!({"name": name, "arguments": input.to_string()}));
                self.calls += 1;
                let id = format!("call_{}_{index}", self.id);
                vec![json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]})]
            }
            _ => return vec![json!(": ping")],
        };
        deltas.into_iter().map(|delta| self.chunk(delta, None)).collect()
    }

    fn close(&mut self, stop: Stop) -> Vec<Value> {
        let reason = match stop {
            Stop::Done => "stop",
            Stop::ToolUse => "tool_calls",
            Stop::Length => "length",
        };
        let Tokens { input, output, cache_read, .. } = self.usage;
        let usage = json!({"prompt_tokens": input + cache_read, "prompt_tokens_details": {"cached_tokens": cache_read},
            "completion_tokens": output, "completion_tokens_details": {"reasoning_tokens": output / 3}});
        vec![
            self.chunk(json!({}), Some(reason)),
            json!({"id": self.id, "choices": [], "usage": usage}),
            json!("data: [DONE]"),
        ]
    }
}
