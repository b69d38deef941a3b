//! What differs between a checkout's files, its index and HEAD.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::call::to_path;
use super::private;
use crate::evidence::SafeText;

const NAMED_PATHS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: PathBuf,
    pub change: Change,
    /// Whether the index differs from HEAD.
    pub staged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Only the index differs from HEAD.
    Staged,
    Modified,
    Deleted,
    Untracked,
    Unmerged,
    /// An untracked repository.
    Repository,
    /// A submodule with uncommitted changes of its own.
    DirtySubmodule,
}

impl Git {
    pub fn status(&self) -> Result<Vec<Entry>> {
        let asked =
            ["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
        Ok(self.call(asked).bytes()?.split(|&byte| byte == 0).filter_map(entry).collect())
    }

    pub fn has_tracked_changes(&self) -> Result<bool> {
        Ok(!self.call(["status", "--porcelain", "--untracked-files=no"]).bytes()?.is_empty())
    }

    /// `git add --all` without a second scan, and without private files and nested repositories.
    pub(super) fn stage(&self, entries: &[Entry], git_dir: &Path) -> Result<()> {
        let private = private::read(git_dir)?;
        let paths_with = |changes: &[Change]| -> Vec<PathBuf> {
            let wanted = |entry: &&Entry| changes.contains(&entry.change) && !private.contains(&entry.path);
            entries.iter().filter(wanted).map(|entry| entry.path.clone()).collect()
        };
        let mut gone = paths_with(&[Change::Deleted]);
        let present = paths_with(&[Change::Modified, Change::Untracked, Change::Unmerged, Change::DirtySubmodule]);
        // The agent may have added them itself.
        gone.extend(private);
        if !gone.is_empty() {
            self.call(["update-index", "--force-remove", "-z", "--stdin"]).input_paths(&gone).run()?;
        }
        if !present.is_empty() {
            let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.call(add).input_paths(&present).bounded().run()?;
        }
        Ok(())
    }
}

fn entry(record: &[u8]) -> Option<Entry> {
    let field = |index: usize| record.split(|&byte| byte == b' ').nth(index);
    let (fields_before_path, change) = match record.first()? {
        b'?' if record.ends_with(b"/") => (1, Change::Repository),
        b'?' => (1, Change::Untracked),
        b'u' => (10, Change::Unmerged),
        b'1' => match (field(1)?, field(2)?) {
            (_, [b'S', _, b'M', _] | [b'S', _, _, b'U']) => (8, Change::DirtySubmodule),
            ([_, b'.'], _) => (8, Change::Staged),
            ([_, b'D'], _) => (8, Change::Deleted),
            _ => (8, Change::Modified),
        },
        _ => return None,
    };
    let path = record.splitn(fields_before_path + 1, |&byte| byte == b' ').last()?;
    let staged = record.starts_with(b"1") && !record.starts_with(b"1 .");
    Some(Entry { staged, path: to_path(path.strip_suffix(b"/").unwrap_or(path)), change })
}

/// Paths for a message.
pub fn list(paths: &[PathBuf]) -> String {
    name_some(paths.iter().map(|path| SafeText::path(path)), NAMED_PATHS)
}

/// The first few, and how many more there are.
pub fn name_some(mut names: impl ExactSizeIterator<Item = SafeText>, limit: usize) -> String {
    let named: Vec<_> = names.by_ref().take(limit).map(|name| name.to_string()).collect();
    match names.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
