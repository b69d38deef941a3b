use std::fmt;
use std::path::Path;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB: &str = "    ";
const LABEL_CELLS: usize = 120;
/// Combining marks take no cells, so a label is bounded in characters as well.
const LABEL_CHARS: usize = 4 * LABEL_CELLS;

/// One line of outside text with no control, escape or bidi characters. A short one needs no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "CompactString")]
pub struct SafeText(CompactString);

impl SafeText {
    pub fn new(raw: &str) -> Self {
        if !raw.contains(is_unsafe) {
            return Self(raw.into());
        }
        let mut clean = CompactString::with_capacity(raw.len());
        for c in raw.chars() {
            match c {
                '\t' => clean.push_str(TAB),
                // Replaced rather than dropped, so the reader sees that something was there.
                c if is_unsafe(c) => clean.push('\u{fffd}'),
                c => clean.push(c),
            }
        }
        Self(clean)
    }

    /// A tool name, path or id, cut to the length that live status may hold.
    pub fn label(raw: &str) -> Self {
        let end = raw.char_indices().nth(LABEL_CHARS).map_or(raw.len(), |(at, _)| at);
        Self::new(&raw[..end]).fit(LABEL_CELLS)
    }

    pub fn path(path: &Path) -> Self {
        Self::new(&path.to_string_lossy())
    }

    /// Splits at LF and CRLF.
    pub fn lines(raw: &str) -> impl Iterator<Item = Self> {
        raw.lines().map(Self::new)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn cells(&self) -> usize {
        if self.0.is_ascii() {
            return self.0.len();
        }
        self.0.graphemes(true).map(UnicodeWidthStr::width).sum()
    }

    /// At most `cells` wide, ending in `…` when something was cut.
    pub fn fit(self, cells: usize) -> Self {
        if self.cells() <= cells {
            return self;
        }
        let mut used = 0;
        let fits = |grapheme: &&str| {
            used += grapheme.width();
            used < cells
        };
        let mut cut: CompactString = self.0.graphemes(true).take_while(fits).collect();
        if cells > 0 {
            cut.push('…');
        }
        Self(cut)
    }
}

fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl From<String> for SafeText {
    fn from(raw: String) -> Self {
        CompactString::from(raw).into()
    }
}

impl From<CompactString> for SafeText {
    fn from(raw: CompactString) -> Self {
        if raw.contains(is_unsafe) { Self::new(&raw) } else { Self(raw) }
    }
}

impl fmt::Display for SafeText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_controls_and_bidi_marks_are_replaced() {
        let text = SafeText::new("a\x1b[31mb\x07\u{9b}\u{202e}\u{2028}\r\tc");
        assert_eq!(text.as_str(), "a�[31mb�����    c");
    }

    #[test]
    fn stored_text_is_cleaned_again_when_read() {
        let text: SafeText = serde_json::from_str(r#""\u001b]0;x""#).unwrap();
        assert_eq!(text.as_str(), "�]0;x");
    }

    #[test]
    fn fitting_counts_cells_and_never_splits_a_wide_character() {
        assert_eq!(SafeText::new("日本語").fit(6).as_str(), "日本語");
        assert_eq!(SafeText::new("日本語").fit(4).as_str(), "日…");
        assert_eq!(SafeText::new("abc").fit(0).as_str(), "");
    }

    #[test]
    fn a_label_is_bounded_even_when_it_takes_no_cells() {
        assert_eq!(SafeText::label(&"x".repeat(9000)).cells(), LABEL_CELLS);
        assert_eq!(SafeText::label(&"\u{301}".repeat(9000)).as_str().chars().count(), LABEL_CHARS);
    }
}
