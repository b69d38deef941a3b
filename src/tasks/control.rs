//! Commands on a task that exists. Each is accepted by the kernel in one transaction, then carried out by a supervisor.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::start::{check_room, check_text};
use super::{Context, Overrides, marker, refuse_inside_task};
use crate::agent_process::TERMINATE_GRACE;
use crate::error::user_error;
use crate::evidence::{Answer, LifecycleEvent, TaskId, WaitId, WaitKind};
use crate::home::{Home, open_private};
use crate::lifecycle::{self, Decision, Refusal};
use crate::platform;
use crate::progress::Task;
use crate::store::{
    Change, Piece, Reader, Store, Text, allowance, is_supervisor_alive, lock_within, ring_supervisor, supervisor_lock,
};
use crate::supervisor::keeper;
use crate::supervisor::mailbox::{self, MAILBOX_VARIABLE};

/// A supervisor that has said it leaves is gone within moments.
const LEAVING: Duration = Duration::from_secs(5);

pub fn cancel(context: &Context, id: TaskId) -> Result<Task> {
    command(context, id, |change| accept(change, lifecycle::cancel(change.task())))
}

/// Ends the task's processes without waiting for its supervisor to.
pub fn stop_processes(store: &Reader, id: TaskId) -> Result<()> {
    let spare = store.settings(id)?.spare_processes;
    Ok(platform::fence(&marker(&store.home, id), &spare, TERMINATE_GRACE).map(drop)?)
}

pub fn resume(context: &Context, id: TaskId, overrides: &Overrides) -> Result<Task> {
    refuse_inside_task("resume")?;
    command(context, id, |change| {
        let alive = change.task().supervised && is_supervisor_alive(&context.home, id);
        let (verify_before, settings) = (change.store.settings(id)?.verify, overrides.refresh_settings(change)?);
        let task = change.task();
        let verified_anew = lifecycle::verify_anew(task).filter(|_| settings.verify != verify_before);
        accept(change, verified_anew.map_or_else(|| lifecycle::resume(task, alive, settings.watchdog), Ok))
    })
}

pub fn retry(context: &Context, id: TaskId, overrides: &Overrides) -> Result<Task> {
    refuse_inside_task("retry")?;
    command(context, id, |change| {
        let policy = overrides.refresh_settings(change)?.watchdog;
        change.put_occasion("")?;
        accept(change, lifecycle::retry(change.task(), policy))?;
        let prompt = change.store.text(id, Text::Prompt)?.unwrap_or_default();
        change.put_output(&Piece::Instruction(prompt))
    })
}

/// Queues the text as the task's `last_message`. The projection tells when it is delivered, or that it was not.
pub fn say(context: &Context, id: TaskId, text: &str) -> Result<Task> {
    refuse_inside_task("say")?;
    check_text("message", text)?;
    command(context, id, |change| {
        let policy = match change.task().summary {
            Some(_) => Overrides::default().refresh_settings(change)?.watchdog,
            None => change.task().watch.policy,
        };
        let message = change.task().last_message.next();
        change.put_occasion(text)?;
        accept(change, lifecycle::say(change.task(), message, policy))?;
        change.put_message(message, &Answer::Text(text.to_owned()))?;
        change.put_output(&Piece::Instruction(text.to_owned()))
    })
}

pub fn answer(context: &Context, id: TaskId, wait: WaitId, answer: Answer) -> Result<Task> {
    refuse_inside_task("answer")?;
    command(context, id, |change| {
        let message = change.task().last_message.next();
        accept(change, lifecycle::answer(change.task(), wait, &answer, message))?;
        change.put_message(message, &answer)?;
        let request = change.store.text(id, Text::Request(wait))?.unwrap_or_default();
        match &answer {
            Answer::Text(text) => {
                check_text("answer", text)?;
                change.put_output(&Piece::Instruction(format!("Asked: {}\n{text}", request.trim())))
            }
            Answer::AllowAgain => change.put_text(Text::Note(&allowance(&request)), ""),
            Answer::Allow | Answer::Deny => Ok(()),
        }
    })
}

/// For an agent to run. It touches nothing but its task's mailbox.
pub fn ask(question: &str) -> Result<()> {
    let outside = || user_error("`worktend ask` was not run from inside a task", "It is for an agent to ask its user.");
    let mailbox = std::env::var_os(MAILBOX_VARIABLE).ok_or_else(outside)?;
    check_text("question", question)?;
    mailbox::post(Path::new(&mailbox), question)
}

fn command(context: &Context, id: TaskId, decide: impl FnOnce(&mut Change) -> Result<()>) -> Result<Task> {
    hand_to_supervisor(&Store::open(&context.home)?, id, |change| {
        let had_ended = change.task().summary.is_some();
        take_back_abandoned(change)?;
        decide(change)?;
        if had_ended { check_room(change.store) } else { Ok(()) }
    })
}

/// Stores a command and makes sure that a supervisor carries it out.
pub(super) fn hand_to_supervisor(
    store: &Store,
    id: TaskId,
    decide: impl FnOnce(&mut Change) -> Result<()>,
) -> Result<Task> {
    dismiss_idle_supervisor(store, id)?;
    let (task, lock) = store.change(id, |change| decide(change).and_then(|()| call_supervisor(change)))?;
    match lock {
        Some(lock) => keeper::spawn(&store.home, id, lock)?,
        None => ring_supervisor(&store.home, id),
    }
    Ok(task)
}

/// One that only watches for late writes makes way, so that the next agent gets this command's environment.
fn dismiss_idle_supervisor(store: &Store, id: TaskId) -> Result<()> {
    let is_idle = |task: &Task| task.supervised && !task.attached && lifecycle::needs_nobody(task);
    if is_idle(&store.task(id)?) {
        store.change(id, |change| match is_idle(change.task()) {
            true => change.record(LifecycleEvent::Supervised(false)),
            false => Ok(()),
        })?;
        ring_supervisor(&store.home, id);
    }
    // Awaited outside a transaction, since it may have a last one of its own to make.
    let is_leaving = |task: Task| !task.supervised && !task.attached && is_supervisor_alive(&store.home, id);
    let asked = Instant::now();
    while is_leaving(store.task(id)?) && asked.elapsed() < LEAVING {
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// An `attach` holds the task's lock. If it was killed, nobody has the session any more.
pub(super) fn take_back_abandoned(change: &mut Change) -> Result<()> {
    let task = change.task();
    match task.attached {
        true if is_supervisor_alive(&change.store.home, task.id) => Err(refusal(task, Refusal::Attached)),
        true => accept(change, Ok(lifecycle::detach(task))),
        false => Ok(()),
    }
}

/// Gives the task's lock if a keeper must be started. A supervisor leaves only in a transaction that
/// finds nothing to do, so one that has not left yet is sure to see this change.
pub(super) fn call_supervisor(change: &mut Change) -> Result<Option<File>> {
    let (home, task) = (&change.store.home, change.task());
    if task.supervised && is_supervisor_alive(home, task.id) {
        return Ok(None);
    }
    let lock = take_lock(home, task)?;
    change.record(LifecycleEvent::Supervised(true))?;
    Ok(Some(lock))
}

pub(super) fn take_lock(home: &Home, task: &Task) -> Result<File> {
    let lock = open_private(&supervisor_lock(home, task.id))?;
    if lock_within(&lock, LEAVING)? {
        return Ok(lock);
    }
    Err(user_error(format!("another process still holds {}", task.name()), "Try again in a moment."))
}

pub(super) fn accept(change: &mut Change, decision: Decision) -> Result<()> {
    let events = decision.map_err(|why| refusal(change.task(), why))?;
    events.into_iter().try_for_each(|event| change.record(event))
}

fn refusal(task: &Task, why: Refusal) -> anyhow::Error {
    let name = task.name();
    let (cause, hint) = match why {
        Refusal::Ended => (format!("has already ended as {}", task.phase), format!("See `worktend status {name}`.")),
        Refusal::AlreadyDone => ("is Done".into(), format!("Follow it up with `worktend say {name} TEXT`.")),
        Refusal::NotHeld => (format!("is not held: it is {}", task.phase), "There is nothing to resume.".into()),
        Refusal::Waiting => ("waits for an answer".into(), format!("See the request with `worktend answer {name}`.")),
        Refusal::Cancelling => ("is being cancelled".into(), format!("Try again after `worktend wait {name}`.")),
        Refusal::Attached => ("is open in the agent's own interface".into(), "Leave that first.".into()),
        Refusal::Discarded => ("has no worktree any more".into(), "Start a new task with `worktend run`.".into()),
        Refusal::NoSession => ("has no session yet".into(), "Try again once the agent has begun.".into()),
        Refusal::WaitClosed => ("no longer waits for that answer".into(), format!("See `worktend answer {name}`.")),
        Refusal::WrongAnswer(WaitKind::Approval) => {
            ("asks for approval".into(), "Answer with --allow or --deny.".into())
        }
        Refusal::WrongAnswer(WaitKind::Question) => ("asks a question".into(), "Answer with text, or --deny.".into()),
    };
    user_error(format!("{name} {cause}"), hint)
}
