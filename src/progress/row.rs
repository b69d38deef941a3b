use serde::{Deserialize, Serialize};

use super::{Accounting, Phase, State, Task};
use crate::evidence::{Disposal, Known, Moment, Money, SafeText, TaskId, Tokens, codes};

codes! {
    /// Why a task needs its user.
    Attention {
        Answer = "answer",
        Stalled = "stalled",
        Failed = "failed",
        NoChange = "no change",
        Review = "review",
    }
}

codes! {
    /// What an ended task has to show.
    Standing {
        Verified = "verified",
        Unverified = "unverified",
        NoChange = "no change",
        Merged = "merged",
        Discarded = "discarded",
    }
}

/// The part of a projection that a list shows. It changes rarely and holds no live ticker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub id: TaskId,
    pub name: SafeText,
    pub agent: SafeText,
    /// The last component of the repository's path.
    pub repo: SafeText,
    pub state: State,
    pub phase: Phase,
    pub since: Moment,
    pub attention: Option<Attention>,
    pub standing: Option<Standing>,
    /// From finished responses only, of every generation.
    pub tokens: Known<u64>,
    pub cost: Known<Money>,
    /// Some of the tokens have no price in `cost`.
    pub cost_partial: bool,
    /// Whether the task is unfinished and a supervisor ought to be alive.
    pub supervised: bool,
}

impl Row {
    pub fn is_put_away(&self) -> bool {
        matches!(self.standing, Some(Standing::Merged | Standing::Discarded))
    }
}

impl Task {
    pub fn row(&self) -> Row {
        let goes = || self.earlier.iter().map(|summary| &summary.usage).chain([&self.run.usage]);
        Row {
            id: self.id,
            name: self.spec.name.clone(),
            agent: self.spec.agent.clone(),
            repo: SafeText::label(&self.spec.repo.file_name().unwrap_or_default().to_string_lossy()),
            state: self.state(),
            phase: self.phase,
            since: self.phase_since,
            attention: self.attention(),
            standing: self.standing(),
            tokens: goes().filter_map(|usage| usage.tokens.get()).reduce(Tokens::plus).map(|sum| sum.total()).into(),
            cost: goes().filter_map(|usage| usage.cost.get()).reduce(Money::plus).into(),
            cost_partial: goes().any(Accounting::lacks_a_price),
            supervised: self.supervised && self.summary.is_none(),
        }
    }

    pub fn standing(&self) -> Option<Standing> {
        match (&self.disposal, self.run.work.as_ref().filter(|_| self.state() == State::Done)) {
            (Some(Disposal::Discarded { .. }), _) => Some(Standing::Discarded),
            (Some(_), _) => Some(Standing::Merged),
            (None, Some(work)) if !work.changed => Some(Standing::NoChange),
            (None, Some(work)) if work.verified => Some(Standing::Verified),
            (None, work) => work.map(|_| Standing::Unverified),
        }
    }

    pub fn attention(&self) -> Option<Attention> {
        match (self.phase, self.standing()) {
            _ if self.disposal.is_some() || self.worktree_removed => None,
            (Phase::WaitingUser, _) => Some(Attention::Answer),
            (Phase::Stalled, _) => Some(Attention::Stalled),
            (Phase::Failed, _) => Some(Attention::Failed),
            (Phase::Done, Some(Standing::NoChange)) => Some(Attention::NoChange),
            (Phase::Done, _) => Some(Attention::Review),
            _ => None,
        }
    }
}
