//! The SDK's runtime events. The bridge's session file holds a subset of them, and so the same keys.

use super::wire::{Call, Error, Line, Message, NoticeKind, Part, ToolInput, Update, Usage};
use crate::agents::json::{field, has_text, parse};
use crate::agents::{AnswerPart, Outbox, Reader, TestCommands, counted_end, failure};
use crate::evidence::{
    AgentEvent, CallId, Cost, Known, Money, ProviderWait, Reason, Receipt, ReceiptKey, SafeText, Session, Settlement,
    Tokens, ToolCall, ToolClass,
};

/// What an event means to whoever holds the bridge's stdin.
pub enum Signal {
    Nothing,
    PromptSaved,
    Settled(Settlement),
    /// A line of the bridge's own.
    Bridge,
}

#[derive(Default)]
pub struct Stream {
    tests: TestCommands,
    run: Run,
}

#[derive(Default)]
struct Run {
    awaiting_response: bool,
    /// The provider has sent something of the awaited response.
    response_begun: bool,
    streamed_text: bool,
    truncated: bool,
    last_message: String,
    /// The run's total as last reported, and how much of it the messages held.
    reported: Usage,
    counted: Tokens,
    counted_cost: Money,
}

impl Stream {
    pub fn new(tests: TestCommands) -> Self {
        Self { tests, run: Run::default() }
    }

    /// `None` for a line that is malformed or of an unknown type.
    pub fn event(&mut self, line: &Line, out: &mut Outbox) -> Option<Signal> {
        let run = &mut self.run;
        run.response_begun |= line.kind.ends_with("-delta");
        match line.kind {
            "assistant-text-delta" => {
                run.streamed_text |= has_text(line.text);
                out.text(&field::<String>(line.text)?);
            }
            "assistant-reasoning-delta" if has_text(line.text) => out.emit(AgentEvent::Reasoning),
            // It carries neither a name nor the arguments.
            "tool-call-delta" => out.emit(AgentEvent::Arguments { chars: 0 }),
            "run-started" => *run = Run::default(),
            "turn-started" => {
                run.void_response(out);
                run.awaiting_response = true;
                out.request(ProviderWait::Request);
            }
            "usage-updated" => run.reported = line.usage?,
            "message-added" => return Some(run.message(&field(line.message)?, out)),
            "assistant-message" => run.truncated = line.finish_reason == Some("max-tokens"),
            "status-notice" => {
                if field::<NoticeKind>(line.metadata).is_some_and(|notice| notice.kind.ends_with("retry")) {
                    run.void_response(out);
                    out.emit(AgentEvent::Retrying);
                }
            }
            "tool-started" => out.emit(AgentEvent::ToolStarted(self.describe(line.tool_call.as_ref()?))),
            "tool-updated" if field::<Update>(line.update).is_some_and(|update| has_text(update.chunk)) => {
                out.emit(AgentEvent::ToolProgressed { call: CallId::new(&line.tool_call.as_ref()?.tool_call_id) });
            }
            "tool-finished" => {
                let failed = field::<Message>(line.message)?.parts().iter().any(Part::failed);
                out.emit(AgentEvent::ToolFinished {
                    call: CallId::new(&line.tool_call.as_ref()?.tool_call_id),
                    failed,
                });
            }
            "turn-finished" => out.emit(AgentEvent::TurnEnded),
            "run-finished" | "run-failed" => {
                let settlement = run.settlement(line);
                std::mem::take(run).end(settlement, out);
                return Some(Signal::Settled(settlement));
            }
            "session" | "accepted" | "dropped" | "alive" | "launch-failed" => return Some(Signal::Bridge),
            "assistant-reasoning-delta" | "tool-updated" | "assistant-media" => {}
            _ => return None,
        }
        Some(Signal::Nothing)
    }

    /// Keeps a call's name, class and path, and nothing else of its input.
    fn describe(&self, call: &Call) -> ToolCall {
        let input: ToolInput = field(call.input).unwrap_or_default();
        let class = match call.tool_name.as_str() {
            "editor" | "apply_patch" => ToolClass::Write,
            "run_commands" => {
                let commands = field::<Vec<String>>(input.commands).map(|commands| commands.join("\n"));
                self.tests.classify(&commands.or_else(|| field(input.commands)).unwrap_or_default())
            }
            _ => ToolClass::Other,
        };
        let path = field::<String>(input.path).filter(|_| class == ToolClass::Write);
        ToolCall {
            call: CallId::new(&call.tool_call_id),
            name: SafeText::label(&call.tool_name),
            class,
            path: path.as_deref().map(SafeText::label),
            timeout_secs: None,
        }
    }
}

impl Run {
    fn message(&mut self, message: &Message, out: &mut Outbox) -> Signal {
        self.last_message = format!("{} {}", message.id, message.created_at);
        match message.role {
            "user" => return Signal::PromptSaved,
            "assistant" => self.response(message, out),
            _ => {}
        }
        Signal::Nothing
    }

    fn response(&mut self, message: &Message, out: &mut Outbox) {
        if !self.streamed_text {
            // Reasoning has a field named `text` too.
            for part in message.parts().iter().filter(|part| part.kind == "text") {
                out.text(&field::<String>(part.text).unwrap_or_default());
            }
        }
        (self.awaiting_response, self.response_begun, self.streamed_text) = (false, false, false);
        let usage = message.metrics.unwrap_or_default();
        let (tokens, cost) = (usage.tokens(), Cost::from_usd(usage.cost));
        out.answer.push(AnswerPart::End);
        out.emit(AgentEvent::ResponseEnded(counted_end(Some(tokens.output), Some(usage.reasoning_token_count))));
        if tokens.total() == 0 {
            return out.emit(AgentEvent::Unattributed);
        }
        self.counted = self.counted.plus(tokens);
        self.counted_cost = self.counted_cost.plus(Money::from_usd(usage.cost.unwrap_or(0.0)));
        let model = message.model_info.as_ref().map(|model| SafeText::label(&model.id)).into();
        out.emit(AgentEvent::Receipt(Receipt {
            key: ReceiptKey::of(&["cline", &self.last_message]),
            tokens,
            cost,
            model,
        }));
    }

    /// Cline reports no usage for a response that was dropped or aborted.
    fn void_response(&mut self, out: &mut Outbox) {
        self.streamed_text = false;
        if std::mem::take(&mut self.response_begun) {
            out.cut_off();
            out.emit(AgentEvent::Unattributed);
        }
    }

    fn settlement(&self, line: &Line) -> Settlement {
        Settlement::Failed(match (line.result.as_ref().map(|result| result.status), line.error_class) {
            (Some("completed"), _) => return Settlement::Completed,
            (Some("aborted"), _) => return Settlement::Aborted,
            (_, Some("auth")) => Reason::Auth,
            (_, Some("context_window_exceeded")) => Reason::Context,
            _ if self.truncated => Reason::Truncated,
            _ => failure::reason(None, &field::<Error>(line.error).map(|error| error.message).unwrap_or_default()),
        })
    }

    fn end(mut self, settlement: Settlement, out: &mut Outbox) {
        self.response_begun |= self.awaiting_response && settlement == Settlement::Aborted;
        self.void_response(out);
        // A response with no content is paid for, but leaves no message.
        let tokens = self.reported.tokens().growth_since(self.counted);
        if tokens.total() > 0 {
            let cost = Cost::from_usd(self.reported.cost.map(|total| total - self.counted_cost.usd()));
            let key = ReceiptKey::of(&["cline rest", &self.last_message]);
            out.emit(AgentEvent::Receipt(Receipt { key, tokens, cost, model: Known::Unknown }));
        }
        out.emit(AgentEvent::TurnEnded);
    }
}

/// Reads events that someone else drove, or the bridge's session file.
#[derive(Default)]
pub struct Recording(Stream);

impl Reader for Recording {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        let Some(line) = parse::<Line>(line) else { return out.skip_line() };
        match (self.0.event(&line, out), line.kind, line.id) {
            (None, ..) => out.skip_line(),
            (Some(Signal::Settled(settlement)), ..) => out.emit(AgentEvent::Settled(settlement)),
            (_, "session", Some(id)) => {
                out.emit(AgentEvent::SessionIdentified(Session { id: SafeText::label(id), file: None }));
            }
            _ => {}
        }
    }
}
