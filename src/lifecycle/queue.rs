use crate::evidence::TaskId;
use crate::progress::{Stage, Task};

pub const MAX_UNFINISHED: usize = 256;

/// A held, waiting, attached or limited task keeps no slot.
pub fn holds_slot(task: &Task) -> bool {
    task.summary.is_none()
        && task.run.stage != Stage::Queued
        && task.waits.is_empty()
        && task.watch.hold.is_none()
        && task.watch.limited_until_ms.is_none()
        && !task.attached
}

/// The queue at one instant: every unfinished task, oldest first, and whether its supervisor lives.
pub struct Queue(pub Vec<(Task, bool)>);

impl Queue {
    /// First in, first out, among the live tasks whose dependencies have ended.
    pub fn head(&self) -> Option<TaskId> {
        let is_unfinished = |id: &TaskId| self.0.iter().any(|(task, _)| task.id == *id);
        let ready = |task: &&Task| {
            task.run.stage == Stage::Queued && task.run.request.is_none() && !task.spec.after.iter().any(is_unfinished)
        };
        self.live().filter(ready).min_by_key(|task| (task.run.opened.wall_ms, task.id)).map(|task| task.id)
    }

    pub fn admits(&self, id: TaskId, max_parallel: usize) -> bool {
        self.head() == Some(id) && self.live().filter(|task| holds_slot(task)).count() < max_parallel
    }

    /// How many older live tasks are still queued.
    pub fn queued_before(&self, id: TaskId) -> u32 {
        self.live().filter(|task| task.run.stage == Stage::Queued && task.id < id).count() as u32
    }

    fn live(&self) -> impl Iterator<Item = &Task> {
        self.0.iter().filter(|(_, alive)| *alive).map(|(task, _)| task)
    }
}
