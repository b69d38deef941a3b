use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::control::{accept, hand_to_supervisor, take_back_abandoned, take_lock};
use super::start::check_room;
use super::{Context, TaskEnvironment, refuse_inside_task};
use crate::error::user_error;
use crate::evidence::{Hold, TaskId};
use crate::lifecycle;
use crate::recording::receipts;
use crate::store::{Doorbell, Piece, Store, is_supervisor_alive};

/// Hands the session and the terminal to the agent's own interface, and takes them back when that exits.
pub fn attach(context: &Context, id: TaskId) -> Result<()> {
    refuse_inside_task("attach")?;
    let (home, bell) = (&context.home, Doorbell::for_viewer(&context.home)?);
    let store = Store::open(home)?;
    let task = store.task(id)?;
    let installed = store.settings(id)?.installed_agent(Some(task.spec.agent.as_str()))?;
    let args = task.session.as_ref().map(installed.agent.attach_args);
    if args == Some(None) {
        let hint = format!("Talk to it with `worktend say {} TEXT`.", task.name());
        return Err(user_error(format!("{} has no interface that can open this session", installed.agent.title), hint));
    }
    hand_to_supervisor(&store, id, |change| {
        take_back_abandoned(change)?;
        accept(change, lifecycle::attach(change.task()))
    })?;
    // The supervisor fences its process and leaves; only then is the session free.
    while store.task(id)?.supervised && is_supervisor_alive(home, id) {
        bell.wait(Some(Duration::from_secs(1)));
    }

    let task = store.task(id)?;
    let responses = || task.session.as_ref().map(|session| receipts(installed.agent, session, 0).len());
    let responses_before = responses();
    let session = take_lock(home, &task).and_then(|_held| {
        if task.supervised || task.watch.hold == Some(Hold::Unkillable) {
            return Err(user_error("the task's old process could not be stopped", "See `worktend logs` for it."));
        }
        let mut command = Command::new(&installed.program);
        command.args(&installed.leading_args).args(args.flatten().unwrap_or_default());
        let environment = TaskEnvironment::of(home, &task);
        environment.set_variables(command.current_dir(&task.spec.worktree));
        environment.marker.apply(&mut command);
        // Ctrl-C belongs to the agent, and must not keep us from taking the session back.
        let ignoring = signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::new(AtomicBool::new(false)))?;
        let status = command.status();
        signal_hook::low_level::unregister(ignoring);
        status.with_context(|| format!("cannot start {}", installed.program.display()))
    });
    // The new supervisor fences whatever the interface left behind, and counts what it used.
    let took_a_turn = responses() > responses_before;
    hand_to_supervisor(&store, id, |change| {
        if took_a_turn && (change.task().summary.is_none() || check_room(change.store).is_ok()) {
            change
                .put_output(&Piece::Instruction("(Turns in the agent's own interface are not shown here.)".into()))?;
            change.put_occasion("Add the work done in the agent's own interface")?;
            accept(change, Ok(lifecycle::after_attached_turn(change.task())))?;
        }
        accept(change, Ok(lifecycle::detach(change.task())))
    })?;
    match session?.code() {
        // Ctrl-C is an ordinary way out.
        None | Some(0 | 130) => Ok(()),
        Some(code) => Err(user_error(
            format!("{} left with exit code {code}; the session is back with Worktend", installed.agent.title),
            format!("Check that `{}` starts by itself in a shell.", installed.program.display()),
        )),
    }
}
