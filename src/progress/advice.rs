use super::{Phase, Task};
use crate::evidence::{Ending, Hold, Reason, WaitKind};

/// Why a task stands where it does, and the safe thing to do next. It holds codes and names only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub why: &'static str,
    /// A whole command line, when there is something to do.
    pub command: Option<String>,
}

impl Task {
    /// `orphaned` is the read-only finding that the task's supervisor and keeper are both gone.
    pub fn advice(&self, orphaned: bool) -> Advice {
        let (why, verb) = match (self.ending(), self.watch.hold) {
            (Some(_), _) if self.worktree_removed => ("Its worktree was removed.", ""),
            (Some(_), _) if self.disposal.is_some() => {
                return Advice { why: "The work is merged.", command: Some("worktend clean".to_owned()) };
            }
            (Some(Ending::Done), _) if self.run.work.as_ref().is_some_and(|work| !work.changed) => {
                ("The agent finished, but changed nothing.", "output")
            }
            (Some(Ending::Done), _) => ("The work is committed on the task's branch.", "merge"),
            (Some(Ending::Cancelled), _) => ("It was cancelled; the worktree is kept.", "resume"),
            (Some(Ending::Failed(reason)), _) => after_failure(reason),
            (None, Some(hold)) => after_hold(hold),
            (None, None) => self.while_unfinished(orphaned),
        };
        let flag = match self.waits.first() {
            Some(wait) if verb == "answer" && wait.kind == WaitKind::Question => " TEXT",
            _ => "",
        };
        Advice { why, command: (!verb.is_empty()).then(|| format!("worktend {verb} {}{flag}", self.name())) }
    }

    fn while_unfinished(&self, orphaned: bool) -> (&'static str, &'static str) {
        match self.phase {
            Phase::WaitingUser => ("The agent waits for your answer.", "answer"),
            _ if orphaned => ("Its supervisor is gone, so nothing shown is live.", "resume"),
            _ if self.attached => ("The agent's own interface holds the session.", ""),
            _ if self.watch.limited_until_ms.is_some() => ("It continues when the usage limit resets.", ""),
            Phase::Queued if !self.spec.after.is_empty() => ("It waits for the tasks that it builds on.", ""),
            Phase::Queued => ("It waits for a free slot.", ""),
            Phase::Preparing => ("Its worktree is being made ready.", ""),
            Phase::Fencing => ("The old process is being stopped.", ""),
            Phase::Resuming => ("A new process is taking up the same session.", ""),
            _ if !self.watch.leases.is_empty() => ("An open tool is never fenced: its effects are unknown.", ""),
            _ if !self.watch.may_continue() => ("No continuation is left: another hang stalls it.", ""),
            _ if self.session_saved => ("If it stays silent, it is resumed in the same session.", ""),
            _ => ("It has no session yet: a hang is retried in a new one.", ""),
        }
    }
}

fn after_failure(reason: Reason) -> (&'static str, &'static str) {
    match reason {
        Reason::Auth => ("The agent is not signed in, or its key was refused. Sign in, then resume.", "resume"),
        Reason::RateLimit => ("The provider's rate limit was reached.", "resume"),
        Reason::Provider => ("The provider kept failing.", "resume"),
        Reason::Context => ("The session outgrew the model's context.", "retry"),
        Reason::Truncated => ("The answer was cut off at the model's output limit.", "resume"),
        Reason::Refused => ("The agent refused the prompt or stopped by itself.", "logs"),
        Reason::Interrupted => ("The stream stops before the run settles.", ""),
        Reason::Launch => ("The agent would not start.", "logs"),
        Reason::Worktree => ("The worktree could not be made.", "logs"),
        Reason::Setup => ("The setup command failed.", "logs"),
        Reason::Verify => ("The verify command kept failing.", "logs"),
        Reason::Dependency => ("A task that it builds on did not end Done.", "logs"),
    }
}

fn after_hold(hold: Hold) -> (&'static str, &'static str) {
    match hold {
        Hold::Continuations => ("Every continuation is spent; resuming grants one more.", "resume"),
        Hold::Attestation => ("The agent did not open the same session, so it was not prompted.", "retry"),
        Hold::Unkillable => ("A process of the old epoch will not die; the logs name it.", "resume"),
        Hold::ToolLease => ("A tool has run past its cap and is left alive; resuming stops it.", "resume"),
        Hold::CostBudget => ("The cost limit was passed; resuming allows as much again.", "resume"),
        Hold::Unpriced => {
            ("The agent reports no cost, so the cost limit is blind; resuming goes on without it.", "resume")
        }
        Hold::TokenBudget => ("The token limit was passed; resuming allows as much again.", "resume"),
        Hold::WrongBranch => ("The worktree is on another branch. Switch it back, then resume.", "resume"),
        Hold::GitOperation => ("The worktree is mid-rebase or mid-merge. Finish that, then resume.", "resume"),
        Hold::NestedRepository => {
            ("A nested repository or a submodule holds work; the logs name it. Mend that, then resume.", "resume")
        }
        Hold::CommitFailed => ("The work could not be committed; the logs say why. Mend that, then resume.", "resume"),
        Hold::WorktreeMissing => ("The worktree is gone; a retry makes it again from the branch.", "retry"),
    }
}
