//! Conflicts before they happen: files that two unmerged tasks both change, and results that no longer merge.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::subject::{Subject, union};
use super::{Outlook, Overlap};
use crate::evidence::SafeText;
use crate::parallel::map_in_parallel;
use crate::store::Reader;
use crate::tasks::Context;

/// One for each unmerged task of the repository that has changed something, oldest first.
pub fn outlook(context: &Context, repo: &Path) -> Result<Vec<Outlook>> {
    let Some(reader) = Reader::open(&context.home)? else { return Ok(Vec::new()) };
    let tasks = reader.tasks_where(Some(repo), |row| !row.is_put_away())?;
    let kept = tasks.into_iter().filter(|task| !task.worktree_removed);
    let unmerged = kept.map(|task| Subject::new(&reader, task)).collect::<Result<Vec<_>>>()?;
    let files = map_in_parallel(&unmerged, changed_files)?;
    let changing: Vec<_> = unmerged.into_iter().zip(files).filter(|(_, files)| !files.is_empty()).collect();
    let subjects: Vec<_> = changing.iter().map(|(subject, _)| subject).collect();
    let look = |(subject, files): &(Subject, BTreeSet<PathBuf>)| {
        let overlap = |(other, theirs): &(Subject, BTreeSet<PathBuf>)| {
            let files: Vec<_> = files.intersection(theirs).map(|path| SafeText::path(path)).collect();
            let is_apart = || !builds_on(subject, other, &subjects) && !builds_on(other, subject, &subjects);
            (!files.is_empty() && is_apart()).then(|| Overlap { with: other.task.name().clone(), files })
        };
        let is_stacked = subjects.iter().any(|other| subject.task.spec.after.contains(&other.task.id));
        let mut conflicts = conflicts(subject, is_stacked)?;
        // Those in other files are for the tasks under it to mend.
        conflicts.iter_mut().for_each(|paths| paths.retain(|path| !is_stacked || files.contains(path)));
        let uncommitted = conflicts.as_deref().map_or(Ok(Vec::new()), |paths| uncommitted(subject, paths))?;
        let named = |paths: &[PathBuf]| paths.iter().map(|path| SafeText::path(path)).collect();
        Ok(Outlook {
            task: subject.task.id,
            name: subject.task.name().clone(),
            overlaps: changing.iter().filter_map(overlap).collect(),
            conflicts: conflicts.as_deref().filter(|_| uncommitted.is_empty()).map(named),
            uncommitted: named(&uncommitted),
        })
    };
    map_in_parallel(&changing, look)
}

/// A finished task counts with its result, which is what `merge` lands, so its worktree needs no scan.
fn changed_files(subject: &Subject) -> Result<BTreeSet<PathBuf>> {
    let span = match subject.result() {
        Some(result) => Some((subject.base_of(&result)?, result)),
        None => subject.span()?,
    };
    let Some((base, content)) = span else { return Ok(BTreeSet::new()) };
    Ok(subject.repo.changed_paths(&base, &content)?.into_iter().collect())
}

/// A task builds on itself, and on all that its `--after` tasks build on.
fn builds_on(task: &Subject, other: &Subject, all: &[&Subject]) -> bool {
    let mut under = BTreeSet::from([task.task.id]);
    // Newest first, since a task can only name older ones.
    for subject in all.iter().rev() {
        if under.contains(&subject.task.id) {
            under.extend(&subject.task.spec.after);
        }
    }
    under.contains(&other.task.id)
}

fn conflicts(subject: &Subject, is_stacked: bool) -> Result<Option<Vec<PathBuf>>> {
    let Some((result, target)) = subject.result().zip(subject.target_tip()?) else { return Ok(None) };
    // The tasks under it will have landed first, so their work counts as well.
    let base = if is_stacked { subject.task.spec.start.clone() } else { subject.unlanded_base(&result, &target)? };
    let files = subject.merge_onto(&base, &target, &result)?.conflicts.unwrap_or_default();
    Ok(Some(union(files, subject.unresolved(&base, &result)?)))
}

/// Of the files that conflict, those that the task took along uncommitted, and that still are.
fn uncommitted(subject: &Subject, conflicts: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (git, start) = (&subject.repo, &subject.task.spec.start);
    let Some(target) = subject.task.spec.target.as_deref().filter(|_| !conflicts.is_empty()) else {
        return Ok(Vec::new());
    };
    if !git.has_own_commit_between(&format!("refs/heads/{target}"), start)? {
        return Ok(Vec::new());
    }
    let checkout = git.checkout_of(target).ok().flatten();
    checkout.map_or(Ok(Vec::new()), |checkout| checkout.in_the_way(start, start, conflicts))
}
