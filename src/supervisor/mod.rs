//! Drives the pure parts against real processes: one detached supervisor per task, under a keeper.

mod agent;
mod environment;
mod fence;
mod finish;
mod ingest;
mod job;
pub mod keeper;
mod log;
pub mod mailbox;
mod notify;
mod prepare;
mod prompt;
mod queue;

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use self::agent::Running;
pub use self::environment::{TaskEnvironment, marker};
use self::ingest::Watcher;
pub use self::log::output_since;
pub use self::queue::wake_queue;
use crate::config::Settings;
use crate::evidence::{Event, LifecycleEvent, ObservedEvent, ObserverHealth, TaskId, WatchdogEvent};
use crate::home::{Home, open_private};
use crate::lifecycle::{self, Duty, Terms};
use crate::platform;
use crate::progress::Task;
use crate::store::{Busy, Change, Doorbell, Store};

/// The agent is drained between tries for the write lock, so a stopped writer never stalls it.
const LOCK_PATIENCE: Duration = Duration::from_millis(100);
/// The wall clock can jump or run on in sleep, so a long sleep is taken in pieces.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

struct Supervisor {
    store: Store,
    /// The projection as last read or written.
    task: Task,
    settings: Settings,
    bell: Doorbell,
    log: File,
    agent: Option<Running>,
    watcher: Option<Watcher>,
}

/// Carries the task on from wherever the store says it is, until it needs nobody.
pub fn supervise(home: &Home, id: TaskId) -> Result<()> {
    let bell = Doorbell::for_supervisor(home, id)?;
    let mut store = Store::open(home)?;
    store.patience = LOCK_PATIENCE;
    let (task, settings, log) = (store.task(id)?, store.settings(id)?, open_private(&home.log(id))?);
    let mut supervisor = Supervisor { store, task, settings, bell, log, agent: None, watcher: None };
    supervisor.take_over()?;
    loop {
        match supervisor.duty() {
            Duty::Record(_) => supervisor.decide()?,
            Duty::AwaitTurn => supervisor.await_turn()?,
            Duty::Prepare => supervisor.prepare()?,
            Duty::Launch => supervisor.launch()?,
            Duty::Watch => supervisor.watch()?,
            Duty::Stop => supervisor.stop()?,
            Duty::Fence => supervisor.fence()?,
            Duty::Commit => supervisor.commit()?,
            Duty::Verify => supervisor.verify()?,
            Duty::Sleep(until_ms) => {
                let left = until_ms.saturating_sub(platform::now().wall_ms).max(0).unsigned_abs();
                supervisor.idle(Some(Duration::from_millis(left).min(LONGEST_SLEEP)))?;
            }
            Duty::Leave if supervisor.leave()? => return Ok(()),
            Duty::Leave => {}
        }
    }
}

impl Supervisor {
    fn home(&self) -> &Home {
        &self.store.home
    }

    fn terms(&self) -> Terms {
        Terms {
            verify: self.settings.verify.is_some(),
            wait_for_usage_limit: self.settings.wait_for_usage_limit,
            policy: self.settings.watchdog,
        }
    }

    fn duty(&self) -> Duty {
        lifecycle::duty(&self.task, self.terms(), platform::now())
    }

    /// Stores the decision that is due. All evidence goes in first, and it is made again under the lock.
    fn decide(&mut self) -> Result<()> {
        self.catch_up()?;
        let terms = self.terms();
        let decided = self.change(|change| match lifecycle::duty(change.task(), terms, change.now) {
            Duty::Record(event) => change.record(event.clone()).map(|()| Some(event)),
            _ => Ok(None),
        })?;
        if let (Some(Event::Watchdog(WatchdogEvent::Suspected)), Some(agent)) = (decided, &mut self.agent) {
            agent.process.tell(|adapter, out| adapter.probe(out));
        }
        Ok(())
    }

    /// Records the outcome of a duty, unless a command has changed what is due meanwhile.
    fn conclude(&mut self, duty: &Duty, mut record: impl FnMut(&mut Change) -> Result<()>) -> Result<bool> {
        let terms = self.terms();
        self.change(|change| {
            let still_due = lifecycle::duty(change.task(), terms, change.now) == *duty;
            if still_due { record(change).map(|()| true) } else { Ok(false) }
        })
    }

    fn change<T>(&mut self, mut decide: impl FnMut(&mut Change) -> Result<T>) -> Result<T> {
        loop {
            match self.store.change_known(&self.task, &mut decide) {
                Ok((task, decided)) => return self.adopt(task).map(|()| decided),
                Err(error) if error.is::<Busy>() => self.agent.iter_mut().for_each(Running::drain),
                Err(error) => return Err(error),
            }
        }
    }

    /// Takes on a newer projection, and tells those whom the change concerns.
    fn adopt(&mut self, task: Task) -> Result<()> {
        let before = std::mem::replace(&mut self.task, task);
        if self.task.source != before.source || self.task.watch.granted != before.watch.granted {
            self.settings = self.store.settings(self.task.id)?;
        }
        let ended = self.task.summary.is_some() && before.summary.is_none();
        if ended || lifecycle::holds_slot(&self.task) != lifecycle::holds_slot(&before) {
            wake_queue(&self.store)?;
        }
        self.notify(&before);
        Ok(())
    }

    /// Sleeps until the bell rings or the time is up, while no agent needs listening to.
    fn idle(&mut self, timeout: Option<Duration>) -> Result<()> {
        self.bell.wait(timeout);
        self.answer_bell()
    }

    fn answer_bell(&mut self) -> Result<()> {
        if let Some(task) = self.store.task_if_newer(self.task.id, self.task.seq)? {
            self.adopt(task)?;
        }
        self.ingest_observed()?;
        self.read_mailbox()
    }

    /// Watches for late writes a while, then leaves. Returns false if a command has brought new work.
    fn leave(&mut self) -> Result<bool> {
        let until = platform::now().plus_secs(self.task.watch.policy.late_watch_secs.get());
        while self.watcher.is_some()
            && self.task.supervised
            && !self.task.attached
            && !platform::now().has_reached(until)
        {
            self.idle(Some(until.since(platform::now())))?;
            if self.duty() != Duty::Leave {
                return Ok(false);
            }
        }
        self.catch_up()?;
        let watched = self.watcher.take().is_some();
        self.conclude(&Duty::Leave, |change| {
            if watched {
                change.record(ObservedEvent::Health(ObserverHealth::Stopped))?;
            }
            change.record(LifecycleEvent::Supervised(false))
        })
    }

    /// Adds a line of our own to what `worktend logs` shows.
    fn note(&self, line: impl std::fmt::Display) {
        // A log that cannot be written is no reason to stop the task.
        let _ = (&self.log).write_all(format!("[worktend] {line}\n").as_bytes());
    }
}
