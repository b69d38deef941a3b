//! Commits what an agent left in its worktree, or says why that would name the wrong content.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Change, Entry, Git, TreeChange, list};
use crate::error::hint_of;
use crate::evidence::{Hold, SafeText, TaskSpec};

const SUBJECT_CHARS: usize = 72;
const BODY_CHARS: usize = 4000;
/// An editor's background `git status` holds the index for less than this.
const LOCK_WAIT_STEPS: u32 = 40;
const LOCK_WAIT_STEP: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Committed {
    pub commit: String,
    /// Whether the content differs from the base.
    pub changed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct NotCommitted {
    pub hold: Hold,
    /// May quote a hook's output, so it belongs in the log and not in live status.
    pub detail: String,
}

impl From<anyhow::Error> for NotCommitted {
    fn from(error: anyhow::Error) -> Self {
        let hint = hint_of(&error).map(|hint| format!("\n{hint}")).unwrap_or_default();
        Self { hold: Hold::CommitFailed, detail: format!("{error:#}{hint}") }
    }
}

impl Git {
    /// Whatever goes wrong, the files stay as they are.
    pub fn commit_result(&self, spec: &TaskSpec, base: &str, message: &str) -> Result<Committed, NotCommitted> {
        let git = self.at(&spec.worktree);
        let git_dir = git.ready_to_commit(&spec.branch)?;
        let entries = git.status()?;
        refuse_unfit(&entries)?;
        wait_for_index(&git_dir);
        git.stage(&entries, &git_dir)?;
        if git.call(["diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--"]).answer()?.is_none()
        {
            // Maintenance would detach a process that outlives the task.
            let commit = ["-c", "maintenance.auto=false", "commit", "--quiet", "--cleanup=whitespace", "--file=-"];
            git.call(commit).input(message).bounded().run()?;
        }
        let commit = git.call(["rev-parse", "--verify", "HEAD"]).text()?;
        let changes = git.changes(base, &commit)?;
        git.refuse_committed_repositories(&changes)?;
        Ok(Committed { commit, changed: !changes.is_empty() })
    }

    /// Commits the checkout's changes, if it has any, without the user's hooks or identity. Returns its HEAD.
    pub fn commit_as_base(&self, message: &str) -> Result<String> {
        let (head, tree) = (self.call(["rev-parse", "--verify", "HEAD"]).text()?, self.snapshot()?.tree);
        if tree == self.tree_of(&head)? {
            return Ok(head);
        }
        let commit = self.own_commit(&tree, &[&head], message)?;
        self.call(["reset", "--quiet", &commit, "--"]).run().map(|()| commit)
    }

    /// Returns the worktree's git folder.
    pub fn ready_to_commit(&self, branch: &str) -> Result<PathBuf, NotCommitted> {
        let hold = |hold, detail| Err(NotCommitted { hold, detail });
        let Some(git_dir) = self.is_checkout().then(|| self.git_dir().ok()).flatten() else {
            return hold(Hold::WorktreeMissing, format!("{} is no longer a git worktree", self.dir().display()));
        };
        if let Some(operation) = operation_in(&git_dir) {
            return hold(Hold::GitOperation, format!("a {operation} is under way in the worktree; finish or abort it"));
        }
        let head = self.call(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        match head.as_deref().and_then(|head| head.strip_prefix("refs/heads/")) {
            Some(current) if current == branch => Ok(git_dir),
            current => {
                let current = current.unwrap_or("a detached HEAD");
                hold(Hold::WrongBranch, format!("the worktree is on {current}; bring the work to {branch}"))
            }
        }
    }

    /// `git add` takes a nested repository as a bare pointer, without its files.
    fn refuse_committed_repositories(&self, changes: &[TreeChange]) -> Result<(), NotCommitted> {
        let is_new_pointer = |change: &&TreeChange| change.new.is_pointer() && !change.old.is_pointer();
        let mut pointers: Vec<_> = changes.iter().filter(is_new_pointer).map(|change| change.path.clone()).collect();
        if !pointers.is_empty() {
            let declared = self.submodules()?;
            pointers.retain(|path| declared.iter().all(|submodule| submodule.path != *path));
        }
        if pointers.is_empty() {
            return Ok(());
        }
        let detail = format!("a nested repository was committed without its files: {}", list(&pointers));
        Err(NotCommitted { hold: Hold::NestedRepository, detail })
    }
}

fn refuse_unfit(entries: &[Entry]) -> Result<(), NotCommitted> {
    for (change, hold, what) in [
        (Change::Unmerged, Hold::GitOperation, "conflicts are unresolved"),
        (Change::Repository, Hold::NestedRepository, "a nested repository needs its .git removed, or ignoring"),
        (Change::DirtySubmodule, Hold::NestedRepository, "a submodule has uncommitted changes"),
    ] {
        let paths: Vec<_> =
            entries.iter().filter(|entry| entry.change == change).map(|entry| entry.path.clone()).collect();
        if !paths.is_empty() {
            return Err(NotCommitted { hold, detail: format!("{what}: {}", list(&paths)) });
        }
    }
    Ok(())
}

/// The git command that was left unfinished in the worktree with this git folder.
pub fn operation_in(git_dir: &Path) -> Option<&'static str> {
    let marks = [
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase"),
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
    ];
    marks.into_iter().find(|(mark, _)| git_dir.join(mark).exists()).map(|(_, operation)| operation)
}

/// A lock that stays is not ours to remove; git then names it.
fn wait_for_index(git_dir: &Path) {
    let lock = git_dir.join("index.lock");
    for _ in (0..LOCK_WAIT_STEPS).take_while(|_| lock.exists()) {
        std::thread::sleep(LOCK_WAIT_STEP);
    }
}

/// The prompt's first line as the subject and, when that is not all of it, the prompt as the body.
pub fn commit_message(prompt: &str) -> String {
    let prompt = prompt.trim_start_matches('\u{feff}').trim();
    let lines: Vec<_> = SafeText::lines(head(prompt, BODY_CHARS)).map(|line| line.to_string()).collect();
    let first = lines.first().map_or("", |line| line.trim_start_matches(['#', ' ']).trim_end());
    let mut subject = head(first, SUBJECT_CHARS);
    let is_whole = subject == first;
    if !is_whole {
        subject = subject.rsplit_once(' ').map_or(subject, |(words, _)| words.trim_end());
    }
    let body = lines[usize::from(is_whole).min(lines.len())..].join("\n");
    let cut = if prompt.chars().nth(BODY_CHARS).is_some() { "…" } else { "" };
    let subject = if subject.is_empty() { "Apply the task's changes" } else { subject };
    format!("{}\n", format!("{subject}\n\n{}{cut}", body.trim_matches('\n')).trim_end())
}

fn head(text: &str, chars: usize) -> &str {
    &text[..text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at)]
}
