//! A task's Diff as rows to move through, and what is known of how the unmerged tasks stand to each other.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Problem;
use crate::evidence::{Moment, SafeText, Seq, TaskId, codes};
use crate::progress::Task;
use crate::review::{Diff, DiffLine, FileDiff, Outlook};

/// Comparing runs git for each unmerged task, so beyond this many it is left to `worktend conflicts`.
pub const MOST_COMPARED: usize = 64;

/// Indices into the diff. Files are listed first, when there are several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffRow {
    Listed(u32),
    Gap,
    File(u32),
    Hunk(u32, u32),
    Line(u32, u32, u32),
}

/// What a diff depends on. While it is the same, the diff is not read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DiffStamp {
    observed: Option<Seq>,
    late_writes: u64,
    prepared: bool,
    ended: bool,
    put_away: bool,
}

impl DiffStamp {
    pub fn of(task: &Task) -> Self {
        Self {
            observed: task.observation.newest.as_ref().map(|newest| newest.seq),
            late_writes: task.observation.late_writes,
            prepared: task.base.is_some(),
            ended: task.summary.is_some(),
            put_away: task.disposal.is_some(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    /// As of the last read that was asked for.
    pub stamp: Option<DiffStamp>,
    pub diff: Option<Result<Diff, Problem>>,
    pub rows: Vec<DiffRow>,
    pub cursor: usize,
    pub top: usize,
}

impl Review {
    pub fn files(&self) -> &[FileDiff] {
        self.diff.as_ref().and_then(|diff| diff.as_ref().ok()).map_or(&[], |diff| &diff.files)
    }

    pub fn file_of(&self, row: usize) -> Option<&FileDiff> {
        match *self.rows.get(row)? {
            DiffRow::Gap | DiffRow::Listed(_) => None,
            DiffRow::File(file) | DiffRow::Hunk(file, _) | DiffRow::Line(file, ..) => self.files().get(file as usize),
        }
    }

    pub fn line_of(&self, row: usize) -> Option<&DiffLine> {
        let DiffRow::Line(_, hunk, line) = *self.rows.get(row)? else { return None };
        self.file_of(row)?.hunks.get(hunk as usize)?.lines.get(line as usize)
    }

    /// The row that a line of an earlier diff has now: of those in its file that are most like it, the nearest.
    pub fn find(&self, path: &SafeText, line: &DiffLine) -> Option<usize> {
        let text = line.text();
        let unlikeness = |it: &DiffLine| {
            let now = it.text();
            let shared = now.trim_start().bytes().zip(text.trim_start().bytes()).take_while(|(a, b)| a == b).count();
            // Numbers in the base never move.
            let distance = (it.old != line.old, it.new.unwrap_or(0).abs_diff(line.new.unwrap_or(0)));
            (now != text, Reverse(shared), it.kind != line.kind, distance)
        };
        let in_file = (0..self.rows.len()).filter(|row| self.file_of(*row).is_some_and(|file| file.path == *path));
        in_file.filter_map(|row| Some((unlikeness(self.line_of(row)?), row))).min().map(|(_, row)| row)
    }

    /// The cursor stays on its line or, between lines, at its place in its file.
    pub fn replace(&mut self, diff: Result<Diff, Problem>) {
        let file_start = self.rows.iter().take(self.cursor + 1).rposition(|row| matches!(row, DiffRow::File(_)));
        let path = file_start.and_then(|start| self.file_of(start)).map(|file| file.path.clone());
        let line = self.line_of(self.cursor).cloned();
        self.diff = Some(diff);
        self.rows = rows_of(self.files());
        let same_line = path.as_ref().zip(line).and_then(|(path, line)| Some((self.cursor, self.find(path, &line)?)));
        let is_in_file = |row: &usize| self.file_of(*row).is_some_and(|file| Some(&file.path) == path.as_ref());
        let same_place = || file_start.zip((0..self.rows.len()).find(is_in_file));
        let moved = same_line.or_else(same_place).map_or(0, |(old, new)| new as isize - old as isize);
        let last = self.rows.len().saturating_sub(1);
        [self.cursor, self.top] = [self.cursor, self.top].map(|row| row.saturating_add_signed(moved).min(last));
    }
}

fn rows_of(files: &[FileDiff]) -> Vec<DiffRow> {
    let mut rows = Vec::from_iter((0..files.len() as u32).filter(|_| files.len() > 1).map(DiffRow::Listed));
    for (file, FileDiff { hunks, .. }) in (0..).zip(files) {
        rows.extend((!rows.is_empty()).then_some(DiffRow::Gap));
        rows.push(DiffRow::File(file));
        for (hunk, content) in (0..).zip(hunks) {
            rows.push(DiffRow::Hunk(file, hunk));
            rows.extend((0..content.lines.len() as u32).map(|line| DiffRow::Line(file, hunk, line)));
        }
    }
    rows
}

/// A read that runs git, off the loop. One of a kind runs at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Errand {
    running_since: Option<Moment>,
    /// When the last one came back, and how many milliseconds it took.
    last: Option<(Moment, u64)>,
}

impl Errand {
    pub fn is_free(&self) -> bool {
        self.running_since.is_none()
    }

    /// Whether it has rested for `least_secs`, and for long enough to take only a tenth of the time.
    pub fn has_rested(&self, now: Moment, least_secs: u64) -> bool {
        let rested = |(at, took): (Moment, u64)| now.since(at).as_millis() as u64 >= (9 * took).max(least_secs * 1000);
        self.is_free() && self.last.is_none_or(rested)
    }

    pub fn begin(&mut self, now: Moment) {
        self.running_since = Some(now);
    }

    pub fn end(&mut self, now: Moment) {
        self.last = self.running_since.take().map(|since| (now, now.since(since).as_millis() as u64));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    #[default]
    Fresh,
    /// Tasks have worked since.
    Drifting,
    /// A task has ended or landed, or the user has asked.
    Stale,
}

codes! {
    /// That a task no longer merges, or changes the same files as another.
    Clash {
        Conflict = "conflict",
        Overlap = "overlap",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outlooks {
    pub by_repo: BTreeMap<PathBuf, Vec<Outlook>>,
    pub staleness: Staleness,
    pub errand: Errand,
}

impl Outlooks {
    pub fn of(&self, task: TaskId) -> Option<&Outlook> {
        self.by_repo.values().flatten().find(|outlook| outlook.task == task)
    }

    pub fn clashes(&self) -> BTreeMap<TaskId, Clash> {
        let clash = |outlook: &Outlook| match outlook.has_conflicts() {
            true => Some((outlook.task, Clash::Conflict)),
            false => (!outlook.overlaps.is_empty()).then_some((outlook.task, Clash::Overlap)),
        };
        self.by_repo.values().flatten().filter_map(clash).collect()
    }

    pub fn age(&mut self, staleness: Staleness) {
        self.staleness = self.staleness.max(staleness);
    }
}
