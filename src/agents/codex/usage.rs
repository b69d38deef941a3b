//! Receipts with the same keys from the stream, which names no response, and from the rollout.

use serde::{Deserialize, Serialize};

use crate::agents::Outbox;
use crate::evidence::{AgentEvent, Cost, Receipt, ReceiptKey, SafeText, Tokens};

/// Knows a response by its turn and its counts. Running totals would not do: a kill can drop one from them.
#[derive(Default, Serialize, Deserialize)]
pub struct Receipts {
    last: Option<(String, Tokens)>,
    /// How many responses in a row had the same turn and counts before this one.
    repeats: u32,
    last_response: Option<String>,
}

impl Receipts {
    /// False for a rollout's record that repeats the one before it.
    pub fn is_new(&mut self, response: Option<String>) -> bool {
        let before = std::mem::replace(&mut self.last_response, response);
        before.is_none() || before != self.last_response
    }

    pub fn emit(&mut self, turn: &str, tokens: Tokens, model: Option<&str>, out: &mut Outbox) {
        out.events.extend(self.next(turn, tokens, model).map(AgentEvent::Receipt));
    }

    pub fn next(&mut self, turn: &str, tokens: Tokens, model: Option<&str>) -> Option<Receipt> {
        if tokens.total() == 0 {
            return None;
        }
        let this = Some((turn.to_owned(), tokens));
        self.repeats = if self.last == this { self.repeats.wrapping_add(1) } else { 0 };
        self.last = this;
        let Tokens { input, output, cache_read, cache_write } = tokens;
        let key =
            ReceiptKey::of(&["codex", turn, &format!("{input} {output} {cache_read} {cache_write} {}", self.repeats)]);
        let model = model.map(SafeText::label).into();
        Some(Receipt { key, tokens, cost: Cost::Unpriced, model })
    }
}
