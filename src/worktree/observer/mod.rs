//! Reports content changes in one worktree. What it sees is evidence of activity, never proof of progress.

mod base;
mod content;
mod listing;
mod outbox;
mod queue;
mod rules;
mod session;
mod tree;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use content::Stamp;
use outbox::Outbox;
use session::{Control, OpenWatcher, Session};
use tree::Tree;

use crate::evidence::{ObservedEvent, ObserverHealth};
use crate::platform::FolderWatcher;

const LONGEST_FLUSH: Duration = Duration::from_secs(10);

/// Dropping it stops the watching.
pub struct Observer {
    /// Wakes the thread with a byte, and stops it by closing.
    bell: Option<UnixStream>,
    flushes: Sender<Sender<()>>,
}

impl Observer {
    /// Returns at once. Whatever is written from then on is a change; what was there before is only counted.
    /// `report` runs on the observer's thread. `Health(Stopped)` says that the worktree is gone or unreadable.
    pub fn start(
        worktree: PathBuf,
        base_commit: String,
        report: impl FnMut(Vec<ObservedEvent>) + Send + 'static,
    ) -> Self {
        Self::start_with(FolderWatcher::new, worktree, base_commit, Outbox::new(report))
    }

    fn start_with(open_watcher: OpenWatcher, worktree: PathBuf, base_commit: String, mut outbox: Outbox) -> Self {
        let (flushes, flush_requests) = channel();
        let opening = scratch_beside(&worktree);
        let (bell, far_end) = UnixStream::pair().ok().unzip();
        std::thread::spawn(move || {
            outbox.health(ObserverHealth::Reconciling);
            outbox.send_now();
            let opened =
                opening.and_then(|(scratch, started)| Ok((Tree::open(&worktree, &base_commit, scratch)?, started)));
            if let (Ok((tree, started)), Some(bell)) = (opened, far_end) {
                Session::run(tree, started, open_watcher, &Control { bell, flush_requests }, &mut outbox);
            } else {
                outbox.stop();
            }
        });
        Self { bell, flushes }
    }

    /// Blocks, for 10 s at most, until every change made before the call has been given to `report`.
    pub fn flush(&self) {
        let (done, wait) = channel();
        if self.flushes.send(done).is_ok() && self.bell.as_ref().is_some_and(|mut bell| bell.write_all(&[0]).is_ok()) {
            let _ = wait.recv_timeout(LONGEST_FLUSH);
        }
    }
}

/// A nameless file on the worktree's file system, and the present by that file system's clock.
fn scratch_beside(worktree: &Path) -> io::Result<(File, Stamp)> {
    let scratch = tempfile::tempfile_in(worktree.parent().unwrap_or(worktree))?;
    let touch = || scratch.set_modified(std::time::UNIX_EPOCH).and_then(|()| scratch.metadata());
    // Twice: Linux gives a time finer than its tick only to a file whose last time was read in the same tick.
    touch()?;
    let now = Stamp::of(&touch()?);
    Ok((scratch, now))
}

#[cfg(test)]
mod tests;
