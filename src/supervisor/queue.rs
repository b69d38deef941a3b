use std::time::Duration;

use anyhow::Result;

use super::Supervisor;
use crate::evidence::LifecycleEvent;
use crate::lifecycle::{Duty, Queue};
use crate::progress::Task;
use crate::store::{Change, Reader, is_supervisor_alive, ring_supervisor};

/// A task whose supervisor and keeper are both killed frees its slot without ringing anyone.
/// The first in the queue looks this often, and those behind it less.
const RECHECK: Duration = Duration::from_secs(5);

/// Rings the task whose turn is next. Once admitted, that one rings the next.
pub fn wake_queue(store: &Reader) -> Result<()> {
    if let Some(head) = read_queue(store)?.head() {
        ring_supervisor(&store.home, head);
    }
    Ok(())
}

fn read_queue(store: &Reader) -> Result<Queue> {
    let with_liveness = |task: Task| {
        let alive = task.supervised && is_supervisor_alive(&store.home, task.id);
        (task, alive)
    };
    Ok(Queue(store.unfinished()?.into_iter().map(with_liveness).collect()))
}

impl Supervisor {
    pub(super) fn await_turn(&mut self) -> Result<()> {
        let (id, max_parallel) = (self.task.id, self.settings.max_parallel.get() as usize);
        // Looked at outside the lock first, or a long queue would keep the running tasks from writing.
        let queue = read_queue(&self.store)?;
        if !queue.admits(id, max_parallel) {
            return self.idle(Some(RECHECK * (1 + queue.queued_before(id))));
        }
        let admit = |change: &mut Change| match read_queue(change.store)?.admits(id, max_parallel) {
            true => change.record(LifecycleEvent::Admitted),
            false => Ok(()),
        };
        self.conclude(&Duty::AwaitTurn, admit)?;
        self.answer_bell()
    }
}
