use serde::{Deserialize, Serialize};

use super::Lease;
use crate::evidence::{CallId, FenceCause, FenceReport, Hold, Known, Moment, Policy, WatchdogEvent, codes};

codes! {
    WatchState {
        Active = "Active",
        Suspect = "Suspect",
        Fencing = "Fencing",
        Resuming = "Resuming",
        Stalled = "Stalled",
    }
}

/// Where the attempt's agent process stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Process {
    /// None runs, and one is to be started.
    Due,
    Running,
    Fencing(FenceCause),
    Fenced(FenceCause),
    /// Stopped in good order after it settled.
    Stopped,
}

/// Computed here, stored with the projection, and recomputed nowhere else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadlines {
    pub proof: Moment,
    pub observed: Option<Moment>,
    /// How far observed changes have pushed suspicion past the proof deadline.
    pub extension_secs: u64,
    pub suspect: Moment,
    /// When a Suspect task is fenced, or held if a lease is open.
    pub escalate: Moment,
}

/// The watchdog's state for one attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    pub policy: Policy,
    pub state: WatchState,
    pub hold: Option<Hold>,
    pub process: Process,
    /// The last proven progress, or else the start of the process or the end of a rest.
    pub quiet_since: Moment,
    /// None while the watchdog rests or has nothing to watch.
    pub deadlines: Option<Deadlines>,
    pub leases: Vec<Lease>,
    pub continuations: u32,
    /// Continuations that the user granted beyond the policy's.
    pub granted: u32,
    pub attested: Known<bool>,
    pub probe_answered: Option<Moment>,
    pub last_fence: Option<FenceReport>,
    /// The Unix time in milliseconds at which a usage limit resets.
    pub limited_until_ms: Option<i64>,
    last_observed: Option<Moment>,
    suspected: Option<Moment>,
    resting_since: Option<Moment>,
}

impl Watch {
    pub fn new(policy: Policy, at: Moment) -> Self {
        Self {
            policy,
            state: WatchState::Active,
            hold: None,
            process: Process::Due,
            quiet_since: at,
            deadlines: None,
            leases: Vec::new(),
            continuations: 0,
            granted: 0,
            attested: Known::Unknown,
            probe_answered: None,
            last_fence: None,
            limited_until_ms: None,
            last_observed: None,
            suspected: None,
            resting_since: None,
        }
    }

    pub fn budget(&self) -> u32 {
        self.policy.max_continuations.saturating_add(self.granted)
    }

    pub fn may_continue(&self) -> bool {
        self.continuations < self.budget()
    }

    pub fn lease(&self, call: &CallId) -> Option<&Lease> {
        self.leases.iter().find(|lease| lease.call == *call)
    }

    pub fn process_started(&mut self, at: Moment) {
        self.process = Process::Running;
        self.limited_until_ms = None;
        self.restart_silence(at);
    }

    /// Meaningful progress from the current process. It lifts suspicion and a hold for silence.
    pub fn proven(&mut self, at: Moment) {
        self.restart_silence(at);
        if matches!(self.hold, None | Some(Hold::ToolLease)) {
            self.calm();
        }
    }

    pub fn observed(&mut self, at: Moment) {
        self.last_observed = Some(at);
    }

    pub fn open_lease(&mut self, call: CallId, declared_secs: Option<u64>, at: Moment) {
        self.leases.push(Lease::open(call, declared_secs, at, &self.policy));
    }

    /// Output past the cap renews nothing, so an endless tool stays held instead of flapping.
    pub fn tool_progressed(&mut self, call: &CallId, at: Moment) {
        let Some(lease) = self.leases.iter_mut().find(|lease| lease.call == *call) else { return };
        lease.renew(at, &self.policy);
        if at.has_reached(lease.cap) { self.restart_silence(at) } else { self.proven(at) }
    }

    /// Time spent waiting for the user counts neither as silence nor against a lease.
    pub fn set_resting(&mut self, resting: bool, at: Moment) {
        match (self.resting_since, resting) {
            (None, true) => {
                self.resting_since = Some(at);
                if self.state == WatchState::Suspect {
                    self.calm();
                }
            }
            (Some(since), false) => {
                self.resting_since = None;
                self.restart_silence(at);
                for lease in &mut self.leases {
                    let rested = at.since(since.later(lease.renewed));
                    (lease.renewed, lease.until, lease.cap) = (at, lease.until.plus(rested), lease.cap.plus(rested));
                }
            }
            _ => {}
        }
    }

    pub fn calm(&mut self) {
        (self.state, self.hold, self.suspected) = (WatchState::Active, None, None);
    }

    pub fn apply(&mut self, event: &WatchdogEvent, at: Moment) {
        match event {
            WatchdogEvent::Suspected => {
                (self.state, self.suspected, self.probe_answered) = (WatchState::Suspect, Some(at), None);
            }
            WatchdogEvent::FenceOpened(cause) => {
                (self.state, self.hold, self.process) = (WatchState::Fencing, None, Process::Fencing(*cause));
                self.leases.clear();
            }
            WatchdogEvent::Fenced(report) => {
                self.last_fence = Some(report.clone());
                self.process = match self.process {
                    Process::Fencing(cause) => Process::Fenced(cause),
                    _ => Process::Stopped,
                };
            }
            WatchdogEvent::ResumeCharged => self.charge(WatchState::Resuming),
            WatchdogEvent::RetryCharged => self.charge(WatchState::Active),
            WatchdogEvent::Reopened => {
                self.calm();
                (self.process, self.attested) = (Process::Due, Known::Unknown);
            }
            WatchdogEvent::Held(hold) => (self.state, self.hold) = (WatchState::Stalled, Some(*hold)),
            WatchdogEvent::Granted => {
                self.granted = self.granted.saturating_add(1);
                (self.limited_until_ms, self.attested) = (None, Known::Unknown);
                self.calm();
            }
            WatchdogEvent::Limited { resets_at_ms } => self.limited_until_ms = Some(*resets_at_ms),
        }
    }

    /// Stores the deadlines that follow from the state. The reducer calls it after every event.
    pub fn settle_deadlines(&mut self) {
        let watching = self.process == Process::Running || !self.leases.is_empty();
        self.deadlines = (watching && self.resting_since.is_none()).then(|| self.compute_deadlines());
    }

    fn compute_deadlines(&self) -> Deadlines {
        let policy = &self.policy;
        let proof = self.quiet_since.plus_secs(policy.meaningful_silence_secs.get());
        let limit = proof.plus_secs(policy.max_observed_only_extension_secs.get());
        let observed =
            self.last_observed.map(|at| at.plus_secs(policy.observed_activity_grace_secs.get()).earlier(limit));
        // A lease stands in for the proof deadline, unless something else has made progress since.
        let lease_is_newest = self.leases.iter().any(|lease| lease.renewed.has_reached(self.quiet_since));
        let suspect = (self.leases.iter().map(|lease| lease.until))
            .chain((!lease_is_newest).then_some(proof))
            .chain(observed)
            .reduce(Moment::later)
            .unwrap_or(proof);
        let escalate = match self.leases.iter().map(|lease| lease.cap).reduce(Moment::later) {
            Some(cap) => cap.later(suspect),
            None => (self.quiet_since.plus_secs(policy.fence_after_secs.get()))
                .later(self.suspected.unwrap_or(suspect).plus_secs(policy.probe_grace_secs.get())),
        };
        let extension_secs = observed.map_or(0, |observed| observed.since(proof).as_secs());
        Deadlines { proof, observed, extension_secs, suspect, escalate }
    }

    fn charge(&mut self, state: WatchState) {
        self.calm();
        self.continuations = self.continuations.saturating_add(1);
        (self.state, self.process, self.attested) = (state, Process::Due, Known::Unknown);
    }

    fn restart_silence(&mut self, at: Moment) {
        (self.quiet_since, self.last_observed) = (at, None);
    }
}
