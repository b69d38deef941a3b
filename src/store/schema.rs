use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;

use crate::error::user_error;

pub const VERSION: u32 = 1;

/// `events` has no index: no command reads it, and a plain append writes one page where a keyed insert wrote up to five.
const TABLES: &str = "
CREATE TABLE rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    repo BLOB NOT NULL,
    unfinished INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    row TEXT NOT NULL,
    UNIQUE (name, repo)
);
CREATE INDEX rows_by_revision ON rows (revision);
CREATE INDEX unfinished_rows ON rows (id) WHERE unfinished;
CREATE TABLE projections (task INTEGER PRIMARY KEY, seq INTEGER NOT NULL, projection TEXT NOT NULL);
CREATE TABLE events (task INTEGER NOT NULL, seq INTEGER NOT NULL, late INTEGER NOT NULL, stamped TEXT NOT NULL);
CREATE TABLE receipts (
    task INTEGER NOT NULL, key INTEGER NOT NULL, wall_ms INTEGER NOT NULL, receipt TEXT NOT NULL,
    PRIMARY KEY (task, key)
) WITHOUT ROWID;
CREATE TABLE output (
    task INTEGER NOT NULL, place INTEGER NOT NULL, kind INTEGER NOT NULL, text TEXT NOT NULL,
    PRIMARY KEY (task, place)
) WITHOUT ROWID;
CREATE TABLE texts (task INTEGER NOT NULL, key TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (task, key));
";

/// Whether the tables exist. A store from a newer Worktend is refused untouched.
pub fn is_ready(db: &Connection, path: &Path) -> Result<bool> {
    match db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
        version @ ..=VERSION => Ok(version == VERSION),
        version => Err(user_error(
            format!("the store {} has format {version}, but this Worktend reads format {VERSION}", path.display()),
            "It was left untouched. Install the newer Worktend that wrote it.",
        )),
    }
}

pub fn create(db: &Connection) -> Result<()> {
    db.pragma_update(None, "journal_mode", "WAL")?;
    Ok(db.execute_batch(&format!("BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"))?)
}
