//! The list: the tasks, then the watched sessions; which of them pass the filter; and the selection.

use std::collections::{BTreeMap, BTreeSet};

use super::{Clash, TextInput};
use crate::evidence::{SafeText, TaskId};
use crate::progress::{Attention, Row};
use crate::sessions::Watched;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Loaded {
    #[default]
    Nothing,
    Partly,
    Wholly,
}

#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    Task(&'a Row),
    /// Stands in for the tasks when only sessions are listed.
    NoTasks,
    SessionsHeading,
    Session(&'a Watched),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Selection {
    Task(TaskId),
    Session(SafeText),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskList {
    /// Newest task first, whatever happens to it.
    rows: Vec<Row>,
    /// The rows that pass the filter, in the same order.
    passing: Vec<TaskId>,
    sessions: Vec<Watched>,
    /// Indices of the sessions that pass the filter.
    passing_sessions: Vec<usize>,
    needing: usize,
    unmerged: usize,
    orphans: BTreeSet<TaskId>,
    clashes: BTreeMap<TaskId, Clash>,
    pub loaded: Loaded,
    selection: Option<Selection>,
    pub top: usize,
    pub filter: TextInput,
}

impl TaskList {
    /// An unread list that keeps the selection and the filter.
    pub fn emptied(&self) -> Self {
        Self {
            selection: self.selection.clone(),
            filter: self.filter.clone(),
            clashes: self.clashes.clone(),
            ..Self::default()
        }
    }

    pub fn total(&self) -> usize {
        self.rows.len()
    }

    pub fn passing(&self) -> usize {
        self.passing.len()
    }

    /// How many tasks need their user.
    pub fn needing(&self) -> usize {
        self.needing
    }

    pub fn unmerged(&self) -> usize {
        self.unmerged
    }

    pub fn is_complete(&self) -> bool {
        self.loaded == Loaded::Wholly
    }

    pub fn row(&self, id: TaskId) -> Option<&Row> {
        self.rows.binary_search_by(|row| id.cmp(&row.id)).ok().map(|at| &self.rows[at])
    }

    pub fn watched(&self) -> usize {
        self.passing_sessions.len()
    }

    /// How many lines the list has, headings included.
    pub fn lines(&self) -> usize {
        self.first_session().map_or(self.passing.len(), |first| first + self.watched())
    }

    pub fn first_session(&self) -> Option<usize> {
        (self.watched() > 0).then(|| self.passing.len().max(1) + 1)
    }

    pub fn entry(&self, position: usize) -> Option<Entry<'_>> {
        if let Some(id) = self.passing.get(position) {
            return self.row(*id).map(Entry::Task);
        }
        match (position + 1).checked_sub(self.first_session()?) {
            None => Some(Entry::NoTasks),
            Some(0) => Some(Entry::SessionsHeading),
            Some(number) => self.passing_sessions.get(number - 1).map(|index| Entry::Session(&self.sessions[*index])),
        }
    }

    pub fn visible(&self, height: usize) -> impl Iterator<Item = Entry<'_>> {
        (self.top..).map_while(|position| self.entry(position)).take(height)
    }

    pub fn passing_rows(&self) -> impl Iterator<Item = &Row> {
        self.passing.iter().filter_map(|id| self.row(*id))
    }

    pub fn selected(&self) -> Option<TaskId> {
        if let Some(Selection::Task(id)) = self.selection { Some(id) } else { None }
    }

    pub fn selected_session(&self) -> Option<&Watched> {
        let Some(Selection::Session(id)) = &self.selection else { return None };
        self.sessions.iter().find(|session| session.id == *id)
    }

    pub fn select(&mut self, id: TaskId) {
        self.selection = Some(Selection::Task(id));
    }

    pub fn supervised(&self) -> impl Iterator<Item = TaskId> {
        self.rows.iter().filter(|row| row.supervised).map(|row| row.id)
    }

    pub fn orphans(&self) -> &BTreeSet<TaskId> {
        &self.orphans
    }

    pub fn position(&self) -> Option<usize> {
        match self.selection.as_ref()? {
            Selection::Task(id) => self.place_of(*id).ok(),
            Selection::Session(id) => Some(
                self.first_session()?
                    + self.passing_sessions.iter().position(|index| self.sessions[*index].id == *id)?,
            ),
        }
    }

    /// Why a task needs its user, in a word.
    pub fn need(&self, row: &Row) -> Option<&'static str> {
        row.attention.map(|attention| attention.as_str()).or(self.orphans.contains(&row.id).then_some("orphaned"))
    }

    /// It takes the place of `review`. A more pressing need comes first.
    pub fn clash(&self, row: &Row) -> Option<Clash> {
        let is_free = !row.is_put_away() && (row.attention == Some(Attention::Review) || self.need(row).is_none());
        self.clashes.get(&row.id).copied().filter(|_| is_free)
    }

    pub fn set_clashes(&mut self, clashes: BTreeMap<TaskId, Clash>) {
        let before = std::mem::replace(&mut self.clashes, clashes);
        // Merged again, since the filter may now take them or not.
        self.merge(before.keys().chain(self.clashes.keys()).filter_map(|id| self.row(*id).cloned()).collect());
    }

    pub fn set_orphans(&mut self, orphans: BTreeSet<TaskId>) {
        self.orphans = orphans;
        self.recount();
    }

    /// Adds rows or replaces them. The selected row stays listed, and a scrolled list stays where it is.
    pub fn merge(&mut self, rows: Vec<Row>) {
        let (anchor, tasks_before) = (self.passing.get(self.top).copied(), self.passing.len());
        let words = self.filter.text().to_lowercase();
        self.rows.reserve_exact(rows.iter().filter(|row| self.row(row.id).is_none()).count());
        for row in rows {
            match (self.place_of(row.id), self.passes(&row, &words)) {
                (Err(at), true) => self.passing.insert(at, row.id),
                (Ok(at), false) if self.selected() != Some(row.id) => drop(self.passing.remove(at)),
                _ => {}
            }
            match self.rows.binary_search_by(|other| row.id.cmp(&other.id)) {
                Ok(at) => self.rows[at] = row,
                Err(at) => self.rows.insert(at, row),
            }
        }
        self.top = match anchor {
            _ if self.top == 0 => 0,
            Some(anchor) => self.place_of(anchor).unwrap_or_else(|at| at),
            None => (self.top + self.passing.len()).saturating_sub(tasks_before),
        };
        self.recount();
        self.settle_selection();
    }

    pub fn set_sessions(&mut self, sessions: Vec<Watched>) {
        self.sessions = sessions;
        self.filter_sessions(self.selected_session().map(|session| session.id.clone()));
        self.top = self.top.min(self.lines().saturating_sub(1));
        self.settle_selection();
    }

    /// Applies the filter's new text.
    pub fn refilter(&mut self) {
        let words = self.filter.text().to_lowercase();
        self.passing = self.rows.iter().filter(|row| self.passes(row, &words)).map(|row| row.id).collect();
        self.filter_sessions(None);
        self.top = 0;
        self.settle_selection();
    }

    /// A heading is passed over, in the direction of the move.
    pub fn select_at(&mut self, position: usize) {
        let position = position.min(self.lines().saturating_sub(1));
        let upward = self.position().is_some_and(|now| position < now);
        let nearby =
            [position, if upward { position.saturating_sub(1) } else { position + 1 }, position + 1, position + 2];
        self.selection = nearby.into_iter().find_map(|position| match self.entry(position)? {
            Entry::Task(row) => Some(Selection::Task(row.id)),
            Entry::Session(session) => Some(Selection::Session(session.id.clone())),
            Entry::NoTasks | Entry::SessionsHeading => None,
        });
    }

    /// The next task below the selection that needs its user, going round at the end.
    pub fn next_needing(&self) -> Option<TaskId> {
        let (before, after) = self.passing.split_at(self.position().map_or(0, |at| at + 1).min(self.passing.len()));
        after.iter().chain(before).copied().find(|id| self.row(*id).is_some_and(|row| self.need(row).is_some()))
    }

    /// Scrolls no further than it takes to show the selection.
    pub fn reveal(&mut self, height: usize) {
        if let Some(at) = self.position() {
            self.top = self.top.max((at + 1).saturating_sub(height)).min(at);
        }
        self.scroll(0, height);
    }

    pub fn scroll(&mut self, by: isize, height: usize) {
        self.top = self.top.saturating_add_signed(by).min(self.lines().saturating_sub(height));
    }

    fn settle_selection(&mut self) {
        let still_to_come = !self.is_complete() && self.selected().is_some_and(|id| self.row(id).is_none());
        if self.position().is_none() && !still_to_come {
            self.select_at(0);
        }
    }

    fn filter_sessions(&mut self, kept: Option<SafeText>) {
        let words = self.filter.text().to_lowercase();
        let passes = |session: &Watched| {
            Some(&session.id) == kept.as_ref()
                || has_words(&[&session.name(), session.agent.as_str(), session.doing(), "watched"], &words)
        };
        self.passing_sessions = (0..self.sessions.len()).filter(|index| passes(&self.sessions[*index])).collect();
    }

    fn recount(&mut self) {
        self.needing = self.rows.iter().filter(|row| self.need(row).is_some()).count();
        self.unmerged = self.rows.iter().filter(|row| !row.is_put_away()).count();
    }

    fn place_of(&self, id: TaskId) -> Result<usize, usize> {
        self.passing.binary_search_by(|other| id.cmp(other))
    }

    fn passes(&self, row: &Row, lowercase_words: &str) -> bool {
        let (standing, need) = (row.standing.map_or("", |standing| standing.as_str()), self.need(row).unwrap_or(""));
        let clash = self.clash(row).map_or("", Clash::as_str);
        let columns =
            [row.name.as_str(), row.agent.as_str(), row.repo.as_str(), row.phase.as_str(), standing, need, clash];
        has_words(&columns, lowercase_words)
    }
}

pub fn has_words(columns: &[&str], lowercase_words: &str) -> bool {
    lowercase_words.split_whitespace().all(|word| columns.iter().any(|text| text.to_lowercase().contains(word)))
}
