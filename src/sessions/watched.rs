//! A session that someone started by hand, as far as its files prove it. Plain data, with no I/O.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::evidence::{Known, Moment, Money, SafeText, Tokens, codes};
use crate::progress::Phase;

codes! {
    /// Whether a process holds the session.
    Presence {
        Live = "live",
        Ended = "ended",
        /// The process is gone, and left a turn unfinished.
        Died = "died",
    }
}

codes! {
    /// How the newest turn stands.
    Turn {
        Unfinished = "unfinished",
        Completed = "completed",
        Aborted = "aborted",
        Failed = "failed",
    }
}

/// Reported usage, added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sum {
    pub tokens: Known<Tokens>,
    pub cost: Known<Money>,
    /// Some of the tokens have no price in `cost`.
    pub cost_partial: bool,
    /// A response was cut off or reported nothing.
    pub possibly_unattributed: bool,
}

impl Sum {
    /// `$1.20`, `$1.20 (partial)` or `Unknown`.
    pub fn cost_label(&self) -> String {
        let partial = if self.cost_partial && self.cost != Known::Unknown { " (partial)" } else { "" };
        format!("{}{partial}", self.cost)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watched {
    pub id: SafeText,
    pub agent: SafeText,
    pub agent_title: SafeText,
    pub folder: SafeText,
    /// The main checkout of the repository that `folder` is in.
    pub repo: Known<SafeText>,
    pub model: Known<SafeText>,
    pub presence: Known<Presence>,
    pub pid: Known<i32>,
    /// A file holds whole messages only, so it proves a tool or a wait for the user, and nothing else.
    pub phase: Phase,
    pub turn: Known<Turn>,
    /// The newest open call of a live session.
    pub tool: Option<SafeText>,
    pub last_activity: Known<Moment>,
    /// All that its files hold: its subagents, and history that it was forked from.
    pub usage: Sum,
    pub skipped_lines: u64,
}

impl Watched {
    pub fn is_in(&self, repo: &Path) -> bool {
        self.repo == Known::Is(SafeText::path(repo))
    }

    /// The end of the id, since some agents begin theirs with the time.
    pub fn short_id(&self) -> &str {
        let id = self.id.as_str();
        &id[id.char_indices().nth_back(7).map_or(0, |(at, _)| at)..]
    }

    /// The folder's name and the short id.
    pub fn name(&self) -> String {
        format!("{} {}", self.folder.as_str().rsplit('/').next().unwrap_or_default(), self.short_id())
    }

    /// One label for a row of a list.
    pub fn doing(&self) -> &'static str {
        match (self.presence.get(), self.turn.get()) {
            (None, _) => "Unknown",
            (Some(Presence::Ended), _) => "Ended",
            (Some(Presence::Died), _) => "Process died",
            _ if self.phase != Phase::Unknown => self.phase.as_str(),
            (_, Some(Turn::Unfinished)) => "In a turn",
            (_, Some(Turn::Failed)) => "Turn failed",
            (_, Some(Turn::Completed | Turn::Aborted)) => "Idle",
            (_, None) => "Live",
        }
    }

    /// What still holds of a row that was written some time ago.
    pub(super) fn aged(self) -> Self {
        if self.presence != Known::Is(Presence::Live) {
            return self;
        }
        Self { presence: Known::Unknown, pid: Known::Unknown, phase: Phase::Unknown, tool: None, ..self }
    }
}
