//! The words in which two texts differ.

use similar::{ChangeTag, DiffTag};
use unicode_segmentation::UnicodeSegmentation;

use super::regions::{self, MAX_BYTES_BY_WORD, Region, compare};

/// Pieces in reading order. Those not inserted make up `old`, and those not deleted make up `new`.
pub fn changed_words<'a>(old: &'a str, new: &'a str) -> Vec<(ChangeTag, &'a str)> {
    let (mut pieces, mut shown) = (Vec::new(), 0);
    for (old_lines, new_lines) in regions::changed(old, new) {
        let (before, after) = (&old[old_lines.clone()], &new[new_lines]);
        for (deleted, inserted) in changed_phrases(before, after) {
            pieces.push((ChangeTag::Equal, &old[shown..old_lines.start + deleted.start]));
            shown = old_lines.start + deleted.end;
            pieces.extend([(ChangeTag::Delete, &before[deleted]), (ChangeTag::Insert, &after[inserted])]);
        }
    }
    pieces.push((ChangeTag::Equal, &old[shown..]));
    pieces.retain(|(_, text)| !text.is_empty());
    pieces
}

/// The brackets that show a piece without colour.
pub fn brackets(tag: ChangeTag) -> (&'static str, &'static str) {
    match tag {
        ChangeTag::Equal => ("", ""),
        ChangeTag::Delete => ("[-", "-]"),
        ChangeTag::Insert => ("{+", "+}"),
    }
}

/// Changed words with only spaces between them are one phrase, which reads better than a change a word.
fn changed_phrases(old: &str, new: &str) -> Vec<Region> {
    if old.len().max(new.len()) > MAX_BYTES_BY_WORD {
        return vec![(0..old.len(), 0..new.len())];
    }
    let (old_starts, new_starts) = (word_starts(old), word_starts(new));
    let old_words = old_starts.windows(2).map(|word| &old[word[0]..word[1]]);
    let new_words = new_starts.windows(2).map(|word| &new[word[0]..word[1]]);
    let mut phrases: Vec<Region> = Vec::new();
    let mut at = (0, 0);
    for op in compare(old_words, new_words) {
        let next = (at.0 + op.old_range().len(), at.1 + op.new_range().len());
        let (deleted, inserted) = (old_starts[at.0]..old_starts[next.0], new_starts[at.1]..new_starts[next.1]);
        at = next;
        match phrases.last_mut() {
            _ if op.tag() == DiffTag::Equal => {}
            Some(last) if old[last.0.end..deleted.start].bytes().all(|byte| byte == b' ') => {
                (last.0.end, last.1.end) = (deleted.end, inserted.end);
            }
            _ => phrases.push((deleted, inserted)),
        }
    }
    phrases
}

/// Where each word starts, and where the last one ends. Unicode takes `cart.total` for one word, which code does not.
fn word_starts(text: &str) -> Vec<usize> {
    let marks = text.match_indices(['.', ':', ',']).flat_map(|(at, _)| [at, at + 1]);
    let mut starts: Vec<_> =
        text.split_word_bound_indices().map(|(at, _)| at).chain(marks).chain([text.len()]).collect();
    starts.sort();
    starts.dedup();
    starts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn marked(old: &str, new: &str) -> String {
        changed_words(old, new).into_iter().flat_map(|(tag, text)| [brackets(tag).0, text, brackets(tag).1]).collect()
    }

    #[test]
    fn neighbouring_words_change_as_one_phrase() {
        assert_eq!(
            marked("It is very big, I think.\n", "It is so huge, I know.\n"),
            "It is [-very big-]{+so huge+}, I [-think-]{+know+}.\n"
        );
        assert_eq!(marked("cart.total()", "cart.sum()"), "cart.[-total-]{+sum+}()");
        assert_eq!(marked("今日は晴れ", "今日は雨"), "今日は[-晴れ-]{+雨+}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn the_pieces_make_up_both_texts(old in "[ab é.\n]{0,40}", new in "[ab é.\n]{0,40}") {
            let pieces = changed_words(&old, &new);
            let without = |left_out| pieces.iter().filter(|(tag, _)| *tag != left_out).map(|(_, text)| *text).collect::<String>();
            prop_assert_eq!((&without(ChangeTag::Insert), &without(ChangeTag::Delete)), (&old, &new));
        }
    }
}
