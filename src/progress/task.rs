use serde::{Deserialize, Serialize};

use super::{Accounting, Activity, Observation, Phase, Progress, State, Summary};
use crate::evidence::{
    Disposal, Ending, Hold, Known, MessageId, Moment, Policy, SafeText, Seq, Session, Settlement, Source, TaskId,
    TaskSpec, WaitId, WaitKind,
};
use crate::watchdog::{Watch, WatchState};

/// The projection: the fold of a task's events, and the only source of live status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub spec: TaskSpec,
    pub created: Moment,
    /// The newest event's number, which is also the projection's revision.
    pub seq: Seq,
    pub source: Source,
    pub phase: Phase,
    pub phase_since: Moment,
    /// The commit that the work is measured against, once the worktree is ready.
    pub base: Option<SafeText>,
    pub session: Option<Session>,
    /// Whether the session holds a prompt, and so can be resumed.
    pub session_saved: bool,
    pub model: Known<SafeText>,
    pub run: Run,
    pub activity: Activity,
    pub proven: Option<Proven>,
    pub observation: Observation,
    pub watch: Watch,
    /// Open waits, oldest first.
    pub waits: Vec<Wait>,
    /// Messages that the agent has not taken yet, oldest first.
    pub inbox: Vec<Mail>,
    pub last_wait: WaitId,
    pub last_message: MessageId,
    pub attached: bool,
    /// Whether a supervisor ought to be alive. Only its lock tells whether it is.
    pub supervised: bool,
    pub summary: Option<Summary>,
    /// The summaries of earlier generations, oldest first.
    pub earlier: Vec<Summary>,
    pub disposal: Option<Disposal>,
    /// Whether the worktree was removed by `discard` or `clean`.
    pub worktree_removed: bool,
}

/// What belongs to one generation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub opened: Moment,
    pub stage: Stage,
    pub usage: Accounting,
    /// The usage when the user last lifted a hold on a budget, from which the limits count again.
    pub usage_at_grant: Accounting,
    pub settled: Option<Settlement>,
    pub request: Option<Request>,
    pub work: Option<Work>,
    pub verify_failures: u32,
    pub tools_started: u64,
    pub tools_failed: u64,
    pub continuations: u32,
    pub holds: u32,
    pub skipped_lines: u64,
    /// Agent events that arrived under an old tuple or after the ending.
    pub late_events: u64,
    /// Of earlier generations too, since none is ever sent again.
    pub undelivered: Vec<MessageId>,
    pub(super) last_known_phase: Option<Phase>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Queued,
    Preparing,
    /// The worktree is ready and the agent is about to start.
    Prepared,
    Started,
}

/// A command that was accepted and is not carried out yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    Cancel,
    Retry,
}

/// The committed result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub commit: SafeText,
    /// Whether it differs from the base.
    pub changed: bool,
    /// Whether the verify command passed on exactly this commit.
    pub verified: bool,
}

/// The newest meaningful progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proven {
    pub seq: Seq,
    pub kind: Progress,
    pub at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub id: WaitId,
    pub kind: WaitKind,
    pub since: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mail {
    pub id: MessageId,
    /// The wait that it answers, unless it is a message of the user's own accord.
    pub answers: Option<WaitId>,
}

impl Task {
    /// The projection of a history that holds only `LifecycleEvent::Created`.
    pub fn new(id: TaskId, spec: TaskSpec, policy: Policy, at: Moment) -> Self {
        Self {
            id,
            spec,
            created: at,
            seq: Seq(1),
            source: Source::FIRST,
            phase: Phase::Queued,
            phase_since: at,
            base: None,
            session: None,
            session_saved: false,
            model: Known::Unknown,
            run: Run { opened: at, ..Run::default() },
            activity: Activity::default(),
            proven: None,
            observation: Observation::default(),
            watch: Watch::new(policy, at),
            waits: Vec::new(),
            inbox: Vec::new(),
            last_wait: WaitId(0),
            last_message: MessageId(0),
            attached: false,
            supervised: false,
            summary: None,
            earlier: Vec::new(),
            disposal: None,
            worktree_removed: false,
        }
    }

    pub fn name(&self) -> &SafeText {
        &self.spec.name
    }

    pub fn ending(&self) -> Option<Ending> {
        self.summary.as_ref().map(|summary| summary.ending)
    }

    pub fn state(&self) -> State {
        match (self.ending(), self.run.stage) {
            (Some(Ending::Done), _) => State::Done,
            (Some(Ending::Failed(_)), _) => State::Failed,
            (Some(Ending::Cancelled), _) => State::Cancelled,
            _ if !self.waits.is_empty() => State::Waiting,
            (None, Stage::Queued) => State::Queued,
            (None, Stage::Preparing | Stage::Prepared) => State::Preparing,
            (None, Stage::Started) => State::Running,
        }
    }

    /// The code of a failure or of a hold.
    pub fn reason(&self) -> Option<&'static str> {
        match self.ending() {
            Some(Ending::Failed(reason)) => Some(reason.as_str()),
            Some(_) => None,
            None => self.watch.hold.map(Hold::as_str),
        }
    }

    /// The first rule that applies wins.
    pub(super) fn derive_phase(&self) -> Phase {
        match (self.state(), self.watch.state) {
            (State::Done, _) => Phase::Done,
            (State::Failed, _) => Phase::Failed,
            (State::Cancelled, _) => Phase::Cancelled,
            (_, WatchState::Stalled) => Phase::Stalled,
            (_, WatchState::Fencing) => Phase::Fencing,
            (_, WatchState::Resuming) => Phase::Resuming,
            (_, WatchState::Suspect) => Phase::Suspect,
            (State::Waiting, _) => Phase::WaitingUser,
            (State::Queued, _) => Phase::Queued,
            (State::Preparing, _) => Phase::Preparing,
            (State::Running, _) if self.watch.limited_until_ms.is_some() => Phase::WaitingProvider,
            (State::Running, _) => self.activity.phase(),
        }
    }
}
