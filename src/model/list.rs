//! The task list: every row, which of them pass the filter, and the selection.

use std::collections::BTreeSet;

use super::TextInput;
use crate::evidence::TaskId;
use crate::progress::{Row, Standing};

pub fn is_put_away(row: &Row) -> bool {
    matches!(row.standing, Some(Standing::Merged | Standing::Discarded))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Loaded {
    #[default]
    Nothing,
    Partly,
    Wholly,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskList {
    /// Newest task first, whatever happens to it.
    rows: Vec<Row>,
    /// The rows that pass the filter, in the same order.
    passing: Vec<TaskId>,
    needing: usize,
    unmerged: usize,
    orphans: BTreeSet<TaskId>,
    pub loaded: Loaded,
    pub selected: Option<TaskId>,
    pub top: usize,
    pub filter: TextInput,
}

impl TaskList {
    /// An unread list that keeps the selection and the filter.
    pub fn emptied(&self) -> Self {
        Self { selected: self.selected, filter: self.filter.clone(), ..Self::default() }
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

    pub fn visible(&self, height: usize) -> impl Iterator<Item = &Row> {
        self.passing.iter().skip(self.top).take(height).filter_map(|id| self.row(*id))
    }

    pub fn supervised(&self) -> impl Iterator<Item = TaskId> {
        self.rows.iter().filter(|row| row.supervised).map(|row| row.id)
    }

    pub fn orphans(&self) -> &BTreeSet<TaskId> {
        &self.orphans
    }

    pub fn position(&self) -> Option<usize> {
        self.place_of(self.selected?).ok()
    }

    /// Why a task needs its user, in a word.
    pub fn need(&self, row: &Row) -> Option<&'static str> {
        row.attention.map(|attention| attention.as_str()).or(self.orphans.contains(&row.id).then_some("orphaned"))
    }

    pub fn set_orphans(&mut self, orphans: BTreeSet<TaskId>) {
        self.orphans = orphans;
        self.recount();
    }

    /// Adds rows or replaces them. The selected row stays listed, and a scrolled list stays where it is.
    pub fn merge(&mut self, rows: Vec<Row>) {
        let anchor = self.passing.get(self.top).copied().filter(|_| self.top > 0);
        let words = self.filter.text().to_lowercase();
        for row in rows {
            match (self.place_of(row.id), self.passes(&row, &words)) {
                (Err(at), true) => self.passing.insert(at, row.id),
                (Ok(at), false) if self.selected != Some(row.id) => drop(self.passing.remove(at)),
                _ => {}
            }
            match self.rows.binary_search_by(|other| row.id.cmp(&other.id)) {
                Ok(at) => self.rows[at] = row,
                Err(at) => self.rows.insert(at, row),
            }
        }
        self.top = anchor.map_or(0, |anchor| self.place_of(anchor).unwrap_or_else(|at| at));
        self.recount();
        self.settle_selection();
    }

    /// Applies the filter's new text.
    pub fn refilter(&mut self) {
        let words = self.filter.text().to_lowercase();
        self.passing = self.rows.iter().filter(|row| self.passes(row, &words)).map(|row| row.id).collect();
        self.top = 0;
        self.settle_selection();
    }

    pub fn select_at(&mut self, position: usize) {
        self.selected = self.passing.get(position).or(self.passing.last()).copied();
    }

    /// The next task below the selection that needs its user, going round at the end.
    pub fn next_needing(&self) -> Option<TaskId> {
        let (before, after) = self.passing.split_at(self.position().map_or(0, |at| at + 1));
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
        self.top = self.top.saturating_add_signed(by).min(self.passing.len().saturating_sub(height));
    }

    fn settle_selection(&mut self) {
        let still_to_come = !self.is_complete() && self.selected.is_some_and(|id| self.row(id).is_none());
        if self.position().is_none() && !still_to_come {
            self.select_at(0);
        }
    }

    fn recount(&mut self) {
        self.needing = self.rows.iter().filter(|row| self.need(row).is_some()).count();
        self.unmerged = self.rows.iter().filter(|row| !is_put_away(row)).count();
    }

    fn place_of(&self, id: TaskId) -> Result<usize, usize> {
        self.passing.binary_search_by(|other| id.cmp(other))
    }

    fn passes(&self, row: &Row, lowercase_words: &str) -> bool {
        let (standing, need) = (row.standing.map_or("", |standing| standing.as_str()), self.need(row).unwrap_or(""));
        let columns = [row.name.as_str(), row.agent.as_str(), row.repo.as_str(), row.phase.as_str(), standing, need];
        lowercase_words.split_whitespace().all(|word| columns.iter().any(|text| text.to_lowercase().contains(word)))
    }
}
