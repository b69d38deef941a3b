use serde::{Deserialize, Serialize};

use super::{Accounting, Observed, Phase, Proven, Work};
use crate::evidence::{Ending, Generation, Moment};

/// What happened in one generation. It is frozen by the ending.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub generation: Generation,
    pub ending: Ending,
    pub at: Moment,
    pub duration_ms: u64,
    /// The last phase that the task was known to be in.
    pub phase_at_end: Phase,
    pub proven: Option<Proven>,
    pub observed: Option<Observed>,
    pub usage: Accounting,
    pub work: Option<Work>,
    pub continuations: u32,
    pub holds: u32,
    pub late_writes: u64,
}
