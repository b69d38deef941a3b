//! Reads git's patch text into hunks, and finds the words that changed.

use similar::ChangeTag;

use super::{DiffLine, Hunk, LineKind, Span};
use crate::evidence::SafeText;
use crate::textdiff::words::changed_words;

/// Comparing words takes time that grows with the square of a line's length.
const LONGEST_COMPARED: usize = 1000;
/// How many added lines are tried as the counterpart of a removed one.
const LOOK_AHEAD: usize = 4;

/// One file's part of a patch.
pub(super) struct Section<'a>(&'a [u8]);

pub(super) fn sections(patch: &[u8]) -> impl Iterator<Item = Section<'_>> {
    let ends = memchr::memmem::find_iter(patch, b"\ndiff --git ").chain((!patch.is_empty()).then_some(patch.len()));
    ends.scan(0, |start, end| Some(Section(&patch[std::mem::replace(start, end)..end])))
}

impl Section<'_> {
    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'\n')
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        self.lines().skip_while(|line| !line.starts_with(b"@@"))
    }

    pub fn is_binary(&self) -> bool {
        self.lines().take_while(|line| !line.starts_with(b"@@")).any(|line| line.starts_with(b"Binary files "))
    }

    /// Lines added and removed.
    pub fn counts(&self) -> (u64, u64) {
        let count = |sign| self.body().filter(|line| line.starts_with(sign)).count() as u64;
        (count(b"+"), count(b"-"))
    }

    /// A change at the ends of lines, which would otherwise show as lines that look the same.
    pub fn newline_note(&self) -> Option<&'static str> {
        let (mut previous, mut unended, mut crlf) = (b' ', [false; 2], [None; 2]);
        for line in self.body() {
            let sign = line.first().copied().unwrap_or(b' ');
            match sign {
                b'\\' if previous != b' ' => unended[usize::from(previous == b'+')] = true,
                b'+' | b'-' => drop(crlf[usize::from(sign == b'+')].get_or_insert(line.ends_with(b"\r"))),
                _ => {}
            }
            previous = sign;
        }
        match (crlf, unended) {
            ([Some(_), Some(_)], [true, false]) => Some("gains a final newline"),
            ([Some(_), Some(_)], [false, true]) => Some("loses its final newline"),
            ([Some(false), Some(true)], _) => Some("LF became CRLF"),
            ([Some(true), Some(false)], _) => Some("CRLF became LF"),
            _ => None,
        }
    }

    pub fn hunks(&self) -> Vec<Hunk> {
        let (mut hunks, mut old, mut new) = (Vec::<Hunk>::new(), 0, 0);
        for line in self.body() {
            let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
            let kind = match line.bytes().next() {
                Some(b'@') => {
                    (old, new) = (first_number(&line, " -"), first_number(&line, " +"));
                    hunks.push(Hunk { header: SafeText::new(&line), lines: Vec::new() });
                    continue;
                }
                Some(b'+') => LineKind::Added,
                Some(b'-') => LineKind::Removed,
                Some(b' ') => LineKind::Context,
                _ => continue,
            };
            let next = |number: &mut u32| std::mem::replace(number, number.saturating_add(1));
            let line = DiffLine {
                kind,
                old: (kind != LineKind::Added).then(|| next(&mut old)),
                new: (kind != LineKind::Removed).then(|| next(&mut new)),
                spans: vec![Span { text: SafeText::new(&line[1..]), changed: false }],
            };
            if let Some(hunk) = hunks.last_mut() {
                hunk.lines.push(line);
            }
        }
        hunks.iter_mut().for_each(|hunk| mark_words(&mut hunk.lines));
        hunks
    }
}

fn first_number(header: &str, after: &str) -> u32 {
    let digits = header.split_once(after).and_then(|(_, rest)| rest.split([',', ' ']).next());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or_default()
}

fn mark_words(lines: &mut [DiffLine]) {
    let continues = |one: &DiffLine, next: &DiffLine| one.kind != LineKind::Context && next.kind != LineKind::Context;
    for run in lines.chunk_by_mut(continues) {
        let removed = run.iter().take_while(|line| line.kind == LineKind::Removed).count();
        let ((removed, added), mut paired) = (run.split_at_mut(removed), 0);
        for old in removed {
            let compare = |index: usize| Some((index, compare(&old.text(), &added[index].text())?));
            if let Some((index, spans)) = (paired..added.len()).take(LOOK_AHEAD).find_map(compare) {
                (old.spans, added[index].spans) = spans;
                paired = index + 1;
            }
        }
    }
}

/// The spans of both lines, if they have enough in common to be two versions of one line.
fn compare(old: &str, new: &str) -> Option<(Vec<Span>, Vec<Span>)> {
    if old.len().max(new.len()) > LONGEST_COMPARED {
        return None;
    }
    let pieces = changed_words(old, new);
    let shared: usize = pieces.iter().filter(|(tag, _)| *tag == ChangeTag::Equal).map(|(_, text)| visible(text)).sum();
    let without = |left_out: ChangeTag| {
        let kept = pieces.iter().filter(|(tag, _)| *tag != left_out);
        kept.map(|(tag, text)| Span { text: SafeText::new(text), changed: *tag != ChangeTag::Equal }).collect()
    };
    let is_alike = shared > 0 && 5 * shared >= visible(old) + visible(new);
    is_alike.then(|| (without(ChangeTag::Insert), without(ChangeTag::Delete)))
}

fn visible(text: &str) -> usize {
    text.chars().filter(|c| !c.is_whitespace()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(body: &str) -> Vec<String> {
        let patch = format!("diff --git a/f b/f\n--- a/f\n+++ b/f\n{body}");
        let hunks = sections(patch.as_bytes()).next().unwrap().hunks();
        let span = |span: &Span| if span.changed { format!("[{}]", span.text) } else { span.text.to_string() };
        let line = |line: &DiffLine| {
            let text: String = line.spans.iter().map(span).collect();
            format!("{},{}{}{text}", line.old.unwrap_or(0), line.new.unwrap_or(0), line.kind.sign())
        };
        hunks.iter().flat_map(|hunk| &hunk.lines).map(line).collect()
    }

    #[test]
    fn lines_are_numbered_and_only_changed_words_are_marked() {
        assert_eq!(
            marked("@@ -7,3 +9,4 @@ fn a() -1\n keep\n-let n = total(cart);\n+// why\n+let n = sum(cart);\n end\n"),
            ["7,9 keep", "8,0-let n = [total](cart);", "0,10+// why", "0,11+let n = [sum](cart);", "9,12 end"]
        );
    }

    #[test]
    fn content_that_looks_like_a_patch_or_an_escape_stays_content() {
        let lines = marked("@@ -0,0 +1,3 @@\n+diff --git a/x b/x\r\n+++ b/x\n+\x1b[2J\n\\ No newline at end of file\n");
        assert_eq!(lines, ["0,1+diff --git a/x b/x", "0,2+++ b/x", "0,3+\u{fffd}[2J"]);
    }

    #[test]
    fn a_change_of_line_endings_is_named() {
        let note = |body: &str| Section(body.as_bytes()).newline_note();
        assert_eq!(note("@@ -1 +1 @@\n-a\n+a\r\n"), Some("LF became CRLF"));
        assert_eq!(note("@@ -1 +1 @@\n-a\n+a\n\\ No newline\n"), Some("loses its final newline"));
        assert_eq!(note("@@ -1 +1 @@\n-a\r\n+b\r\n"), None);
    }
}
