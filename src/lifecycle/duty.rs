//! What a task's supervisor must do next. It follows from the projection alone, so any successor agrees.

use crate::evidence::{
    Ending, Event, FenceCause, Hold, Known, LifecycleEvent, Moment, Policy, Reason, Settlement, WatchdogEvent,
};
use crate::progress::{Mail, Request, Stage, Task};
use crate::watchdog::{self, Process, WatchState};

/// How often a failed verify goes back to the agent before the task fails.
pub const VERIFY_FEEDBACK_ROUNDS: u32 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Duty {
    /// Store this decision, then ask again.
    Record(Event),
    AwaitTurn,
    Prepare,
    Launch,
    /// Pass the agent's events on until something else is due.
    Watch,
    /// Stop a settled agent and all that it started.
    Stop,
    Fence,
    Commit,
    Verify,
    /// Wait for this Unix time in milliseconds.
    Sleep(i64),
    /// Nothing happens until the user acts.
    Leave,
}

/// The settings that bear on a duty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub verify: bool,
    pub wait_for_usage_limit: bool,
    pub policy: Policy,
}

pub fn duty(task: &Task, terms: Terms, now: Moment) -> Duty {
    let watch = &task.watch;
    match (watch.process, task.run.request) {
        _ if task.summary.is_some() || watch.hold == Some(Hold::Unkillable) => Duty::Leave,
        (Process::Fencing(_), _) => Duty::Fence,
        (Process::Running, _) => while_running(task, now),
        (_, Some(Request::Cancel)) => end(Ending::Cancelled),
        (_, Some(Request::Retry)) => {
            record(LifecycleEvent::AttemptOpened { same_session: false, policy: terms.policy })
        }
        _ if task.attached || watch.hold.is_some() || !task.waits.is_empty() => Duty::Leave,
        (Process::Due, _) => match task.run.stage {
            Stage::Queued => Duty::AwaitTurn,
            Stage::Preparing => Duty::Prepare,
            Stage::Prepared | Stage::Started => task.spent_budget().map_or(Duty::Launch, hold),
        },
        (Process::Fenced(_) | Process::Stopped, _) => once_gone(task, terms, now),
    }
}

/// Whether nothing of the task runs, and nothing will until its user acts.
pub fn needs_nobody(task: &Task) -> bool {
    task.watch.leases.is_empty() && duty(task, Terms::default(), Moment::default()) == Duty::Leave
}

/// What a new supervisor records first: whatever its predecessor left running is fenced.
pub fn takeover(task: &Task) -> Option<Event> {
    let busy = task.watch.process == Process::Running || !task.watch.leases.is_empty();
    busy.then_some(WatchdogEvent::FenceOpened(FenceCause::SupervisorDied).into())
}

fn while_running(task: &Task, now: Moment) -> Duty {
    let settled = task.run.settled.is_some();
    if task.watch.attested == Known::Is(false) {
        record(WatchdogEvent::FenceOpened(FenceCause::Attestation))
    } else if settled && task.inbox.is_empty() && task.waits.is_empty() {
        Duty::Stop
    } else if !settled && task.spent_budget().is_some() {
        record(WatchdogEvent::FenceOpened(FenceCause::Budget))
    } else {
        watchdog::due(&task.watch, now).map_or(Duty::Watch, record)
    }
}

fn once_gone(task: &Task, terms: Terms, now: Moment) -> Duty {
    let watch = &task.watch;
    if watch.attested == Known::Is(false) {
        return hold(Hold::Attestation);
    }
    // An answer that was handed to a process which then hung is part of an ordinary, charged resume.
    let answered_since = |mail: &Mail| mail.answers.is_some();
    if task.inbox.iter().any(answered_since) && watch.state == WatchState::Active {
        return record(LifecycleEvent::AttemptOpened { same_session: task.session_saved, policy: terms.policy });
    }
    match task.run.settled {
        None => task.spent_budget().map_or_else(|| recover(task), hold),
        // With nothing proven, no agent of ours has run: the user spent it while attached.
        Some(Settlement::Completed) if let Some(budget) = task.proven.and(task.spent_budget()) => hold(budget),
        Some(Settlement::Completed) if !task.inbox.is_empty() => record(WatchdogEvent::Reopened),
        Some(Settlement::Completed) => match &task.run.work {
            None => Duty::Commit,
            Some(work) if terms.verify && !work.verified => Duty::Verify,
            Some(_) => end(Ending::Done),
        },
        Some(Settlement::Aborted) => end(Ending::Failed(Reason::Refused)),
        Some(Settlement::Failed(reason)) => end(Ending::Failed(reason)),
        Some(Settlement::Limited { resets_at_ms }) => match watch.limited_until_ms {
            Some(until) if now.wall_ms >= until => record(WatchdogEvent::Reopened),
            Some(until) => Duty::Sleep(until),
            // A reset time in the past would make the task ask again at once, without end.
            None if terms.wait_for_usage_limit && resets_at_ms > now.wall_ms && task.session_saved => {
                record(WatchdogEvent::Limited { resets_at_ms })
            }
            None => end(Ending::Failed(Reason::RateLimit)),
        },
    }
}

fn recover(task: &Task) -> Duty {
    let never_spoke = task.session.is_none() && task.watch.process == Process::Fenced(FenceCause::AgentDied);
    match watchdog::recovery(&task.watch, task.session_saved) {
        WatchdogEvent::Held(Hold::Continuations) if never_spoke => end(Ending::Failed(Reason::Launch)),
        event => record(event),
    }
}

fn record(event: impl Into<Event>) -> Duty {
    Duty::Record(event.into())
}

fn end(ending: Ending) -> Duty {
    record(LifecycleEvent::Ended(ending))
}

fn hold(hold: Hold) -> Duty {
    record(WatchdogEvent::Held(hold))
}
