use serde::{Deserialize, Serialize};

use super::{Known, SafeText, codes};

/// What was seen in the worktree. It proves nothing about the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ObservedEvent {
    Changed(Change),
    /// The count found by comparing content after a restart or an overflow. It is not activity.
    Reconciled {
        changed_files: u64,
    },
    Churned {
        reason: Churn,
        count: u64,
    },
    Health(ObserverHealth),
}

/// The newest of one or more content changes that were seen together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the worktree.
    pub path: SafeText,
    pub byte_delta: Known<i64>,
    /// Unknown for a deleted file.
    pub digest: Known<SafeText>,
    /// How many changes this one stands for.
    pub writes: u64,
    /// Files that now differ from the task's base.
    pub changed_files: u64,
}

codes! {
    Churn {
        SameContent = "same-content",
        Ignored = "ignored",
        Git = "git",
        Build = "build-or-cache",
        Temporary = "editor-temporary",
        Own = "worktend",
    }
}

codes! {
    ObserverHealth {
        Watching = "watching",
        Reconciling = "reconciling",
        Overflowed = "overflowed",
        Polling = "polling",
        Unstable = "unstable file",
        Stopped = "stopped",
    }
}
