//! Lands a result. The commit is built in the object store and verified apart; one fast-forward is the only change.

use std::fmt;
use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;

use super::subject::{Subject, reader};
use super::trial;
use crate::error::user_error;
use crate::evidence::{Disposal, SafeText, TaskId};
use crate::home::open_private;
use crate::platform::Marker;
use crate::progress::{Standing, Task};
use crate::store::{Reader, Store, Text};
use crate::tasks::{Context, refuse_inside_task};
use crate::worktree::git::{Git, commit_message, list};

/// `RESULT COMMIT`, written before the target moves, so that a repeat after a kill can tell whether it did.
const LANDING: Text = Text::Note("landing");
/// How often to start over when the target moves under us.
const ROUNDS: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// One commit with the whole change
    #[default]
    Squash,
    /// The task's commits, and a merge commit
    Merge,
    /// The task's commits, on top of the target
    Rebase,
}

/// What to do about changes made in the worktree after the task ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Late {
    #[default]
    Stop,
    Include,
    Leave,
}

#[derive(Clone, Debug, Default)]
pub struct MergeOptions {
    pub strategy: Strategy,
    /// In place of the message drawn from the prompt.
    pub message: Option<String>,
    /// In place of the branch that the task started from.
    pub into: Option<String>,
    pub late: Late,
}

/// Something slow has begun.
#[derive(Clone, Debug)]
pub enum Step {
    /// Fencing `processes` stops it.
    Verifying { command: String, processes: Marker },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome<T = Landed> {
    Landed(T),
    Blocked(Blocked),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Landed {
    pub name: SafeText,
    pub target: String,
    pub commit: String,
    pub note: Option<&'static str>,
}

/// Why the target was left as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocked {
    LateChanges(Vec<PathBuf>),
    Conflict {
        target: String,
        files: Vec<PathBuf>,
        /// Those of them that `setup` changed, which may be all that is in the way.
        set_up: Vec<PathBuf>,
    },
    /// A conflict was handed over, and is still not resolved.
    Markers(Vec<PathBuf>),
    DirtyCheckout {
        checkout: PathBuf,
        files: Vec<PathBuf>,
    },
    VerifyFailed {
        command: String,
        output: String,
    },
}

impl Blocked {
    /// Whether `hand_over` can give it to the agent.
    pub fn is_for_agent(&self) -> bool {
        matches!(self, Self::Conflict { .. } | Self::Markers(_) | Self::VerifyFailed { .. })
    }
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LateChanges(files) => write!(f, "files changed after the task ended: {}", list(files)),
            Self::Conflict { target, files, set_up } => {
                write!(f, "it conflicts with {target} in {}", list(files))?;
                match set_up.is_empty() {
                    true => Ok(()),
                    false => write!(f, "; `setup` changed {} too, which is not to be merged", list(set_up)),
                }
            }
            Self::Markers(files) => write!(f, "conflict markers are left in {}", list(files)),
            Self::DirtyCheckout { checkout, files } => {
                write!(f, "uncommitted changes in {} are in the way: {}", checkout.display(), list(files))
            }
            Self::VerifyFailed { command, .. } => write!(f, "`{command}` failed on the merged tree"),
        }
    }
}

impl fmt::Display for Landed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Merged {} into {} as {:.10}", self.name, SafeText::new(&self.target), self.commit)?;
        self.note.map_or(Ok(()), |note| write!(f, " ({note})"))
    }
}

/// The message that `merge` uses unless it is given one.
pub fn merge_message(context: &Context, id: TaskId) -> Result<String> {
    drawn_message(&reader(&context.home)?, id)
}

fn drawn_message(reader: &Reader, id: TaskId) -> Result<String> {
    Ok(commit_message(&reader.occasion_of_unmerged(id)?))
}

/// This repository's finished tasks with something to land, each after those that it builds on.
pub fn mergeable(context: &Context) -> Result<Vec<Task>> {
    let repo = context.require_repo()?;
    let Some(reader) = Reader::open(&context.home)? else { return Ok(Vec::new()) };
    reader.tasks_where(Some(&repo.main), |row| matches!(row.standing, Some(Standing::Verified | Standing::Unverified)))
}

pub fn merge(context: &Context, id: TaskId, options: &MergeOptions, step: &mut dyn FnMut(Step)) -> Result<Outcome> {
    refuse_inside_task("merge")?;
    let store = Store::open(&context.home)?;
    let (subject, _claim) = Subject::claim(&store, id)?;
    let landing = match Landing::prepare(&store, &subject, options)? {
        Ok(landing) => landing,
        Err(blocked) => return Ok(Outcome::Blocked(blocked)),
    };
    landing.refuse_unmerged_dependencies()?;
    for _ in 0..ROUNDS {
        if let Some(outcome) = landing.attempt(options.strategy, step)? {
            return Ok(outcome);
        }
    }
    Err(user_error(format!("{} keeps moving", landing.target), "Try again when it is quiet."))
}

/// A result on its way to a target.
pub(super) struct Landing<'a> {
    store: &'a Store,
    subject: &'a Subject,
    pub target: String,
    pub result: String,
    pub message: String,
}

impl<'a> Landing<'a> {
    pub fn prepare(store: &'a Store, subject: &'a Subject, options: &MergeOptions) -> Result<Result<Self, Blocked>> {
        let (task, mut result) = (&subject.task, finished_result(subject)?);
        let target = target_of(task, options.into.as_deref())?;
        let message = options.message.clone().map_or_else(|| drawn_message(store, task.id), Ok)?;
        if message.trim().is_empty() {
            return Err(user_error("the commit message is empty", "Nothing was merged. Give a message, or none."));
        }
        let late = if options.late == Late::Leave { Vec::new() } else { subject.changed_since_ending(&result)? };
        match (late.is_empty(), options.late) {
            (false, Late::Include) => {
                let message = "Include changes made after the task ended\n";
                result = subject.repo.commit_result(&task.spec, &result, message)?.commit;
            }
            (false, _) => return Ok(Err(Blocked::LateChanges(late))),
            (true, _) if subject.is_merged() && subject.is_on(&tip_of(&subject.repo, &target)?)? => {
                let hint = if task.worktree_removed {
                    "There is no more to do."
                } else {
                    "`worktend clean` frees its worktree."
                };
                return Err(user_error(format!("{} is already merged", task.name()), hint));
            }
            (true, _) if task.standing() == Some(Standing::NoChange) => {
                let hint = format!("Read its answer with `worktend output {}`, or discard it.", task.name());
                return Err(user_error(format!("{} made no change, so there is nothing to merge", task.name()), hint));
            }
            (true, _) => {}
        }
        Ok(Ok(Self { store, subject, target, result, message }))
    }

    pub fn refuse_unmerged_dependencies(&self) -> Result<()> {
        for id in &self.subject.task.spec.after {
            let earlier = self.store.task(*id)?;
            if earlier.disposal.is_none() && earlier.standing() != Some(Standing::NoChange) {
                let (name, earlier) = (self.subject.task.name(), earlier.name());
                return Err(user_error(
                    format!("{name} builds on {earlier}, which is not merged"),
                    format!("Run `worktend merge {earlier}` first, or `worktend merge --all`."),
                ));
            }
        }
        Ok(())
    }

    pub fn tip(&self) -> Result<String> {
        tip_of(&self.subject.repo, &self.target)
    }

    pub fn base(&self, tip: &str) -> Result<String> {
        self.subject.unlanded_base(&self.result, tip)
    }

    /// Nothing if the target moved meanwhile.
    fn attempt(&self, strategy: Strategy, step: &mut dyn FnMut(Step)) -> Result<Option<Outcome>> {
        let (git, id, tip) = (&self.subject.repo, self.subject.task.id, self.tip()?);
        if let Some((result, commit)) = self.store.text(id, LANDING)?.as_deref().and_then(|note| note.split_once(' '))
            && result == self.result
            && git.is_ancestor(commit, &tip)?
        {
            return self.record(commit, Some("an interrupted merge had landed it")).map(Some);
        }
        let (base, checkout) = (self.base(&tip)?, git.checkout_of(&self.target)?);
        let merged = self.subject.merge_onto(&base, &tip, &self.result)?;
        let dirty = || -> Result<Option<Blocked>> {
            let Some(checkout) = &checkout else { return Ok(None) };
            let files = checkout.in_the_way(&tip, &merged.tree, merged.conflicts.as_deref().unwrap_or_default())?;
            Ok((!files.is_empty()).then(|| Blocked::DirtyCheckout { checkout: checkout.dir().to_owned(), files }))
        };
        let blocked = |blocked| Ok(Some(Outcome::Blocked(blocked)));
        if let Some(files) = merged.conflicts.clone() {
            // After --include-dirty, committing those changes is what ends the conflict.
            return blocked(dirty()?.map_or_else(|| self.conflict(files), Ok)?);
        }
        if merged.tree == git.tree_of(&tip)? {
            return self.record(&tip, Some("it held the change already")).map(Some);
        }
        if let Some(markers) = self.markers_left(&base)? {
            return blocked(markers);
        }
        let (commit, note) = self.build(strategy, &base, &tip, &merged.tree)?;
        for receiver in [Some(git), checkout.as_ref()].into_iter().flatten() {
            self.subject.worktree.share_submodule_commits(&base, &self.result, receiver)?;
        }
        if self.needs_verify(&merged.tree)? {
            if let Some(blocker) = dirty()?.map_or_else(|| self.verify(&commit, step), |dirty| Ok(Some(dirty)))? {
                return blocked(blocker);
            }
            // Verifying takes long enough for the user to have switched branches.
            let folder = |checkout: &Option<Git>| checkout.as_ref().map(|git| git.dir().to_owned());
            if folder(&git.checkout_of(&self.target)?) != folder(&checkout) {
                return Ok(None);
            }
        }
        let _turn = self.take_turn()?;
        if self.tip()? != tip {
            return Ok(None);
        }
        self.store.change(id, |change| change.put_text(LANDING, &format!("{} {commit}", self.result)))?;
        let moved = match &checkout {
            Some(checkout) => checkout.fast_forward(&commit),
            None => git.move_branch(&self.target, &tip, &commit),
        };
        match moved {
            Ok(()) => self.record(&commit, note).map(Some),
            Err(_) if self.tip()? != tip => Ok(None),
            Err(error) => dirty()?.map_or(Err(error), blocked),
        }
    }

    /// Git moves a checkout's files before its branch, so of two merges at once the loser would leave files behind.
    fn take_turn(&self) -> Result<File> {
        let repo = blake3::hash(self.subject.task.spec.repo.as_os_str().as_encoded_bytes()).to_hex();
        let lock = open_private(&self.store.home.run(&format!("{repo}.merge")))?;
        lock.lock()?;
        Ok(lock)
    }

    pub fn conflict(&self, files: Vec<PathBuf>) -> Result<Blocked> {
        let Subject { task, repo, .. } = self.subject;
        let setup = self.store.setup_span(task)?;
        let mut set_up = setup.map_or(Ok(Vec::new()), |(before, after)| repo.changed_paths(&before, &after))?;
        set_up.retain(|path| files.contains(path));
        Ok(Blocked::Conflict { target: self.target.clone(), files, set_up })
    }

    pub fn markers_left(&self, base: &str) -> Result<Option<Blocked>> {
        let files = self.subject.unresolved(base, &self.result)?;
        Ok((!files.is_empty()).then_some(Blocked::Markers(files)))
    }

    pub fn needs_verify(&self, tree: &str) -> Result<bool> {
        let task = &self.subject.task;
        if self.store.settings(task.id)?.verify.is_none() {
            return Ok(false);
        }
        match task.run.work.as_ref().filter(|work| work.verified) {
            Some(work) => Ok(self.subject.repo.tree_of(work.commit.as_str())? != tree),
            None => Ok(true),
        }
    }

    pub fn verify(&self, commit: &str, step: &mut dyn FnMut(Step)) -> Result<Option<Blocked>> {
        trial::verify(self.store, self.subject, commit, step)
    }

    /// Whether the task's commits can be published as they are: they bring along nothing but its own work.
    pub fn is_history_own(&self, base: &str, tip: &str) -> Result<bool> {
        let git = &self.subject.repo;
        Ok(git.is_ancestor(base, tip)?
            && !self.holds_private_files(base)?
            && !git.has_own_commit_between(base, &self.result)?)
    }

    fn holds_private_files(&self, base: &str) -> Result<bool> {
        self.subject.worktree.history_holds_private_files(base, &self.result)
    }

    /// A descendant of `tip` whose content is `tree`.
    pub fn build(
        &self,
        strategy: Strategy,
        base: &str,
        tip: &str,
        tree: &str,
    ) -> Result<(String, Option<&'static str>)> {
        let git = &self.subject.repo;
        let squash = |note| Ok((git.users_commit(tree, &[tip], &self.message)?, note));
        let join = |work: &str| Ok((git.users_commit(tree, &[tip, work], &self.message)?, None));
        match strategy {
            Strategy::Squash => squash(None),
            Strategy::Merge if self.is_history_own(base, tip)? => join(&self.result),
            _ if self.holds_private_files(base)? => squash(Some("squashed: a commit held a .worktreeinclude file")),
            _ if git.has_own_commit_between(base, &self.result)? => {
                squash(Some("squashed: it was handed back to the agent"))
            }
            _ => match git.replay(base, &self.result, tip)? {
                Some(copy) if git.tree_of(&copy)? == tree && strategy == Strategy::Merge => join(&copy),
                Some(copy) if git.tree_of(&copy)? == tree => Ok((copy, None)),
                _ => squash(Some("squashed: its commits do not apply one by one")),
            },
        }
    }

    fn record(&self, commit: &str, note: Option<&'static str>) -> Result<Outcome> {
        let subject = self.subject;
        self.store.change(subject.task.id, |change| {
            subject.add_later_base(change, &self.result)?;
            subject.dispose(change, Disposal::Merged { commit: SafeText::new(commit) })
        })?;
        let (name, target) = (subject.task.name().clone(), self.target.clone());
        Ok(Outcome::Landed(Landed { name, target, commit: commit.to_owned(), note }))
    }
}

pub(super) fn finished_result(subject: &Subject) -> Result<String> {
    let (task, name) = (&subject.task, subject.task.name());
    let (state, hint) = match (&task.disposal, subject.result()) {
        (Some(Disposal::Discarded { saved_as }), _) => {
            ("was discarded".to_owned(), format!("Its work is under {saved_as}, which git can merge."))
        }
        (_, Some(result)) => return Ok(result),
        _ if task.summary.is_some() => {
            (format!("is {}, not Done", task.phase), format!("Let it finish with `worktend resume {name}`."))
        }
        _ => {
            let next = task.advice(false).command.unwrap_or_else(|| format!("worktend wait {name}"));
            (format!("has not finished: it is {}", task.phase), format!("Try again after `{next}`."))
        }
    };
    Err(user_error(format!("{name} {state}"), hint))
}

pub(super) fn target_of(task: &Task, into: Option<&str>) -> Result<String> {
    match into.or(task.spec.target.as_deref()) {
        Some(target) if target == task.spec.branch => {
            Err(user_error(format!("{target} is the task's own branch"), "Name another with --into."))
        }
        Some(target) => Ok(target.to_owned()),
        None => Err(user_error(
            format!("{} did not start from a local branch, so it has none to merge into", task.name()),
            format!("Name one: worktend merge {} --into BRANCH", task.name()),
        )),
    }
}

pub(super) fn tip_of(git: &Git, target: &str) -> Result<String> {
    let missing = || user_error(format!("there is no branch {target:?} to merge into"), "Name one with --into.");
    git.tip_of(target)?.ok_or_else(missing)
}
