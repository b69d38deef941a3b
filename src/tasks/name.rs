use anyhow::Result;
use unicode_segmentation::UnicodeSegmentation;

use crate::error::user_error;
use crate::worktree::git::is_fit_for_branch;

const MAX_NAME_CHARS: usize = 60;
const DEFAULT_WORDS: usize = 4;
const DEFAULT_CHARS: usize = 32;

/// A name is also a folder, a branch and a word in the commands that we suggest, so it needs no quoting anywhere.
pub fn check(name: &str) -> Result<()> {
    if name.chars().count() <= MAX_NAME_CHARS && is_fit_for_branch(name) {
        return Ok(());
    }
    Err(user_error(
        format!("{name:?} cannot name a task and its branch"),
        format!(
            "Use up to {MAX_NAME_CHARS} letters, digits, `-`, `_` and single `.`, starting with a letter or digit."
        ),
    ))
}

/// The prompt's first few plain words and names from code. Tokens with digits or other symbols, which may be secrets,
/// are left out.
pub fn from_prompt(prompt: &str) -> String {
    let is_word = |part: &str| part.graphemes(true).all(|letter| letter.starts_with(char::is_alphabetic));
    let plain = prompt.split_whitespace().take(64).filter_map(|token| {
        let token = token.trim_matches(|c: char| !c.is_alphanumeric()).split('(').next()?.replace(['\'', '’'], "");
        let parts: Vec<_> = token.split(['.', '_', '-', ':']).filter(|part| !part.is_empty()).collect();
        (!parts.is_empty() && parts.iter().copied().all(is_word)).then(|| parts.join("-"))
    });
    let joined = plain.take(DEFAULT_WORDS).collect::<Vec<_>>().join("-").to_lowercase();
    let name: String = joined.chars().take(DEFAULT_CHARS).collect();
    match name.trim_matches('-') {
        "" => "task".to_owned(),
        name => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_name_is_the_first_plain_words() {
        for (prompt, name) in [
            ("Fix the failing test, then commit", "fix-the-failing-test"),
            ("--help me: use sk-4f9a_KEY in src/a.rs", "help-me-use-in"),
            ("Add Job.max_runs(n), don't wait", "add-job-max-runs-dont-wait"),
            ("修复 登录", "修复-登录"),
            ("हिन्दी में लिखो", "हिन्दी-में-लिखो"),
            ("$(1) @2", "task"),
        ] {
            assert_eq!(from_prompt(prompt), name);
            check(name).unwrap();
        }
    }

    #[test]
    fn names_that_would_need_quoting_or_break_a_ref_are_refused() {
        for name in ["", "-x", "a b", "a/b", "..", "a..b", "a.lock", "a;b", "a\u{1b}", &"x".repeat(61)] {
            assert!(check(name).is_err(), "{name:?}");
        }
    }
}
