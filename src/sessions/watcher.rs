//! A viewer's side of the indexer: it keeps one running, and reads the list that it publishes.

use std::fs::File;
use std::io::{PipeReader, PipeWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::{INDEXER, Watched};
use crate::home::{Home, open_private};
use crate::platform;
use crate::store::ring_viewers;

const MOST_STARTS: u32 = 5;

pub(super) fn published(home: &Home) -> PathBuf {
    super::folder(home).join("list.json")
}

/// Only for the holder of the indexer's lock. A file, since a viewer can tell by one `stat` that it is unchanged.
pub(super) fn publish(home: &Home, sessions: &[Watched]) -> Result<()> {
    let draft = published(home).with_extension("draft");
    let mut file = open_private(&draft)?;
    file.set_len(0)?;
    file.write_all(&serde_json::to_vec(sessions)?)?;
    std::fs::rename(draft, published(home))?;
    ring_viewers(home);
    Ok(())
}

fn read(list: &Path) -> Option<Vec<Watched>> {
    serde_json::from_slice(&std::fs::read(list).ok()?).ok()
}

fn aged(sessions: Vec<Watched>) -> Vec<Watched> {
    sessions.into_iter().map(Watched::aged).collect()
}

fn running_lock(home: &Home) -> PathBuf {
    super::folder(home).join("indexer.lock")
}

pub struct Watcher {
    list: PathBuf,
    seen: Option<Edition>,
    /// The list as an indexer that has since gone left it.
    left_behind: Option<Edition>,
    /// The indexer leaves when this closes, however the viewer ends.
    _lifeline: Option<PipeWriter>,
}

type Edition = (u64, i64, i64);

impl Watcher {
    /// Returns at once. Of several viewers one runs the indexer, and the next takes over when that one goes.
    pub fn start(home: &Home) -> Self {
        let list = published(home);
        let is_running = File::open(running_lock(home)).is_ok_and(|lock| lock.try_lock_shared().is_err());
        let left_behind = edition(&list).filter(|_| !is_running);
        let home = home.clone();
        let lifeline = std::io::pipe().ok().map(|(far_end, lifeline)| {
            std::thread::spawn(move || keep_indexer(&home, &far_end));
            lifeline
        });
        Self { list, seen: None, left_behind, _lifeline: lifeline }
    }

    /// The whole list, if it has changed. The indexer rings the viewers' doorbells when it does.
    pub fn news(&mut self) -> Option<Vec<Watched>> {
        let now = edition(&self.list).filter(|now| Some(*now) != self.seen)?;
        self.seen = Some(now);
        let sessions = read(&self.list)?;
        Some(if self.seen == self.left_behind { aged(sessions) } else { sessions })
    }
}

fn edition(list: &Path) -> Option<Edition> {
    list.metadata().ok().map(|file| (file.ino(), file.mtime(), file.mtime_nsec()))
}

fn keep_indexer(home: &Home, lifeline: &PipeReader) -> Result<()> {
    let lock = open_private(&running_lock(home))?;
    lock.lock()?;
    for starts in 0..MOST_STARTS {
        std::thread::sleep(Duration::from_secs(1) * starts);
        let mut indexer = Command::new(platform::own_executable());
        indexer.arg0("worktend").arg(INDEXER).arg(&home.root).current_dir("/").process_group(0);
        // As its stdout it holds the lock too, so that no second indexer starts before it has gone.
        indexer.stdin(lifeline.try_clone()?).stdout(lock.try_clone()?).stderr(Stdio::null());
        if indexer.status()?.success() {
            break;
        }
        // Until another runs, nobody would notice a process going.
        publish(home, &aged(read(&published(home)).unwrap_or_default()))?;
    }
    Ok(())
}
