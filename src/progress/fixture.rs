//! A task on a virtual clock, for the tests of the pure parts.

use super::{Counted, Task, Verdict};
use crate::evidence::{
    AgentEvent, CallId, Change, Cost, Event, Known, LifecycleEvent, Moment, Money, ObservedEvent, Policy, ProviderWait,
    Receipt, ReceiptKey, SafeText, Session, Source, Stamped, TaskId, TaskSpec, Tokens, ToolCall, ToolClass,
};

/// 2027-01-02T10:00:00Z.
pub const START: Moment = Moment { wall_ms: 1_798_884_000_000, awake_ms: 1_000_000, boot: 1 };

#[derive(Clone, Debug)]
pub struct Timeline {
    pub task: Task,
    pub now: Moment,
    pub history: Vec<Stamped>,
    counted: Counted,
}

impl Timeline {
    pub fn queued(id: i64, name: &str) -> Self {
        let spec = TaskSpec {
            name: SafeText::new(name),
            agent: SafeText::new("pi"),
            agent_title: SafeText::new("Pi"),
            repo: "/src/shop".into(),
            worktree: format!("/state/worktrees/shop/{name}").into(),
            branch: format!("worktend/{name}"),
            target: Some("main".to_owned()),
            ..TaskSpec::default()
        };
        let task = Task::new(TaskId(id), spec, Policy::default(), START);
        Self { task, now: START, history: Vec::new(), counted: Counted::new() }
    }

    /// A task whose agent has started and saved its session, with nothing open.
    pub fn running(id: i64, name: &str) -> Self {
        let mut timeline = Self::queued(id, name);
        timeline
            .then(LifecycleEvent::Supervised(true))
            .then(LifecycleEvent::Admitted)
            .then(LifecycleEvent::Prepared { base: SafeText::new("4f2a9c1e") })
            .then(LifecycleEvent::ProcessStarted)
            .then(AgentEvent::SessionIdentified(Session { id: SafeText::new("0198-session"), file: None }))
            .then(AgentEvent::SessionSaved);
        timeline
    }

    pub fn after_secs(&mut self, secs: u64) -> &mut Self {
        self.now = self.now.plus_secs(secs);
        self
    }

    pub fn then(&mut self, event: impl Into<Event>) -> &mut Self {
        self.from(self.task.source, event);
        self
    }

    pub fn from(&mut self, source: Source, event: impl Into<Event>) -> Verdict {
        let stamped = Stamped { source, at: self.now, event: event.into() };
        let verdict = self.task.apply(&stamped, &mut self.counted);
        self.history.push(stamped);
        verdict
    }
}

pub const REQUEST: AgentEvent = AgentEvent::RequestStarted { reason: Known::Is(ProviderWait::Request) };

pub fn tool(id: &str, name: &str, class: ToolClass) -> AgentEvent {
    let (call, name) = (CallId::new(id), SafeText::label(name));
    AgentEvent::ToolStarted(ToolCall { call, name, class, path: None, timeout_secs: None })
}

pub fn finished(id: &str) -> AgentEvent {
    AgentEvent::ToolFinished { call: CallId::new(id), failed: false }
}

pub fn receipt(id: &str, input: u64, output: u64, usd: f64) -> AgentEvent {
    let (tokens, cost) = (Tokens { input, output, ..Tokens::default() }, Cost::Reported(Money::from_usd(usd)));
    AgentEvent::Receipt(Receipt { key: ReceiptKey::of(&[id]), tokens, cost, model: Known::Unknown })
}

pub fn changed(path: &str, byte_delta: i64) -> ObservedEvent {
    let (path, digest) = (SafeText::label(path), Known::Is(SafeText::new("9b1f03c2d4e5")));
    ObservedEvent::Changed(Change { path, byte_delta: Known::Is(byte_delta), digest, writes: 1, changed_files: 1 })
}
