//! The whole screen on a virtual clock: the shipped engine, fed by timelines instead of a store.

mod behaviour;
mod paging;
mod review;
mod scenes;
mod sessions;
mod snapshots;
mod throttle;

use std::collections::HashMap;

use anyhow::Result;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::{Engine, Frame};
use crate::evidence::{Moment, SafeText, TaskId};
use crate::model::{Choices, Command, Loaded, Model, Msg, Page, Point, Setup, Size, Stretch, Tab};
use crate::progress::Row;
use crate::progress::fixture::{START, Timeline};
use crate::store::{Piece, Place};
use crate::subscriptions::Source;
use crate::view::view;

const WIDE: Size = Size { width: 150, height: 30 };
const MEDIUM: Size = Size { width: 80, height: 24 };
const NARROW: Size = Size { width: 44, height: 24 };

#[derive(Default)]
struct Stage {
    timelines: Vec<Timeline>,
    /// Every task has the same Output.
    output: Vec<Piece>,
    told: HashMap<TaskId, Row>,
}

impl Stage {
    fn changed_rows(&mut self) -> Vec<Row> {
        let rows = self.timelines.iter().rev().map(|timeline| timeline.task.row());
        rows.filter(|row| self.told.insert(row.id, row.clone()).as_ref() != Some(row)).collect()
    }

    fn projection(&self, id: TaskId) -> Msg {
        Msg::Projected(Box::new(self.timelines[id.0 as usize - 1].task.clone()))
    }

    fn page(&self, stretch: Stretch) -> Page {
        let after = if let Stretch::After(place) = stretch { place.0 as usize } else { 0 };
        let pieces = (1..).map(Place).zip(&self.output).skip(after).map(|(place, piece)| (place, piece.clone()));
        Page { stretch, pieces: pieces.collect(), more: false }
    }
}

impl Source for Stage {
    fn lacking(&mut self, model: &Model) -> Result<Option<Msg>> {
        Ok(match &model.shown {
            _ if model.list.loaded == Loaded::Nothing => {
                self.told.clear();
                Some(Msg::Listed { rows: self.changed_rows(), last: true })
            }
            None => model.list.selected().map(|id| self.projection(id)),
            Some(shown) => {
                let stretch = shown.output.lacking(0).filter(|_| model.tab == Tab::Output);
                stretch.map(|stretch| Msg::OutputRead(self.page(stretch)))
            }
        })
    }

    fn news(&mut self, model: &Model) -> Result<Vec<Msg>> {
        let mut news = Vec::from_iter(Some(self.changed_rows()).filter(|rows| !rows.is_empty()).map(Msg::RowsChanged));
        if let Some(shown) = &model.shown {
            let newer = self.timelines[shown.task.id.0 as usize - 1].task.seq > shown.task.seq;
            news.extend(newer.then(|| self.projection(shown.task.id)));
            let page = shown.output.frontier().map(|stretch| self.page(stretch));
            news.extend(page.filter(|page| !page.pieces.is_empty()).map(Msg::OutputRead));
        }
        Ok(news)
    }

    fn probe(&mut self, _: &Model) -> Vec<Msg> {
        Vec::new()
    }
}

struct Bench<S = Stage> {
    engine: Engine<S>,
    now: Moment,
    /// Kept apart from the commands that the user gave.
    surveys: Vec<Command>,
}

impl Bench {
    /// The timelines' ids count up from 1. The last is at the top of the list.
    fn new(timelines: Vec<Timeline>, size: Size) -> Self {
        let now = timelines.iter().map(|timeline| timeline.now).fold(START, Moment::later);
        Self::on(Stage { timelines, ..Stage::default() }, size, now)
    }

    /// Changes a task as a supervisor would, and rings the bell.
    fn change(&mut self, id: i64, change: impl FnOnce(&mut Timeline) -> &mut Timeline) {
        let timeline = &mut self.engine.source.timelines[id as usize - 1];
        timeline.now = self.now;
        change(timeline);
        self.engine.pace.bell_rang();
    }
}

impl<S: Source> Bench<S> {
    fn on(source: S, size: Size, now: Moment) -> Self {
        let (repo, agents) = (Some(SafeText::new("shop")), vec!["pi", "codex"]);
        let setup = Setup { repo, agents, notify: true, opened: now, ..Setup::default() };
        let choices = Choices { agent: Some("pi"), ..Choices::default() };
        Self {
            engine: Engine::start(Model { setup, choices, size, now, ..Model::default() }, source).unwrap(),
            now,
            surveys: Vec::new(),
        }
    }

    fn model(&self) -> &Model {
        self.engine.model()
    }

    fn text(&self) -> String {
        view(self.model()).to_string().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    /// Jumps from deadline to deadline for this long, and returns each frame with its time.
    fn pass_ms(&mut self, ms: u64) -> Vec<(u64, Frame)> {
        let (end, mut frames) = (self.now.plus(std::time::Duration::from_millis(ms)), Vec::new());
        while let Some(due) =
            self.engine.wait(self.now).map(|wait| self.now.plus(wait)).filter(|due| end.has_reached(*due))
        {
            self.now = due;
            frames.extend(self.engine.frame(due).unwrap().map(|frame| (due.awake_ms, frame)));
        }
        self.now = end;
        frames
    }

    fn send(&mut self, msg: Msg) -> Vec<Command> {
        self.engine.input(msg).unwrap();
        self.commands()
    }

    fn commands(&mut self) -> Vec<Command> {
        let mut commands: Vec<_> = std::iter::from_fn(|| self.engine.next_command()).collect();
        self.surveys.extend(commands.extract_if(.., |command| matches!(command, Command::Survey(_))));
        commands
    }

    /// Each character is a key, as a terminal sends it.
    fn keys(&mut self, keys: &str) -> Vec<Command> {
        let key = |c| match c {
            '\r' => KeyCode::Enter.into(),
            '\t' => KeyCode::Tab.into(),
            '\x1b' => KeyCode::Esc.into(),
            '\x01'..='\x1a' => KeyEvent::new(KeyCode::Char((c as u8 + 96) as char), KeyModifiers::CONTROL),
            c => KeyCode::Char(c).into(),
        };
        keys.chars().flat_map(|c| self.send(Msg::Terminal(Event::Key(key(c))))).collect()
    }

    fn resize(&mut self, size: Size) {
        self.send(Msg::Terminal(Event::Resize(size.width as u16, size.height as u16)));
    }

    fn mouse(&mut self, kind: MouseEventKind, at: Point) -> Vec<Command> {
        let event = MouseEvent { kind, column: at.x as u16, row: at.y as u16, modifiers: KeyModifiers::NONE };
        self.send(Msg::Terminal(Event::Mouse(event)))
    }

    fn drag(&mut self, from: Point, to: Point) -> Vec<Command> {
        use MouseEventKind::{Down, Drag, Up};
        let steps = [(Down(MouseButton::Left), from), (Drag(MouseButton::Left), to), (Up(MouseButton::Left), to)];
        steps.into_iter().flat_map(|(kind, at)| self.mouse(kind, at)).collect()
    }

    fn click(&mut self, at: Point) -> Vec<Command> {
        self.drag(at, at)
    }

    #[track_caller]
    fn find(&self, text: &str) -> Point {
        let screen = self.text();
        let found = screen.lines().enumerate().find_map(|(y, row)| Some((y, row.split_once(text)?.0)));
        let Some((y, before)) = found else { panic!("no {text:?} in\n{screen}") };
        Point { x: crate::model::cells(before), y }
    }
}
