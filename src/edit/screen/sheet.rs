//! Styled text that scrolls. It is wrapped once as it grows, and only visible rows become lines.

use std::ops::Range;

use crate::evidence::SafeText;
use crate::model::wrap;
use crate::view::text::{Line, Style};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    /// Safe lines, joined by LF.
    text: String,
    /// Where each style begins.
    styles: Vec<(usize, Style)>,
    rows: Vec<Range<usize>>,
    width: usize,
    pub top: usize,
}

impl Sheet {
    pub fn push(&mut self, raw: &str, style: impl Into<Style>) {
        let style = style.into();
        if self.styles.last().is_none_or(|(_, last)| *last != style) {
            self.styles.push((self.end(), style));
        }
        for (index, line) in raw.split('\n').enumerate() {
            let line = SafeText::new(line.strip_suffix('\r').unwrap_or(line));
            self.text.extend([if index == 0 { "" } else { "\n" }, line.as_str()]);
        }
    }

    pub fn end_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    pub fn end(&self) -> usize {
        self.text.len()
    }

    /// Drops what follows `end`, which is the start of a line.
    pub fn truncate(&mut self, end: usize) {
        self.text.truncate(end);
        self.styles.retain(|(start, _)| *start < end);
        self.rows.retain(|row| row.start <= end);
    }

    /// Wraps what is new, or all of it when the width has changed. The top row keeps its text.
    pub fn flow(&mut self, width: usize, height: usize) {
        let reading = self.rows.get(self.top).map(|row| row.start);
        if std::mem::replace(&mut self.width, width) != width {
            self.rows.clear();
        }
        let mut start = self.rows.pop().map_or(0, |row| row.start);
        for line in self.text[start..].split('\n') {
            self.rows.extend(wrap(line, width).map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        self.top = reading.map_or(self.top, |at| self.row_of(at)).min(self.last_top(height));
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn last_top(&self, height: usize) -> usize {
        let ends_blank = self.rows.last().is_some_and(Range::is_empty);
        self.rows.len().saturating_sub(height + usize::from(ends_blank))
    }

    pub fn scroll(&mut self, by: isize, height: usize) {
        self.top = self.top.saturating_add_signed(by).min(self.last_top(height));
    }

    pub fn row_of(&self, at: usize) -> usize {
        self.rows.partition_point(|row| row.start <= at).saturating_sub(1)
    }

    pub fn visible(&self, height: usize) -> Range<usize> {
        self.top..self.rows.len().min(self.top + height)
    }

    pub fn line(&self, row: usize) -> Line {
        let Range { start, end } = self.rows[row];
        let styles = &self.styles[self.styles.partition_point(|(from, _)| *from <= start).saturating_sub(1)..];
        let ends = styles.iter().skip(1).map(|(next, _)| *next).chain([end]);
        let spans = styles.iter().zip(ends).take_while(|((from, _), _)| *from < end);
        spans.fold(Line::default(), |line, ((from, style), to)| {
            line.with(&self.text[start.max(*from)..to.min(end)], *style)
        })
    }
}
