//! Turns receipts into charges that count once each, whichever files and tasks hold them. It does no I/O.

use std::collections::{HashMap, HashSet};

use super::Sum;
use super::entries::{Entry, Model};
use crate::agents::TallyKind;
use crate::evidence::{Cost, Known, Money, ReceiptKey, Tokens};

/// Usage at one time on one model.
#[derive(Clone, Debug)]
pub struct Charge {
    pub at_ms: i64,
    pub model: Model,
    pub what: Charged,
}

#[derive(Clone, Debug)]
pub enum Charged {
    Priced(Tokens, Money),
    Unpriced(Tokens),
    /// Its price is part of the charge with this time and model.
    PricedWith(Tokens, i64, Model),
    /// A response was cut off or reported nothing.
    Gap,
}

impl Sum {
    /// `holds_price` tells whether this sum also takes the charge that this one is priced with.
    pub(super) fn add(&mut self, charge: &Charge, holds_price: bool) {
        let (tokens, priced) = match &charge.what {
            Charged::Gap => return self.possibly_unattributed = true,
            Charged::Unpriced(tokens) => (tokens, false),
            Charged::PricedWith(tokens, ..) => (tokens, holds_price),
            Charged::Priced(tokens, cost) => {
                self.cost = Known::Is(self.cost.get().unwrap_or_default().plus(*cost));
                (tokens, true)
            }
        };
        self.tokens = Known::Is(self.tokens.get().unwrap_or_default().plus(*tokens));
        self.cost_partial |= !priced;
    }
}

/// A session's running totals.
#[derive(Clone, Copy)]
struct Stated {
    tokens: Tokens,
    cost: Option<Money>,
}

impl Stated {
    const NOTHING: Self =
        Self { tokens: Tokens { input: 0, output: 0, cache_read: 0, cache_write: 0 }, cost: Some(Money(0)) };

    fn of(statement: &Entry) -> Self {
        Self {
            tokens: statement.tokens,
            cost: if let Cost::Reported(cost) = statement.cost { Some(cost) } else { None },
        }
    }

    /// Totals that have fallen began again from zero.
    fn since(self, earlier: Self) -> Self {
        if self.tokens.total() < earlier.tokens.total() {
            return self;
        }
        let cost = self.cost.zip(earlier.cost).map(|(now, then)| Money(now.0.saturating_sub(then.0)));
        Self { tokens: self.tokens.growth_since(earlier.tokens), cost }
    }
}

#[derive(Default)]
pub struct Ledger {
    /// Every response counted so far, and whether a task counted it.
    counted: HashMap<ReceiptKey, bool>,
    /// A fork copies its parent's responses but not its statements, and yet carries on its totals.
    stated_after: HashMap<ReceiptKey, Stated>,
    statements: HashSet<(ReceiptKey, u64)>,
}

/// Responses that wait for a statement to price them.
#[derive(Default)]
struct Unstated<'a> {
    responses: Vec<&'a Entry>,
    holds_guesses: bool,
    /// The next statement also covers responses that were counted elsewhere, and cannot be split.
    is_shared: bool,
}

impl Ledger {
    /// Call this for every session before any is counted.
    pub fn note_statements(&mut self, entries: &[Entry]) {
        let statements = entries.iter().filter(|entry| entry.kind == TallyKind::Statement);
        self.stated_after.extend(statements.map(|statement| (statement.key, Stated::of(statement))));
    }

    /// Tasks go first: what a task counted is the task's, whichever file also holds it.
    pub fn count_task(&mut self, receipts: &[Entry], charge: &mut dyn FnMut(Charge)) {
        let mut unstated = Unstated::default();
        for receipt in receipts.iter().filter(|receipt| self.counted.insert(receipt.key, true).is_none()) {
            match receipt.cost {
                Cost::Deferred => unstated.responses.push(receipt),
                Cost::Reported(cost) => unstated.close(receipt, receipt.tokens, Some(cost), charge),
                Cost::Unpriced => unstated.close(receipt, receipt.tokens, None, charge),
            }
        }
        unstated.abandon(charge);
    }

    pub fn count_session(&mut self, entries: &[Entry], charge: &mut dyn FnMut(Charge)) {
        let last: HashMap<ReceiptKey, usize> = (entries.iter().enumerate())
            .filter_map(|(at, entry)| (entry.kind == TallyKind::Response).then_some((entry.key, at)))
            .collect();
        let own: HashSet<ReceiptKey> =
            entries.iter().filter(|entry| entry.kind == TallyKind::Statement).map(|entry| entry.key).collect();
        let (mut unstated, mut stated, mut in_task) = (Unstated::default(), Stated::NOTHING, false);
        for (at, entry) in entries.iter().enumerate() {
            match entry.kind {
                TallyKind::Gap => {
                    unstated.holds_guesses = true;
                    charge(Charge { at_ms: entry.at_ms, model: None, what: Charged::Gap });
                }
                TallyKind::Statement => {
                    let now = Stated::of(entry);
                    unstated.is_shared |= !self.statements.insert((entry.key, entry.tokens.total()));
                    unstated.settle(entry, now.since(stated), charge);
                    stated = now;
                }
                TallyKind::Response if last[&entry.key] != at => {}
                // A task learns of these from its agent's statements, under other keys.
                TallyKind::Response if in_task && entry.of_subagent && entry.cost == Cost::Deferred => {}
                TallyKind::Response => {
                    let earlier = self.counted.get(&entry.key).copied();
                    in_task = if entry.of_subagent { in_task } else { earlier == Some(true) };
                    match (earlier, entry.cost) {
                        (Some(_), _) => unstated.is_shared = true,
                        (None, Cost::Deferred) => unstated.responses.push(entry),
                        (None, Cost::Reported(cost)) => charge(entry.charge(Charged::Priced(entry.tokens, cost))),
                        (None, Cost::Unpriced) => charge(entry.charge(Charged::Unpriced(entry.tokens))),
                    }
                    self.counted.entry(entry.key).or_insert(false);
                    if let Some(inherited) = self.stated_after.get(&entry.key).filter(|_| !own.contains(&entry.key)) {
                        stated = *inherited;
                        unstated.abandon(charge);
                    }
                }
            }
        }
        unstated.abandon(charge);
    }
}

impl Entry {
    fn charge(&self, what: Charged) -> Charge {
        Charge { at_ms: self.at_ms, model: self.model.clone(), what }
    }
}

impl Unstated<'_> {
    /// Takes what the totals have grown by. Beyond the responses, that holds side requests such as titles.
    fn settle(&mut self, statement: &Entry, growth: Stated, charge: &mut dyn FnMut(Charge)) {
        let counted = self.responses.iter().map(|entry| entry.tokens).fold(Tokens::default(), Tokens::plus);
        if self.is_shared || self.holds_guesses || growth.tokens.total() == 0 {
            self.abandon(charge);
        } else if counted.growth_since(growth.tokens).total() > 0 {
            // A killed process stated nothing, so the cost is real but does not cover every response.
            self.abandon(charge);
            growth.cost.into_iter().for_each(|cost| charge(statement.charge(Charged::Priced(Tokens::default(), cost))));
        } else {
            self.close(statement, growth.tokens.growth_since(counted), growth.cost, charge);
        }
    }

    /// Charges the waiting responses, and `extra` tokens, at one cost for all of them.
    fn close(&mut self, by: &Entry, extra: Tokens, cost: Option<Money>, charge: &mut dyn FnMut(Charge)) {
        // A statement may spell a model differently from its responses, and cannot be split between several.
        let model = match &self.responses[..] {
            [] => by.model.clone(),
            [first, rest @ ..] => first.model.clone().filter(|_| rest.iter().all(|entry| entry.model == first.model)),
        };
        if let Some(cost) = cost {
            for entry in self.responses.drain(..) {
                charge(entry.charge(Charged::PricedWith(entry.tokens, by.at_ms, model.clone())));
            }
            charge(Charge { at_ms: by.at_ms, model, what: Charged::Priced(extra, cost) });
        } else if extra.total() > 0 {
            charge(Charge { at_ms: by.at_ms, model, what: Charged::Unpriced(extra) });
        }
        self.abandon(charge);
    }

    fn abandon(&mut self, charge: &mut dyn FnMut(Charge)) {
        for entry in self.responses.drain(..) {
            charge(entry.charge(Charged::Unpriced(entry.tokens)));
        }
        (self.holds_guesses, self.is_shared) = (false, false);
    }
}
