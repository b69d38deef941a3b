//! Pi's own record of a session. It holds whole messages only, so it proves less than the stream.

use std::collections::HashSet;

use super::tools;
use super::wire::{Entry, Head, Message, WithMessage};
use crate::agents::json::parse;
use crate::agents::{Outbox, Reader, TestCommands};
use crate::evidence::{AgentEvent, CallId, ProviderWait, SafeText, Session};

#[derive(Default)]
pub struct SessionFile {
    awaiting_response: bool,
    open_calls: HashSet<CallId>,
}

impl Reader for SessionFile {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        if parse::<Head>(line).and_then(|head| self.entry(&head.kind, line, out)).is_none() {
            out.skip_line();
        }
    }
}

impl SessionFile {
    /// `None` for a line that is no entry.
    pub fn entry(&mut self, kind: &str, line: &[u8], out: &mut Outbox) -> Option<()> {
        match kind {
            "session" => {
                let id = SafeText::label(&parse::<Entry>(line)?.id?);
                out.emit(AgentEvent::SessionIdentified(Session { id, file: None }));
            }
            "message" => self.message(&parse::<WithMessage>(line)?.message, out),
            "usage" | "compaction" | "branch_summary" => out.events.extend(parse::<Entry>(line)?.receipt()),
            "model_change"
            | "thinking_level_change"
            | "context_edit"
            | "custom"
            | "custom_message"
            | "label"
            | "session_info" => {}
            _ => return None,
        }
        Some(())
    }

    fn message(&mut self, message: &Message, out: &mut Outbox) {
        match message.role {
            "user" => {
                self.end_turn(out);
                self.request(out);
            }
            "assistant" => self.response(message, out),
            "toolResult" => {
                out.events.extend(message.receipt());
                let call = CallId::new(message.tool_call_id.as_deref().unwrap_or_default());
                if self.open_calls.remove(&call) {
                    out.emit(AgentEvent::ToolFinished { call, failed: message.is_error == Some(true) });
                    if self.open_calls.is_empty() {
                        out.emit(AgentEvent::TurnEnded);
                        self.request(out);
                    }
                }
            }
            _ => {}
        }
    }

    fn response(&mut self, message: &Message, out: &mut Outbox) {
        self.end_turn(out);
        self.request(out);
        self.awaiting_response = false;
        message.emit_text(out);
        message.emit_end(out);
        for block in message.blocks().iter().filter(|block| block.kind == "toolCall" && !message.cut_off()) {
            let (id, name) = (block.id.as_deref().unwrap_or_default(), block.name.as_deref().unwrap_or_default());
            let call = tools::describe(id, name, block.arguments, &TestCommands::default());
            self.open_calls.insert(call.call.clone());
            out.emit(AgentEvent::ToolStarted(call));
        }
        if self.open_calls.is_empty() {
            out.emit(AgentEvent::TurnEnded);
            out.emit(AgentEvent::Settled(message.outcome()));
        }
    }

    fn request(&mut self, out: &mut Outbox) {
        if !std::mem::replace(&mut self.awaiting_response, true) {
            out.request(ProviderWait::Request);
        }
    }

    /// A process that was killed left its calls without results.
    fn end_turn(&mut self, out: &mut Outbox) {
        if !self.open_calls.is_empty() {
            self.open_calls.clear();
            out.emit(AgentEvent::TurnEnded);
        }
    }
}
