use std::fs::File;
use std::ops::Deref;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{OpenFlags, params};

use super::read::repo_key;
use super::trouble::explain;
use super::{Reader, lock_within, ring_viewers, schema};
use crate::evidence::{AgentEvent, Event, LifecycleEvent, Moment, Policy, Source, Stamped, TaskId, TaskSpec};
use crate::home::{Home, open_private};
use crate::platform;
use crate::progress::{Counted, Row, Task, Verdict};

/// The store's write lock was not free in time. Nothing was written.
#[derive(Debug, thiserror::Error)]
#[error("the store is locked by another process, perhaps a stopped one; let that continue, then try again")]
pub struct Busy;

/// Reads and writes. Writers take turns by a file lock, which is quicker than SQLite's busy handler.
pub struct Store {
    reader: Reader,
    lock: File,
    /// How long a write waits for the lock before it fails as `Busy`.
    pub patience: Duration,
}

impl Deref for Store {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

/// One transaction on one task.
pub struct Change<'a> {
    /// Sees what this transaction has written.
    pub store: &'a Reader,
    pub now: Moment,
    task: Task,
    stored_row: Option<Row>,
    pub(super) written: Written,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    events: bool,
    pub(super) output: bool,
    must_sync: bool,
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        Self::open_or_create(home).map_err(|error| explain(home, error))
    }

    fn open_or_create(home: &Home) -> Result<Self> {
        let (path, lock) = (home.store(), open_private(&home.run("write.lock"))?);
        // Closing a second handle would drop SQLite's locks, so an existing store is opened by SQLite alone.
        if !path.exists() {
            open_private(&path)?;
        }
        let reader = Reader::connect(home, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let store = Self { reader, lock, patience: Duration::from_secs(10) };
        if !schema::is_ready(&store.db, &path)? {
            store.locked(|| if schema::is_ready(&store.db, &path)? { Ok(()) } else { schema::create(&store.db) })?;
        }
        store.db.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(store)
    }

    /// Adds a task. `plan` sees the store under the write lock, so names and limits cannot race.
    pub fn create<T>(
        &self,
        plan: impl FnOnce(&Reader) -> Result<(TaskSpec, Policy)>,
        then: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<(Task, T)> {
        self.transact(
            |now| {
                let (spec, policy) = plan(self)?;
                let sql = "INSERT INTO rows (name, repo, unfinished, revision, row) VALUES (?1, ?2, 1, 0, '')";
                self.db.execute(sql, params![spec.name.as_str(), repo_key(&spec.repo)])?;
                let task = Task::new(TaskId(self.db.last_insert_rowid()), spec.clone(), policy, now);
                let mut change = Change { store: self, now, task, stored_row: None, written: Written::default() };
                let event = LifecycleEvent::Created { spec: Box::new(spec), policy }.into();
                change.append(&Stamped { source: Source::FIRST, at: now, event }, false)?;
                Ok(change)
            },
            then,
        )
    }

    /// Runs `decide` on the task as it is under the write lock, and returns the task as it is afterwards.
    pub fn change<T>(&self, id: TaskId, decide: impl FnOnce(&mut Change) -> Result<T>) -> Result<(Task, T)> {
        self.transact(|now| Ok(Change::of(self, self.task(id)?, now)), decide)
    }

    /// As `change`, but the projection is read only if it is newer than `known`.
    pub fn change_known<T>(&self, known: &Task, decide: impl FnOnce(&mut Change) -> Result<T>) -> Result<(Task, T)> {
        let current = || self.task_if_newer(known.id, known.seq).map(|newer| newer.unwrap_or_else(|| known.clone()));
        self.transact(|now| Ok(Change::of(self, current()?, now)), decide)
    }

    fn transact<'a, T>(
        &'a self,
        begin: impl FnOnce(Moment) -> Result<Change<'a>>,
        decide: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<(Task, T)> {
        let (change, decided) = self.locked(|| {
            let transaction = self.db.unchecked_transaction()?;
            let mut change = begin(platform::now())?;
            let decided = decide(&mut change)?;
            change.save()?;
            transaction.commit()?;
            Ok((change, decided))
        })?;
        // Synced outside the lock, so that one task's ending does not hold up the others' streams.
        if change.written.must_sync {
            File::open(self.home.root.join("store.db-wal"))?.sync_data().context("cannot sync the store")?;
        }
        if change.written.events || change.written.output {
            ring_viewers(&self.home);
        }
        Ok((change.task, decided))
    }

    fn locked<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        if !lock_within(&self.lock, self.patience)? {
            return Err(Busy.into());
        }
        let written = write();
        self.lock.unlock()?;
        written.map_err(|error| if error.is::<rusqlite::Error>() { explain(&self.home, error) } else { error })
    }
}

impl<'a> Change<'a> {
    fn of(store: &'a Reader, task: Task, now: Moment) -> Self {
        Self { store, now, stored_row: Some(task.row()), task, written: Written::default() }
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Records a decision, made now under the current source tuple.
    pub fn record(&mut self, event: impl Into<Event>) -> Result<()> {
        self.report(&Stamped { source: self.task.source, at: self.now, event: event.into() }).map(drop)
    }

    /// Records evidence under the tuple that it came with. A stale tuple makes it late.
    pub fn report(&mut self, stamped: &Stamped) -> Result<Verdict> {
        let Event::Agent(AgentEvent::Receipt(receipt)) = &stamped.event else {
            return self.fold(stamped, &mut Counted::new());
        };
        let (db, id) = (&self.store.db, self.task.id.0);
        let known =
            db.prepare_cached("SELECT 1 FROM receipts WHERE task = ?1 AND key = ?2")?.exists([id, receipt.key.0])?;
        let mut counted = Counted::from_iter(known.then_some(receipt.key));
        let verdict = self.fold(stamped, &mut counted)?;
        if !known && !counted.is_empty() {
            let values = params![id, receipt.key.0, stamped.at.wall_ms, serde_json::to_string(receipt)?];
            db.prepare_cached("INSERT INTO receipts VALUES (?1, ?2, ?3, ?4)")?.execute(values)?;
        }
        Ok(verdict)
    }

    fn fold(&mut self, stamped: &Stamped, counted: &mut Counted) -> Result<Verdict> {
        let verdict = self.task.apply(stamped, counted);
        if verdict != Verdict::Repeat {
            self.append(stamped, verdict == Verdict::Late)?;
        }
        Ok(verdict)
    }

    fn append(&mut self, stamped: &Stamped, late: bool) -> Result<()> {
        let values = params![self.task.id.0, self.task.seq.0, late, serde_json::to_string(stamped)?];
        self.store.db.prepare_cached("INSERT INTO events VALUES (?1, ?2, ?3, ?4)")?.execute(values)?;
        self.written.events = true;
        self.written.must_sync |= must_survive_power_loss(&stamped.event);
        Ok(())
    }

    fn save(&self) -> Result<()> {
        if !self.written.events {
            return Ok(());
        }
        let (db, task, row) = (&self.store.db, &self.task, self.task.row());
        db.prepare_cached(
            "INSERT INTO projections VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET seq = ?2, projection = ?3",
        )?
        .execute(params![task.id.0, task.seq.0, serde_json::to_string(task)?])?;
        if self.stored_row.as_ref() != Some(&row) {
            db.prepare_cached(
                "UPDATE rows SET unfinished = ?2, row = ?3, revision = (SELECT max(revision) + 1 FROM rows) WHERE id = ?1",
            )?
            .execute(params![task.id.0, task.summary.is_none(), serde_json::to_string(&row)?])?;
        }
        Ok(())
    }
}

/// Endings, waits, charges to a budget and accepted commands. The rest can be found again or redone.
fn must_survive_power_loss(event: &Event) -> bool {
    use LifecycleEvent::{Admitted, MessageSettled, Prepared, ProcessStarted, Supervised, VerifyProgressed};
    match event {
        Event::Agent(_) | Event::Observed(_) => false,
        Event::Lifecycle(event) => !matches!(
            event,
            Admitted | Prepared { .. } | ProcessStarted | Supervised(_) | VerifyProgressed | MessageSettled { .. }
        ),
        Event::Watchdog(_) => true,
    }
}
