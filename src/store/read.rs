use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, Params, params};
use serde::de::DeserializeOwned;

use super::schema;
use super::trouble::explain;
use crate::error::user_error;
use crate::evidence::{Receipt, Seq, Stamped, TaskId};
use crate::home::Home;
use crate::progress::{Row, Task};

/// Grows whenever any task's `Row` changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(i64);

/// Reads projections. It never folds history and keeps no transaction open.
pub struct Reader {
    pub(super) db: Connection,
    pub home: Home,
}

impl Reader {
    /// Opens read-only. There is nothing to open until the first task is run.
    pub fn open(home: &Home) -> Result<Option<Self>> {
        if !home.store().exists() {
            return Ok(None);
        }
        Self::connect(home, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .and_then(|reader| Ok(schema::is_ready(&reader.db, &home.store())?.then_some(reader)))
            .map_err(|error| explain(home, error))
    }

    /// Opens read-only and looks a task up, as most commands begin.
    pub fn open_at(home: &Home, repo: Option<&Path>, name: &str) -> Result<(Self, Task)> {
        let reader = Self::open(home)?.ok_or_else(|| no_such_task(name))?;
        let task = reader.find(repo, name)?;
        Ok((reader, task))
    }

    pub(super) fn connect(home: &Home, flags: OpenFlags) -> Result<Self> {
        let db = Connection::open_with_flags(home.store(), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        db.busy_timeout(Duration::from_secs(5))?;
        // Any other process's commit empties the cache, so a larger one would only hold memory.
        db.pragma_update(None, "cache_size", 32)?;
        db.set_prepared_statement_cache_capacity(32);
        Ok(Self { db, home: home.clone() })
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.task_if_newer(id, Seq(0))?.with_context(|| format!("the store has no task {id}"))
    }

    pub fn task_if_newer(&self, id: TaskId, seen: Seq) -> Result<Option<Task>> {
        Ok(self.all("SELECT projection FROM projections WHERE task = ?1 AND seq > ?2", [id.0, seen.0])?.pop())
    }

    /// By name or unique prefix: in `repo` first, then anywhere.
    pub fn find(&self, repo: Option<&Path>, name: &str) -> Result<Task> {
        let mut query = self.db.prepare_cached(
            "SELECT id, name, (name = ?1) * 2 + (repo IS ?2) AS fit FROM rows
             WHERE name >= ?1 AND name < ?1 || char(1114111) AND ?1 != '' ORDER BY fit DESC, name LIMIT 6",
        )?;
        let found = query.query_map(params![name, repo.map(repo_key)], |row| row.try_into())?;
        let mut found: Vec<(i64, String, u8)> = found.collect::<Result<_, _>>()?;
        let best = found.first().map(|(.., fit)| *fit);
        found.retain(|(.., fit)| Some(*fit) == best);
        match &found[..] {
            [] => Err(no_such_task(name)),
            [(id, ..)] => self.task(TaskId(*id)),
            several => {
                let names: Vec<_> = several.iter().map(|(_, name, _)| name.as_str()).collect();
                Err(user_error(
                    format!("{name:?} fits several tasks: {}", names.join(", ")),
                    "Give more of the name, or run the command in the task's repository.",
                ))
            }
        }
    }

    pub fn is_name_taken(&self, repo: &Path, name: &str) -> Result<bool> {
        let mut query = self.db.prepare_cached("SELECT 1 FROM rows WHERE name = ?1 AND repo = ?2")?;
        Ok(query.exists(params![name, repo_key(repo)])?)
    }

    /// Read this before the rows, and ask for changes since it afterwards.
    pub fn revision(&self) -> Result<Revision> {
        let mut query = self.db.prepare_cached("SELECT coalesce(max(revision), 0) FROM rows")?;
        Ok(Revision(query.query_row([], |row| row.get(0))?))
    }

    /// A page of rows, newest task first. With no `repo`, of all repositories.
    pub fn rows(&self, repo: Option<&Path>, before: Option<TaskId>, limit: u32) -> Result<Vec<Row>> {
        self.all(
            "SELECT row FROM rows WHERE id < ?2 AND (?1 IS NULL OR repo = ?1) ORDER BY id DESC LIMIT ?3",
            params![repo.map(repo_key), before.map_or(i64::MAX, |id| id.0), limit],
        )
    }

    pub fn rows_changed_since(&self, repo: Option<&Path>, seen: Revision) -> Result<Vec<Row>> {
        self.all(
            "SELECT row FROM rows WHERE revision > ?2 AND (?1 IS NULL OR repo = ?1) ORDER BY revision",
            params![repo.map(repo_key), seen.0],
        )
    }

    pub fn count_unfinished(&self) -> Result<usize> {
        Ok(self.db.query_row("SELECT count(*) FROM rows WHERE unfinished", [], |row| row.get::<_, u32>(0))? as usize)
    }

    /// Every task that has not ended, oldest first.
    pub fn unfinished(&self) -> Result<Vec<Task>> {
        self.all("SELECT projection FROM rows JOIN projections ON task = id WHERE unfinished ORDER BY id", [])
    }

    /// The tasks whose row is wanted, oldest first. A row is a fifteenth of a projection to read.
    pub fn tasks_where(&self, repo: Option<&Path>, wanted: impl Fn(&Row) -> bool) -> Result<Vec<Task>> {
        let rows = self.rows(repo, None, u32::MAX)?;
        rows.iter().rev().filter(|row| wanted(row)).map(|row| self.task(row.id)).collect()
    }

    pub fn newest_id(&self) -> Result<TaskId> {
        Ok(TaskId(self.db.query_row("SELECT coalesce(max(id), 0) FROM rows", [], |row| row.get(0))?))
    }

    /// The tasks with these ids, oldest first, one at a time.
    pub fn each_task(&self, repo: Option<&Path>, ids: Range<i64>, visit: impl FnMut(Task) -> Result<()>) -> Result<()> {
        let sql = "SELECT projection FROM rows JOIN projections ON task = id
                   WHERE id >= ?2 AND id < ?3 AND (?1 IS NULL OR repo = ?1) ORDER BY id";
        self.each(sql, params![repo.map(repo_key), ids.start, ids.end], visit)
    }

    /// Every counted receipt with its task and its Unix time in milliseconds, task by task.
    pub fn each_receipt(&self, mut visit: impl FnMut(TaskId, i64, Receipt) -> Result<()>) -> Result<()> {
        let sql = "SELECT format('[%d,%d,%s]', task, wall_ms, receipt) FROM receipts";
        self.each(sql, [], |(task, wall_ms, receipt)| visit(task, wall_ms, receipt))
    }

    /// A task's history, late events included. Views never read it.
    pub fn events(&self, id: TaskId) -> Result<Vec<Stamped>> {
        self.all("SELECT stamped FROM events WHERE task = ?1 ORDER BY seq", [id.0])
    }

    fn all<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, params, |item| {
            all.push(item);
            Ok(())
        })?;
        Ok(all)
    }

    fn each<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let explained = |error: rusqlite::Error| explain(&self.home, error.into());
        let mut query = self.db.prepare_cached(sql).map_err(explained)?;
        let mut rows = query.query(params)?;
        while let Some(row) = rows.next().map_err(explained)? {
            let item = serde_json::from_str(row.get_ref(0)?.as_str()?);
            visit(item.with_context(|| format!("the store {} is damaged", self.home.store().display()))?)?;
        }
        Ok(())
    }
}

pub(super) fn repo_key(repo: &Path) -> &[u8] {
    repo.as_os_str().as_encoded_bytes()
}

fn no_such_task(name: &str) -> anyhow::Error {
    user_error(format!("there is no task named {name:?}"), "`worktend status --all` lists the tasks.")
}
