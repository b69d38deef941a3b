//! Claude Code's own record of a session. It holds whole blocks only, so it proves less than the stream.

use super::billing::{Billing, Statement};
use super::calls::Calls;
use super::response::{Response, outcome};
use super::stream::{Signal, Stream};
use super::wire::{Head, Row, RunningTotals};
use crate::agents::json::parse;
use crate::agents::{AnswerPart, Outbox, Reader};
use crate::evidence::{AgentEvent, Cost, ProviderWait, SafeText, Session, Settlement};

/// Reads a transcript for responses that a stream may have missed.
///
/// Costs and subagents are left out: the stream counts them from its statements, under other keys.
pub struct Receipts;

impl Reader for Receipts {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        if parse::<Head>(line).is_some_and(|head| head.kind == "assistant")
            && let Some(row) = parse::<Row>(line).filter(|row| row.message.stop_reason.is_some() && !row.is_sidechain)
        {
            out.events.extend(Response::of(&row.message).receipt(Cost::Unpriced).map(AgentEvent::Receipt));
        }
    }
}

/// Reads a stream that someone else drove, or a transcript.
#[derive(Default)]
pub struct Recording {
    stream: Stream,
    transcript: Transcript,
    identified: bool,
}

impl Reader for Recording {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        if parse::<Head>(line).and_then(|head| self.read(&head, line, out)).is_none() {
            out.skip_line();
        }
    }
}

impl Recording {
    fn read(&mut self, head: &Head, line: &[u8], out: &mut Outbox) -> Option<()> {
        if head.transcript_of.is_some() {
            self.identify(head.transcript_of, out);
            return self.transcript.row(head, line, out);
        }
        match self.stream.event(head, line, out)? {
            Signal::TurnStarted(init) => self.identify(init.session_id, out),
            Signal::Settled(settlement) => out.emit(AgentEvent::Settled(settlement)),
            _ => {}
        }
        Some(())
    }

    fn identify(&mut self, id: Option<&str>, out: &mut Outbox) {
        if let Some(id) = id.filter(|_| !std::mem::replace(&mut self.identified, true)) {
            out.emit(AgentEvent::SessionIdentified(Session { id: SafeText::label(id), file: None }));
        }
    }
}

#[derive(Default)]
struct Transcript {
    calls: Calls,
    billing: Billing,
    last_totals: Statement,
    /// A response whose rows have had no stop reason so far.
    unfinished: Option<String>,
}

impl Transcript {
    fn row(&mut self, head: &Head, line: &[u8], out: &mut Outbox) -> Option<()> {
        match (head.kind, head.subtype) {
            ("assistant", _) => self.assistant(&parse(line)?, out),
            ("user", _) => self.user(&parse(line)?, out),
            ("system", Some("api_error")) => out.emit(AgentEvent::Retrying),
            ("cost-state", _) => {
                self.move_on_to(None, out);
                let state: RunningTotals = parse(line)?;
                let mut totals = Statement::of(&state.model_usage);
                totals.guessed_price |= state.has_unknown_model_cost;
                self.billing.settle(blake3::hash(line).to_hex().as_str(), totals.since(&self.last_totals), out);
                self.last_totals = totals;
            }
            _ => {}
        }
        Some(())
    }

    fn assistant(&mut self, row: &Row, out: &mut Outbox) {
        let message = &row.message;
        self.move_on_to(message.id.as_deref(), out);
        if let Some(reason) = row.failure() {
            return self.settle(Settlement::Failed(reason), out);
        }
        if message.is_synthetic() {
            return;
        }
        let response = Response::of(message);
        out.text(&message.text());
        if message.stop_reason.is_some() {
            out.answer.push(AnswerPart::End);
            out.emit(AgentEvent::ResponseEnded(response.end()));
            self.billing.count(&response, out);
        } else {
            self.unfinished = Some(response.id);
        }
        self.calls.read(message, out);
        if !matches!(message.stop_reason, None | Some("tool_use" | "pause_turn")) {
            self.settle(outcome(message.stop_reason), out);
        }
    }

    fn user(&mut self, row: &Row, out: &mut Outbox) {
        self.calls.read(&row.message, out);
        // Commands typed at the prompt, such as /exit, are recorded as markup and ask no model.
        let is_command = |tag| row.message.content.is_some_and(|content| content.get().starts_with(tag));
        if row.message.text().starts_with("[Request interrupted by user") {
            self.move_on_to(None, out);
            self.settle(Settlement::Aborted, out);
        } else if !row.is_meta && !["\"<command-", "\"<local-command-", "\"<bash-"].into_iter().any(is_command) {
            out.request(ProviderWait::Request);
        }
    }

    fn move_on_to(&mut self, response: Option<&str>, out: &mut Outbox) {
        if self.unfinished.take().is_some_and(|id| Some(id.as_str()) != response) {
            out.cut_off();
            self.billing.cut_short(out);
        }
    }

    fn settle(&mut self, settlement: Settlement, out: &mut Outbox) {
        self.calls.end_turn(out);
        out.emit(AgentEvent::Settled(settlement));
    }
}
