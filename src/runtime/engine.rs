//! The loop without its waiting. It is told the time and what happened, and hands back frames and commands.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use iocraft::Canvas;

use crate::evidence::Moment;
use crate::model::{Command, Loaded, Model, Msg, Surveyed};
use crate::subscriptions::{Ages, Pace, Source};
use crate::update::update;
use crate::view::view;

/// Reading one thing can show that another is lacking: the list, then the task, then pages of its Output.
const MOST_READS_A_FRAME: usize = 16;

pub struct Engine<S> {
    model: Model,
    pub source: S,
    pub pace: Pace,
    commands: VecDeque<Command>,
    arrived: Vec<Msg>,
}

pub struct Frame {
    pub canvas: Canvas,
    /// Whether it shows news or a tick, and so counts against the limit.
    pub live: bool,
}

impl<S: Source> Engine<S> {
    pub fn start(model: Model, source: S) -> Result<Self> {
        let mut engine = Self { model, source, pace: Pace::default(), commands: VecDeque::new(), arrived: Vec::new() };
        engine.input(Msg::Ticked(engine.model.now))?;
        Ok(engine)
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Takes what the user did, or the outcome of it. The next key must find the model complete, so it is filled now.
    pub fn input(&mut self, msg: Msg) -> Result<()> {
        self.apply(msg);
        self.pace.input_arrived();
        self.fill()
    }

    /// Takes news that came by another way than the store. It waits for a live frame like any other, unless it is the
    /// Diff that the user has just opened.
    pub fn announce(&mut self, msg: Msg) -> Result<()> {
        let is_awaited = self.model.shown.as_ref().is_some_and(|shown| shown.review.diff.is_none());
        if is_awaited && matches!(msg, Msg::Surveyed(Surveyed::Diff(..))) {
            return self.input(msg);
        }
        self.arrived.push(msg);
        self.pace.bell_rang();
        Ok(())
    }

    pub fn next_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    pub fn wait(&self, now: Moment) -> Option<Duration> {
        self.pace.wait(now, Ages::of(&self.model))
    }

    /// The frame that is due, if one is.
    pub fn frame(&mut self, now: Moment) -> Result<Option<Frame>> {
        let due = self.pace.take_due(now, Ages::of(&self.model));
        let mut news = Vec::new();
        if due.news {
            news = self.source.news(&self.model)?;
            news.append(&mut self.arrived);
        }
        let live = due.tick || !news.is_empty();
        if !live && !due.input {
            return Ok(None);
        }
        [Msg::Ticked(now)].into_iter().chain(news).for_each(|msg| self.apply(msg));
        self.fill()?;
        if live {
            self.source.probe(&self.model).into_iter().for_each(|msg| self.apply(msg));
        }
        Ok(Some(Frame { canvas: view(&self.model), live: self.pace.painted(now, live) }))
    }

    /// The model with every row and every probe in it, for a picture that is taken once.
    pub fn into_complete_model(mut self) -> Result<Model> {
        while self.model.list.loaded == Loaded::Partly {
            self.source.news(&self.model)?.into_iter().for_each(|msg| self.apply(msg));
        }
        self.fill()?;
        self.source.probe(&self.model).into_iter().for_each(|msg| self.apply(msg));
        Ok(self.model)
    }

    fn fill(&mut self) -> Result<()> {
        for _ in 0..MOST_READS_A_FRAME {
            let Some(msg) = self.source.lacking(&self.model)? else { break };
            self.apply(msg);
        }
        if self.model.list.loaded == Loaded::Partly {
            self.pace.bell_rang();
        }
        Ok(())
    }

    fn apply(&mut self, msg: Msg) {
        let (model, commands) = update(std::mem::take(&mut self.model), msg);
        self.model = model;
        self.commands.extend(commands);
    }
}
