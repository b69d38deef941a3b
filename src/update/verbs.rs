//! The start of each command: the dialog that asks for its text or for a yes.

use super::actions::tell;
use super::dialogs::open;
use super::review;
use crate::evidence::WaitKind;
use crate::model::{Command, Dialog, Job, Matter, Model, Purpose, Tone, Verb};
use crate::progress::Task;

pub fn new_task(model: &mut Model) {
    let Some(repo) = &model.setup.repo else { return tell(model, "Open Worktend in a repository to start a task") };
    model.choices.include_dirty = false;
    open(model, Dialog::new(Purpose::NewTask, format!("New task in {repo}"), Vec::new()));
}

pub fn clean(model: &mut Model) -> Command {
    let mut dialog = Dialog::new(Purpose::Clean, "Remove the worktrees of merged tasks?", Vec::new());
    dialog.busy = true;
    open(model, dialog);
    Command::Run(Purpose::Clean, Job::Clean { dry_run: true })
}

/// It asks first only when something would be lost.
pub fn quit(model: &mut Model) -> Option<Command> {
    let loss = if let Some((task, _)) = model.comments.iter().find(|(_, comments)| !comments.is_empty()) {
        let name = model.list.row(*task).map_or("another task", |row| row.name.as_str());
        format!("Comments on {name} that you have not sent would be lost.")
    } else if model.jobs_running > 0 {
        "A command is still running. A merge that is verifying would be stopped, and would land nothing.".to_owned()
    } else {
        return Some(Command::Quit);
    };
    open(model, Dialog::new(Purpose::Quit, "Quit?", vec![Tone::Plain.says(loss)]));
    None
}

pub fn begin(model: &mut Model, verb: Verb) -> Option<Command> {
    if let Some(why) = model.refusal(verb) {
        tell(model, why);
        return None;
    }
    if let Some(session) = model.list.selected_session() {
        // The session remembers the edits that it left uncommitted.
        model.choices.include_dirty = true;
        let mut dialog = Dialog::new(Purpose::TakeUp, format!("Take up {}", session.name()), Vec::new());
        dialog.matter = Matter::Session(session.id.clone());
        open(model, dialog);
        return None;
    }
    let task = &model.shown.as_ref()?.task;
    let (id, name) = (task.id, task.name());
    let ask = |purpose, title: String, text: &str| Dialog::new(purpose, title, vec![Tone::Plain.says(text)]);
    let dialog = match verb {
        Verb::Answer => return answer(model),
        Verb::Merge => return review::begin_merge(model),
        Verb::Logs => {
            let mut dialog = Dialog::new(Purpose::Logs(id), format!("The end of the logs of {name}"), Vec::new());
            dialog.top = usize::MAX;
            open(model, dialog);
            return Some(Command::Run(Purpose::Logs(id), Job::ReadLogs(id)));
        }
        Verb::Discard => ask(
            Purpose::Discard(id),
            format!("Discard {name}?"),
            "It is stopped if it runs. Its work is saved under a git ref, then its worktree and branch are removed. \
             Files that git ignores are deleted.",
        ),
        Verb::CopyPath => {
            let path = task.spec.worktree.to_string_lossy().into_owned();
            model.notice = Some(Tone::Good.says("Copied the worktree's path"));
            return Some(Command::Copy(path));
        }
        Verb::Say => {
            Dialog::new(Purpose::Say(id), format!("Say to {name}"), vec![Tone::Muted.says(effect_of_say(task))])
        }
        Verb::Cancel => ask(
            Purpose::Cancel(id),
            format!("Cancel {name}?"),
            "The agent and everything that it started are stopped. The worktree is kept.",
        ),
        Verb::Resume => ask(
            Purpose::Resume(id),
            format!("Resume {name}?"),
            "Whatever still runs is stopped first. The agent then continues in the same session.",
        ),
        Verb::Retry => ask(
            Purpose::Retry(id),
            format!("Retry {name}?"),
            "The agent starts over from the prompt in a new session, and remembers nothing of this one.",
        ),
        Verb::Attach => ask(
            Purpose::Attach(id),
            format!("Attach to {name}?"),
            "Whatever still runs is stopped, and the agent's own interface opens the session. Leave it to come back.",
        ),
    };
    open(model, dialog);
    None
}

fn effect_of_say(task: &Task) -> &'static str {
    match task.ending() {
        Some(_) => "It has ended, so this is a follow-up in the same session.",
        None => "This steers the agent while it works.",
    }
}

fn answer(model: &mut Model) -> Option<Command> {
    let task = &model.shown.as_ref()?.task;
    let (id, wait) = (task.id, *task.waits.first()?);
    let (purpose, title) = match wait.kind {
        WaitKind::Approval => (Purpose::Approval(id, wait.id), format!("{} asks for approval", task.name())),
        WaitKind::Question => (Purpose::Question(id, wait.id), format!("{} asks", task.name())),
    };
    let mut dialog = Dialog::new(purpose, title, Vec::new());
    // Nothing can be approved before it is shown.
    dialog.busy = wait.kind == WaitKind::Approval;
    open(model, dialog);
    Some(Command::Run(purpose, Job::ReadRequest(id, wait.id)))
}
