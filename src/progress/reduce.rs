use std::collections::HashSet;

use super::{Accounting, Mail, Phase, Progress, Proven, Request, Run, Stage, Summary, Task, Wait, Work};
use crate::evidence::{
    AgentEvent, CallId, ContinuationEpoch, Disposal, Ending, Event, Hold, Known, LifecycleEvent, Moment, ObservedEvent,
    Policy, Receipt, ReceiptKey, SafeText, Session, Settlement, Source, Stamped, TaskId, TaskSpec, ToolCall, ToolClass,
    WatchdogEvent,
};
use crate::watchdog::{Process, Watch};

/// The keys of the receipts that a task has counted. They are kept apart so that the projection stays small.
pub type Counted = HashSet<ReceiptKey>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// Stored as quarantined evidence.
    Late,
    /// A receipt that was counted before. It takes no place in the history.
    Repeat,
}

impl Task {
    /// For an agent's process that is no stored task: a recording, a watched session or an edit turn.
    pub fn unsupervised(spec: TaskSpec, policy: Policy, at: Moment) -> Self {
        let mut task = Self::new(TaskId(0), spec, policy, at);
        task.apply_current(LifecycleEvent::ProcessStarted, at, &mut Counted::new());
        task
    }

    /// For an event that can only have come from the current source.
    pub fn apply_current(&mut self, event: impl Into<Event>, at: Moment, counted: &mut Counted) {
        self.apply(&Stamped { source: self.source, at, event: event.into() }, counted);
    }

    pub fn apply(&mut self, stamped: &Stamped, counted: &mut Counted) -> Verdict {
        let Stamped { source, at, event } = stamped;
        if matches!(event, Event::Agent(AgentEvent::Receipt(receipt)) if counted.contains(&receipt.key)) {
            return Verdict::Repeat;
        }
        self.seq = self.seq.next();
        let late = self.is_late(*source, event);
        let accountable = self.summary.is_none() && source.generation == self.source.generation;
        match event {
            Event::Agent(AgentEvent::Receipt(receipt)) if accountable => self.count(receipt, counted),
            Event::Agent(AgentEvent::Unattributed) if accountable => self.run.usage.unattributed = true,
            Event::Agent(_) if late => self.run.late_events += 1,
            Event::Observed(event @ ObservedEvent::Changed(_)) => {
                self.observation.apply(event, late, *at);
                if !late {
                    self.watch.observed(*at);
                }
            }
            _ if late => {}
            Event::Observed(event) => self.observation.apply(event, false, *at),
            Event::Agent(event) => self.apply_agent(event, *at),
            Event::Watchdog(event) => self.apply_watchdog(event, *at),
            Event::Lifecycle(event) => self.apply_lifecycle(event, *at),
        }
        if late {
            return Verdict::Late;
        }
        self.settle(*at);
        Verdict::Accepted
    }

    fn is_late(&self, source: Source, event: &Event) -> bool {
        use LifecycleEvent::{Attached, Disposed, GenerationOpened, LimitsSet, ReopenedSettled, Supervised};
        let ended = self.summary.is_some();
        let fenced = match self.watch.process {
            Process::Fencing(_) => true,
            // With the run settled no process follows, and the verify command may write.
            Process::Fenced(_) => self.run.settled.is_none(),
            Process::Due => self.run.stage == Stage::Started,
            Process::Running | Process::Stopped => false,
        };
        source != self.source
            || match event {
                Event::Agent(_) => ended || fenced,
                Event::Observed(ObservedEvent::Changed(_)) => ended || (fenced && !self.attached),
                Event::Observed(ObservedEvent::Reconciled { .. }) => ended,
                Event::Observed(_) | Event::Lifecycle(Supervised(_) | Attached(_) | LimitsSet { .. }) => false,
                Event::Lifecycle(GenerationOpened { .. } | ReopenedSettled(_) | Disposed(_)) => !ended,
                Event::Lifecycle(_) | Event::Watchdog(_) => ended,
            }
    }

    fn count(&mut self, receipt: &Receipt, counted: &mut Counted) {
        counted.insert(receipt.key);
        self.run.usage.add(receipt);
        self.model = receipt.model.clone().or(std::mem::take(&mut self.model));
    }

    fn apply_agent(&mut self, event: &AgentEvent, at: Moment) {
        match event {
            // A saved session is never replaced: a process that holds another one fails attestation.
            AgentEvent::SessionIdentified(session)
                if !self.session_saved || self.session.as_ref().is_some_and(|own| own.id == session.id) =>
            {
                let file = session.file.clone().or(self.session.take().and_then(|own| own.file));
                self.session = Some(Session { id: session.id.clone(), file });
            }
            AgentEvent::SessionSaved => self.session_saved = self.session.is_some(),
            AgentEvent::Attested { same } => self.watch.attested = Known::Is(*same),
            AgentEvent::ProbeAnswered => self.watch.probe_answered = Some(at),
            AgentEvent::Settled(settlement) => {
                self.run.settled = Some(*settlement);
                self.watch.proven(at);
            }
            AgentEvent::RequestStarted { .. } => self.run.settled = None,
            AgentEvent::Skipped { lines } => self.run.skipped_lines = self.run.skipped_lines.saturating_add(*lines),
            _ => {}
        }
        let Some(kind) = self.advance(event, at) else { return };
        self.proven = Some(Proven { seq: self.seq, kind, at });
        self.run.tools_started += u64::from(kind == Progress::ToolStarted);
        self.run.tools_failed += u64::from(matches!(event, AgentEvent::ToolFinished { failed: true, .. }));
    }

    /// Moves the open phases, and with them the leases and the silence.
    fn advance(&mut self, event: &AgentEvent, at: Moment) -> Option<Progress> {
        let progress = self.activity.apply(event, at);
        match event {
            _ if progress.is_none() => {}
            AgentEvent::ToolProgressed { call } => self.watch.tool_progressed(call, at),
            AgentEvent::ToolStarted(tool) => {
                self.watch.proven(at);
                self.watch.open_lease(tool.call.clone(), tool.timeout_secs, at);
            }
            _ => self.watch.proven(at),
        }
        progress
    }

    fn apply_watchdog(&mut self, event: &WatchdogEvent, at: Moment) {
        if *event == WatchdogEvent::Granted
            && matches!(self.watch.hold, Some(Hold::CostBudget | Hold::Unpriced | Hold::TokenBudget))
        {
            self.run.usage_at_grant = self.run.usage;
        }
        let stopped_in_order = self.watch.process == Process::Stopped;
        self.watch.apply(event, at);
        match event {
            WatchdogEvent::FenceOpened(_) => {
                self.next_process_epoch(at);
                // An interrupted verify may have changed the worktree, so the work is committed again.
                self.run.work = None;
            }
            // Nothing is resumed after these, so the task goes back to what it was doing.
            WatchdogEvent::Fenced(_) if self.run.settled.is_some() || !self.waits.is_empty() || self.attached => {
                self.watch.calm();
            }
            WatchdogEvent::ResumeCharged | WatchdogEvent::Reopened => {
                if stopped_in_order {
                    self.next_process_epoch(at);
                }
                self.source.continuation_epoch = ContinuationEpoch::next(self.source.continuation_epoch);
                self.run.settled = None;
            }
            WatchdogEvent::RetryCharged => self.open_attempt(self.source.next_attempt(), false, at),
            WatchdogEvent::Held(hold) => {
                self.run.holds += 1;
                // What is in the worktree when the hold is lifted must be committed and verified afresh.
                self.run.work.take_if(|_| *hold != Hold::ToolLease);
            }
            _ => {}
        }
        self.run.continuations +=
            u32::from(matches!(event, WatchdogEvent::ResumeCharged | WatchdogEvent::RetryCharged));
    }

    fn apply_lifecycle(&mut self, event: &LifecycleEvent, at: Moment) {
        match event {
            LifecycleEvent::Created { .. } => {}
            LifecycleEvent::Admitted => self.run.stage = Stage::Preparing,
            LifecycleEvent::Prepared { base } => {
                (self.run.stage, self.worktree_removed) = (Stage::Prepared, false);
                self.base = Some(base.clone());
            }
            LifecycleEvent::ProcessStarted => {
                (self.run.stage, self.run.work) = (Stage::Started, None);
                self.watch.process_started(at);
            }
            LifecycleEvent::AttemptOpened { same_session, policy } => {
                self.open_attempt(self.source.next_attempt(), *same_session, at);
                self.watch = Watch::new(*policy, at);
                self.run.request.take_if(|request| *request == Request::Retry);
                self.waits.clear();
                if !same_session {
                    (self.run.stage, self.run.verify_failures) = (Stage::Queued, 0);
                }
            }
            LifecycleEvent::GenerationOpened { same_session, policy } => self.reopen(*same_session, *policy, at),
            LifecycleEvent::ReopenedSettled(ending) => self.reopen_settled(*ending, at),
            LifecycleEvent::LimitsSet { max_cost, max_tokens } => {
                (self.spec.max_cost, self.spec.max_tokens) = (*max_cost, *max_tokens);
            }
            LifecycleEvent::CancelRequested => self.run.request = Some(Request::Cancel),
            LifecycleEvent::RetryRequested => self.run.request = self.run.request.or(Some(Request::Retry)),
            LifecycleEvent::WaitOpened { id, kind } => {
                self.last_wait = self.last_wait.max(*id);
                self.waits.push(Wait { id: *id, kind: *kind, since: at });
            }
            LifecycleEvent::WaitClosed { id, answer } => {
                self.waits.retain(|wait| wait.id != *id);
                if let Some(message) = answer {
                    self.post(Mail { id: *message, answers: Some(*id) });
                }
            }
            LifecycleEvent::MessageQueued(id) => self.post(Mail { id: *id, answers: None }),
            LifecycleEvent::MessageSettled { id, delivered } => {
                self.inbox.retain(|mail| mail.id != *id);
                // An agent that takes a message after settling has begun to work again.
                if *delivered { self.run.settled = None } else { self.run.undelivered.push(*id) }
            }
            LifecycleEvent::Committed { commit, changed } => {
                self.run.work = Some(Work { commit: commit.clone(), changed: *changed, verified: false });
            }
            LifecycleEvent::VerifyStarted => {
                self.advance(&AgentEvent::ToolStarted(verify_call()), at);
            }
            LifecycleEvent::VerifyProgressed => {
                self.advance(&AgentEvent::ToolProgressed { call: verify_call().call }, at);
            }
            LifecycleEvent::VerifyFinished { passed } => {
                self.advance(&AgentEvent::ToolFinished { call: verify_call().call, failed: !passed }, at);
                self.run.verify_failures += u32::from(!passed);
                self.run.work.iter_mut().for_each(|work| work.verified = *passed);
            }
            LifecycleEvent::Ended(ending) => self.end(*ending, at),
            LifecycleEvent::Attached(attached) => self.attached = *attached,
            LifecycleEvent::Supervised(supervised) => self.supervised = *supervised,
            LifecycleEvent::Disposed(Disposal::Cleaned) => self.worktree_removed = true,
            LifecycleEvent::Disposed(disposal) => {
                self.worktree_removed |= matches!(disposal, Disposal::Discarded { .. });
                self.disposal = Some(disposal.clone());
            }
        }
    }

    fn post(&mut self, mail: Mail) {
        self.last_message = self.last_message.max(mail.id);
        self.inbox.push(mail);
    }

    fn next_process_epoch(&mut self, at: Moment) {
        self.source.process_epoch = self.source.process_epoch.next();
        self.close_activity(at);
    }

    fn close_activity(&mut self, at: Moment) {
        let subagent = self.activity.calls.iter().any(|open| open.tool.class == ToolClass::Subagent);
        self.run.usage.unattributed |= self.activity.response.is_some() || subagent;
        self.run.usage.abandon_deferred();
        self.activity.abandon(at);
    }

    fn open_attempt(&mut self, source: Source, same_session: bool, at: Moment) {
        self.source = source;
        self.close_activity(at);
        (self.proven, self.observation.newest, self.run.settled) = (None, None, None);
        if !same_session {
            (self.session, self.session_saved) = (None, false);
        }
    }

    fn reopen(&mut self, same_session: bool, policy: Policy, at: Moment) {
        self.earlier.extend(self.summary.take());
        self.open_attempt(self.source.next_generation(), same_session, at);
        self.run = Run { opened: at, undelivered: std::mem::take(&mut self.run.undelivered), ..Run::default() };
        self.watch = Watch::new(policy, at);
        (self.activity.last_call, self.disposal) = (None, None);
        (self.observation.late_writes, self.observation.newest_late) = (0, None);
    }

    fn reopen_settled(&mut self, ending: Ending, at: Moment) {
        self.reopen(true, self.watch.policy, at);
        (self.run.stage, self.watch.process) = (Stage::Started, Process::Stopped);
        match ending {
            Ending::Failed(reason) => self.run.settled = Some(Settlement::Failed(reason)),
            Ending::Cancelled => self.run.request = Some(Request::Cancel),
            Ending::Done => self.run.settled = Some(Settlement::Completed),
        }
    }

    fn end(&mut self, ending: Ending, at: Moment) {
        let turn = std::mem::take(&mut self.activity.turn);
        self.close_activity(at);
        self.activity.turn = turn;
        self.activity.turn.stop_sampling();
        self.run.undelivered.extend(self.inbox.drain(..).map(|mail| mail.id));
        self.waits.clear();
        self.run.request = None;
        self.watch.calm();
        self.watch.process = Process::Stopped;
        self.summary = Some(Summary {
            generation: self.source.generation,
            ending,
            at,
            duration_ms: at.since(self.run.opened).as_millis() as u64,
            phase_at_end: self.run.last_known_phase.unwrap_or(self.phase),
            proven: self.proven,
            observed: self.observation.newest.clone(),
            usage: self.run.usage,
            work: self.run.work.clone(),
            continuations: self.run.continuations,
            holds: self.run.holds,
            late_writes: self.observation.late_writes,
        });
    }

    /// Stores what follows from the new state: leases, deadlines and the phase.
    fn settle(&mut self, at: Moment) {
        let calls = &self.activity.calls;
        self.watch.leases.retain(|lease| calls.iter().any(|open| open.tool.call == lease.call));
        self.watch.set_resting(!self.waits.is_empty() || self.attached, at);
        self.watch.settle_deadlines();
        let phase = self.derive_phase();
        if phase != self.phase {
            (self.phase, self.phase_since) = (phase, at);
        }
        // The fence that carries out a cancel is not what the task was doing.
        if phase != Phase::Unknown && self.run.request.is_none() && self.summary.is_none() {
            self.run.last_known_phase = Some(phase);
        }
    }

    /// The budget that this generation's usage has passed, if any.
    pub fn spent_budget(&self) -> Option<Hold> {
        let figures = |usage: &Accounting| {
            (usage.cost.get().unwrap_or_default().0, usage.tokens.get().unwrap_or_default().total())
        };
        let ((cost, tokens), (cost_before, tokens_before)) =
            (figures(&self.run.usage), figures(&self.run.usage_at_grant));
        if self.spec.max_cost.is_some_and(|limit| cost - cost_before > limit.0) {
            Some(Hold::CostBudget)
        } else if self.spec.max_cost.is_some() && self.run.usage.is_unpriced() && !self.run.usage_at_grant.is_unpriced()
        {
            Some(Hold::Unpriced)
        } else {
            self.spec.max_tokens.filter(|limit| tokens - tokens_before > *limit).map(|_| Hold::TokenBudget)
        }
    }
}

fn verify_call() -> ToolCall {
    let (call, name) = (CallId::new("worktend verify"), SafeText::new("verify"));
    ToolCall { call, name, class: ToolClass::Test, path: None, timeout_secs: None }
}
