//! The difference between two trees.

use std::path::PathBuf;

use anyhow::Result;

use super::call::to_path;
use super::{Call, Git};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeChange {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub old: Side,
    pub new: Side,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    /// In octal, as git prints it.
    pub mode: String,
    pub object: String,
}

impl Side {
    pub fn exists(&self) -> bool {
        self.mode != "000000"
    }

    /// A submodule or nested repository, of which a tree holds only a commit's id.
    pub fn is_pointer(&self) -> bool {
        self.mode == "160000"
    }
}

impl Git {
    /// A renamed file counts as two changes.
    pub fn changes(&self, old: &str, new: &str) -> Result<Vec<TreeChange>> {
        Ok(parse(&self.diff_tree(old, new, &["-z", "--raw"]).bytes()?).0)
    }

    pub fn changed_paths(&self, old: &str, new: &str) -> Result<Vec<PathBuf>> {
        Ok(self.changes(old, new)?.into_iter().map(|change| change.path).collect())
    }

    /// The changes with renames found, and their patch. Files over `huge_bytes` pass as binary.
    pub fn changes_with_patch(&self, old: &str, new: &str, huge_bytes: u64) -> Result<(Vec<TreeChange>, Vec<u8>)> {
        let call = self.diff_tree(old, new, &["-z", "--raw", "--patch", "--find-renames", "--histogram"]);
        let call = call.setting("diff.suppressBlankEmpty", "false");
        let mut output = call.setting("core.bigFileThreshold", &huge_bytes.to_string()).bytes()?;
        let (changes, rest) = parse(&output);
        output.drain(..output.len() - rest.len());
        Ok((changes, output))
    }

    /// A patch that `git apply` takes, binary files included.
    pub fn exact_patch(&self, old: &str, new: &str) -> Result<Vec<u8>> {
        self.diff_tree(old, new, &["--patch", "--binary", "--find-renames"]).bytes()
    }

    /// In bytes, in the order asked.
    pub fn sizes<'a>(&self, objects: impl Iterator<Item = &'a str>) -> Result<Vec<u64>> {
        let asked: String = objects.map(|object| format!("{object}\n")).collect();
        let sizes = self.call(["cat-file", "--batch-check=%(objectsize)"]).input(asked).text()?;
        Ok(sizes.lines().map(str::parse).collect::<Result<_, _>>()?)
    }

    fn diff_tree(&self, old: &str, new: &str, flags: &[&str]) -> Call<'_> {
        self.call(["diff-tree", "-r", "--ignore-submodules=none"]).args(flags).args([old, new, "--"])
    }
}

/// The `--raw -z` records at the start of `output`, and what follows them.
fn parse(mut output: &[u8]) -> (Vec<TreeChange>, &[u8]) {
    let mut changes = Vec::new();
    while let Some((change, rest)) = record(output) {
        changes.push(change);
        output = rest;
    }
    (changes, output.strip_prefix(b"\0").unwrap_or(output))
}

fn record(output: &[u8]) -> Option<(TreeChange, &[u8])> {
    let mut rest = output.strip_prefix(b":")?;
    let mut field = || {
        let (field, after) = rest.split_at(memchr::memchr(0, rest)?);
        rest = &after[1..];
        Some(field)
    };
    let words: Vec<_> = str::from_utf8(field()?).ok()?.split(' ').collect();
    let [old_mode, new_mode, old, new, status] = words[..] else { return None };
    let renamed_from = if status.starts_with('R') { Some(to_path(field()?)) } else { None };
    let path = to_path(field()?);
    let side = |mode: &str, object: &str| Side { mode: mode.to_owned(), object: object.to_owned() };
    Some((TreeChange { path, renamed_from, old: side(old_mode, old), new: side(new_mode, new) }, rest))
}
