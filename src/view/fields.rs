//! A label with its facts. Detail and plain `status` are two ways of laying out the same fields.

use std::fmt::Display;

use super::layout::CRAMPED_BELOW_COLUMNS;
use super::text::{Line, Style};
use super::wording::{age, duration};
use crate::evidence::{Known, Moment, SafeText};
use crate::model::{Tone, cells};
use crate::progress::{Origin, Task};

pub const LEAST_LABEL_COLUMNS: usize = 19;
const LEAST_PATH_COLUMNS: usize = 14;

/// A task, with what only a viewer knows of it.
pub struct Subject<'a> {
    pub task: &'a Task,
    pub origin: Origin,
    pub processes: Known<usize>,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub text: Line,
    /// Facts of rank 0 are never dropped. Of the others, the highest goes first.
    rank: u8,
    /// Whether a space joins it to the fact before, instead of a dot.
    joined: bool,
    /// Whether it loses its start, rather than crowd out other facts.
    path: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub label: String,
    pub facts: Vec<Fact>,
}

impl Subject<'_> {
    /// A recording has no present.
    pub fn now(&self) -> Option<Moment> {
        match self.origin {
            Origin::Supervised { now, .. } => Some(now),
            Origin::Recording => None,
        }
    }

    pub fn orphaned(&self) -> bool {
        matches!(self.origin, Origin::Supervised { orphaned: true, .. })
    }

    /// A value that only a supervised task has.
    pub fn live<T>(&self, value: T) -> Known<T> {
        self.now().map(|_| value).into()
    }

    pub fn progress_label(&self) -> String {
        format!("{} progress", self.task.spec.agent_title)
    }

    pub fn label_columns(&self) -> usize {
        (cells(&self.progress_label()) + 2).max(LEAST_LABEL_COLUMNS)
    }

    pub fn ago(&self, at: Moment) -> String {
        self.now().map_or("time Unknown".to_owned(), |now| format!("{} ago", age(now.since(at))))
    }

    pub fn running_for(&self, since: Moment) -> Known<String> {
        self.now().map(|now| duration(now.since(since))).into()
    }

    /// `in 4m57s`, or `passed 3s ago`.
    pub fn due(&self, deadline: Moment) -> String {
        match self.now() {
            Some(now) if now.has_reached(deadline) => format!("passed {}", self.ago(deadline)),
            Some(now) => format!("in {}", duration(deadline.since(now))),
            None => "Unknown".to_owned(),
        }
    }
}

impl Field {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), facts: Vec::new() }
    }

    pub fn of(label: impl Into<String>, value: impl Display) -> Self {
        Self::new(label).fact(0, value)
    }

    pub fn fact(self, rank: u8, text: impl Display) -> Self {
        self.toned(rank, text, Tone::Plain)
    }

    pub fn toned(mut self, rank: u8, text: impl Display, style: impl Into<Style>) -> Self {
        self.facts.push(Fact { text: Line::new(text.to_string(), style), rank, joined: false, path: false });
        self
    }

    pub fn maybe(self, rank: u8, text: Option<impl Display>, tone: Tone) -> Self {
        text.into_iter().fold(self, |field, text| field.toned(rank, text, tone))
    }

    /// A fact that continues the one before.
    pub fn word(mut self, rank: u8, text: impl Display) -> Self {
        self.facts.push(Fact { text: Line::plain(text.to_string()), rank, joined: true, path: false });
        self
    }

    pub fn path(mut self, rank: u8, path: &SafeText) -> Self {
        self.facts.push(Fact { text: Line::plain(path.as_str()), rank, joined: true, path: true });
        self
    }

    pub fn value(&self) -> Line {
        joined(&self.facts)
    }

    /// Every fact, on as many lines as it takes. A line breaks between facts where it can.
    pub fn wrapped(&self, label_columns: usize, width: usize) -> Vec<Line> {
        let label = Line::new(&self.label, Tone::Muted);
        let beneath = width < CRAMPED_BELOW_COLUMNS && label_columns + self.value().cells() > width;
        let indent = if beneath { 2 } else { label_columns };
        let room = width.saturating_sub(indent);
        let (mut rows, mut start) = (Vec::new(), 0);
        for end in 1..=self.facts.len() {
            if end == self.facts.len() || joined(&self.facts[start..=end]).cells() > room {
                rows.extend(joined(&self.facts[start..end]).wrap(room));
                start = end;
            }
        }
        let margins =
            (!beneath).then(|| label.clone().pad(indent)).into_iter().chain(std::iter::repeat(Line::gap(indent)));
        beneath.then_some(label).into_iter().chain(margins.zip(rows).map(|(margin, row)| margin.then(row))).collect()
    }
}

/// One line of the most important facts that fit, and the facts that were left out.
pub fn fitted(facts: Vec<Fact>, width: usize, most_rank: u8) -> (Line, Vec<Fact>) {
    let up_to = |rank: u8| {
        let mut kept: Vec<Fact> = facts.iter().filter(|fact| fact.rank <= rank).cloned().collect();
        let excess = joined(&kept).cells().saturating_sub(width);
        if let Some(Fact { text, .. }) = kept.iter_mut().find(|fact| fact.path) {
            *text = text.clone().fit_end(text.cells().saturating_sub(excess).max(LEAST_PATH_COLUMNS));
        }
        joined(&kept)
    };
    let highest = facts.iter().map(|fact| fact.rank).max().unwrap_or(0).min(most_rank);
    let lowest = facts.iter().map(|fact| fact.rank).min().unwrap_or(0);
    let rank = (lowest..=highest).rev().find(|rank| up_to(*rank).cells() <= width).unwrap_or(lowest);
    (up_to(rank).fit(width), facts.iter().filter(|fact| fact.rank > rank).cloned().collect())
}

fn joined<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> Line {
    facts.into_iter().fold(Line::default(), |line, fact| {
        let separator = match (line.cells(), fact.joined) {
            (0, _) => "",
            (_, true) => " ",
            (_, false) => " · ",
        };
        line.with(separator, Tone::Muted).then(fact.text.clone())
    })
}
