//! When the next frame is due. It is told the time, so tests jump to each deadline.

use std::time::Duration;

use crate::evidence::Moment;
use crate::model::{Entry, Model};
use crate::view::layout::layout;

const INPUT_GAP_MS: u64 = 16;
const LIVE_GAP_MS: u64 = 100;
/// Other tasks' commits ring the same bell. A look that finds nothing spends no frame, but is not free.
const LOOK_GAP_MS: u64 = 20;

/// How often the ages on the screen change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ages {
    Never,
    EveryMinute,
    EverySecond,
}

impl Ages {
    pub fn of(model: &Model) -> Self {
        let is_recent = |at| model.now.since(at).as_secs() < 60;
        let ages = |entry| match entry {
            Entry::Task(row) if !row.state.has_ended() || is_recent(row.since) => Self::EverySecond,
            Entry::Session(session) if session.last_activity.get().is_some_and(is_recent) => Self::EverySecond,
            Entry::Task(_) | Entry::Session(_) => Self::EveryMinute,
            Entry::NoTasks | Entry::SessionsHeading => Self::Never,
        };
        let selected = model.list.position().and_then(|position| model.list.entry(position));
        model.list.visible(layout(model).list.body.height).chain(selected).map(ages).max().unwrap_or(Self::Never)
    }
}

/// What is due now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Due {
    /// Paint what the user did.
    pub input: bool,
    /// Read the news, and paint if there is any.
    pub news: bool,
    /// Paint the ages.
    pub tick: bool,
}

/// Times are readings of the awake clock, in milliseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    input: bool,
    rung: bool,
    last_input_frame: u64,
    last_live_frame: u64,
    next_live_frame: u64,
    last_look: u64,
}

impl Pace {
    pub fn input_arrived(&mut self) {
        self.input = true;
    }

    pub fn bell_rang(&mut self) {
        self.rung = true;
    }

    /// Once rung, further rings say nothing new, so they need not wake the loop.
    pub fn listens(&self) -> bool {
        !self.rung
    }

    /// How long until something is due. With nothing to wait for there is no timer.
    pub fn wait(&self, now: Moment, ages: Ages) -> Option<Duration> {
        let next = self.deadlines(ages).into_iter().flatten().min()?;
        Some(Duration::from_millis(next.saturating_sub(now.awake_ms)))
    }

    /// Takes what is due. Report the frame that follows with `painted`.
    pub fn take_due(&mut self, now: Moment, ages: Ages) -> Due {
        let [input, news, tick] = self.deadlines(ages).map(|at| at.is_some_and(|at| at <= now.awake_ms));
        // A tick would hold waiting news back for a whole gap, so it takes the news along.
        let news = news || (tick && self.rung);
        if news {
            (self.rung, self.last_look) = (false, now.awake_ms);
        }
        Due { input, news, tick }
    }

    /// A frame is live when it shows news or a tick. One that only answers input is not.
    /// Returns whether it counts against the limit: the opening frame answers a command, so it holds no news back.
    pub fn painted(&mut self, now: Moment, live: bool) -> bool {
        let counts = live && self.last_input_frame > 0;
        if live {
            let gap = if counts { LIVE_GAP_MS } else { 0 };
            (self.last_live_frame, self.next_live_frame) = (now.awake_ms, now.awake_ms + gap);
        }
        if std::mem::take(&mut self.input) {
            self.last_input_frame = now.awake_ms;
        }
        counts
    }

    fn deadlines(&self, ages: Ages) -> [Option<u64>; 3] {
        let live = self.next_live_frame;
        let period = match ages {
            Ages::Never => None,
            Ages::EveryMinute => Some(60_000),
            Ages::EverySecond => Some(1000),
        };
        [
            self.input.then_some(self.last_input_frame + INPUT_GAP_MS),
            self.rung.then_some(live.max(self.last_look + LOOK_GAP_MS)),
            period.map(|period| live.max((self.last_live_frame / period + 1) * period)),
        ]
    }
}
