//! Finds lines of a remembered text again in a file that has changed since.

use std::collections::HashMap;
use std::ops::Range;

use similar::{DiffOp, DiffTag};

use crate::textdiff::regions::{Lines, compare};

/// For each range of whole lines in `then`, where those lines are in `now`. The results never overlap.
pub fn locate(then: &str, now: &str, ranges: &[Range<usize>]) -> Vec<Option<Range<usize>>> {
    if then == now {
        return ranges.iter().cloned().map(Some).collect();
    }
    let (then, now) = (Indexed::of(then), Indexed::of(now));
    let mut kept = compare(&then.text.lines, &now.text.lines);
    kept.retain(|op| op.tag() == DiffTag::Equal);
    let find = |bytes| {
        let numbers = then.text.numbers(bytes);
        let wanted = &then.text.lines[numbers.clone()];
        // Text that stood twice could be mistaken for its twin.
        let moved = || then.only_place_of(wanted).and(now.only_place_of(wanted));
        let start = in_place(&numbers, &kept, then.text.lines.len(), now.text.lines.len()).or_else(moved)?;
        Some(now.text.bytes(start..start + wanted.len()))
    };
    let mut found: Vec<_> = ranges.iter().map(find).collect();
    let mut in_order: Vec<_> = found.iter_mut().collect();
    in_order.sort_by_key(|place| place.as_ref().map(|place| (place.start, place.end)));
    let mut taken = 0;
    for place in in_order {
        place.take_if(|place| place.start < taken);
        taken = place.as_ref().map_or(taken, |place| place.end);
    }
    found
}

/// Where the lines start now, if they lie in one unchanged stretch. A gap needs both of its sides unchanged.
fn in_place(lines: &Range<usize>, kept: &[DiffOp], count_then: usize, count_now: usize) -> Option<usize> {
    let stretch = kept.get(kept.partition_point(|op| op.old_range().end < lines.end))?;
    let (then, now) = (stretch.old_range(), stretch.new_range());
    let start = now.start + lines.start.checked_sub(then.start)?;
    let held_above = lines.start > then.start || (then.start, now.start) == (0, 0);
    let held_below = lines.end < then.end || (then.end, now.end) == (count_then, count_now);
    (!lines.is_empty() || (held_above && held_below)).then_some(start)
}

struct Indexed<'a> {
    text: Lines<'a>,
    places: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Indexed<'a> {
    fn of(text: &'a str) -> Self {
        let (text, mut places) = (Lines::of(text), HashMap::<_, Vec<_>>::new());
        text.lines.iter().enumerate().for_each(|(number, line)| places.entry(*line).or_default().push(number));
        Self { text, places }
    }

    fn only_place_of(&self, wanted: &[&str]) -> Option<usize> {
        let starts = self.places.get(wanted.first()?)?;
        let mut matches = starts.iter().filter(|start| self.text.lines[**start..].starts_with(wanted));
        matches.next().copied().filter(|_| matches.next().is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line, and brackets mark the range.
    fn follow(then: &str, now: &str) -> Option<String> {
        let lines = |letters: &str| {
            letters.chars().filter(char::is_ascii_alphabetic).map(|c| format!("{c}\n")).collect::<String>()
        };
        let range = 2 * then.find('[').unwrap()..2 * (then.find(']').unwrap() - 1);
        let Range { start, end } = locate(&lines(then), &lines(now), &[range]).remove(0)?;
        Some(format!("{}[{}]{}", &now[..start / 2], &now[start / 2..end / 2], &now[end / 2..]))
    }

    #[test]
    fn text_is_followed_when_lines_come_go_or_move() {
        assert_eq!(follow("a[bc]d", "xyabcd").unwrap(), "xya[bc]d");
        assert_eq!(follow("a[bc]d", "xbcy").unwrap(), "x[bc]y");
        assert_eq!(follow("[a]bcde", "bcdea").unwrap(), "bcde[a]");
        assert_eq!(follow("abc[a]d", "xabcad").unwrap(), "xabc[a]d");
        assert_eq!(follow("a[]b", "xab").unwrap(), "xa[]b");
        assert_eq!(follow("ab[]", "xab").unwrap(), "xab[]");
    }

    #[test]
    fn text_that_changed_is_not_mistaken_for_other_text() {
        assert_eq!(follow("a[bc]d", "abxcd"), None);
        assert_eq!(follow("abc[a]d", "abcxd"), None);
        assert_eq!(follow("a[]b", "axb"), None);
        assert_eq!(follow("ab[]", "abx"), None);
        assert_eq!(follow("[]ab", "xab"), None);
    }
}
