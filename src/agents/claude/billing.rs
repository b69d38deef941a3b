//! Squares the receipts of single responses with Claude Code's statements, which alone hold the cost
//! and the usage of subagents and side requests.

use super::response::Response;
use super::wire::UsageByModel;
use crate::agents::Outbox;
use crate::evidence::{AgentEvent, Cost, Known, Money, Receipt, ReceiptKey, SafeText, Tokens};

/// Usage and cost over some span, as Claude Code states them.
#[derive(Clone, Default)]
pub struct Statement {
    tokens: Tokens,
    cost: Money,
    /// A model that is not on the price list still gets a price, which is made up.
    pub guessed_price: bool,
    model: Known<SafeText>,
}

impl Statement {
    pub fn of(models: &UsageByModel) -> Self {
        Self {
            tokens: models.values().map(|model| model.usage.tokens()).fold(Tokens::default(), Tokens::plus),
            cost: Money::from_usd(models.values().filter_map(|model| model.cost_usd).sum()),
            guessed_price: models.values().any(|model| model.cost_basis.as_deref() == Some("unknown")),
            model: models.keys().next().filter(|_| models.len() == 1).map(|name| SafeText::label(name)).into(),
        }
    }

    pub fn into_receipt(self, key: ReceiptKey) -> Receipt {
        let cost = if self.guessed_price { Cost::Unpriced } else { Cost::Reported(self.cost) };
        Receipt { key, tokens: self.tokens, cost, model: self.model }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        let cost = Money(self.cost.0.saturating_sub(earlier.cost.0));
        Self { tokens: self.tokens.growth_since(earlier.tokens), cost, ..self.clone() }
    }
}

#[derive(Default)]
pub struct Billing {
    /// The response counted last. A transcript repeats its usage on every block.
    last_response: String,
    /// Tokens in receipts since the last statement.
    counted: Tokens,
    /// The cost in all statements so far, and the cost that receipts have passed on or written off.
    stated: Money,
    billed: Money,
    /// A response was cut short, so the next statement holds guessed tokens and their price.
    holds_guesses: bool,
}

impl Billing {
    pub fn count(&mut self, response: &Response, out: &mut Outbox) {
        if self.last_response == response.id {
            return;
        }
        self.last_response.clone_from(&response.id);
        match response.receipt(Cost::Deferred) {
            Some(receipt) => {
                self.counted = self.counted.plus(receipt.tokens);
                out.emit(AgentEvent::Receipt(receipt));
            }
            None => self.cut_short(out),
        }
    }

    pub fn cut_short(&mut self, out: &mut Outbox) {
        self.holds_guesses = true;
        out.emit(AgentEvent::Unattributed);
    }

    /// Passes on the cost of this process so far, ahead of the statement at the turn's end.
    pub fn interim(&mut self, so_far: &Statement, out: &mut Outbox) {
        if !self.holds_guesses && !so_far.guessed_price && so_far.cost > self.billed {
            let key = ReceiptKey::of(&["claude interim", &self.last_response, &so_far.cost.0.to_string()]);
            let cost = Cost::Reported(self.bill_up_to(so_far.cost));
            out.emit(AgentEvent::Receipt(Receipt {
                key,
                tokens: Tokens::default(),
                cost,
                model: so_far.model.clone(),
            }));
        }
    }

    /// Takes the statement of all since the last one, and passes on what no receipt has held.
    pub fn settle(&mut self, id: &str, statement: Statement, out: &mut Outbox) {
        let counted = std::mem::take(&mut self.counted);
        let incomplete = counted.total() > statement.tokens.total();
        let exact = !std::mem::take(&mut self.holds_guesses) && !incomplete;
        self.stated = self.stated.plus(statement.cost);
        let unbilled = self.bill_up_to(self.stated);
        let priced = exact && !statement.guessed_price && statement.cost.0 > 0;
        let cost = if priced { Cost::Reported(unbilled) } else { Cost::Unpriced };
        let tokens = if exact { statement.tokens.growth_since(counted) } else { Tokens::default() };
        let used = statement.tokens.total() > 0 || incomplete;
        // With no counted response at all, usage stays Unknown rather than zero.
        if used && (exact || !self.last_response.is_empty()) {
            let key = ReceiptKey::of(&["claude statement", id, &self.last_response]);
            out.emit(AgentEvent::Receipt(Receipt { key, tokens, cost, model: statement.model }));
        }
    }

    fn bill_up_to(&mut self, total: Money) -> Money {
        let unbilled = Money(total.0.saturating_sub(self.billed.0));
        self.billed = self.billed.plus(unbilled);
        unbilled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A report cannot tell it from the responses, when the turn's statement shares its millisecond and sorts first.
    #[test]
    fn an_interim_cost_names_its_model() {
        let (model, mut out) = (Known::Is(SafeText::new("sonnet")), Outbox::default());
        let so_far = Statement { cost: Money(5), model: model.clone(), ..Statement::default() };
        Billing::default().interim(&so_far, &mut out);
        assert!(matches!(&out.events[..], [AgentEvent::Receipt(receipt)] if receipt.model == model));
    }
}
