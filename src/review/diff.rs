//! Everything that a task changed against its base, committed or not.

use anyhow::Result;
use indicatif::HumanBytes;

use super::subject::{Subject, reader};
use super::{Diff, FileDiff, FileStatus, patch};
use crate::evidence::{SafeText, TaskId};
use crate::tasks::Context;
use crate::worktree::git::{Git, Side, TreeChange};

/// A larger file is listed with its size and not compared.
const HUGE_BYTES: u64 = 1 << 20;
/// Past this many lines in all, files are listed with their counts only.
const LINES_SHOWN: u64 = 200_000;

pub fn diff(context: &Context, id: TaskId) -> Result<Diff> {
    let subject = Subject::read(&reader(&context.home)?, id)?;
    subject.span()?.map_or(Ok(Diff::default()), |(base, content)| between(&subject.repo, &base, &content))
}

/// The same change byte for byte, as `git apply` takes it.
pub fn exact_patch(context: &Context, id: TaskId) -> Result<Vec<u8>> {
    let subject = Subject::read(&reader(&context.home)?, id)?;
    subject.span()?.map_or(Ok(Vec::new()), |(base, content)| subject.repo.exact_patch(&base, &content))
}

fn between(git: &Git, old: &str, new: &str) -> Result<Diff> {
    let (changes, text) = git.changes_with_patch(old, new, HUGE_BYTES)?;
    let (mut sections, mut lines_left) = (patch::sections(&text), LINES_SHOWN);
    let (mut files, mut opaque) = (Vec::new(), Vec::new());
    for change in &changes {
        let mut file = heading(change);
        // Git shows a file that became a link, or the reverse, as a removal and an addition.
        let kind_changed =
            change.old.exists() && change.new.exists() && change.old.mode.get(..2) != change.new.mode.get(..2);
        for section in sections.by_ref().take(1 + usize::from(kind_changed)) {
            let (added, removed) = section.counts();
            (file.added, file.removed) = (file.added + added, file.removed + removed);
            if section.is_binary() {
                opaque.push((files.len(), if change.new.exists() { &change.new } else { &change.old }));
            } else if let Some(left) = lines_left.checked_sub(added + removed) {
                lines_left = left;
                file.hunks.extend(section.hunks());
                file.note = file.note.or(section.newline_note().map(SafeText::new));
            } else {
                file.note = Some(format!("not shown: the diff is over {LINES_SHOWN} lines").into());
            }
        }
        files.push(file);
    }
    opaque.retain(|(_, side)| !side.is_pointer());
    if !opaque.is_empty() {
        let sizes = git.sizes(opaque.iter().map(|(_, side)| side.object.as_str()))?;
        for ((index, _), size) in opaque.iter().zip(sizes) {
            let why = if size > HUGE_BYTES { "too large to show" } else { "binary" };
            files[*index].note = Some(format!("{why}, {}", HumanBytes(size)).into());
        }
    }
    Ok(Diff { files })
}

fn heading(TreeChange { path, renamed_from, old, new }: &TreeChange) -> FileDiff {
    let status = match (old.exists(), new.exists(), renamed_from) {
        (_, _, Some(_)) => FileStatus::Renamed,
        (false, ..) => FileStatus::Added,
        (_, false, _) => FileStatus::Deleted,
        _ => FileStatus::Modified,
    };
    let note = match (old.exists() && new.exists(), kind(old), kind(new)) {
        (true, was, is) if was != is => Some(format!("{was} became {is}")),
        (_, _, is) if old.mode != new.mode && new.exists() && new.mode != "100644" => Some(is.to_owned()),
        _ => None,
    };
    FileDiff {
        path: SafeText::path(path),
        old_path: renamed_from.as_deref().map(SafeText::path),
        status,
        added: 0,
        removed: 0,
        note: note.map(SafeText::from),
        hunks: Vec::new(),
    }
}

fn kind(side: &Side) -> &'static str {
    match side.mode.as_str() {
        "100755" => "executable",
        "120000" => "symbolic link",
        "160000" => "submodule",
        _ => "plain file",
    }
}
