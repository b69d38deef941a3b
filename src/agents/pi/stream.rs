//! Pi's events, which are the same in its RPC and JSON modes.

use std::collections::HashMap;

use super::response::emit_compaction_end;
use super::session_file::SessionFile;
use super::tools;
use super::wire::{
    Accepted, Dialog, Head, Message, Reply, RunningUsage, Settled, State, ToolEvent, Update, WithEntry, WithMessage,
};
use crate::agents::json::{field, has_text, parse};
use crate::agents::{Outbox, Reader, TestCommands, failure, named_session, reported};
use crate::evidence::{AgentEvent, CallId, Known, ProviderWait, Reason, ReceiptKey, SafeText, Session, Settlement};

/// A placeholder and an early final count make two values. Only a third proves a running count.
const VALUES_OF_A_RUNNING_COUNT: u64 = 3;

/// What a line means to whoever holds Pi's stdin.
pub enum Signal<'a> {
    Nothing,
    RunStarted,
    PromptSaved,
    TurnEnded,
    Settled(Settlement),
    Reply(Reply<'a>),
    Dialog(Dialog),
}

#[derive(Default)]
pub struct Stream {
    tests: TestCommands,
    retrying: bool,
    response: Response,
    outcome: Option<Settlement>,
    /// The digest of each open call's output so far.
    open_calls: HashMap<CallId, Option<blake3::Hash>>,
}

#[derive(Default)]
struct Response {
    streamed_text: bool,
    output: u64,
    output_values: u64,
    ended_as: Option<ReceiptKey>,
}

impl Stream {
    pub fn new(tests: TestCommands) -> Self {
        Self { tests, ..Self::default() }
    }

    /// `None` for a line that is malformed or of an unknown type.
    pub fn event<'a>(&mut self, head: &Head, line: &'a [u8], out: &mut Outbox) -> Option<Signal<'a>> {
        match &*head.kind {
            "message_update" => self.update(head.assistant_message_event.as_ref()?, head.usage.as_ref(), out)?,
            "agent_start" => return Some(Signal::RunStarted),
            "turn_start" => {
                self.response = Response::default();
                out.emit(match std::mem::take(&mut self.retrying) {
                    true => AgentEvent::Retrying,
                    false => AgentEvent::RequestStarted { reason: Known::Is(ProviderWait::Request) },
                });
            }
            "message_end" => match parse::<WithMessage>(line)?.message {
                Message { role: "user", .. } => return Some(Signal::PromptSaved),
                message => self.message(&message, out),
            },
            "turn_end" => {
                self.message(&parse::<WithMessage>(line)?.message, out);
                self.open_calls.clear();
                out.emit(AgentEvent::TurnEnded);
                return Some(Signal::TurnEnded);
            }
            "tool_execution_start" => self.tool_started(&parse(line)?, out),
            "tool_execution_update" => self.tool_updated(&parse(line)?, out),
            "tool_execution_end" => {
                let tool: ToolEvent = parse(line)?;
                let call = CallId::new(&tool.tool_call_id);
                if self.open_calls.remove(&call).is_some() {
                    out.emit(AgentEvent::ToolFinished { call, failed: tool.is_error == Some(true) });
                }
            }
            "auto_retry_start" => {
                self.retrying = true;
                out.emit(AgentEvent::Retrying);
            }
            "summarization_retry_scheduled" => out.emit(AgentEvent::Retrying),
            "compaction_start" => out.request(ProviderWait::Compaction),
            "compaction_end" => emit_compaction_end(parse::<WithEntry>(line)?.entry.as_ref(), out),
            "entry_appended" => out.events.extend(parse::<WithEntry>(line)?.entry?.receipt()),
            "agent_settled" => {
                let aborted = parse::<Settled>(line)?.aborted == Some(true);
                let outcome = self.outcome.take().unwrap_or(Settlement::Failed(Reason::Refused));
                self.retrying = false;
                return Some(Signal::Settled(if aborted { Settlement::Aborted } else { outcome }));
            }
            "response" => return parse(line).map(Signal::Reply),
            "extension_ui_request" => return parse(line).map(Signal::Dialog),
            "message_start"
            | "agent_end"
            | "auto_retry_end"
            | "queue_update"
            | "extension_error"
            | "bash_execution_update"
            | "session_info_changed"
            | "thinking_level_changed"
            | "summarization_retry_attempt_start"
            | "summarization_retry_finished" => {}
            _ => return None,
        }
        Some(Signal::Nothing)
    }

    fn update(&mut self, update: &Update, usage: Option<&RunningUsage>, out: &mut Outbox) -> Option<()> {
        match update.kind {
            "text_delta" => {
                let delta: String = field(update.delta)?;
                self.response.streamed_text |= !delta.is_empty();
                out.text(&delta);
            }
            "thinking_delta" if has_text(update.delta) => out.emit(AgentEvent::Reasoning),
            "toolcall_delta" => match field::<String>(update.delta)?.chars().count() as u64 {
                0 => {}
                chars => out.emit(AgentEvent::Arguments { chars }),
            },
            "toolcall_start" => {
                if let (Some(id), Some(name)) = (&update.id, &update.tool_name)
                    && !id.is_empty()
                    && tools::writes(name)
                {
                    out.emit(AgentEvent::WriteIntended { call: CallId::new(id), name: SafeText::label(name) });
                }
            }
            // A block's end can arrive after the next block's deltas, so it marks no phase.
            _ => {}
        }
        if let Some(&RunningUsage { output: Some(output), reasoning }) = usage
            && output > self.response.output
        {
            self.response.output = output;
            self.response.output_values += 1;
            if self.response.output_values >= VALUES_OF_A_RUNNING_COUNT {
                out.emit(AgentEvent::TokenSample { output: Known::Is(output), thinking: reported(reasoning) });
            }
        }
        Some(())
    }

    fn message(&mut self, message: &Message, out: &mut Outbox) {
        match message.role {
            "toolResult" => out.events.extend(message.receipt()),
            // `turn_end` repeats the response.
            "assistant" if self.response.ended_as != Some(message.key()) => {
                if !self.response.streamed_text {
                    message.emit_text(out);
                }
                message.emit_end(out);
                self.response = Response { ended_as: Some(message.key()), ..Response::default() };
                self.outcome = Some(message.outcome());
            }
            _ => {}
        }
    }

    fn tool_started(&mut self, tool: &ToolEvent, out: &mut Outbox) {
        let name = tool.tool_name.as_deref().unwrap_or("tool");
        let call = tools::describe(&tool.tool_call_id, name, tool.args, &self.tests);
        if self.open_calls.insert(call.call.clone(), None).is_none() {
            out.emit(AgentEvent::ToolStarted(call));
        }
    }

    /// An update holds all output so far. The first is empty, and a repeat is only a heartbeat.
    fn tool_updated(&mut self, tool: &ToolEvent, out: &mut Outbox) {
        let call = CallId::new(&tool.tool_call_id);
        let output = tool.partial_result.map(|raw| raw.get()).filter(|output| *output != r#"{"content":[]}"#);
        if let (Some(seen), Some(output)) = (self.open_calls.get_mut(&call), output) {
            let digest = blake3::hash(output.as_bytes());
            if seen.replace(digest) != Some(digest) {
                out.emit(AgentEvent::ToolProgressed { call });
            }
        }
    }
}

impl Reply<'_> {
    /// The session, and whether it holds any messages.
    pub fn session(&self) -> Option<(Session, bool)> {
        let state: State = field(self.data)?;
        let session = named_session(&state.session_id, state.session_file);
        Some((session, state.message_count.is_some_and(|count| count > 0)))
    }

    /// Why a prompt will not reach the model, if it will not.
    pub fn refusal(&self) -> Option<Reason> {
        if self.success {
            // An extension took it as a command.
            let handled = field::<Accepted>(self.data).is_some_and(|accepted| accepted.disposition == "handled");
            return handled.then_some(Reason::Refused);
        }
        Some(match failure::reason(None, self.error.as_deref().unwrap_or_default()) {
            Reason::Provider => Reason::Refused,
            reason => reason,
        })
    }
}

/// Reads a stream that someone else drove, or a session file.
#[derive(Default)]
pub struct Recording {
    stream: Stream,
    file: SessionFile,
    identified: bool,
    has_run: bool,
}

impl Reader for Recording {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        let Some(head) = parse::<Head>(line) else { return out.skip_line() };
        match self.stream.event(&head, line, out) {
            Some(Signal::RunStarted) => self.has_run = true,
            Some(Signal::Settled(settlement)) => out.emit(AgentEvent::Settled(settlement)),
            Some(Signal::Reply(reply)) if reply.command == "get_state" && !self.identified => {
                self.identified = true;
                out.events.extend(reply.session().map(|(session, _)| AgentEvent::SessionIdentified(session)));
            }
            Some(Signal::Reply(reply)) if reply.command == "prompt" && !self.has_run => {
                out.events.extend(reply.refusal().map(|reason| AgentEvent::Settled(Settlement::Failed(reason))));
            }
            Some(_) => {}
            None => self.file.entry(&head.kind, line, out).unwrap_or_else(|| out.skip_line()),
        }
    }
}
