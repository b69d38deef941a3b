//! Codex's own record of a thread. It holds whole items only, so it proves less than the stream.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::stream::{Signal, Stream};
use super::usage::Receipts;
use super::wire::{Head, Item, Opened, Payload};
use crate::agents::json::{field, parse};
use crate::agents::{AnswerPart, Outbox, Reader, TestCommands, counted_end};
use crate::evidence::{AgentEvent, CallId, ProviderWait, SafeText, Session, Settlement, ToolCall, ToolClass};

/// Reads a rollout, or a stream that someone else drove.
#[derive(Default)]
pub struct Recording {
    stream: Stream,
    rollout: Rollout,
}

impl Reader for Recording {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        if parse::<Head>(line).and_then(|head| self.read(&head, out)).is_none() {
            out.skip_line();
        }
    }
}

impl Recording {
    fn read(&mut self, head: &Head, out: &mut Outbox) -> Option<()> {
        match (head.row, head.method, head.id) {
            (Some(row), ..) => return self.rollout.row(row, head.payload?, out),
            (_, Some(method), None) => {
                if let Signal::Settled(settlement) = self.stream.event(method, field(head.params)?, out)? {
                    out.emit(AgentEvent::Settled(settlement));
                }
            }
            (_, _, Some(_)) => {
                if let Some(opened) = field::<Opened>(head.result).filter(|_| self.stream.root.is_none()) {
                    out.emit(AgentEvent::SessionIdentified(self.stream.open(&opened)));
                }
            }
            _ => return None,
        }
        Some(())
    }
}

#[derive(Default)]
struct Rollout {
    identified: bool,
    receipts: Receipts,
    /// Each open call, and whether its item has reported a failure.
    open_calls: HashMap<String, bool>,
}

#[derive(Deserialize)]
struct Arguments {
    cmd: String,
}

#[derive(Deserialize)]
struct Content {
    text: Option<String>,
}

impl Rollout {
    fn row(&mut self, row: &str, payload: &RawValue, out: &mut Outbox) -> Option<()> {
        let payload = || field::<Payload>(Some(payload));
        match row {
            // A fork repeats its parent's row after its own.
            "session_meta" if !std::mem::replace(&mut self.identified, true) => {
                out.emit(AgentEvent::SessionIdentified(Session { id: SafeText::label(&payload()?.id?), file: None }));
            }
            "token_usage_record" => self.usage(payload()?, out)?,
            "event_msg" => self.event(&payload()?, out),
            "response_item" => self.item(payload()?, out),
            _ => {}
        }
        Some(())
    }

    fn usage(&mut self, record: Payload, out: &mut Outbox) -> Option<()> {
        let usage = record.usage?;
        if self.receipts.is_new(record.response_id) {
            out.emit(AgentEvent::ResponseEnded(counted_end(
                Some(usage.output_tokens),
                Some(usage.reasoning_output_tokens),
            )));
            self.receipts.emit(record.turn_id?, usage.tokens(), record.model.as_deref(), out);
        }
        Some(())
    }

    fn event(&mut self, event: &Payload, out: &mut Outbox) {
        let settlement = match (event.kind, &event.error) {
            ("task_started", _) => return out.request(ProviderWait::Request),
            ("task_complete", None) => Settlement::Completed,
            ("task_complete", Some(error)) => Settlement::Failed(error.reason()),
            ("turn_aborted", _) => Settlement::Aborted,
            ("item_completed", _) => {
                if let Some(item) = field::<Item>(event.item)
                    && let Some(failed) = self.open_calls.get_mut(&item.id)
                {
                    *failed = item.failed();
                }
                return;
            }
            // `token_count` is among the rest: it repeats the usage records.
            _ => return,
        };
        self.open_calls.clear();
        out.emit(AgentEvent::TurnEnded);
        out.emit(AgentEvent::Settled(settlement));
    }

    fn item(&mut self, item: Payload, out: &mut Outbox) {
        match (item.kind, item.call_id) {
            ("message", _) if item.role == Some("assistant") => {
                let parts: Vec<Content> = field(item.content).unwrap_or_default();
                out.text(&parts.into_iter().filter_map(|part| part.text).collect::<String>());
                out.answer.push(AnswerPart::End);
            }
            ("function_call" | "custom_tool_call", Some(id)) => {
                let name = item.name.as_deref().unwrap_or("tool");
                let class = match field::<String>(item.arguments).and_then(|json| parse::<Arguments>(json.as_bytes())) {
                    Some(arguments) => TestCommands::default().classify(&arguments.cmd),
                    None if name == "apply_patch" => ToolClass::Write,
                    None => ToolClass::Other,
                };
                let (call, name) = (CallId::new(&id), SafeText::label(name));
                out.emit(AgentEvent::ToolStarted(ToolCall { call, name, class, path: None, timeout_secs: None }));
                self.open_calls.insert(id, false);
            }
            ("function_call_output" | "custom_tool_call_output", Some(id)) => {
                if let Some(failed) = self.open_calls.remove(&id) {
                    out.emit(AgentEvent::ToolFinished { call: CallId::new(&id), failed });
                }
            }
            _ => {}
        }
    }
}
