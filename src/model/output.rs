//! A bounded window onto a task's Output, wrapped once per change of text or width.

use std::collections::VecDeque;
use std::ops::Range;

use super::wrap;
use crate::agents::AnswerPart;
use crate::evidence::SafeText;
use crate::store::{Piece, Place};

/// Text beyond this is dropped from the far end of the window, and read again when it is scrolled to.
const WINDOW_BYTES: usize = 512 * 1024;
/// The next page is read when the view comes this close to an end of the window.
const MARGIN_ROWS: usize = 200;
/// Clean text holds no control characters, so these two can mark the start of a line.
const GAP: char = '\x01';
const INSTRUCTION: char = '\x02';
/// The cells that the mark before an instruction takes.
pub const INSTRUCTION_INDENT: usize = 2;

/// A stretch of Output to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stretch {
    Head,
    Tail,
    Before(Place),
    After(Place),
    /// What the window holds, from this place on, because some of it was withdrawn.
    Again(Place),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    pub stretch: Stretch,
    /// Oldest first.
    pub pieces: Vec<(Place, Piece)>,
    /// Whether there is more beyond it, in the direction that it was read.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct OutputRow {
    bytes: Range<usize>,
    instruction: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    text: String,
    /// Each piece's place and its length in `text`.
    pieces: VecDeque<(Place, usize)>,
    rows: Vec<OutputRow>,
    width: usize,
    /// The byte at which the first visible row starts. With none, the view follows the tail.
    top: Option<usize>,
    replace_with: Option<Stretch>,
    earlier: bool,
    later: bool,
}

impl Default for Output {
    fn default() -> Self {
        let (text, pieces, rows) = Default::default();
        Self {
            text,
            pieces,
            rows,
            width: 0,
            top: None,
            replace_with: Some(Stretch::Tail),
            earlier: false,
            later: false,
        }
    }
}

impl Output {
    pub fn follows(&self) -> bool {
        self.top.is_none()
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn top_row(&self, height: usize) -> usize {
        match self.top {
            None => self.rows.len().saturating_sub(height),
            Some(top) => self.rows.partition_point(|row| row.bytes.start <= top).saturating_sub(1),
        }
    }

    /// Each visible row, and whether it is part of an instruction.
    pub fn visible(&self, height: usize) -> impl Iterator<Item = (&str, bool)> {
        let rows = self.rows.iter().skip(self.top_row(height)).take(height);
        rows.map(|row| (&self.text[row.bytes.clone()], row.instruction))
    }

    /// What must be read before a view of this height is right.
    pub fn lacking(&self, height: usize) -> Option<Stretch> {
        let top = self.top_row(height);
        let earlier = self.earlier && top < MARGIN_ROWS;
        let later = self.later && self.rows.len() < top + height + MARGIN_ROWS;
        (self.replace_with)
            .or(earlier.then(|| Stretch::Before(self.first())))
            .or(later.then(|| Stretch::After(self.last())))
    }

    /// Where new text would go, unless the window does not reach the end.
    pub fn frontier(&self) -> Option<Stretch> {
        (!self.later && self.replace_with.is_none()).then(|| Stretch::After(self.last()))
    }

    pub fn set_width(&mut self, width: usize) {
        if std::mem::replace(&mut self.width, width) != width {
            self.rewrap();
        }
    }

    pub fn scroll(&mut self, by: isize, height: usize) {
        let last_top = self.rows.len().saturating_sub(height);
        let row = self.top_row(height).saturating_add_signed(by).min(last_top);
        self.top = self.rows.get(row).filter(|_| row < last_top || self.later).map(|row| row.bytes.start);
    }

    pub fn go_to_start(&mut self) {
        (self.top, self.replace_with) = (Some(0), self.earlier.then_some(Stretch::Head));
    }

    pub fn go_to_end(&mut self) {
        (self.top, self.replace_with) = (None, self.later.then_some(Stretch::Tail));
    }

    pub fn take_in(&mut self, Page { stretch, pieces, more }: Page, height: usize) {
        if let Stretch::Head | Stretch::Tail | Stretch::Again(_) = stretch {
            let earlier = self.earlier && stretch != Stretch::Head;
            *self = Self { width: self.width, top: self.top, earlier, replace_with: None, ..Self::default() };
        }
        let texts = pieces.iter().map(|(place, piece)| (*place, marked(piece)));
        if let Stretch::Tail | Stretch::Before(_) = stretch {
            self.earlier = more;
            self.prepend(texts.collect());
        } else {
            self.later = more;
            self.append(texts);
        }
        let withdrawn = pieces.iter().any(|(_, piece)| *piece == Piece::Answer(AnswerPart::Discard));
        if self.follows() && self.later {
            self.replace_with = Some(Stretch::Tail);
        } else if withdrawn && matches!(stretch, Stretch::After(_)) {
            self.replace_with = Some(if self.follows() { Stretch::Tail } else { Stretch::Again(self.first()) });
        }
        self.trim(height);
    }

    fn first(&self) -> Place {
        self.pieces.front().map_or(Place(0), |(place, _)| *place)
    }

    fn last(&self) -> Place {
        self.pieces.back().map_or(Place(0), |(place, _)| *place)
    }

    fn prepend(&mut self, texts: Vec<(Place, String)>) {
        let added: String = texts.iter().map(|(_, text)| text.as_str()).collect();
        texts.iter().rev().for_each(|(place, text)| self.pieces.push_front((*place, text.len())));
        self.text.insert_str(0, &added);
        self.top = self.top.map(|top| top + added.len());
        self.rewrap();
    }

    /// New text can change only the last row, so wrapping goes on from there.
    fn append(&mut self, texts: impl Iterator<Item = (Place, String)>) {
        let line_start = self.text.rfind('\n').map_or(0, |at| at + 1);
        let from = self.rows.pop_if(|row| row.bytes.start >= line_start).map_or(line_start, |row| row.bytes.start);
        for (place, text) in texts {
            self.pieces.push_back((place, text.len()));
            self.text.push_str(&text);
        }
        self.wrap_from(from);
    }

    /// Drops whole pieces that are far from the view, once the window is over its size.
    fn trim(&mut self, height: usize) {
        if self.text.len() <= WINDOW_BYTES {
            return;
        }
        let start_of = |row: usize| self.rows.get(row).map_or(self.text.len(), |row| row.bytes.start);
        let top = self.top_row(height);
        let from = start_of(top.saturating_sub(2 * MARGIN_ROWS)).saturating_sub(WINDOW_BYTES / 8);
        let to = start_of(top + height + 2 * MARGIN_ROWS) + WINDOW_BYTES / 8;
        let (mut start, mut end) = (0, self.text.len());
        while let Some((_, length)) = self.pieces.pop_front_if(|(_, length)| start + *length < from) {
            (start, self.earlier) = (start + length, true);
        }
        while let Some((_, length)) = self.pieces.pop_back_if(|(_, length)| end - *length > to) {
            (end, self.later) = (end - length, true);
        }
        if end - start < self.text.len() {
            self.text = self.text[start..end].to_owned();
            self.top = self.top.map(|top| top.saturating_sub(start));
            self.rewrap();
        }
    }

    fn rewrap(&mut self) {
        self.rows.clear();
        self.wrap_from(0);
    }

    fn wrap_from(&mut self, mut at: usize) {
        for marked in self.text[at..].split('\n') {
            let line = marked.trim_start_matches([GAP, INSTRUCTION]);
            let marks = &marked[..marked.len() - line.len()];
            let (gap, instruction, start) = (marks.contains(GAP), marks.contains(INSTRUCTION), at + marks.len());
            at += marked.len() + 1;
            if gap && self.rows.last().is_some_and(|row| !row.bytes.is_empty()) {
                let before = start - marks.len() - 1;
                self.rows.push(OutputRow { bytes: before..before, instruction: false });
            }
            if line.is_empty() && (gap || self.rows.is_empty()) {
                continue;
            }
            let width = self.width.saturating_sub(if instruction { INSTRUCTION_INDENT } else { 0 });
            let rows =
                wrap(line, width).map(|row| OutputRow { bytes: start + row.start..start + row.end, instruction });
            self.rows.extend(rows);
        }
    }
}

/// A piece as clean text. It does not depend on its neighbours, so pages can be joined at either end.
fn marked(piece: &Piece) -> String {
    let clean = |line: &str| SafeText::new(line.trim_end_matches('\r'));
    let join = |text: &str, mark: &str| {
        text.split('\n').map(|line| format!("{mark}{}", clean(line))).collect::<Vec<_>>().join("\n")
    };
    match piece {
        Piece::Instruction(text) => format!("\n{GAP}{}\n{GAP}", join(text.trim(), &INSTRUCTION.to_string())),
        Piece::Answer(AnswerPart::Text(text)) => join(text, ""),
        Piece::Answer(AnswerPart::End) => format!("\n{GAP}"),
        Piece::Answer(AnswerPart::Discard) => String::new(),
    }
}
