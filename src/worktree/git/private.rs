//! The ignored files that `.worktreeinclude` names: copied into a worktree, and kept out of every commit.

use std::collections::BTreeSet;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Git;
use super::call::{join_paths, split_paths};

pub const INCLUDE_FILE: &str = ".worktreeinclude";
/// In the worktree's git folder, where no edit of `.gitignore` reaches it.
const LIST: &str = "worktend-private";

pub(super) fn read(git_dir: &Path) -> Result<BTreeSet<PathBuf>> {
    match fs::read(git_dir.join(LIST)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
        listed => Ok(split_paths(&listed?).into_iter().collect()),
    }
}

pub(super) fn copy(from: &Git, worktree: &Path, git_dir: &Path, log: &mut dyn Write) -> Result<()> {
    if !from.dir().join(INCLUDE_FILE).is_file() {
        return Ok(());
    }
    let named = from.call(["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE]).paths()?;
    // `./` keeps a name that starts with a colon from being read as pathspec magic.
    let named: Vec<_> = named.iter().map(|path| Path::new(".").join(path)).collect();
    let output = from.call(["check-ignore", "-z", "--stdin"]).input_paths(&named).output()?;
    let ignored = if output.code == Some(1) { Vec::new() } else { split_paths(&output.checked()?.stdout) };
    let mut copied = Vec::new();
    for path in ignored.iter().filter_map(|path| path.strip_prefix(".").ok()) {
        if copy_one(from.dir(), worktree, path).with_context(|| format!("cannot copy {}", path.display()))? {
            copied.push(path.to_owned());
        }
    }
    fs::write(git_dir.join(LIST), join_paths(&copied))?;
    Ok(writeln!(
        log,
        "Copied from {INCLUDE_FILE}: {}",
        if copied.is_empty() { "nothing".into() } else { super::list(&copied) }
    )?)
}

/// Replaces nothing that the base commit holds, and writes through none of its links.
fn copy_one(from: &Path, worktree: &Path, path: &Path) -> std::io::Result<bool> {
    let (source, copy) = (from.join(path), worktree.join(path));
    let kind = source.symlink_metadata()?.file_type();
    let behind_link = path.ancestors().skip(1).any(|folder| worktree.join(folder).is_symlink());
    if kind.is_dir() || behind_link || copy.symlink_metadata().is_ok() {
        return Ok(false);
    }
    fs::create_dir_all(copy.parent().unwrap_or(worktree))?;
    if kind.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(source)?, copy)?;
    } else {
        fs::copy(source, copy)?;
    }
    Ok(true)
}
