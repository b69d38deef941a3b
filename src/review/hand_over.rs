//! Gives the agent what kept its work from landing.

use anyhow::Result;

use super::Blocked;
use super::merge::{finished_result, target_of, tip_of};
use super::subject::{Subject, union};
use crate::error::user_error;
use crate::evidence::TaskId;
use crate::progress::Task;
use crate::store::Store;
use crate::tasks::{self, Context, refuse_inside_task};
use crate::worktree::git::list;

/// Puts the task's work on top of the target and follows the task up. It is committed with its conflict markers, so
/// that an agent whose sandbox keeps it out of `.git` has only files to edit. The old commits are no parents of that:
/// they stand on changes that are not the task's, which git would then take for merged or for deleted.
pub fn hand_over(context: &Context, id: TaskId, into: Option<&str>, blocked: &Blocked) -> Result<Task> {
    refuse_inside_task("merge")?;
    let store = Store::open(&context.home)?;
    let (subject, _claim) = Subject::claim(&store, id)?;
    let (git, task) = (&subject.repo, &subject.task);
    finished_result(&subject)?;
    if !subject.worktree.is_checkout() {
        let hint = format!("Merge the branch {} with git.", task.spec.branch);
        return Err(user_error(format!("{} has no worktree any more", task.name()), hint));
    }
    subject.worktree.ready_to_commit(&task.spec.branch)?;
    let target = target_of(task, into)?;
    let (head, tip) = (tip_of(git, &task.spec.branch)?, tip_of(git, &target)?);
    let base = subject.unlanded_base(&head, &tip)?;
    let merged = git.merge_from(&base, &head, &tip)?;
    if base != tip {
        let commit = git.own_commit(&merged.tree, &[&tip], &format!("The task's work on top of {target}"))?;
        store.change(id, |change| subject.add_later_base(change, &tip))?;
        subject.worktree.restart_branch(&task.spec.branch, &commit)?;
    }
    let mut message = format!("Your work now stands on the newest commit of {target}, and on nothing else.");
    let files = union(git.gained_markers(&tip, &merged.tree)?, merged.conflicts.unwrap_or_default());
    if !files.is_empty() {
        message += &format!(
            " These files conflict: {}. Edit each so that it keeps the intent of both sides, and remove the conflict \
             markers: your side comes first, that of {target} second. A file without markers is binary, or was \
             deleted or moved on one side. You need not run git.",
            list(&files)
        );
    }
    if let Blocked::Conflict { set_up, .. } = blocked
        && !set_up.is_empty()
    {
        message += &format!(" A setup command changed {} before you began. Leave out what it wrote.", list(set_up));
    }
    if let Blocked::VerifyFailed { command, output } = blocked {
        message += &format!(" `{command}` fails on the combination. Fix the cause. Its output ends:\n\n{output}");
    }
    tasks::say(context, id, &message)
}
