//! Reads what the model asks for from the store. It only ever reads.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agents::AnswerPart;
use crate::evidence::{Known, Moment, TaskId};
use crate::home::Home;
use crate::model::{Loaded, Model, Msg, Page, Stretch, Tab};
use crate::sessions::{Presence, Watched, Watcher};
use crate::store::{Piece, Place, Reader, Revision, is_supervisor_alive};
use crate::view::layout::layout;
use crate::{platform, tasks};

/// Enough for any first frame. The rest follows in pages that take a few milliseconds each.
const FIRST_ROWS: u32 = 300;
const PAGE_ROWS: u32 = 1500;
const PAGE_BYTES: usize = 64 * 1024;
const ORPHAN_CHECK_SECS: u64 = 5;
const PROCESS_COUNT_SECS: u64 = 5;

/// Where a screen's data comes from.
pub trait Source {
    /// The next thing that the model cannot be shown without.
    fn lacking(&mut self, model: &Model) -> Result<Option<Msg>>;
    /// What has changed since the model's data was read.
    fn news(&mut self, model: &Model) -> Result<Vec<Msg>>;
    /// What no doorbell announces: which processes are alive.
    fn probe(&mut self, model: &Model) -> Vec<Msg>;
}

pub struct Feed {
    home: Home,
    repo: Option<PathBuf>,
    reader: Option<Reader>,
    revision: Revision,
    /// The oldest row that has been listed.
    listed_to: Option<TaskId>,
    watcher: Option<Watcher>,
    sessions: Vec<Watched>,
    /// Whether the model lacks the sessions as they are here.
    sessions_untold: bool,
    orphans_checked: Option<Moment>,
    processes_counted: Option<Moment>,
}

impl Feed {
    pub fn new(home: &Home, repo: Option<&Path>) -> Self {
        Self {
            home: home.clone(),
            repo: repo.map(Path::to_owned),
            reader: None,
            revision: Revision::default(),
            listed_to: None,
            watcher: None,
            sessions: Vec::new(),
            sessions_untold: false,
            orphans_checked: None,
            processes_counted: None,
        }
    }

    /// Keeps up with the sessions that were started by hand.
    pub fn watch_sessions(&mut self) {
        self.watcher = Some(Watcher::start(&self.home));
        self.look_for_sessions();
    }

    pub fn set_sessions(&mut self, sessions: Vec<Watched>) {
        (self.sessions, self.sessions_untold) = (sessions, true);
    }

    fn look_for_sessions(&mut self) {
        if let Some(sessions) = self.watcher.as_mut().and_then(Watcher::news) {
            self.set_sessions(sessions);
        }
    }

    /// A live session is listed wherever it runs.
    fn untold_sessions(&mut self, model: &Model) -> Option<Msg> {
        std::mem::take(&mut self.sessions_untold).then(|| {
            let is_listed = |session: &&Watched| {
                session.presence == Known::Is(Presence::Live)
                    || self.scope(model).is_none_or(|repo| session.is_in(repo))
            };
            Msg::SessionsListed(self.sessions.iter().filter(is_listed).cloned().collect())
        })
    }

    /// There is no store until the first task is run.
    fn connect(&mut self) -> Result<()> {
        if self.reader.is_none() {
            self.reader = Reader::open(&self.home)?;
        }
        Ok(())
    }

    fn scope(&self, model: &Model) -> Option<&Path> {
        self.repo.as_deref().filter(|_| !model.all)
    }

    fn next_rows(&mut self, model: &Model, limit: u32) -> Result<Msg> {
        let rows = self.reader.as_ref().map(|reader| reader.rows(self.scope(model), self.listed_to, limit));
        let rows = rows.transpose()?.unwrap_or_default();
        (self.listed_to, self.orphans_checked) = (rows.last().map(|row| row.id), None);
        Ok(Msg::Listed { last: rows.len() < limit as usize, rows })
    }
}

impl Source for Feed {
    fn lacking(&mut self, model: &Model) -> Result<Option<Msg>> {
        if model.list.loaded == Loaded::Nothing {
            self.connect()?;
            self.revision = self.reader.as_ref().map(Reader::revision).transpose()?.unwrap_or_default();
            (self.listed_to, self.sessions_untold) = (None, true);
            return self.next_rows(model, FIRST_ROWS).map(Some);
        }
        if let Some(sessions) = self.untold_sessions(model) {
            return Ok(Some(sessions));
        }
        let Some((reader, id)) = self.reader.as_ref().zip(model.list.selected()) else { return Ok(None) };
        let Some(shown) = &model.shown else {
            return Ok(model.unreadable.is_none().then(|| match reader.task(id) {
                Ok(task) => Msg::Projected(Box::new(task)),
                Err(error) => Msg::Unreadable(id, error.into()),
            }));
        };
        let body = layout(model).pane.body;
        let stretch = shown.output.lacking(body.height).filter(|_| model.tab == Tab::Output && !body.is_empty());
        stretch.map(|stretch| read_output(reader, id, stretch).map(Msg::OutputRead)).transpose()
    }

    fn news(&mut self, model: &Model) -> Result<Vec<Msg>> {
        self.connect()?;
        self.look_for_sessions();
        let mut news = Vec::from_iter(self.untold_sessions(model));
        let Some(reader) = &self.reader else { return Ok(news) };
        let revision = reader.revision()?;
        if revision != self.revision {
            let rows = reader.rows_changed_since(self.scope(model), self.revision)?;
            if rows.iter().any(|row| model.list.orphans().contains(&row.id)) {
                self.orphans_checked = None;
            }
            news.extend((!rows.is_empty()).then_some(Msg::RowsChanged(rows)));
            self.revision = revision;
        }
        if let Some(shown) = &model.shown {
            let id = shown.task.id;
            news.extend(reader.task_if_newer(id, shown.task.seq)?.map(|task| Msg::Projected(Box::new(task))));
            let page = shown.output.frontier().map(|stretch| read_output(reader, id, stretch)).transpose()?;
            news.extend(page.filter(|page| !page.pieces.is_empty()).map(Msg::OutputRead));
        }
        if model.list.loaded == Loaded::Partly {
            news.push(self.next_rows(model, PAGE_ROWS)?);
        }
        Ok(news)
    }

    fn probe(&mut self, model: &Model) -> Vec<Msg> {
        let is_due = |last: Option<Moment>, secs| last.is_none_or(|last| model.now.has_reached(last.plus_secs(secs)));
        let mut found = Vec::new();
        if is_due(self.orphans_checked, ORPHAN_CHECK_SECS) {
            self.orphans_checked = Some(model.now);
            let orphans = model.list.supervised().filter(|id| !is_supervisor_alive(&self.home, *id));
            found.push(Msg::OrphansFound(orphans.collect()));
        }
        if let Some(shown) = model.shown.as_ref().filter(|shown| shown.task.activity.leading_call().is_some())
            && is_due(self.processes_counted, if shown.processes == Known::Unknown { 1 } else { PROCESS_COUNT_SECS })
        {
            self.processes_counted = Some(model.now);
            found.push(Msg::ProcessesCounted(platform::own_processes(&tasks::marker(&self.home, shown.task.id))));
        }
        found
    }
}

fn read_output(reader: &Reader, task: TaskId, stretch: Stretch) -> Result<Page> {
    let (mut page, mut bytes) = (Page { stretch, pieces: Vec::new(), more: false }, 0);
    // What was in the window is read again whole, so that the view stays where it is.
    let limit = if matches!(stretch, Stretch::Again(_)) { 10 * PAGE_BYTES } else { PAGE_BYTES };
    let collect = |place, piece: Piece| {
        page.more = bytes >= limit;
        if page.more {
            return ControlFlow::Break(());
        }
        bytes += match &piece {
            Piece::Instruction(text) | Piece::Answer(AnswerPart::Text(text)) => text.len(),
            Piece::Answer(_) => 1,
        };
        page.pieces.push((place, piece));
        ControlFlow::Continue(())
    };
    match stretch {
        Stretch::Head => reader.output_after(task, Place(0), collect)?,
        Stretch::After(place) => reader.output_after(task, place, collect)?,
        Stretch::Again(place) => reader.output_after(task, Place(place.0 - 1), collect)?,
        Stretch::Tail => reader.output_before(task, None, collect)?,
        Stretch::Before(place) => reader.output_before(task, Some(place), collect)?,
    }
    page.pieces.sort_by_key(|(place, _)| *place);
    Ok(page)
}
