//! A field for typing, with the editing keys of a shell.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use super::{cells, prefix_within, wrap};

/// Only this many bytes on each side of the cursor are laid out, so a huge paste costs a frame nothing.
const NEAR: usize = 8192;

/// Holds the text as it was typed or pasted. Views clean it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextInput {
    text: String,
    cursor: usize,
}

impl TextInput {
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { cursor: text.len(), text }
    }

    /// With the cursor at the end of the first line, as suits a commit message.
    pub fn at_first_line(text: String) -> Self {
        Self { cursor: text.find('\n').unwrap_or(text.len()), text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A byte offset into the text.
    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// Terminals paste a line break as CR.
    pub fn insert(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    /// Applies an editing key in a field `width` cells wide. Other keys, Enter among them, do nothing.
    pub fn press(&mut self, key: KeyEvent, width: usize) {
        use KeyCode::*;
        let (control, alt) = (key.modifiers.contains(KeyModifiers::CONTROL), key.modifiers.contains(KeyModifiers::ALT));
        match (key.code, control, alt) {
            (Char(c), false, false) => self.insert(c.encode_utf8(&mut [0; 4])),
            (Char('w'), true, _) | (Backspace, _, true) => self.delete_to(self.word_start()),
            (Backspace, ..) | (Char('h'), true, _) => self.delete_to(self.previous()),
            (Delete, ..) | (Char('d'), true, _) => self.delete_to(self.next()),
            (Char('u'), true, _) => self.delete_to(self.line_start()),
            (Char('k'), true, _) => self.delete_to(self.line_end()),
            (Left, false, false) | (Char('b'), true, _) => self.cursor = self.previous(),
            (Right, false, false) | (Char('f'), true, _) => self.cursor = self.next(),
            (Left | Char('b'), ..) => self.cursor = self.word_start(),
            (Right | Char('f'), ..) => self.cursor = self.word_end(),
            (Home, ..) | (Char('a'), true, _) => self.cursor = self.line_start(),
            (End, ..) | (Char('e'), true, _) => self.cursor = self.line_end(),
            (Up, ..) => self.move_rows(-1, width),
            (Down, ..) => self.move_rows(1, width),
            _ => {}
        }
    }

    /// The rows near the cursor as byte ranges, and the index of the cursor's row. A cell is left for the cursor.
    pub fn rows(&self, width: usize) -> (Vec<Range<usize>>, usize) {
        let mut start = self.text.floor_char_boundary((self.cursor / NEAR).saturating_sub(1) * NEAR);
        let end = self.text.floor_char_boundary(self.cursor + NEAR);
        let mut rows = Vec::new();
        for line in self.text[start..end].split('\n') {
            rows.extend(wrap(line, width.saturating_sub(1)).map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        let at = rows.partition_point(|row| row.start <= self.cursor).saturating_sub(1);
        (rows, at)
    }

    fn move_rows(&mut self, by: isize, width: usize) {
        let (rows, at) = self.rows(width);
        let column = cells(&self.text[rows[at].start..self.cursor]);
        if let Some(row) = at.checked_add_signed(by).and_then(|to| rows.get(to)) {
            self.cursor = row.start + prefix_within(&self.text[row.clone()], column);
            // The end of a wrapped row is the start of the next.
            if by < 0 && self.cursor == rows[at].start {
                self.cursor = self.previous();
            }
        }
    }

    fn delete_to(&mut self, to: usize) {
        let range = self.cursor.min(to)..self.cursor.max(to);
        self.cursor = range.start;
        self.text.replace_range(range, "");
    }

    fn previous(&self) -> usize {
        self.cursor - self.text[..self.cursor].graphemes(true).next_back().map_or(0, str::len)
    }

    fn next(&self) -> usize {
        self.cursor + self.text[self.cursor..].graphemes(true).next().map_or(0, str::len)
    }

    fn word_start(&self) -> usize {
        self.text[..self.cursor].trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()
    }

    fn word_end(&self) -> usize {
        self.text.len() - self.text[self.cursor..].trim_start().trim_start_matches(|c: char| !c.is_whitespace()).len()
    }

    fn line_start(&self) -> usize {
        self.text[..self.cursor].rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self) -> usize {
        self.text[self.cursor..].find('\n').map_or(self.text.len(), |at| self.cursor + at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(before: &str, keys: &[KeyEvent]) -> String {
        let mut input = TextInput::default();
        input.insert(before);
        keys.iter().for_each(|key| input.press(*key, 8));
        input.insert("|");
        input.text
    }

    #[test]
    fn keys_edit_by_grapheme_word_and_row() {
        let control = |c| KeyEvent::new(KeyCode::Char(c), KeyModifiers::CONTROL);
        assert_eq!(after("a👍🏽", &[KeyCode::Backspace.into()]), "a|");
        assert_eq!(after("fix the ", &[control('w')]), "fix |");
        assert_eq!(after("one\r\ntwo", &[control('a'), control('k')]), "one\n|");
        assert_eq!(after("日本語\rab", &[KeyCode::Up.into()]), "日|本語\nab");
        assert_eq!(after("one two three", &[KeyCode::Up.into()]), "one t|wo three");
        assert_eq!(after("", &[KeyCode::Up.into(), KeyCode::Delete.into(), KeyCode::Left.into()]), "|");
    }
}
