//! Where an agent keeps the sessions that people start by hand, and how to read them quickly.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::json::parse;
use crate::evidence::{Known, Receipt, SafeText};

pub struct OnDisk {
    pub places: fn(&dyn Surroundings) -> Places,
    /// Goes on from what `Tally::save` gave, or starts afresh.
    pub tally: fn(Option<&str>) -> Box<dyn Tally>,
    pub take_up: TakeUp,
}

/// What the agent itself would look at to find its folders.
pub trait Surroundings {
    fn home(&self) -> &Path;
    /// A variable that is set and not empty.
    fn variable(&self, name: &str) -> Option<PathBuf>;
    fn settings_file(&self, path: &Path) -> Option<Vec<u8>>;
}

pub struct Places {
    /// Every `.jsonl` file below these is a session file.
    pub sessions: Vec<PathBuf>,
    pub sign_of_life: SignOfLife,
}

/// How a session is tied to a running process.
pub enum SignOfLife {
    /// Each process keeps a `.json` file in this folder.
    Registry { folder: PathBuf, read: fn(&[u8]) -> Option<Registered> },
    /// A process holds the lock of `<session id>.lock` in this folder.
    Locks { folder: PathBuf },
    /// Only its name and its working folder tell of a process.
    ProcessName(&'static str),
}

pub struct Registered {
    pub pid: i32,
    /// In clock ticks since boot. It tells the process from a later one with its pid.
    pub started: Option<u64>,
    pub identity: Identity,
    pub status: Known<Status>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Busy,
    Idle,
    WaitingForUser,
}

/// How a task continues a session in another folder.
#[derive(Clone, Copy)]
pub enum TakeUp {
    /// The agent resumes its own file from anywhere.
    InPlace,
    /// The file's first line names its folder, so the task gets a copy whose first line this rewrites.
    Copy(fn(header: &[u8], folder: &Path) -> Option<Vec<u8>>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub id: SafeText,
    /// Where the session began.
    pub folder: PathBuf,
    /// The file holds a subagent of session `id`.
    pub subagent: bool,
    /// It began the way that a task's session does: driven by a program, not typed.
    pub hosted: bool,
}

/// Reads a session file for its usage alone. It parses only lines that can hold any, and keeps no text.
pub trait Tally {
    /// `None` for a line that should hold usage and cannot be read.
    fn line(&mut self, line: &[u8], out: &mut Vec<Tallied>) -> Option<()>;
    fn identity(&self) -> Option<&Identity>;
    fn save(&self) -> String;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tallied {
    pub at_ms: i64,
    pub kind: TallyKind,
    pub receipt: Receipt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TallyKind {
    /// Of several with one key, the last is right.
    Response,
    /// The session's running totals, under the key of the response before them.
    Statement,
    /// A response was cut short or reported nothing, so the next statement holds the agent's guesses.
    Gap,
}

impl Tallied {
    pub(super) fn gap(at_ms: i64) -> Self {
        let (key, cost) = (crate::evidence::ReceiptKey(0), crate::evidence::Cost::Deferred);
        let receipt = Receipt { key, tokens: Default::default(), cost, model: Known::Unknown };
        Self { at_ms, kind: TallyKind::Gap, receipt }
    }
}

pub(super) fn restore<T: Tally + Default + DeserializeOwned + 'static>(saved: Option<&str>) -> Box<dyn Tally> {
    Box::new(saved.and_then(|saved| parse::<T>(saved.as_bytes())).unwrap_or_default())
}

pub(super) fn unix_ms(rfc3339: &str) -> Option<i64> {
    rfc3339.parse().ok().map(jiff::Timestamp::as_millisecond)
}

/// When a line of a session file was written, in Unix milliseconds. Every agent spells it alike.
pub fn written_at(line: &[u8]) -> Option<i64> {
    #[derive(Deserialize)]
    struct Stamp<'a> {
        timestamp: &'a str,
    }
    unix_ms(parse::<Stamp>(line)?.timestamp)
}

/// Declares a search for a key with its quotes. Inside a JSON string quotes are escaped, so text never matches.
macro_rules! finder {
    ($name:ident = $needle:literal) => {
        static $name: std::sync::LazyLock<memchr::memmem::Finder<'static>> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new($needle));
    };
}
pub(super) use finder;
