use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{SafeText, codes};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WatchdogEvent {
    Suspected,
    /// Advances the process epoch. Whatever the old process still sends is late.
    FenceOpened(FenceCause),
    /// Every process of the epoch is gone.
    Fenced(FenceReport),
    /// A new process is about to take up the session, at the cost of one continuation.
    ResumeCharged,
    /// The process died before it had a session; the retry costs one continuation.
    RetryCharged,
    /// A new process is about to take up the session after an orderly stop, at no cost.
    Reopened,
    Held(Hold),
    /// The user's `resume`: lifts a hold and grants one more continuation.
    Granted,
    /// The account's usage limit: nothing runs until this Unix time in milliseconds.
    Limited {
        resets_at_ms: i64,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FenceReport {
    pub stopped: u32,
    /// Names of the shared daemons that were left running.
    pub spared: Vec<SafeText>,
    /// The system cannot prove that no process is left.
    pub best_effort: bool,
}

codes! {
    FenceCause {
        Silence = "silence",
        AgentDied = "agent-died",
        SupervisorDied = "supervisor-died",
        Cancel = "cancel",
        Budget = "budget",
        Attestation = "attestation",
        /// The user asked for the session: `resume`, `retry` or `attach`.
        Takeover = "takeover",
    }
}

codes! {
    /// Why a task is Stalled.
    Hold {
        Continuations = "continuations-spent",
        Attestation = "session-not-attested",
        Unkillable = "process-will-not-die",
        ToolLease = "tool-lease-cap",
        CostBudget = "cost-budget",
        /// A cost limit was set, but the agent has no price for its model.
        Unpriced = "cost-unknown",
        TokenBudget = "token-budget",
        WrongBranch = "wrong-branch",
        GitOperation = "git-operation-in-progress",
        NestedRepository = "nested-repository",
        CommitFailed = "commit-failed",
        WorktreeMissing = "worktree-missing",
    }
}

/// The watchdog's timings, copied onto an attempt when it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub meaningful_silence_secs: Secs,
    pub observed_activity_grace_secs: Secs,
    pub max_observed_only_extension_secs: Secs,
    pub probe_grace_secs: Secs,
    pub fence_after_secs: Secs,
    pub tool_lease_secs: Secs,
    pub tool_lease_renewal_secs: Secs,
    pub tool_lease_cap_secs: Secs,
    pub max_continuations: u32,
    pub late_watch_secs: Secs,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            meaningful_silence_secs: Secs::new(300),
            observed_activity_grace_secs: Secs::new(120),
            max_observed_only_extension_secs: Secs::new(600),
            probe_grace_secs: Secs::new(60),
            fence_after_secs: Secs::new(900),
            tool_lease_secs: Secs::new(600),
            tool_lease_renewal_secs: Secs::new(300),
            tool_lease_cap_secs: Secs::new(3600),
            max_continuations: 3,
            late_watch_secs: Secs::new(2),
        }
    }
}

/// A whole number of seconds, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Secs(NonZeroU32);

impl TryFrom<i64> for Secs {
    type Error = String;

    fn try_from(secs: i64) -> Result<Self, String> {
        let in_range = u32::try_from(secs).ok().and_then(NonZeroU32::new);
        in_range.map(Self).ok_or_else(|| format!("expected a number of seconds from 1 to {}", u32::MAX))
    }
}

impl Secs {
    pub fn new(secs: u32) -> Self {
        Self(NonZeroU32::new(secs).unwrap_or(NonZeroU32::MIN))
    }

    pub fn get(self) -> u64 {
        self.0.get().into()
    }
}
