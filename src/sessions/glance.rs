//! What a session is doing: the end of its file, folded by the reducer that tasks use.

use std::fs::File;
use std::io;

use serde::{Deserialize, Serialize};

use super::Turn;
use super::new_lines::{self, Bookmark};
use crate::agents::{Agent, MAX_LINE_BYTES, Outbox, Reader, written_at};
use crate::evidence::{AgentEvent, Known, Moment, Policy, SafeText, Settlement, TaskSpec};
use crate::progress::{Counted, Phase, Task};

/// A turn's state follows from its last few messages, so the history before them is never folded.
const TAIL_BYTES: u64 = 32 << 10;

/// The part of the projection that a session file can prove.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Glance {
    pub bookmark: Bookmark,
    pub turn: Known<Turn>,
    /// The newest open call.
    pub tool: Option<(Phase, SafeText)>,
    pub last_activity_ms: Option<i64>,
}

pub struct Follower {
    reader: Box<dyn Reader>,
    task: Task,
    bookmark: Bookmark,
    at_ms: Option<i64>,
}

impl Follower {
    /// Starts near `end`, and further back for as long as it finds no whole turn's worth of evidence.
    pub fn start(agent: &Agent, file: &File, end: u64) -> io::Result<Self> {
        let mut reach = TAIL_BYTES;
        loop {
            let task = Task::unsupervised(TaskSpec::default(), Policy::default(), Moment::default());
            // The cut line at the start is no JSON, and is skipped like any other such line.
            let bookmark = Bookmark::at(file, end.saturating_sub(reach))?;
            let mut follower = Self { reader: (agent.recording_reader)(), task, bookmark, at_ms: None };
            follower.advance(file, end)?;
            if follower.glance().turn != Known::Unknown || reach >= end.min(MAX_LINE_BYTES as u64) {
                return Ok(follower);
            }
            reach *= 8;
        }
    }

    /// Whether reading on to `end` is possible, and quicker than starting again.
    pub fn can_reach(&self, file: &File, end: u64) -> bool {
        end.checked_sub(self.bookmark.offset).is_some_and(|gap| gap < 128 * TAIL_BYTES) && self.bookmark.fits(file)
    }

    pub fn advance(&mut self, file: &File, end: u64) -> io::Result<()> {
        self.bookmark = new_lines::read(file, self.bookmark.offset..end, drop, |line| self.fold(line))?.bookmark;
        Ok(())
    }

    fn fold(&mut self, line: &[u8]) {
        let mut out = Outbox::default();
        self.reader.line(line, &mut out);
        // Usage comes from the tally, which has seen the whole file.
        out.events.retain(|event| !matches!(event, AgentEvent::Receipt(_) | AgentEvent::Skipped { .. }));
        if !out.events.is_empty() {
            self.at_ms = written_at(line).or(self.at_ms);
        }
        for event in out.events {
            let at = Moment::recorded(self.at_ms.unwrap_or(0));
            self.task.apply_current(event, at, &mut Counted::new());
        }
    }

    pub fn glance(&self) -> Glance {
        let task = &self.task;
        let turn = match task.run.settled {
            Some(Settlement::Completed) => Some(Turn::Completed),
            Some(Settlement::Aborted) => Some(Turn::Aborted),
            Some(Settlement::Failed(_) | Settlement::Limited { .. }) => Some(Turn::Failed),
            None => task.proven.map(|_| Turn::Unfinished),
        };
        let tool = task.activity.leading_call().map(|open| (task.phase, open.tool.name.clone()));
        Glance { bookmark: self.bookmark, turn: turn.into(), tool, last_activity_ms: self.at_ms }
    }
}
