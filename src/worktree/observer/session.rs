//! The observer's thread: it takes notices, reads what is due, and sleeps until there is more.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::content::Stamp;
use super::outbox::Outbox;
use super::queue::{CONFIRM, Pending, Queue, SETTLE};
use super::rules::IGNORE_FILE;
use super::tree::{Look, Tree};
use crate::evidence::{Churn, ObserverHealth};
use crate::platform::{FolderWatcher, Notice};

/// Reading stops after this long, so that notices are taken before the kernel drops them.
const READING_SLICE: Duration = Duration::from_millis(20);
const POLL_GAP: Duration = Duration::from_secs(1);
/// The next sweep waits this many times as long as the last one took.
const REST_PER_SWEEP: u32 = 20;
const LONGEST_SWEEP_GAP: Duration = Duration::from_secs(15);
const WATCH_AGAIN_AFTER: Duration = Duration::from_secs(60);
const ROOT: &str = "";

pub type OpenWatcher = fn(&Path) -> io::Result<FolderWatcher>;

pub struct Control {
    pub bell: UnixStream,
    pub flush_requests: Receiver<Sender<()>>,
}

pub struct Session<'a> {
    tree: Tree,
    queue: Queue,
    outbox: &'a mut Outbox,
    open_watcher: OpenWatcher,
    /// None while polling.
    watcher: Option<FolderWatcher>,
    watch_again_at: Instant,
    saw_folders: bool,
    has_overflowed: bool,
    /// Folders whose ignore file has changed since they were surveyed.
    newly_ruled: BTreeSet<PathBuf>,
    next_sweep: Instant,
}

impl<'a> Session<'a> {
    /// Returns when the observer is dropped or the worktree is gone.
    pub fn run(tree: Tree, started: Stamp, open_watcher: OpenWatcher, control: &Control, outbox: &'a mut Outbox) {
        let now = Instant::now();
        let mut session = Self {
            watcher: open_watcher(&tree.root).ok(),
            tree,
            queue: Queue::default(),
            outbox,
            open_watcher,
            watch_again_at: now + WATCH_AGAIN_AFTER,
            saw_folders: false,
            has_overflowed: false,
            newly_ruled: BTreeSet::new(),
            next_sweep: now,
        };
        session.survey(ROOT.as_ref(), Some(started));
        session.outbox.reconciled(session.tree.changed_files());
        session.outbox.health(session.health());
        while session.wait(&control.bell) {
            let flushes: Vec<_> = control.flush_requests.try_iter().collect();
            if !session.tree.root.is_dir() {
                return session.outbox.stop();
            }
            if flushes.is_empty() {
                session.step()
            } else {
                session.flush()
            }
            for done in flushes {
                let _ = done.send(());
            }
        }
    }

    /// False once the observer has been dropped.
    fn wait(&self, mut bell: &UnixStream) -> bool {
        let now = Instant::now();
        let sweep_due = self.wants_sweep().then_some(self.next_sweep);
        let due = [self.queue.next_due(), self.outbox.next_due(), sweep_due].into_iter().flatten().min();
        let mut timeout = due.map(|due| due.saturating_duration_since(now));
        // While files are being written, notices are taken on a beat instead of waking the thread one by one.
        let is_busy = self.saw_folders || self.queue.next_due().is_some();
        if is_busy {
            timeout = Some(timeout.unwrap_or(SETTLE).min(SETTLE));
        }
        let notices = self.watcher.as_ref().filter(|_| !is_busy).map(AsFd::as_fd);
        let mut sources: Vec<_> = std::iter::once(bell.as_fd())
            .chain(notices)
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        // An interrupted wait is only an early turn of the loop.
        let _ = rustix::event::poll(&mut sources, timeout.as_ref());
        sources[0].revents().is_empty() || !matches!(bell.read(&mut [0; 64]), Ok(0))
    }

    fn step(&mut self) {
        self.take_notices();
        if self.wants_sweep() && self.next_sweep <= Instant::now() {
            self.sweep();
        }
        let began = Instant::now();
        while began.elapsed() < READING_SLICE
            && let Some((path, pending)) = self.queue.pop_due(began)
        {
            self.read(path, pending);
        }
        self.queue.shrink();
        self.post_state();
        self.outbox.send_if_due();
    }

    fn flush(&mut self) {
        self.take_notices();
        if self.wants_sweep() {
            self.sweep();
        }
        self.queue.hurry();
        self.read_all();
        self.post_state();
        self.outbox.send_now();
    }

    /// Reads every queued path now, and once more if a reading is doubted.
    fn read_all(&mut self) {
        if self.read_each_once() {
            std::thread::sleep(CONFIRM);
            self.take_notices();
            self.read_each_once();
        }
    }

    fn read_each_once(&mut self) -> bool {
        let mut has_doubts = false;
        for (path, pending) in self.queue.take_all() {
            has_doubts |= self.read(path, pending);
        }
        has_doubts
    }

    fn post_state(&mut self) {
        self.outbox.recounted(self.tree.changed_files());
        self.outbox.health(self.health());
    }

    fn health(&self) -> ObserverHealth {
        match self.watcher {
            None => ObserverHealth::Polling,
            Some(_) if self.has_overflowed => ObserverHealth::Overflowed,
            Some(_) if self.queue.has_unstable() => ObserverHealth::Unstable,
            Some(_) => ObserverHealth::Watching,
        }
    }

    fn take_notices(&mut self) {
        self.saw_folders = false;
        let Some(watcher) = &mut self.watcher else { return };
        let (mut folders, mut ruled) = (BTreeSet::new(), BTreeSet::new());
        watcher.drain(|notice| match notice {
            Notice::File(path, touch) => {
                if path.file_name().is_some_and(|name| name == IGNORE_FILE) {
                    ruled.extend(path.parent().map(Path::to_owned));
                }
                self.queue.touch(path, touch);
            }
            Notice::Folder(path) => drop(folders.insert(path)),
            Notice::Overflow => self.has_overflowed = true,
        });
        self.saw_folders = !folders.is_empty();
        // At once, since the next write may be to a path that the new rules ignore.
        self.newly_ruled.extend(ruled.into_iter().filter(|folder| self.tree.rules.reload(folder)));
        for folder in outermost(folders) {
            self.survey(&folder, None);
        }
    }

    fn wants_sweep(&self) -> bool {
        self.watcher.is_none() || self.has_overflowed || !self.newly_ruled.is_empty()
    }

    /// The surveys that can be as large as the worktree, spaced so that no writer can keep them running.
    fn sweep(&mut self) {
        let began = Instant::now();
        for folder in outermost(std::mem::take(&mut self.newly_ruled)) {
            // Files that the new rules bring to light are not new themselves.
            let ruled_at = self.tree.last_touched(&folder.join(IGNORE_FILE));
            self.survey(&folder, ruled_at.filter(|_| !self.has_overflowed));
        }
        if std::mem::take(&mut self.has_overflowed) {
            self.outbox.health(ObserverHealth::Overflowed);
            self.outbox.health(ObserverHealth::Reconciling);
            self.outbox.send_if_due();
            self.survey(ROOT.as_ref(), None);
            // The count is whole only when every suspect has been read.
            self.read_all();
            self.outbox.reconciled(self.tree.changed_files());
        } else if self.watcher.is_none() {
            if self.watch_again_at <= began {
                self.watch_again_at = began + WATCH_AGAIN_AFTER;
                self.watcher = (self.open_watcher)(&self.tree.root).ok();
            }
            self.survey(ROOT.as_ref(), None);
        }
        let least = if self.watcher.is_some() { Duration::ZERO } else { POLL_GAP };
        self.next_sweep = Instant::now() + (began.elapsed() * REST_PER_SWEEP).clamp(least, LONGEST_SWEEP_GAP);
    }

    /// Watches a folder and queues what differs in it. What was last touched before `old_before` is only counted.
    fn survey(&mut self, top: &Path, old_before: Option<Stamp>) {
        let watcher = &mut self.watcher;
        let survey = self.tree.survey(top, |folder| {
            // Half a set of watches would hide changes and starve other tasks, so all are given up.
            watcher.take_if(|watcher| watcher.watch(folder).is_err());
        });
        match (survey.churn_folders.as_slice(), watcher) {
            ([(folder, reason)], _) if folder == top && old_before.is_none() => self.outbox.churned(*reason),
            ([_, ..], Some(watcher)) if old_before.is_some() => {
                let skipped: BTreeSet<_> = survey.churn_folders.iter().map(|(folder, _)| folder.as_path()).collect();
                watcher.unwatch(|folder| folder.ancestors().any(|folder| skipped.contains(folder)));
            }
            _ => {}
        }
        for path in survey.suspects {
            let is_old = || old_before.is_some_and(|limit| self.tree.last_touched(&path) < Some(limit));
            if !self.queue.holds(&path)
                && !self.tree.has_read(&path)
                && is_old()
                && let Look::Read(reading) = self.tree.look(&path, Duration::ZERO)
                // Asked again, because a write during the reading is a change.
                && is_old()
            {
                self.tree.record(&path, &reading);
            } else {
                self.queue.suspect(path);
            }
        }
    }

    /// Says whether the reading is doubted.
    fn read(&mut self, path: PathBuf, mut pending: Pending) -> bool {
        let reading = match self.tree.look(&path, pending.patience()) {
            Look::Read(reading) => reading,
            Look::Churn(reason) => {
                self.outbox.churned(reason);
                return false;
            }
            Look::Unreadable => return false,
        };
        let is_believed = pending.believes(&reading);
        if is_believed {
            self.tree.record(&path, &reading);
            if reading.is_change() {
                self.outbox.changed(reading.change(&path, self.tree.changed_files()));
            } else if reading.was_rewritten() {
                self.outbox.churned(Churn::SameContent);
            }
        }
        self.queue.put_back(path, pending, &reading);
        !is_believed
    }
}

/// Leaves out each folder that lies inside another.
fn outermost(folders: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(folders);
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}
