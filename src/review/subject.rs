//! A task as review sees it: its repository, what its work is measured against, and what it holds now.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::error::user_error;
use crate::evidence::{Disposal, Ending, LifecycleEvent, TaskId};
use crate::home::{Home, open_private};
use crate::progress::Task;
use crate::store::{Change, Reader, Store, Text, is_supervisor_alive};
use crate::worktree::git::{Git, Merged, TreeChange};

/// Commits that took the place of the task's base, newest first: results that landed, and targets merged into it.
const LATER_BASES: Text = Text::Note("later bases");

pub(super) struct Subject {
    pub task: Task,
    pub repo: Git,
    pub worktree: Git,
    later_bases: Vec<String>,
}

pub(super) fn reader(home: &Home) -> Result<Reader> {
    Reader::open(home)?.context("there are no tasks yet")
}

/// Sorted, and each once.
pub(super) fn union(some: Vec<PathBuf>, more: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    some.into_iter().chain(more).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Subject {
    pub fn new(reader: &Reader, task: Task) -> Result<Self> {
        let later_bases = reader.text(task.id, LATER_BASES)?.unwrap_or_default().lines().map(str::to_owned).collect();
        let patience = std::time::Duration::from_secs(task.watch.policy.tool_lease_secs.get());
        let repo = Git::new(&task.spec.repo).patience(patience);
        Ok(Self { worktree: repo.at(&task.spec.worktree), repo, task, later_bases })
    }

    pub fn read(reader: &Reader, id: TaskId) -> Result<Self> {
        Self::new(reader, reader.task(id)?)
    }

    /// Reads the task under a lock that keeps other merges and removals of it out.
    pub fn claim(store: &Store, id: TaskId) -> Result<(Self, File)> {
        let lock = open_private(&store.home.run(&format!("{id}.review")))?;
        let is_free = lock.try_lock().is_ok();
        let subject = Self::read(store, id)?;
        let name = subject.task.name();
        if !is_free {
            return Err(user_error(format!("{name} is being merged or removed"), "Wait for that command to finish."));
        }
        if subject.task.attached && is_supervisor_alive(&store.home, id) {
            return Err(user_error(format!("{name} is open in the agent's own interface"), "Leave that first."));
        }
        Ok((subject, lock))
    }

    pub fn is_merged(&self) -> bool {
        matches!(self.task.disposal, Some(Disposal::Merged { .. }))
    }

    /// Whether the task was merged, and `tip` still descends from that commit.
    pub fn is_on(&self, tip: &str) -> Result<bool> {
        match &self.task.disposal {
            Some(Disposal::Merged { commit }) => self.repo.is_ancestor(commit.as_str(), tip),
            _ => Ok(false),
        }
    }

    /// The commit that landed, or else the one that the task ended Done with.
    pub fn result(&self) -> Option<String> {
        let work = self.task.run.work.as_ref().filter(|_| self.task.ending() == Some(Ending::Done));
        self.later_bases.first().filter(|_| self.is_merged()).cloned().or(work.map(|work| work.commit.to_string()))
    }

    pub fn saved_ref(&self) -> String {
        format!("refs/worktend/saved/{}", self.task.name())
    }

    /// The newest commit of the task, and the tree or commit with all its files; none before it has a branch.
    pub fn present(&self) -> Result<Option<(String, String)>> {
        if self.task.base.is_none() {
            return Ok(None);
        }
        if self.worktree.is_checkout()
            && !self.task.worktree_removed
            && let Some(head) = self.worktree.commit_of("HEAD")?
        {
            return Ok(Some((head, self.worktree.snapshot()?.tree)));
        }
        let saved = if self.task.worktree_removed { self.repo.commit_of(&self.saved_ref())? } else { None };
        Ok(saved.or(self.repo.tip_of(&self.task.spec.branch)?).map(|commit| (commit.clone(), commit)))
    }

    /// What the task's own work in `head` is measured against. It leaves out the changes that the task started on top
    /// of, those that have landed, and those of `target` that were merged into it.
    pub fn unlanded_base(&self, head: &str, target: &str) -> Result<String> {
        // A result that is merged again, after the merge was undone or into another branch, is not its own base.
        let again = self.is_merged() && self.later_bases.first().is_some_and(|landed| landed == head);
        self.with_target(self.newest_base(head, &self.later_bases[usize::from(again)..])?, head, target)
    }

    fn newest_base(&self, head: &str, later_bases: &[String]) -> Result<String> {
        for later in later_bases {
            if self.repo.is_ancestor(later, head)? {
                return Ok(later.clone());
            }
        }
        Ok(self.task.base.as_ref().map_or(self.task.spec.start.clone(), ToString::to_string))
    }

    fn with_target(&self, base: String, head: &str, target: &str) -> Result<String> {
        if base == target {
            return Ok(base);
        }
        match self.repo.merge_base(head, target)? {
            // The agent or the user merged the target in, or rebased onto it.
            Some(shared) if !self.repo.is_ancestor(&shared, &base)? => {
                if self.repo.is_ancestor(&base, &shared)? {
                    return Ok(shared);
                }
                let both = self.repo.merge_commits(&base, &shared)?;
                match both.conflicts {
                    None => self.repo.own_commit(&both.tree, &[&base, &shared], "base"),
                    Some(_) => Ok(shared),
                }
            }
            _ => Ok(base),
        }
    }

    /// Applies the work between `base` and `result` to `tip`.
    pub fn merge_onto(&self, base: &str, tip: &str, result: &str) -> Result<Merged> {
        let (git, start) = (&self.repo, &self.task.spec.start);
        let mut merged = git.merge_from(base, tip, result)?;
        // To git, a file that only the task's start holds (--include-dirty) looks deleted from the target, or renamed
        // to any file like it, which would then get the task's edits.
        if base != tip
            && let Some(shared) = git.merge_base(start, tip)?.filter(|shared| shared != start)
        {
            let those = |old, new, wanted: fn(&TreeChange) -> bool| -> Result<BTreeSet<PathBuf>> {
                Ok(git.changes(old, new)?.into_iter().filter(wanted).map(|change| change.path).collect())
            };
            let brought = those(&shared, start, |change| !change.old.exists())?;
            let absent = those(base, tip, |change| !change.new.exists())?;
            let stranded = &(&brought & &absent) & &those(base, result, |_| true)?;
            if !stranded.is_empty() {
                merged.conflicts = Some(union(merged.conflicts.unwrap_or_default(), stranded));
            }
        }
        Ok(merged)
    }

    /// The files in which a conflict that was handed to the agent is still not resolved.
    pub fn unresolved(&self, base: &str, result: &str) -> Result<Vec<PathBuf>> {
        if self.later_bases.is_empty() { Ok(Vec::new()) } else { self.repo.gained_markers(base, result) }
    }

    pub fn target_tip(&self) -> Result<Option<String>> {
        self.task.spec.target.as_deref().map_or(Ok(None), |target| self.repo.tip_of(target))
    }

    /// The base and the present content.
    pub fn span(&self) -> Result<Option<(String, String)>> {
        let Some((head, content)) = self.present()? else { return Ok(None) };
        Ok(Some((self.base_of(&head)?, content)))
    }

    pub fn base_of(&self, head: &str) -> Result<String> {
        match self.target_tip()? {
            // A merged task still shows the work that it landed.
            _ if self.is_merged() => self.newest_base(head, self.later_bases.get(1..).unwrap_or_default()),
            Some(target) => self.unlanded_base(head, &target),
            None => self.newest_base(head, &self.later_bases),
        }
    }

    /// The files that differ from `result` now, found by content and not by what the observer saw.
    pub fn changed_since_ending(&self, result: &str) -> Result<Vec<PathBuf>> {
        let mut paths = BTreeSet::new();
        if let Some(tip) = self.repo.tip_of(&self.task.spec.branch)?.filter(|tip| tip != result) {
            paths.extend(self.repo.changed_paths(result, &tip)?);
        }
        if self.worktree.is_checkout() {
            let snapshot = self.worktree.snapshot()?;
            let ended_ms = self.task.summary.as_ref().map_or(i64::MIN, |summary| summary.at.wall_ms);
            // New files that the verify command left behind are older than the ending, and are nobody's work.
            let is_older = |path: &PathBuf| {
                let changed_ms = |meta: std::fs::Metadata| meta.ctime() * 1000 + meta.ctime_nsec() / 1_000_000;
                self.worktree.dir().join(path).symlink_metadata().is_ok_and(|meta| changed_ms(meta) <= ended_ms)
            };
            let is_late = |change: &TreeChange| change.old.exists() || !is_older(&change.path);
            paths.extend(self.repo.changes(result, &snapshot.tree)?.into_iter().filter(is_late).map(|late| late.path));
            paths.extend(snapshot.nested);
        }
        Ok(Vec::from_iter(paths))
    }

    pub fn add_later_base(&self, change: &mut Change, commit: &str) -> Result<()> {
        change.put_text(LATER_BASES, &format!("{commit}\n{}", self.later_bases.join("\n")))
    }

    /// Records it unless the task was taken up again meanwhile, and tells whether it did.
    pub fn dispose(&self, change: &mut Change, disposal: Disposal) -> Result<bool> {
        let is_same = change.task().source.generation == self.task.source.generation;
        if is_same {
            change.record(LifecycleEvent::Disposed(disposal))?;
        }
        Ok(is_same)
    }
}
