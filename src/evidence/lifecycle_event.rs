use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{MessageId, Money, Policy, Reason, SafeText, TaskId, WaitId, codes};

/// What the kernel accepted. The texts behind waits and messages are stored apart from events.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LifecycleEvent {
    Created {
        spec: Box<TaskSpec>,
        policy: Policy,
    },
    /// The task has a slot in the queue.
    Admitted,
    /// The worktree is ready, and `base` is the commit that the task's work starts from.
    Prepared {
        base: SafeText,
    },
    /// Stored before the launch, so that a successor can find the process whenever this one dies.
    ProcessStarted,
    /// A new owner of the worktree. Without `same_session` it is a retry.
    AttemptOpened {
        same_session: bool,
        policy: Policy,
    },
    /// A retry or a follow-up after an ending.
    GenerationOpened {
        same_session: bool,
        policy: Policy,
    },
    /// A generation that starts no agent: it counts what the session file holds, and makes for this ending.
    ReopenedSettled(Ending),
    LimitsSet {
        max_cost: Option<Money>,
        max_tokens: Option<u64>,
    },
    CancelRequested,
    RetryRequested,
    WaitOpened {
        id: WaitId,
        kind: WaitKind,
    },
    /// `answer` is the message that carries it; there is none when the agent withdrew the request.
    WaitClosed {
        id: WaitId,
        answer: Option<MessageId>,
    },
    MessageQueued(MessageId),
    MessageSettled {
        id: MessageId,
        delivered: bool,
    },
    Committed {
        commit: SafeText,
        changed: bool,
    },
    VerifyStarted,
    VerifyProgressed,
    VerifyFinished {
        passed: bool,
    },
    Ended(Ending),
    /// Whether the agent's own interface holds the session.
    Attached(bool),
    /// Whether a supervisor answers for the task. One that leaves with nothing to do says so.
    Supervised(bool),
    Disposed(Disposal),
}

/// What was asked for. Only its limits ever change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskSpec {
    pub name: SafeText,
    pub agent: SafeText,
    /// The agent's name as the progress row shows it.
    pub agent_title: SafeText,
    pub model: Option<String>,
    /// The repository's main checkout.
    pub repo: PathBuf,
    pub worktree: PathBuf,
    pub branch: String,
    /// The commit that the worktree is made from.
    pub start: String,
    /// The branch that the task started from and merges into; none from a detached HEAD.
    pub target: Option<String>,
    pub after: Vec<TaskId>,
    pub max_cost: Option<Money>,
    pub max_tokens: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Done,
    Failed(Reason),
    Cancelled,
}

/// What became of an ended task's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Disposal {
    Merged {
        commit: SafeText,
    },
    Discarded {
        saved_as: SafeText,
    },
    /// The worktree of a merged task was removed.
    Cleaned,
}

codes! {
    WaitKind {
        /// Answered with allow or deny.
        Approval = "approval",
        /// Answered with text.
        Question = "question",
    }
}

/// The user's reply to a wait.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Allow,
    /// Allow this, and the same request again for this task.
    AllowAgain,
    Deny,
    Text(String),
}
