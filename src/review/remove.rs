//! Discard and clean. Each saves first, records second and deletes last, so a kill at any point loses nothing.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use indicatif::HumanBytes;

use super::subject::Subject;
use super::trial;
use crate::error::user_error;
use crate::evidence::{Disposal, SafeText, TaskId};
use crate::home::create_private_dir;
use crate::progress::Task;
use crate::store::{Reader, Store};
use crate::tasks::{self, Context, refuse_inside_task};
use crate::worktree::git::{Kept, list, trash_of};

const TIME_TO_CANCEL: Duration = Duration::from_secs(60);

/// Where a removed task's work is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    pub name: SafeText,
    /// The ref. There is none once the repository itself is gone.
    pub saved_as: Option<String>,
    /// A sentence for each thing that had to be kept apart.
    pub apart: Vec<String>,
}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, saved_as, apart } = self;
        match saved_as {
            Some(saved_as) => {
                write!(f, "Discarded {name}. Its work, apart from files that git ignores, is saved as {saved_as}.")?;
                write!(f, "\nGet it back with: git branch {name}-restored {saved_as}")?;
            }
            None => write!(f, "Discarded {name}, whose repository is gone.")?,
        }
        apart.iter().try_for_each(|line| write!(f, "\n{line}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cleaned {
    pub name: SafeText,
    /// The bytes freed, or why the worktree stays.
    pub freed: Result<u64, String>,
    pub apart: Vec<String>,
}

/// Stops the task if it runs, saves all its work, and removes its worktree and branch.
pub fn discard(context: &Context, id: TaskId) -> Result<Saved> {
    refuse_inside_task("discard")?;
    let store = Store::open(&context.home)?;
    end(context, &store, id)?;
    let (subject, _claim) = Subject::claim(&store, id)?;
    let saved_as = subject.saved_ref();
    // What has landed stays on record as merged.
    let disposal = match subject.is_merged() {
        true => Disposal::Cleaned,
        false => Disposal::Discarded { saved_as: SafeText::new(&saved_as) },
    };
    let (task, name) = (&subject.task, subject.task.name().clone());
    if task.spec.repo.exists() {
        return Ok(Saved { name, saved_as: Some(saved_as), apart: remove(&store, &subject, disposal)? });
    }
    tasks::stop_processes(&store, id)?;
    record(&store, &subject, disposal)?;
    let files = Some(task.spec.worktree.clone()).filter(|folder| folder.exists());
    let apart = files.map(|folder| keep_apart(&store, task, Kept::Outside(folder))).transpose()?;
    Ok(Saved { name, saved_as: None, apart: Vec::from_iter(apart) })
}

fn end(context: &Context, store: &Store, id: TaskId) -> Result<()> {
    let has_ended = || store.task(id).map(|task| task.summary.is_some());
    if !has_ended()?
        && let Err(error) = tasks::cancel(context, id)
        && !has_ended()?
    {
        return Err(error);
    }
    let started = Instant::now();
    while !has_ended()? {
        if started.elapsed() > TIME_TO_CANCEL {
            let name = store.task(id)?.spec.name;
            return Err(user_error(format!("{name} did not stop"), format!("See `worktend status {name}`.")));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

/// Removes the worktrees of merged tasks, and finishes removals that were cut short. Outside a repository, of all.
pub fn clean(context: &Context, dry_run: bool) -> Result<Vec<Cleaned>> {
    refuse_inside_task("clean")?;
    let Some(reader) = Reader::open(&context.home)? else { return Ok(Vec::new()) };
    let mut due = Vec::new();
    reader.each_task(context.repo_path(), 0..i64::MAX, |task| {
        let is_left = || !task.worktree_removed || folders(&task).iter().any(|folder| folder.exists());
        due.extend((task.disposal.is_some() && is_left()).then_some((task.id, task.spec.name)));
        Ok(())
    })?;
    let store = Store::open(&context.home)?;
    let clean = |(id, name)| match clean_one(&store, id, dry_run) {
        Ok((bytes, apart)) => Cleaned { name, freed: Ok(bytes), apart },
        Err(error) => Cleaned { name, freed: Err(format!("{error:#}")), apart: Vec::new() },
    };
    Ok(due.into_iter().map(clean).collect())
}

/// What `clean` did or would do, a line for each task.
pub fn clean_report(cleaned: &[Cleaned], dry_run: bool) -> String {
    let (removed, freed) = if dry_run { ("Would remove", "Would free") } else { ("Removed", "Freed") };
    let mut lines = Vec::new();
    for Cleaned { name, freed, apart } in cleaned {
        lines.push(match freed {
            Ok(bytes) => format!("{removed} {name} ({})", HumanBytes(*bytes)),
            Err(why) => format!("Kept {name}: {why}"),
        });
        lines.extend_from_slice(apart);
    }
    lines.push(
        match cleaned.iter().filter_map(|one| one.freed.as_ref().ok()).copied().reduce(|sum, bytes| sum + bytes) {
            Some(bytes) => format!("{freed} {}.", HumanBytes(bytes)),
            None => "Nothing to clean: only the worktrees of merged tasks are removed.".to_owned(),
        },
    );
    lines.join("\n")
}

fn clean_one(store: &Store, id: TaskId, dry_run: bool) -> Result<(u64, Vec<String>)> {
    let (subject, _claim) = Subject::claim(store, id)?;
    anyhow::ensure!(subject.task.disposal.is_some(), "it was taken up again");
    if let Some(result) = subject.result().filter(|_| !subject.task.worktree_removed) {
        let late = subject.changed_since_ending(&result)?;
        anyhow::ensure!(late.is_empty(), "it has changes that are not merged ({}); merge or discard it", list(&late));
    }
    let bytes = folders(&subject.task).iter().map(|folder| disk_usage(folder)).sum();
    Ok((bytes, if dry_run { Vec::new() } else { remove(store, &subject, Disposal::Cleaned)? }))
}

fn folders(task: &Task) -> [PathBuf; 2] {
    [task.spec.worktree.clone(), trash_of(&task.spec.worktree)]
}

fn remove(store: &Store, subject: &Subject, disposal: Disposal) -> Result<Vec<String>> {
    let (git, task, saved_as) = (&subject.repo, &subject.task, subject.saved_ref());
    tasks::stop_processes(store, task.id)?;
    trial::clear(subject, &store.settings(task.id)?)?;
    let mut commits = Vec::from_iter(git.tip_of(&task.spec.branch)?);
    for known in subject.result().iter().chain([&task.spec.start]) {
        commits.extend(git.commit_of(known)?);
    }
    let kept = git.save(&task.spec.worktree, &commits, &saved_as).context("nothing was removed")?;
    record(store, subject, disposal)?;
    crate::sessions::release(&store.home, task);
    let apart = kept.into_iter().map(|kept| keep_apart(store, task, kept)).collect::<Result<_>>()?;
    git.remove_worktree(&task.spec.worktree, &task.spec.branch)?;
    Ok(apart)
}

/// Comes before anything is moved or deleted.
fn record(store: &Store, subject: &Subject, disposal: Disposal) -> Result<()> {
    let task = &subject.task;
    if !task.worktree_removed && !store.change(task.id, |change| subject.dispose(change, disposal))?.1 {
        return Err(user_error(format!("{} was taken up again meanwhile", task.name()), "Nothing was removed."));
    }
    Ok(())
}

fn keep_apart(store: &Store, task: &Task, kept: Kept) -> Result<String> {
    let inside = |path: &Path| path.strip_prefix(&task.spec.worktree).unwrap_or(path).to_owned();
    match kept {
        Kept::Submodule { path, saved_as } => {
            Ok(format!("The work in the submodule {} is saved as {saved_as}.", SafeText::path(&inside(&path))))
        }
        Kept::Outside(path) => {
            let place = store.home.root.join("saved").join(task.id.to_string()).join(task.name().as_str());
            let place: PathBuf = place.join(inside(&path)).components().collect();
            create_private_dir(place.parent().unwrap_or(&place))?;
            std::fs::rename(&path, &place).with_context(|| format!("cannot move {} aside", path.display()))?;
            Ok(format!("Kept outside git: {}", SafeText::path(&place)))
        }
    }
}

/// A file with other hard links, as package managers make them, frees nothing.
fn disk_usage(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let own = entries.filter_map(|entry| entry.metadata().ok()).filter(|meta| meta.is_dir() || meta.nlink() == 1);
    own.map(|meta| meta.blocks() * 512).sum()
}
