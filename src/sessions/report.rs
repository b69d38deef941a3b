//! Usage over tasks and watched sessions, in groups.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Sum;
use super::cache::Cache;
use super::entries::{Entry, Model};
use super::index::{Family, Index, Progress};
use super::ledger::{Charge, Charged, Ledger};
use crate::agents::TallyKind;
use crate::evidence::{SafeText, TaskId};
use crate::home::Home;
use crate::store::Reader;

/// The group of all watched sessions in a report by task.
const BY_HAND: &str = "(started by hand)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    Day,
    Agent,
    Model,
    #[value(alias = "repository")]
    Repo,
    Task,
}

pub struct Group {
    /// `None` is Unknown.
    pub name: Option<SafeText>,
    pub sum: Sum,
}

#[derive(Default)]
pub struct Report {
    /// Days in order; other groups with the most tokens first.
    pub groups: Vec<Group>,
    pub totals: Sum,
    pub skipped_lines: u64,
    /// Files and folders that could not be read.
    pub problems: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Day(Date),
    Named(Model),
    /// Tasks of different repositories can share a name.
    Task(TaskId, Rc<SafeText>),
}

struct Groups {
    by: Grouping,
    since_ms: i64,
    zone: TimeZone,
    /// The local day that was looked up last, since the next charge is nearly always in it.
    day: (Range<i64>, Date),
    sums: BTreeMap<Key, Sum>,
    totals: Sum,
}

/// With `watched` unset, no agent's folder is opened.
pub fn report(home: &Home, by: Grouping, since_ms: i64, watched: bool, progress: &dyn Progress) -> Result<Report> {
    let over_tasks = || {
        let (zone, day) = (TimeZone::system(), (0..0, Date::ZERO));
        let mut groups = Groups { by, since_ms, zone, day, sums: BTreeMap::new(), totals: Sum::default() };
        let mut ledger = Ledger::default();
        Reader::open(home)?.iter().try_for_each(|store| count_tasks(store, &mut ledger, &mut groups))?;
        anyhow::Ok((ledger, groups))
    };
    if !watched {
        return Ok(over_tasks()?.1.into_report());
    }
    Cache::with(home, |cache| {
        let mut index = Index::new();
        index.catch_up(cache, progress)?;
        // Read after the files, so that a running task has counted what its file holds.
        let (mut ledger, mut groups) = over_tasks()?;
        let families = index.families();
        for family in &families {
            ledger.note_statements(&family.entries(cache)?);
        }
        let mut repos = HashMap::new();
        for family in &families {
            let owner = owner_of_session(by, &index, family, cache, &mut repos)?;
            ledger.count_session(&family.entries(cache)?, &mut |charge| groups.add(&owner, &charge));
        }
        let skipped_lines = index.files.values().map(|file| file.facts.skipped_lines).sum();
        Ok(Report { skipped_lines, problems: index.problems, ..groups.into_report() })
    })
}

fn named(name: SafeText) -> Key {
    Key::Named(Some(Rc::new(name)))
}

fn owner_of_session(
    by: Grouping,
    index: &Index,
    family: &Family,
    cache: &Cache,
    repos: &mut HashMap<PathBuf, Key>,
) -> Result<Key> {
    Ok(match (by, family.identity.map(|identity| &identity.folder)) {
        (Grouping::Agent, _) => named(SafeText::new(index.sites[family.site].agent.name)),
        (Grouping::Task, _) => named(SafeText::new(BY_HAND)),
        (Grouping::Repo, Some(folder)) => {
            if !repos.contains_key(folder) {
                repos.insert(folder.clone(), named(SafeText::path(cache.repo_of(folder)?.as_ref().unwrap_or(folder))));
            }
            repos[folder].clone()
        }
        _ => Key::Named(None),
    })
}

fn count_tasks(store: &Reader, ledger: &mut Ledger, groups: &mut Groups) -> Result<()> {
    let mut count = |task: TaskId, receipts: &mut Vec<Entry>| {
        let spec = || store.task(task).map(|task| task.spec);
        let owner = match groups.by {
            Grouping::Day | Grouping::Model => Key::Named(None),
            Grouping::Agent => named(spec()?.agent),
            Grouping::Repo => named(SafeText::path(&spec()?.repo)),
            Grouping::Task => Key::Task(task, Rc::new(spec()?.name)),
        };
        // A price follows the responses that it covers, even within one millisecond.
        receipts.sort_by_key(|receipt| (receipt.at_ms, receipt.cost != crate::evidence::Cost::Deferred));
        ledger.count_task(&std::mem::take(receipts), &mut |charge| groups.add(&owner, &charge));
        anyhow::Ok(())
    };
    let (mut current, mut receipts) = (None, Vec::new());
    store.each_receipt(|task, at_ms, receipt| {
        current.replace(task).filter(|before| *before != task).map_or(Ok(()), |before| count(before, &mut receipts))?;
        let (key, tokens, cost, model) = (receipt.key, receipt.tokens, receipt.cost, receipt.model.get().map(Rc::new));
        receipts.push(Entry { at_ms, kind: TallyKind::Response, key, tokens, cost, model, of_subagent: false });
        Ok(())
    })?;
    current.map_or(Ok(()), |last| count(last, &mut receipts))
}

impl Groups {
    fn add(&mut self, owner: &Key, charge: &Charge) {
        if charge.at_ms < self.since_ms {
            return;
        }
        self.totals.add(charge, true);
        let key = self.key(owner, charge.at_ms, &charge.model);
        let holds_price = match &charge.what {
            Charged::PricedWith(_, at_ms, model) => self.key(owner, *at_ms, model) == key,
            _ => true,
        };
        self.sums.entry(key).or_default().add(charge, holds_price);
    }

    fn key(&mut self, owner: &Key, at_ms: i64, model: &Model) -> Key {
        match self.by {
            Grouping::Day => self.day_of(at_ms).map_or(Key::Named(None), Key::Day),
            Grouping::Model => Key::Named(model.clone()),
            _ => owner.clone(),
        }
    }

    /// A row with no time has 0.
    fn day_of(&mut self, at_ms: i64) -> Option<Date> {
        if !self.day.0.contains(&at_ms) {
            let time =
                Timestamp::from_millisecond(at_ms).ok().filter(|_| at_ms != 0)?.to_zoned_datetime(self.zone.clone());
            let (first, last) = (time.start_of_day().ok()?.timestamp(), time.end_of_day().ok()?.timestamp());
            self.day = (first.as_millisecond()..last.as_millisecond() + 1, time.date());
        }
        Some(self.day.1)
    }

    fn into_report(self) -> Report {
        let group = |(key, sum)| {
            let name = match key {
                Key::Day(date) => Some(SafeText::new(&date.to_string())),
                Key::Named(name) => name.map(Rc::unwrap_or_clone),
                Key::Task(_, name) => Some(Rc::unwrap_or_clone(name)),
            };
            Group { name, sum }
        };
        let mut groups: Vec<Group> =
            self.sums.into_iter().filter(|(_, sum)| sum.tokens.get().is_some()).map(group).collect();
        if self.by != Grouping::Day {
            groups.sort_by_key(|group| std::cmp::Reverse(group.sum.tokens.get().map(|tokens| tokens.total())));
        }
        Report { groups, totals: self.totals, ..Report::default() }
    }
}
