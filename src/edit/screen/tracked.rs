//! A turn's proposals laid out as tracked changes, a card for each.

use std::ops::Range;

use similar::ChangeTag;

use super::sheet::Sheet;
use crate::edit::Edit;
use crate::model::Tone;
use crate::textdiff::words::{brackets, changed_words};

const CONTEXT_LINES: usize = 2;
/// In prose a line is a whole paragraph, so context is bounded in bytes as well.
const CONTEXT_BYTES: usize = 160;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tracked {
    pub sheet: Sheet,
    cards: Vec<Card>,
}

#[derive(Clone, Debug, PartialEq)]
struct Card {
    /// An empty line of the sheet, on which the view draws the proposal's standing.
    heading: usize,
    first_line: usize,
}

impl Tracked {
    pub fn of_text(text: &str) -> Self {
        let mut sheet = Sheet::default();
        sheet.push(text, Tone::Muted);
        Self { sheet, cards: Vec::new() }
    }

    pub fn of_edit(edit: &Edit) -> Self {
        let (mut sheet, mut cards, mut shown) = (Sheet::default(), Vec::new(), 0);
        sheet.push(&format!("› {}\n", edit.attribution.instruction.trim()), Tone::Accent.bold());
        sheet.push(&format!("{}\n", edit.attribution), Tone::Muted);
        for ((index, proposal), first_line) in edit.proposals.iter().enumerate().zip(edit.first_lines()) {
            let next = edit.proposals.get(index + 1).map_or(edit.base.len(), |next| next.old.start);
            sheet.push("\n", Tone::Plain);
            cards.push(Card { heading: sheet.end(), first_line });
            sheet.push("\n", Tone::Plain);
            sheet.push(&context_above(&edit.base[shown..proposal.old.start]), Tone::Muted);
            push_changes(&mut sheet, &edit.base[proposal.old.clone()], &proposal.new);
            sheet.push(&context_below(&edit.base[proposal.old.end..next]), Tone::Muted);
            sheet.end_line();
            shown = proposal.old.end;
        }
        Self { sheet, cards }
    }

    pub fn first_line(&self, card: usize) -> usize {
        self.cards[card].first_line
    }

    /// From its heading to the gap before the next.
    pub fn rows_of(&self, card: usize) -> Range<usize> {
        let end = self.cards.get(card + 1).map_or(self.sheet.row_count(), |next| self.sheet.row_of(next.heading));
        self.sheet.row_of(self.cards[card].heading)..end.saturating_sub(1)
    }

    /// The card that this row belongs to or follows.
    pub fn card_at(&self, row: usize) -> Option<usize> {
        self.cards.partition_point(|card| self.sheet.row_of(card.heading) <= row).checked_sub(1)
    }

    pub fn heading_at(&self, row: usize) -> Option<usize> {
        self.card_at(row).filter(|card| self.rows_of(*card).start == row)
    }

    /// Scrolls as little as it takes to show the card, or its start if it is too long.
    pub fn reveal(&mut self, card: usize, height: usize) {
        let rows = self.rows_of(card);
        let from = if card == 0 { 0 } else { self.sheet.top };
        self.sheet.top = from.max(rows.end.saturating_sub(height)).min(rows.start);
    }
}

fn push_changes(sheet: &mut Sheet, old: &str, new: &str) {
    for (tag, text) in changed_words(old, new) {
        let (open, close) = brackets(tag);
        let tone = match tag {
            ChangeTag::Equal => Tone::Plain,
            ChangeTag::Delete => Tone::Bad,
            ChangeTag::Insert => Tone::Good,
        };
        // A line break that comes or goes would otherwise not be seen.
        let text =
            if tag == ChangeTag::Equal { text.into() } else { text.replace("\r\n", "\n").replace('\n', "↵\n") };
        let (body, end) = text.split_at(text.strip_suffix('\n').unwrap_or(&text).len());
        sheet.push(&[open, body, close, end].concat(), tone);
    }
    sheet.end_line();
}

fn context_above(text: &str) -> String {
    let bytes = text.split_inclusive('\n').rev().take(CONTEXT_LINES).map(str::len).sum::<usize>();
    let start = text.ceil_char_boundary(text.len() - bytes.min(CONTEXT_BYTES));
    [if bytes > CONTEXT_BYTES { "…" } else { "" }, &text[start..]].concat()
}

fn context_below(text: &str) -> String {
    let bytes = text.split_inclusive('\n').take(CONTEXT_LINES).map(str::len).sum::<usize>();
    let end = text.floor_char_boundary(bytes.min(CONTEXT_BYTES));
    [&text[..end], if bytes > CONTEXT_BYTES { "…" } else { "" }].concat()
}
