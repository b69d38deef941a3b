//! What each of the user's commands does to a task, or why it cannot.

use crate::evidence::{
    Answer, Disposal, Ending, Event, FenceCause, Hold, LifecycleEvent, MessageId, Policy, Reason, WaitId, WaitKind,
    WatchdogEvent,
};
use crate::progress::{Request, Task};
use crate::watchdog::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Ended,
    AlreadyDone,
    NotHeld,
    Waiting,
    Cancelling,
    Attached,
    Discarded,
    NoSession,
    WaitClosed,
    WrongAnswer(WaitKind),
}

pub type Decision = Result<Vec<Event>, Refusal>;

const TAKE_OVER: Event = Event::Watchdog(WatchdogEvent::FenceOpened(FenceCause::Takeover));

pub fn cancel(task: &Task) -> Decision {
    if task.summary.is_some() {
        return Err(Refusal::Ended);
    }
    if task.run.request == Some(Request::Cancel) && task.watch.hold.is_none() {
        return Ok(Vec::new());
    }
    Ok(vec![LifecycleEvent::CancelRequested.into(), WatchdogEvent::FenceOpened(FenceCause::Cancel).into()])
}

/// Continues the session. `alive` tells whether a supervisor holds the task.
pub fn resume(task: &Task, alive: bool, policy: Policy) -> Decision {
    let watch = &task.watch;
    let busy = watch.process == Process::Running || !watch.leases.is_empty();
    match (task.ending(), watch.hold) {
        (Some(Ending::Done), _) if !task.worktree_removed => Err(Refusal::AlreadyDone),
        (Some(_), _) => reopen(task, task.session_saved, policy),
        (None, Some(hold)) if busy || hold == Hold::Unkillable => Ok(vec![WatchdogEvent::Granted.into(), TAKE_OVER]),
        (None, Some(_)) => Ok(vec![WatchdogEvent::Granted.into()]),
        (None, None) if watch.limited_until_ms.is_some() && watch.process != Process::Due => {
            Ok(vec![WatchdogEvent::Reopened.into()])
        }
        (None, None) if !task.waits.is_empty() && (alive || !busy) => Err(Refusal::Waiting),
        (None, None) if alive => Err(Refusal::NotHeld),
        // A new supervisor carries on from the store; only a spent budget needs the user's word.
        (None, None) => Ok(Vec::from_iter((!watch.may_continue()).then_some(WatchdogEvent::Granted.into()))),
    }
}

/// A task that failed only its verify command can be judged again as it is, with no word to the agent.
pub fn verify_anew(task: &Task) -> Option<Vec<Event>> {
    let is_due = task.ending() == Some(Ending::Failed(Reason::Verify)) && !task.worktree_removed;
    is_due.then(|| vec![LifecycleEvent::ReopenedSettled(Ending::Done).into()])
}

/// What follows from a turn that the agent took in its own interface. Nothing proves how that went, so an ended task
/// makes for the ending that it had. Requests from before the turn are stale.
pub fn after_attached_turn(task: &Task) -> Vec<Event> {
    match task.ending() {
        Some(ending) => verify_anew(task).unwrap_or_else(|| vec![LifecycleEvent::ReopenedSettled(ending).into()]),
        None => task.waits.iter().map(|wait| LifecycleEvent::WaitClosed { id: wait.id, answer: None }.into()).collect(),
    }
}

/// Starts over in a new session. The worktree keeps what is in it.
pub fn retry(task: &Task, policy: Policy) -> Decision {
    match task.ending() {
        Some(_) => reopen(task, false, policy),
        None if task.run.request == Some(Request::Cancel) => Err(Refusal::Cancelling),
        None => Ok(vec![LifecycleEvent::RetryRequested.into(), TAKE_OVER]),
    }
}

/// Steers an unfinished task, or follows up an ended one in its session.
pub fn say(task: &Task, message: MessageId, policy: Policy) -> Decision {
    let mut events = match task.ending() {
        Some(_) => reopen(task, task.session_saved, policy)?,
        None if task.run.request == Some(Request::Cancel) => return Err(Refusal::Cancelling),
        // Only the answer with its id wakes a wait, so a message would lie unread behind it.
        None if !task.waits.is_empty() => return Err(Refusal::Waiting),
        None => Vec::new(),
    };
    events.push(LifecycleEvent::MessageQueued(message).into());
    Ok(events)
}

pub fn answer(task: &Task, id: WaitId, answer: &Answer, message: MessageId) -> Decision {
    let wait = task.waits.iter().find(|wait| wait.id == id).ok_or(Refusal::WaitClosed)?;
    match (wait.kind, answer) {
        (WaitKind::Approval, Answer::Text(_)) | (WaitKind::Question, Answer::Allow | Answer::AllowAgain) => {
            Err(Refusal::WrongAnswer(wait.kind))
        }
        _ => Ok(vec![LifecycleEvent::WaitClosed { id, answer: Some(message) }.into()]),
    }
}

/// Takes the session from its process, so that the agent's own interface is the only one on it.
pub fn attach(task: &Task) -> Decision {
    if !task.session_saved {
        return Err(Refusal::NoSession);
    }
    if task.worktree_removed {
        return Err(Refusal::Discarded);
    }
    if task.run.request == Some(Request::Cancel) {
        return Err(Refusal::Cancelling);
    }
    let busy = task.watch.process == Process::Running || !task.watch.leases.is_empty();
    Ok([LifecycleEvent::Attached(true).into()].into_iter().chain(busy.then_some(TAKE_OVER)).collect())
}

/// Takes the session back. Being attached was the user's wish, so it costs no continuation.
pub fn detach(task: &Task) -> Vec<Event> {
    let interrupted = task.watch.process == Process::Fenced(FenceCause::Takeover)
        && task.summary.is_none()
        && task.run.settled.is_none()
        && task.waits.is_empty()
        && task.watch.hold.is_none();
    let reopened = interrupted.then_some(WatchdogEvent::Reopened.into());
    [LifecycleEvent::Attached(false).into()].into_iter().chain(reopened).collect()
}

fn reopen(task: &Task, same_session: bool, policy: Policy) -> Decision {
    if task.worktree_removed || matches!(task.disposal, Some(Disposal::Discarded { .. })) {
        return Err(Refusal::Discarded);
    }
    Ok(vec![LifecycleEvent::GenerationOpened { same_session, policy }.into()])
}
