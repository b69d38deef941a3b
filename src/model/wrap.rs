//! Breaking a line of text into rows, by cells.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The byte ranges of the rows of one line. Together they are the whole line, and there is at least one.
/// A row breaks after a space where it can. That space may hang one cell past `width`.
pub fn wrap(line: &str, width: usize) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let end = start + row_length(&line[start..], width.max(1));
        next = (end < line.len()).then_some(end);
        Some(start..end)
    })
}

fn row_length(text: &str, width: usize) -> usize {
    let head = &text.as_bytes()[..text.len().min(width + 2)];
    let fitting = if head.is_ascii() { text.len().min(width) } else { prefix_within(text, width) };
    match text.as_bytes().get(fitting) {
        None => fitting,
        Some(b' ') => fitting + 1,
        // Indentation is no place to break.
        Some(_) => match text[..fitting].rfind(' ').filter(|space| !text[..*space].trim_start().is_empty()) {
            Some(space) => space + 1,
            None if fitting == 0 => text.graphemes(true).next().map_or(0, str::len),
            None => fitting,
        },
    }
}

/// The length in bytes of the longest start of `text` that is at most `cells` wide.
pub fn prefix_within(text: &str, cells: usize) -> usize {
    let mut used = 0;
    let overflows = |(_, grapheme): &(usize, &str)| {
        used += grapheme_cells(grapheme);
        used > cells
    };
    text.grapheme_indices(true).find(overflows).map_or(text.len(), |(at, _)| at)
}

pub fn cells(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_cells).sum() }
}

/// A grapheme with no width of its own is given a cell, so that no row is endless.
fn grapheme_cells(grapheme: &str) -> usize {
    grapheme.width().max(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rows(line: &str, width: usize) -> Vec<&str> {
        wrap(line, width).map(|row| &line[row]).collect()
    }

    #[test]
    fn rows_break_after_spaces_and_inside_words_that_are_too_long() {
        assert_eq!(rows("one two three", 7), ["one two ", "three"]);
        assert_eq!(rows("  abcdefgh", 5), ["  abc", "defgh"]);
        assert_eq!(rows("日本語です", 5), ["日本", "語で", "す"]);
        assert_eq!(rows("", 5), [""]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_is_lost_and_no_row_is_too_wide(line in "[a 日\u{301}🙂]{0,60}", width in 2..20usize) {
            let rows = rows(&line, width);
            prop_assert_eq!(rows.concat(), line.as_str());
            prop_assert!(rows.iter().all(|row| cells(row.strip_suffix(' ').unwrap_or(row)) <= width), "{rows:?}");
        }
    }
}
