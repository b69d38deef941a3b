//! Styled lines. Whatever goes into one is made safe and is measured in cells.

use std::fmt;
use std::ops::Range;

use iocraft::{Canvas, CanvasTextStyle};
use unicode_segmentation::UnicodeSegmentation;

use crate::evidence::SafeText;
use crate::model::{TextInput, Tone, cells, prefix_within, wrap};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub tone: Tone,
    pub bold: bool,
    pub underline: bool,
    pub invert: bool,
    pub selected: bool,
}

impl From<Tone> for Style {
    fn from(tone: Tone) -> Self {
        Self { tone, ..Self::default() }
    }
}

impl Tone {
    pub fn bold(self) -> Style {
        Style { bold: true, ..self.into() }
    }

    pub fn inverted(self) -> Style {
        Style { invert: true, ..self.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub text: String,
    pub cells: usize,
    pub style: Style,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    pub(super) spans: Vec<Span>,
}

impl Line {
    pub fn new(text: impl AsRef<str>, style: impl Into<Style>) -> Self {
        Self::default().with(text, style)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(text, Tone::Plain)
    }

    pub fn with(mut self, text: impl AsRef<str>, style: impl Into<Style>) -> Self {
        self.push(drawable(SafeText::new(text.as_ref()).as_str()), style.into());
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.spans.extend(other.spans);
        self
    }

    pub fn cells(&self) -> usize {
        self.spans.iter().map(|span| span.cells).sum()
    }

    /// At most `width` wide, ending in `…` when something was cut.
    pub fn fit(self, width: usize) -> Self {
        if self.cells() <= width {
            return self;
        }
        let cut = self.columns(0..width.saturating_sub(1));
        let style = cut.spans.last().map_or(Style::default(), |span| span.style);
        if width == 0 { cut } else { cut.with("…", style) }
    }

    /// At most `width` wide, starting with `…` when something was cut. It suits a path.
    pub fn fit_end(self, width: usize) -> Self {
        let Some(excess @ 1..) = self.cells().checked_sub(width) else { return self };
        let mut ends = (excess + 1..).map(|start| self.columns(start..usize::MAX));
        let end = ends.find(|end| end.cells() < width.max(1)).unwrap_or_default();
        Self::new("…", Tone::Muted).then(end).fit(width)
    }

    /// Exactly `width` wide, with the text on the left.
    pub fn pad(self, width: usize) -> Self {
        let line = self.fit(width);
        let gap = width.saturating_sub(line.cells());
        line.then(Self::gap(gap))
    }

    /// Exactly `width` wide, with the text on the right.
    pub fn pad_left(self, width: usize) -> Self {
        let line = self.fit(width);
        Self::gap(width.saturating_sub(line.cells())).then(line)
    }

    pub fn gap(width: usize) -> Self {
        Self::plain(" ".repeat(width))
    }

    pub fn selected(mut self) -> Self {
        self.spans.iter_mut().for_each(|span| span.style.selected = true);
        self
    }

    /// The graphemes that end within these columns.
    pub fn columns(&self, columns: Range<usize>) -> Self {
        let text = self.to_string();
        self.bytes(prefix_within(&text, columns.start)..prefix_within(&text, columns.end))
    }

    /// Rows of at most `width`, broken after spaces.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let text = self.to_string();
        let without_hanging_space = |row: Range<usize>| row.start..row.end - usize::from(text[row].ends_with(' '));
        wrap(&text, width).map(without_hanging_space).map(|row| self.bytes(row)).collect()
    }

    fn bytes(&self, range: Range<usize>) -> Self {
        let (mut part, mut start) = (Self::default(), 0);
        for span in &self.spans {
            let within = |at: usize| at.saturating_sub(start).min(span.text.len());
            part.push(span.text[within(range.start)..within(range.end.max(range.start))].to_owned(), span.style);
            start += span.text.len();
        }
        part
    }

    fn push(&mut self, text: String, style: Style) {
        if !text.is_empty() {
            self.spans.push(Span { cells: cells(&text), text, style });
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spans.iter().try_for_each(|span| f.write_str(&span.text))
    }
}

/// Text of any number of lines, wrapped.
pub fn paragraphs(text: &str, style: impl Into<Style>, width: usize) -> Vec<Line> {
    let style = style.into();
    text.lines().flat_map(|line| Line::new(line, style).wrap(width)).collect()
}

/// At most `height` rows of a field, around its cursor.
pub fn input_lines(input: &TextInput, width: usize, height: usize) -> Vec<Line> {
    let (rows, at) = input.rows(width);
    // A tab is laid out as one cell.
    let shown = |range: Range<usize>| input.text()[range].replace('\t', " ");
    let row = |(index, row): (usize, Range<usize>)| {
        if index != at {
            return Line::plain(shown(row));
        }
        let rest = shown(input.cursor()..row.end);
        let (under, after) = rest.split_at(rest.graphemes(true).next().map_or(0, str::len));
        Line::plain(shown(row.start..input.cursor()))
            .with(if under.is_empty() { " " } else { under }, Tone::Plain.inverted())
            .with(after, Tone::Plain)
    };
    rows.into_iter().enumerate().skip((at + 1).saturating_sub(height)).take(height).map(row).collect()
}

/// iocraft splits joined emoji and has older width tables. What it would misplace is simplified, so columns align.
fn drawable(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    fn simplified(grapheme: &str) -> &str {
        let first = &grapheme[..grapheme.ceil_char_boundary(1)];
        [grapheme, first].into_iter().find(|form| canvas_agrees(form)).unwrap_or("\u{fffd}")
    }
    text.graphemes(true).map(simplified).collect()
}

fn canvas_agrees(grapheme: &str) -> bool {
    if grapheme.is_ascii() {
        return true;
    }
    let end = 1 + cells(grapheme);
    let mut canvas = Canvas::new(end + 1, 1);
    canvas.subview_mut(0, 0, 0, 0, end + 1, 1).set_text(0, 0, &format!("<{grapheme}>"), CanvasTextStyle::default());
    canvas.cell(end, 0).and_then(|cell| cell.text()) == Some(">")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_no_escape_and_no_grapheme_that_the_canvas_would_misplace() {
        assert_eq!(Line::plain("a\x1b[2J\u{202e}").to_string(), "a�[2J�");
        assert_eq!(Line::plain("👨‍👩‍👧 👍🏽 ❤️ 🇯🇵 é 日").to_string(), "👨 👍 ❤️ 🇯🇵 é 日");
    }

    #[test]
    fn padding_is_exact_when_a_wide_character_is_cut() {
        let line = Line::plain("日本").with("語です", Tone::Bad).pad(6);
        assert_eq!((line.to_string().as_str(), line.cells()), ("日本… ", 6));
    }

    #[test]
    fn wrapping_keeps_styles() {
        let rows = Line::plain("one ").with("two three", Tone::Bad).wrap(7);
        assert_eq!(rows, [Line::plain("one ").with("two", Tone::Bad), Line::new("three", Tone::Bad)]);
    }
}
