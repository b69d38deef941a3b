use serde::{Deserialize, Serialize};

use crate::evidence::{Cost, Known, Money, Receipt, Tokens};

/// The sum of a generation's receipts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accounting {
    pub tokens: Known<Tokens>,
    pub cost: Known<Money>,
    pub receipts: u64,
    /// A response was cut off or reported nothing.
    pub(super) unattributed: bool,
    unpriced: bool,
    deferred: bool,
}

impl Accounting {
    pub(super) fn add(&mut self, receipt: &Receipt) {
        self.receipts += 1;
        self.tokens = Known::Is(self.tokens.get().unwrap_or_default().plus(receipt.tokens));
        match receipt.cost {
            Cost::Reported(cost) => {
                self.cost = Known::Is(self.cost.get().unwrap_or_default().plus(cost));
                self.deferred = false;
            }
            Cost::Unpriced => self.unpriced = true,
            Cost::Deferred => self.deferred = true,
        }
    }

    /// The process that would have priced its last responses is gone.
    pub(super) fn abandon_deferred(&mut self) {
        self.unpriced |= std::mem::take(&mut self.deferred);
    }

    /// Whether the figures shown may be too low.
    pub fn possibly_unattributed(&self) -> bool {
        self.unattributed || (self.unpriced && self.cost != Known::Unknown)
    }

    pub(super) fn lacks_a_price(&self) -> bool {
        self.unpriced
    }

    /// Responses have finished, and the agent has priced none of them.
    pub(super) fn is_unpriced(&self) -> bool {
        self.unpriced && self.cost == Known::Unknown
    }
}
