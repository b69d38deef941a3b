//! When each touched path is read, and when a reading can be believed.
//!
//! A save that changes nothing still passes through states that look like changes: the file is empty, half
//! written or missing, or a temporary file stands beside it. Such a reading is doubted until a second one agrees.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::content::{LARGEST_READ_WHOLE, Stamp};
use super::tree::Reading;
use crate::platform::{self, Touch};

/// Lets a quick save finish before the first reading.
pub const SETTLE: Duration = Duration::from_millis(8);
pub const CONFIRM: Duration = Duration::from_millis(15);
/// How long a writer that has truncated a file and not closed it may take to go on.
const SLOW_WRITER: Duration = Duration::from_secs(1);
const FILL_WAIT: Duration = Duration::from_millis(3);
const REST: Duration = Duration::from_millis(80);
/// A large file rests longer, so that it is read at 50 MB a second at most.
const REST_NANOS_PER_BYTE: u64 = 20;
/// So many readings with no rest between writes make a file unstable.
const UNSTABLE_STREAK: u32 = 10;
/// A file that is this often shorter and not empty, and never as it was, has shrunk.
const SHORT_READINGS: u32 = 5;
const BURST_PATHS: usize = 1000;

#[derive(Default)]
pub struct Queue {
    paths: HashMap<PathBuf, Pending>,
    by_time: BTreeSet<(Instant, PathBuf)>,
    unstable: usize,
    had_burst: bool,
}

#[derive(Default)]
pub struct Pending {
    /// Touched since it was last read.
    is_dirty: bool,
    is_open: bool,
    is_hurried: bool,
    was_renamed: bool,
    streak: u32,
    doubt: Option<Doubt>,
}

struct Doubt {
    stamp: Option<Stamp>,
    since: Instant,
    short_readings: u32,
}

impl Queue {
    pub fn touch(&mut self, path: PathBuf, touch: Touch) {
        self.had_burst |= self.paths.len() > BURST_PATHS;
        let pending = self.paths.entry(path).or_insert_with_key(|path| {
            self.by_time.insert((Instant::now() + SETTLE, path.clone()));
            Pending::default()
        });
        (pending.is_dirty, pending.is_hurried) = (true, false);
        pending.is_open = touch == Touch::Written;
        pending.was_renamed |= touch == Touch::Named;
    }

    /// For a path that a survey found. What notices said of it stays.
    pub fn suspect(&mut self, path: PathBuf) {
        match self.paths.get_mut(&path) {
            Some(pending) => pending.is_dirty = true,
            None => self.touch(path, Touch::Closed),
        }
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.paths.contains_key(path)
    }

    pub fn has_unstable(&self) -> bool {
        self.unstable > 0
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.by_time.first().map(|(due, _)| *due)
    }

    /// The next path that is due and needs reading. It leaves the queue unless it is put back.
    pub fn pop_due(&mut self, now: Instant) -> Option<(PathBuf, Pending)> {
        while self.next_due()? <= now {
            let (_, path) = self.by_time.pop_first()?;
            let pending = self.paths.remove(&path)?;
            self.unstable -= usize::from(pending.is_unstable());
            if pending.needs_reading() {
                return Some((path, pending));
            }
        }
        None
    }

    /// Every path that needs reading, due or not.
    pub fn take_all(&mut self) -> Vec<(PathBuf, Pending)> {
        let (mut paths, by_time) = (std::mem::take(&mut self.paths), std::mem::take(&mut self.by_time));
        self.unstable = 0;
        let in_order = by_time.into_iter().filter_map(|(_, path)| paths.remove_entry(&path));
        in_order.filter(|(_, pending)| pending.needs_reading()).collect()
    }

    pub fn put_back(&mut self, path: PathBuf, mut pending: Pending, reading: &Reading) {
        (pending.is_dirty, pending.was_renamed) = (false, false);
        pending.streak = pending.streak.saturating_add(1);
        let rest = if pending.is_doubted() && pending.streak <= 2 { CONFIRM } else { REST };
        let bytes_read = reading.now.map_or(0, |now| now.len.min(LARGEST_READ_WHOLE));
        let rest = rest.max(Duration::from_nanos(bytes_read * REST_NANOS_PER_BYTE));
        self.unstable += usize::from(pending.is_unstable());
        self.by_time.insert((Instant::now() + rest, path.clone()));
        self.paths.insert(path, pending);
    }

    /// A flush does not wait for a slow writer, which a fence may be about to end.
    pub fn hurry(&mut self) {
        self.paths.values_mut().for_each(|pending| pending.is_hurried = true);
    }

    /// Gives back the memory of a burst.
    pub fn shrink(&mut self) {
        if self.paths.is_empty() && self.had_burst {
            *self = Self::default();
            platform::release_memory();
        }
    }
}

impl Pending {
    fn is_doubted(&self) -> bool {
        self.doubt.is_some()
    }

    /// How long to wait for an empty file to fill. Only one that is being rewritten is worth it.
    pub fn patience(&self) -> Duration {
        if self.is_dirty && self.streak >= 2 { FILL_WAIT } else { Duration::ZERO }
    }

    pub fn believes(&mut self, reading: &Reading) -> bool {
        let earlier = self.doubt.take();
        if !reading.is_change() {
            return true;
        }
        let stamp = reading.now.map(|now| now.stamp);
        let since = earlier.as_ref().filter(|doubt| doubt.stamp == stamp).map(|doubt| doubt.since);
        let has_bytes = reading.now.is_some_and(|now| now.len > 0);
        let short_readings = earlier.as_ref().map_or(0, |doubt| doubt.short_readings) + u32::from(has_bytes);
        let is_believed = if reading.appeared_or_vanished() {
            let agrees = earlier.is_some_and(|doubt| doubt.stamp.is_some() == stamp.is_some());
            agrees && (!self.was_renamed || (stamp.is_some() && short_readings >= SHORT_READINGS))
        } else {
            // A truncation shows before its notice comes, so an empty file may be open too.
            let is_finished = self.is_hurried || (!self.is_open && has_bytes);
            let has_stayed = since.is_some_and(|since| is_finished || since.elapsed() >= SLOW_WRITER);
            !reading.may_have_shrunk() || has_stayed || short_readings >= SHORT_READINGS
        };
        if !is_believed {
            self.doubt = Some(Doubt { stamp, since: since.unwrap_or_else(Instant::now), short_readings });
        }
        is_believed
    }

    fn needs_reading(&self) -> bool {
        self.is_dirty || self.is_doubted()
    }

    fn is_unstable(&self) -> bool {
        self.streak >= UNSTABLE_STREAK
    }
}
