//! Texts as lines, and the regions in which two texts differ.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

/// Texts with few words in common are slow to compare word by word, so past this size they are not.
pub const MAX_BYTES_BY_WORD: usize = 128 << 10;

/// A text cut after each LF.
pub struct Lines<'a> {
    pub lines: Vec<&'a str>,
    /// Where each line starts, and where the last one ends.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let mut starts = vec![0];
        lines.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
        Self { lines, starts }
    }

    pub fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    /// The inverse of `bytes`.
    pub fn numbers(&self, bytes: &Range<usize>) -> Range<usize> {
        let number = |at: usize| self.starts.partition_point(|start| *start < at);
        number(bytes.start)..number(bytes.end)
    }
}

/// Compares numbers in place of the pieces, which makes long lines as cheap as short ones.
pub fn compare<T: Hash + Eq>(old: impl IntoIterator<Item = T>, new: impl IntoIterator<Item = T>) -> Vec<DiffOp> {
    let mut numbers = HashMap::new();
    let mut number = |piece| {
        let next = numbers.len();
        *numbers.entry(piece).or_insert(next)
    };
    let old: Vec<_> = old.into_iter().map(&mut number).collect();
    let new: Vec<_> = new.into_iter().map(&mut number).collect();
    capture_diff_slices(Algorithm::Myers, &old, &new)
}

/// Bytes of an old text, and the bytes of a new one that take their place.
pub type Region = (Range<usize>, Range<usize>);

/// Each run of changed lines.
pub fn changed(old: &str, new: &str) -> Vec<Region> {
    let (old_lines, new_lines) = (Lines::of(old), Lines::of(new));
    let ops = compare(&old_lines.lines, &new_lines.lines);
    let region = |(first, last): (&DiffOp, &DiffOp)| {
        let before = old_lines.bytes(first.old_range().start..last.old_range().end);
        (before, new_lines.bytes(first.new_range().start..last.new_range().end))
    };
    let runs = ops.split(|op| op.tag() == DiffTag::Equal).filter_map(|run| run.first().zip(run.last()));
    let regions: Vec<Region> = runs.map(region).collect();
    let passages = regions.chunk_by(|above, below| is_blank(&old[above.0.end..below.0.start]));
    passages.flat_map(|passage| paired_by_words(old, new, passage).unwrap_or_else(|| passage.to_vec())).collect()
}

/// Blank lines are all alike, so where a paragraph came or went among changed ones, a comparison of lines may pair
/// each with its neighbour. Their words tell which is which. None if there is no such doubt, or too much text.
fn paired_by_words(old: &str, new: &str, passage: &[Region]) -> Option<Vec<Region>> {
    let [first, .., last] = passage else { return None };
    let (before, after) = (first.0.start..last.0.end, first.1.start..last.1.end);
    let blanks = |text: &str| text.lines().filter(|line| is_blank(line)).count();
    let in_doubt = |(deleted, inserted): &Region| blanks(&old[deleted.clone()]) != blanks(&new[inserted.clone()]);
    if before.len().max(after.len()) > MAX_BYTES_BY_WORD || !passage.iter().any(in_doubt) {
        return None;
    }
    let (old_words, new_words) = (words_and_blanks(old, before.clone()), words_and_blanks(new, after.clone()));
    let ops = compare(old_words.iter().map(|word| word.1), new_words.iter().map(|word| word.1));
    let kept = ops.iter().filter(|op| op.tag() == DiffTag::Equal).flat_map(|op| op.old_range().zip(op.new_range()));
    let gaps = kept.map(|(o, n)| (old_words[o], new_words[n].0)).filter(|((_, word), _)| is_blank(word));
    let (mut regions, mut from) = (Vec::new(), (before.start, after.start));
    for ((old_at, gap), new_at) in gaps.chain([((before.end, ""), after.end)]) {
        regions.push((from.0..old_at, from.1..new_at));
        from = (old_at + gap.len(), new_at + gap.len());
    }
    regions.retain(|(deleted, inserted)| old[deleted.clone()] != new[inserted.clone()]);
    Some(regions)
}

/// The words and the blank lines in a part of a text, each with its place.
fn words_and_blanks(text: &str, part: Range<usize>) -> Vec<(usize, &str)> {
    let (mut found, mut start) = (Vec::new(), part.start);
    for line in text[part].split_inclusive('\n') {
        found.extend(is_blank(line).then_some((start, line)));
        found.extend(line.unicode_word_indices().map(|(at, word)| (start + at, word)));
        start += line.len();
    }
    found
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// `text` with each range replaced. The ranges are in order and do not overlap.
pub fn spliced<'a>(text: &str, changes: impl IntoIterator<Item = (Range<usize>, &'a str)>) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, new) in changes {
        result.extend([&text[copied..range.start], new]);
        copied = range.end;
    }
    result + &text[copied..]
}

pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// The line ending that most lines have.
pub fn usual_ending(text: &str) -> &'static str {
    let count = |ending: &str| memchr::memmem::find_iter(text.as_bytes(), ending).count();
    if 2 * count("\r\n") > count("\n") { "\r\n" } else { "\n" }
}

/// `new`, whose lines end in LF. Each gets the ending of the line of `original` that it stands for, or else `ending`.
pub fn with_endings_of(original: &str, new: &str, ending: &str) -> String {
    if ending == "\n" && !original.contains('\r') {
        return new.to_owned();
    }
    let (old, lines) = (Lines::of(original), Lines::of(new));
    let ops = compare(old.lines.iter().map(|line| with_lf(line)), lines.lines.iter().map(|line| Cow::from(*line)));
    let mut result = String::with_capacity(new.len());
    for op in ops {
        let mut in_place_of = old.lines[op.old_range()].iter().map(|line| ending_of(line));
        for line in &lines.lines[op.new_range()] {
            let own = in_place_of.next().flatten().unwrap_or(ending);
            result.extend(line.strip_suffix('\n').map_or([*line, ""], |words| [words, own]));
        }
    }
    result
}

fn ending_of(line: &str) -> Option<&'static str> {
    ["\r\n", "\n"].into_iter().find(|ending| line.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_paragraphs_stay_paired_when_one_among_them_goes() {
        let old = "# Pets\n\nCats are very small.\n\nDogs bark very loudly.\n\nSkip this.\n\nEnd\n";
        let new = "# Pets\n\nCats are small.\n\nDogs bark loudly.\n\nEnd\nFish swim.\n";
        let regions = changed(old, new);
        assert!(regions.len() >= 3, "{regions:?}");
        for (deleted, inserted) in regions {
            let (deleted, inserted) = (&old[deleted], &new[inserted]);
            assert!(["Cats", "Dogs"].iter().all(|name| deleted.contains(name) == inserted.contains(name)));
        }
    }
}
