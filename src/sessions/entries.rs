//! What a file's usage is cached as: fixed-size records, since a table row for each would cost more than the parsing.

use std::rc::Rc;

use crate::agents::{Tallied, TallyKind};
use crate::evidence::{Cost, Known, Money, ReceiptKey, SafeText, Tokens};

const WORDS: usize = 8;
const KINDS: [TallyKind; 3] = [TallyKind::Response, TallyKind::Statement, TallyKind::Gap];
const UNPRICED: u64 = u64::MAX;
const DEFERRED: u64 = u64::MAX - 1;

pub type Model = Option<Rc<SafeText>>;

#[derive(Clone, Debug)]
pub struct Entry {
    pub at_ms: i64,
    pub kind: TallyKind,
    pub key: ReceiptKey,
    pub tokens: Tokens,
    pub cost: Cost,
    pub model: Model,
    pub of_subagent: bool,
}

/// Appends a record. `models` is the file's list of names, which only grows.
pub fn encode(tallied: Tallied, models: &mut Vec<SafeText>, records: &mut Vec<u8>) {
    let Tallied { at_ms, kind, receipt } = tallied;
    let model = match receipt.model {
        Known::Unknown => 0,
        Known::Is(name) => models.iter().rposition(|known| *known == name).map_or_else(
            || {
                models.push(name);
                models.len()
            },
            |at| at + 1,
        ),
    };
    let cost = match receipt.cost {
        Cost::Reported(money) => money.0.min(DEFERRED - 1),
        Cost::Unpriced => UNPRICED,
        Cost::Deferred => DEFERRED,
    };
    let Tokens { input, output, cache_read, cache_write } = receipt.tokens;
    let tag = (model as u64) << 8 | KINDS.iter().position(|known| *known == kind).unwrap_or(0) as u64;
    let words: [u64; WORDS] = [tag, at_ms as u64, receipt.key.0 as u64, input, output, cache_read, cache_write, cost];
    records.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
}

pub fn decode(records: &[u8], models: &[Rc<SafeText>], of_subagent: bool) -> impl Iterator<Item = Entry> {
    records.as_chunks::<8>().0.as_chunks::<WORDS>().0.iter().filter_map(move |record| {
        let [tag, at_ms, key, input, output, cache_read, cache_write, cost] = record.map(u64::from_le_bytes);
        Some(Entry {
            at_ms: at_ms as i64,
            kind: *KINDS.get(tag as u8 as usize)?,
            key: ReceiptKey(key as i64),
            tokens: Tokens { input, output, cache_read, cache_write },
            cost: match cost {
                UNPRICED => Cost::Unpriced,
                DEFERRED => Cost::Deferred,
                money => Cost::Reported(Money(money)),
            },
            model: ((tag >> 8) as usize).checked_sub(1).and_then(|at| models.get(at)).cloned(),
            of_subagent,
        })
    })
}
