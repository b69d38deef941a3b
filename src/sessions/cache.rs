//! The cache database. It holds only what can be read again, so a damaged one is simply made anew.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::glance::Glance;
use super::new_lines::Bookmark;
use super::places::Stamp;
use crate::agents::Identity;
use crate::error::user_error;
use crate::evidence::SafeText;
use crate::home::{Home, open_private};
use crate::store::lock_within;
use crate::worktree::git::Repo;

/// The number changes with the tables and with what a tally counts.
const NAME: &str = "cache-1.db";
/// Whoever holds the lock may be making a first index of many gigabytes.
const PATIENCE: Duration = Duration::from_secs(120);

const TABLES: &str = "
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE, facts TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS entries (file INTEGER NOT NULL, records BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS entries_by_file ON entries (file);
CREATE TABLE IF NOT EXISTS glances (file INTEGER PRIMARY KEY, glance TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS repos (folder BLOB PRIMARY KEY, repo BLOB NOT NULL) WITHOUT ROWID;
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(i64);

/// What reading a file has shown so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub stamp: Stamp,
    pub bookmark: Bookmark,
    pub tally: Option<String>,
    pub identity: Option<Identity>,
    pub models: Vec<SafeText>,
    pub skipped_lines: u64,
}

/// One transaction, under a lock that admits one process at a time.
pub struct Cache {
    db: Connection,
}

impl Cache {
    /// `work` runs a second time, on an empty cache, if the first run finds the cache damaged.
    pub fn with<T>(home: &Home, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let path = super::folder(home).join(NAME);
        let _turn = take_turn(&path.with_extension("lock"))?;
        let mut run = || {
            open_private(&path)?;
            let cache = Self::begin(Connection::open(&path)?)?;
            let done = work(&cache)?;
            cache.db.execute_batch("COMMIT")?;
            anyhow::Ok(done)
        };
        match run() {
            Err(error) if error.is::<rusqlite::Error>() => {
                std::fs::remove_file(&path)?;
                run().with_context(|| format!("cannot use the cache {}", path.display()))
            }
            done => done,
        }
    }

    /// For what must not be taken for the whole truth later.
    pub fn throw_away() -> Result<Self> {
        Self::begin(Connection::open_in_memory()?)
    }

    fn begin(db: Connection) -> Result<Self> {
        db.execute_batch(&format!("PRAGMA synchronous = OFF; PRAGMA cache_size = 256; BEGIN; {TABLES}"))?;
        Ok(Self { db })
    }

    /// Differs whenever the cache was made anew, and with it the files' ids.
    pub fn edition(&self) -> Result<u32> {
        let edition = || self.db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        if edition()? == 0 {
            self.db.pragma_update(None, "user_version", uuid::Uuid::new_v4().as_fields().0 >> 1 | 1)?;
        }
        Ok(edition()?)
    }

    pub fn facts(&self, path: &Path) -> Result<Option<(FileId, Facts)>> {
        let mut query = self.db.prepare_cached("SELECT id, facts FROM files WHERE path = ?1")?;
        // Facts that cannot be read fit no file, so the file is read again.
        let row = |row: &rusqlite::Row| {
            Ok((FileId(row.get(0)?), serde_json::from_slice(row.get_ref(1)?.as_bytes()?).unwrap_or_default()))
        };
        Ok(query.query_row([key(path)], row).optional()?)
    }

    /// Saves what was read. With `anew`, the records replace the file's earlier ones.
    pub fn save(&self, path: &Path, facts: &Facts, records: &[u8], anew: bool) -> Result<FileId> {
        let sql = "INSERT INTO files (path, facts) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET facts = ?2 RETURNING id";
        let values = params![key(path), serde_json::to_string(facts)?];
        let file = FileId(self.db.prepare_cached(sql)?.query_row(values, |row| row.get(0))?);
        if anew {
            self.clear(file)?;
        }
        // In pieces, so that neither writing nor reading needs a second copy of a huge file's records.
        for piece in records.chunks(256 << 10) {
            self.db.prepare_cached("INSERT INTO entries VALUES (?1, ?2)")?.execute(params![file.0, piece])?;
        }
        Ok(file)
    }

    fn clear(&self, file: FileId) -> Result<()> {
        self.db.prepare_cached("DELETE FROM entries WHERE file = ?1")?.execute([file.0])?;
        self.db.prepare_cached("DELETE FROM glances WHERE file = ?1")?.execute([file.0])?;
        Ok(())
    }

    /// Forgets deleted files. One that merely was not seen stays: another shell may have other folders set.
    pub fn forget_deleted(&self, was_seen: impl Fn(FileId) -> bool) -> Result<()> {
        let mut query = self.db.prepare("SELECT id, path FROM files")?;
        let (mut rows, mut deleted) = (query.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            let file = FileId(row.get(0)?);
            if !was_seen(file) && !to_path(&row.get::<_, Vec<u8>>(1)?).try_exists().unwrap_or(true) {
                deleted.push(file);
            }
        }
        for file in deleted {
            self.clear(file)?;
            self.db.prepare_cached("DELETE FROM files WHERE id = ?1")?.execute([file.0])?;
        }
        Ok(())
    }

    pub fn each_records(&self, file: FileId, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut query = self.db.prepare_cached("SELECT records FROM entries WHERE file = ?1 ORDER BY rowid")?;
        let mut rows = query.query([file.0])?;
        while let Some(row) = rows.next()? {
            visit(row.get_ref(0)?.as_blob().map_err(rusqlite::Error::from)?);
        }
        Ok(())
    }

    pub fn glance(&self, file: FileId) -> Result<Option<Glance>> {
        let mut query = self.db.prepare_cached("SELECT glance FROM glances WHERE file = ?1")?;
        let saved: Option<String> = query.query_row([file.0], |row| row.get(0)).optional()?;
        Ok(saved.and_then(|saved| serde_json::from_str(&saved).ok()))
    }

    pub fn save_glance(&self, file: FileId, glance: &Glance) -> Result<()> {
        let values = params![file.0, serde_json::to_string(glance)?];
        Ok(self.db.prepare_cached("REPLACE INTO glances VALUES (?1, ?2)")?.execute(values).map(drop)?)
    }

    /// The main checkout of the repository that a folder is in. It stays known after the folder is gone.
    pub fn repo_of(&self, folder: &Path) -> Result<Option<PathBuf>> {
        let mut query = self.db.prepare_cached("SELECT repo FROM repos WHERE folder = ?1")?;
        if let Some(repo) = query.query_row([key(folder)], |row| row.get::<_, Vec<u8>>(0)).optional()? {
            return Ok(Some(to_path(&repo)));
        }
        // Asking git takes a process, which most folders outside a repository can be spared.
        let may_be_in_one = folder.is_absolute() && folder.ancestors().any(|above| above.join(".git").exists());
        let existing = folder.ancestors().find(|above| above.is_dir()).filter(|_| may_be_in_one);
        let Some(repo) = existing.and_then(|folder| Repo::discover(folder).ok()?) else { return Ok(None) };
        self.db.execute("INSERT INTO repos VALUES (?1, ?2)", [key(folder), key(&repo.main)])?;
        Ok(Some(repo.main))
    }
}

fn take_turn(path: &Path) -> Result<File> {
    let lock = open_private(path)?;
    if !lock_within(&lock, PATIENCE)? {
        let hint = "Let it finish, or continue it if it is stopped, then try again.";
        return Err(user_error("another Worktend process is still indexing the session files", hint));
    }
    Ok(lock)
}

fn key(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn to_path(bytes: &[u8]) -> PathBuf {
    std::ffi::OsStr::from_bytes(bytes).into()
}
