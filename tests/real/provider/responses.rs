//! OpenAI's Responses API.

use serde_json::{Value, json};
use worktend::evidence::Tokens;

use super::{Api, Part, REASONING, Stop, halves};

pub struct Responses {
    id: String,
    usage: Tokens,
    items: usize,
    /// The event that closes the open item.
    closing: Option<Value>,
}

impl Responses {
    pub fn new(id: String, usage: Tokens) -> Self {
        Self { id, usage, items: 0, closing: None }
    }
}

impl Api for Responses {
    fn open(&mut self) -> Vec<Value> {
        vec![json!({"type": "response.created", "response": {"id": self.id}})]
    }

    fn part(&mut self, part: &Part) -> Vec<Value> {
        let id = format!("{}_{}", self.id, self.items);
        // The whole item, its field that starts out empty, and the deltas that fill it.
        let (mut item, growing, delta_kind, text) = match part {
            Part::Think => {
                let text = REASONING.repeat(2);
                let item = json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]});
                (item, "summary", "reasoning_summary_text", text)
            }
            Part::Text(text) => {
                let content = json!([{"type": "output_text", "text": text}]);
                (
                    json!({"type": "message", "role": "assistant", "content": content}),
                    "content",
                    "output_text",
                    (*text).to_owned(),
                )
            }
            Part::Call(name, Value::String(input)) => {
                let item = json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input});
                (item, "input", "custom_tool_call_input", input.clone())
            }
            Part::Call(name, input) => {
                let (namespace, name) = name.split_once('.').map_or((None, *name), |(space, name)| (Some(space), name));
                let item = json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name,
                    "arguments": input.to_string()});
                (item, "arguments", "function_call_arguments", input.to_string())
            }
            _ => return vec![json!(": ping")],
        };
        self.items += 1;
        item["id"] = json!(format!("item_{id}"));
        let closing = self.closing.replace(json!({"type": "response.output_item.done", "item": item}));
        item[growing] = if item[growing].is_array() { json!([]) } else { json!("") };
        let deltas = halves(&text).map(|half| {
            json!({"type": format!("response.{delta_kind}.delta"), "item_id": item["id"], "call_id": id,
                "summary_index": 0, "delta": half})
        });
        closing.into_iter().chain([json!({"type": "response.output_item.added", "item": item})]).chain(deltas).collect()
    }

    fn close(&mut self, stop: Stop) -> Vec<Value> {
        let Tokens { input, output, cache_read, cache_write } = self.usage;
        let usage = json!({
            "input_tokens": input + cache_read + cache_write,
            "input_tokens_details": {"cached_tokens": cache_read, "cache_write_tokens": cache_write},
            "output_tokens": output,
            "output_tokens_details": {"reasoning_tokens": output / 3},
            "total_tokens": self.usage.total(),
        });
        let mut end = json!({"type": "response.completed", "response": {"id": self.id, "usage": usage}});
        if stop == Stop::Length {
            end["type"] = json!("response.incomplete");
            end["response"]["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        self.closing.take().into_iter().chain([end]).collect()
    }
}
