//! A change as a patch that `git apply` takes.

use std::fmt::Write;
use std::path::Path;

use similar::udiff::UnifiedHunkHeader;
use similar::{ChangeTag, group_diff_ops};

use crate::textdiff::regions::{Lines, compare};

const CONTEXT_LINES: usize = 3;

/// Lines end at LF alone, as they do for git.
pub fn patch(path: &Path, old: &str, new: &str) -> String {
    let (old, new) = (Lines::of(old).lines, Lines::of(new).lines);
    let (a, b) = (quoted("a", path), quoted("b", path));
    let mut patch = format!("diff --git {a} {b}\n--- {a}\n+++ {b}\n");
    for hunk in group_diff_ops(compare(&old, &new), CONTEXT_LINES) {
        let _ = writeln!(patch, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            let sign = match change.tag() {
                ChangeTag::Equal => " ",
                ChangeTag::Delete => "-",
                ChangeTag::Insert => "+",
            };
            let end = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            patch.extend([sign, change.value(), end]);
        }
    }
    patch
}

fn quoted(side: &str, path: &Path) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let bytes = path.as_os_str().as_encoded_bytes();
    let spelled = |byte: &u8| match byte {
        byte if is_plain(byte) || *byte == b' ' => char::from(*byte).to_string(),
        byte => format!("\\{byte:03o}"),
    };
    let name: String = bytes.iter().map(spelled).collect();
    if bytes.iter().all(is_plain) { format!("{side}/{name}") } else { format!("\"{side}/{name}\"") }
}
