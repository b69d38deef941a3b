use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::evidence::{Change, Churn, Known, Moment, ObservedEvent, ObserverHealth, Seq};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observed {
    /// Counts the task's observed changes, apart from the proven sequence.
    pub seq: Seq,
    pub at: Moment,
    pub change: Change,
}

/// What the observer has seen. None of it chooses a phase.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub newest: Option<Observed>,
    pub changed_files: Known<u64>,
    pub health: Known<ObserverHealth>,
    /// An overflow is over in moments, so it is counted to stay visible.
    pub overflows: u64,
    pub churn: BTreeMap<Churn, u64>,
    /// Quarantined writes of this generation, and the newest of them.
    pub late_writes: u64,
    pub newest_late: Option<Observed>,
    seq: Seq,
}

impl Observation {
    pub(super) fn apply(&mut self, event: &ObservedEvent, late: bool, at: Moment) {
        match event {
            ObservedEvent::Changed(change) => {
                self.seq = self.seq.next();
                let observed = Some(Observed { seq: self.seq, at, change: change.clone() });
                if late {
                    self.late_writes = self.late_writes.saturating_add(change.writes);
                    self.newest_late = observed;
                } else {
                    self.changed_files = Known::Is(change.changed_files);
                    self.newest = observed;
                }
            }
            ObservedEvent::Reconciled { changed_files } => self.changed_files = Known::Is(*changed_files),
            ObservedEvent::Churned { reason, count } => {
                let sum = self.churn.entry(*reason).or_default();
                *sum = sum.saturating_add(*count);
            }
            ObservedEvent::Health(health) => {
                self.health = Known::Is(*health);
                self.overflows += u64::from(*health == ObserverHealth::Overflowed);
            }
        }
    }
}
