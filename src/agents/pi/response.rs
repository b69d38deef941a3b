//! What a finished response proves. The stream and the session file share this, and so their keys.

use super::wire::{Entry, Message, Usage};
use crate::agents::json::field;
use crate::agents::{AnswerPart, Outbox, failure, reported};
use crate::evidence::{AgentEvent, Cost, Reason, Receipt, ReceiptKey, ResponseEnd, SafeText, Settlement, Tokens};

impl Usage {
    fn tokens(self) -> Tokens {
        Tokens {
            input: self.input.unwrap_or(0),
            output: self.output.unwrap_or(0),
            cache_read: self.cache_read.unwrap_or(0),
            cache_write: self.cache_write.unwrap_or(0),
        }
    }

    /// Pi fills in zeros when the provider reports nothing.
    fn receipt(self, key: ReceiptKey, model: Option<&str>) -> Option<AgentEvent> {
        let tokens = self.tokens();
        let cost = Cost::from_usd(self.cost.and_then(|cost| cost.total));
        let model = model.map(SafeText::label).into();
        (tokens.total() > 0).then_some(AgentEvent::Receipt(Receipt { key, tokens, cost, model }))
    }
}

impl Message<'_> {
    /// The session's id is left out, so that history copied into a fork keeps its keys.
    pub fn key(&self) -> ReceiptKey {
        ReceiptKey::of(&[
            "pi",
            self.timestamp.map_or("", |timestamp| timestamp.get()),
            self.response_id.as_deref().or(self.tool_call_id.as_deref()).unwrap_or_default(),
            &self.usage.unwrap_or_default().tokens().total().to_string(),
        ])
    }

    pub fn receipt(&self) -> Option<AgentEvent> {
        self.usage?.receipt(self.key(), self.model.as_deref())
    }

    pub fn cut_off(&self) -> bool {
        matches!(self.stop_reason, Some("error" | "aborted"))
    }

    /// How the run ends if this response is its last.
    pub fn outcome(&self) -> Settlement {
        match self.stop_reason {
            // A tool may end the run by itself.
            Some("stop" | "toolUse") => Settlement::Completed,
            Some("aborted") => Settlement::Aborted,
            Some("length") => Settlement::Failed(Reason::Truncated),
            _ => Settlement::Failed(failure::reason(None, &field::<String>(self.error_message).unwrap_or_default())),
        }
    }

    /// Gives the visible answer whole, for a response whose deltas were not seen.
    pub fn emit_text(&self, out: &mut Outbox) {
        for block in self.blocks().iter().filter(|block| block.kind == "text") {
            out.text(&field::<String>(block.text).unwrap_or_default());
        }
    }

    pub fn emit_end(&self, out: &mut Outbox) {
        let cut_off = self.cut_off();
        out.answer.push(if self.stop_reason == Some("error") { AnswerPart::Discard } else { AnswerPart::End });
        let duration_ms = self.duration_ms.map(|ms| ms as u64);
        emit_ended(self.usage, cut_off, duration_ms, self.receipt(), out);
    }
}

impl Entry {
    pub fn receipt(&self) -> Option<AgentEvent> {
        let key = match (&self.first_kept_entry_id, self.tokens_before) {
            // The stream does not give a compaction's entry id.
            (Some(kept), Some(before)) => ReceiptKey::of(&["pi compaction", kept, &before.to_string()]),
            _ => ReceiptKey::of(&["pi entry", self.id.as_deref()?, self.timestamp.as_deref().unwrap_or_default()]),
        };
        self.usage?.receipt(key, self.model.as_deref())
    }
}

/// A compaction that failed or was aborted has no result.
pub fn emit_compaction_end(result: Option<&Entry>, out: &mut Outbox) {
    emit_ended(result.and_then(|entry| entry.usage), result.is_none(), None, result.and_then(Entry::receipt), out);
}

fn emit_ended(
    usage: Option<Usage>,
    cut_off: bool,
    duration_ms: Option<u64>,
    receipt: Option<AgentEvent>,
    out: &mut Outbox,
) {
    // A response that was cut off still holds its opening placeholder.
    let counts = usage.filter(|_| !cut_off).unwrap_or_default();
    out.emit(AgentEvent::ResponseEnded(ResponseEnd {
        cut_off,
        output: reported(counts.output),
        thinking: reported(counts.reasoning),
        duration_ms: reported(duration_ms),
    }));
    let unattributed = cut_off || receipt.is_none();
    out.events.extend(receipt);
    if unattributed {
        out.emit(AgentEvent::Unattributed);
    }
}
