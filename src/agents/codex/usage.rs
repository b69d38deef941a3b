//! Receipts with the same keys from the stream, which names no response, and from the rollout.

use crate::agents::Outbox;
use crate::evidence::{AgentEvent, Cost, Receipt, ReceiptKey, SafeText, Tokens};

/// Knows a response by its turn and its counts. Running totals would not do: a kill can drop one from them.
#[derive(Default)]
pub struct Receipts {
    last: Option<(String, Tokens)>,
    /// How many responses in a row had the same turn and counts before this one.
    repeats: u32,
}

impl Receipts {
    pub fn emit(&mut self, turn: &str, tokens: Tokens, model: Option<&str>, out: &mut Outbox) {
        if tokens.total() == 0 {
            return;
        }
        let this = Some((turn.to_owned(), tokens));
        self.repeats = if self.last == this { self.repeats.wrapping_add(1) } else { 0 };
        self.last = this;
        let Tokens { input, output, cache_read, cache_write } = tokens;
        let key =
            ReceiptKey::of(&["codex", turn, &format!("{input} {output} {cache_read} {cache_write} {}", self.repeats)]);
        let model = model.map(SafeText::label).into();
        out.emit(AgentEvent::Receipt(Receipt { key, tokens, cost: Cost::Unpriced, model }));
    }
}
