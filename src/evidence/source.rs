use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident($int:ty);)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $int);

        impl $name {
            pub fn next(self) -> Self {
                Self(self.0.saturating_add(1))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

counters! {
    /// A task's key in the store. It is never reused.
    TaskId(i64);
    /// An event's place in its task's history.
    Seq(i64);
    /// One go at a task, which ends once.
    Generation(u32);
    /// One owner of the worktree within a generation.
    Attempt(u32);
    /// Grows with every attempt of a task, across generations.
    AttemptFence(u32);
    /// Grows whenever the worktree changes hands.
    LeaseEpoch(u32);
    /// One agent process within an attempt.
    ProcessEpoch(u32);
    /// How often the attempt's own session has been resumed.
    ContinuationEpoch(u32);
    /// Ties an answer to the request it was given for.
    WaitId(u32);
    /// A text on its way to the agent.
    MessageId(u32);
}

/// Who an event came from. With the task it belongs to, this is the source tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub generation: Generation,
    pub attempt: Attempt,
    pub attempt_fence: AttemptFence,
    pub lease_epoch: LeaseEpoch,
    pub process_epoch: ProcessEpoch,
    pub continuation_epoch: ContinuationEpoch,
}

impl Source {
    pub const FIRST: Self = Self {
        generation: Generation(1),
        attempt: Attempt(1),
        attempt_fence: AttemptFence(1),
        lease_epoch: LeaseEpoch(1),
        process_epoch: ProcessEpoch(1),
        continuation_epoch: ContinuationEpoch(0),
    };

    pub fn next_attempt(self) -> Self {
        Self {
            generation: self.generation,
            attempt: self.attempt.next(),
            attempt_fence: self.attempt_fence.next(),
            lease_epoch: self.lease_epoch.next(),
            ..Self::FIRST
        }
    }

    pub fn next_generation(self) -> Self {
        Self { generation: self.generation.next(), attempt: Attempt(1), ..self.next_attempt() }
    }
}
