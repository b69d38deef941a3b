//! Texts as lines, and the regions in which two texts differ.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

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

/// Each run of changed lines, as its bytes in `old` and in `new`.
pub fn changed(old: &str, new: &str) -> Vec<(Range<usize>, Range<usize>)> {
    let (old, new) = (Lines::of(old), Lines::of(new));
    let ops = compare(&old.lines, &new.lines);
    let runs = ops.split(|op| op.tag() == DiffTag::Equal).filter_map(|run| run.first().zip(run.last()));
    runs.map(|(first, last)| {
        let (before, after) =
            (first.old_range().start..last.old_range().end, first.new_range().start..last.new_range().end);
        (old.bytes(before), new.bytes(after))
    })
    .collect()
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

/// `new`, whose lines end in LF. A line that `original` has keeps its ending there; the others get `ending`.
pub fn with_endings_of(original: &str, new: &str, ending: &str) -> String {
    if ending == "\n" && !original.contains('\r') {
        return new.to_owned();
    }
    let (old, lines) = (Lines::of(original), Lines::of(new));
    let ops = compare(old.lines.iter().map(|line| with_lf(line)), lines.lines.iter().map(|line| Cow::from(*line)));
    let piece = |op: &DiffOp| match op.tag() {
        DiffTag::Equal => Cow::from(&original[old.bytes(op.old_range())]),
        _ => new[lines.bytes(op.new_range())].replace('\n', ending).into(),
    };
    ops.iter().map(piece).collect()
}
