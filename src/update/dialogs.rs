//! An open dialog: its keys, and the command that it leads to.

use super::{choices, edit, review};
use crate::evidence::Answer;
use crate::model::{Action, Choices, Command, Dialog, Job, Matter, Model, Pick, Purpose, TextInput};
use crate::review::Late;
use crate::view::layout::dialog_layout;

pub fn open(model: &mut Model, mut dialog: Dialog) {
    dialog.input = model.drafts.get(&dialog.purpose).cloned().or(dialog.input);
    model.dialog = Some(dialog);
    choices::show(model);
}

pub fn close(model: &mut Model) {
    let Some(Dialog { purpose, input: Some(input), .. }) = model.dialog.take() else { return };
    if input.text().is_empty() {
        model.drafts.remove(&purpose);
    } else {
        model.drafts.insert(purpose, input);
    }
}

pub fn type_into(dialog: &mut Dialog, change: impl FnOnce(&mut TextInput)) {
    if let Some(input) = dialog.input.as_mut().filter(|_| !dialog.busy) {
        change(input);
        edit::match_files(dialog);
    }
}

pub fn scroll(model: &mut Model, by: isize) {
    let Some(dialog) = &mut model.dialog else { return };
    let layout = dialog_layout(model.size, dialog);
    let last_top = layout.rows.saturating_sub(layout.body.height);
    dialog.top = dialog.top.min(last_top).saturating_add_signed(by).min(last_top);
}

pub fn pick(model: &mut Model, change: impl FnOnce(&mut Pick)) {
    let Some(dialog) = &mut model.dialog else { return };
    let (last, height) = (dialog.body().len().saturating_sub(1), dialog_layout(model.size, dialog).body.height);
    if let Some(pick) = &mut dialog.pick {
        change(pick);
        pick.at = pick.at.min(last);
        dialog.top = dialog.top.max((pick.at + 1).saturating_sub(height)).min(pick.at);
    }
}

pub fn perform(model: &mut Model, action: Action) -> Option<Command> {
    let dialog = model.dialog.as_mut()?;
    match (action, dialog.purpose) {
        (Action::Close, _) => close(model),
        (Action::Move(motion), _) => {
            let by = motion.rows(dialog_layout(model.size, dialog).body.height);
            match dialog.pick {
                Some(_) => pick(model, |pick| pick.at = pick.at.saturating_add_signed(by)),
                None => scroll(model, by),
            }
        }
        _ if dialog.busy => {}
        (Action::NewLine, _) => dialog.input.as_mut()?.insert("\n"),
        (Action::OpenEditor, _) => return Some(Command::OpenEditor(dialog.input.as_ref()?.text().to_owned())),
        (Action::Mark, _) => pick(model, |pick| pick.mark = pick.mark.xor(Some(pick.at))),
        (Action::NextStrategy | Action::NextAgent | Action::ToggleDirty, _) => choices::change(model, action),
        (Action::Submit, Purpose::Quit) => return Some(Command::Quit),
        (Action::Submit, Purpose::Comment(task, _)) => review::keep_comment(model, task),
        (Action::Submit, Purpose::ChooseLines) => edit::ask_for_instruction(model),
        (_, purpose) => {
            let job = job(dialog, action, model.choices)?;
            dialog.busy = true;
            return Some(Command::Run(purpose, job));
        }
    }
    None
}

fn job(dialog: &Dialog, action: Action, choices: Choices) -> Option<Job> {
    use {Action::*, Purpose as For};
    let text = || Some(dialog.input.as_ref()?.text().to_owned()).filter(|text| !text.trim().is_empty());
    let merge = |task, message, late| Job::Merge { task, strategy: choices.strategy, message, late };
    Some(match (dialog.purpose, action, &dialog.matter) {
        (For::NewTask, Submit, _) => Job::Start(text()?, choices),
        (For::TakeUp, Submit, Matter::Session(id)) => {
            Job::TakeUp { session: id.clone(), prompt: text()?, include_dirty: choices.include_dirty }
        }
        (For::Say(task), Submit, _) => Job::Say(task, text()?),
        (For::SendComments(task), Submit, Matter::Message(message)) => Job::Say(task, message.clone()),
        (For::Question(task, wait), Submit, _) => Job::Answer(task, wait, Answer::Text(text()?)),
        (For::Approval(task, wait), Submit, _) => Job::Answer(task, wait, Answer::Allow),
        (For::Approval(task, wait), AllowAgain, _) => Job::Answer(task, wait, Answer::AllowAgain),
        (For::Approval(task, wait) | For::Question(task, wait), Deny, _) => Job::Answer(task, wait, Answer::Deny),
        (For::Cancel(task), Submit, _) => Job::Cancel(task),
        (For::Resume(task), Submit, _) => Job::Resume(task),
        (For::Retry(task), Submit, _) => Job::Retry(task),
        (For::Attach(task), Submit, _) => Job::Attach(task),
        (For::Merge(task), Submit, _) => merge(task, text()?, Late::Stop),
        (For::IncludeLate(task), Submit | Deny, Matter::Message(message)) => {
            merge(task, message.clone(), if action == Submit { Late::Include } else { Late::Leave })
        }
        (For::HandOver(task), Submit, Matter::Blocked(blocked)) => Job::HandOver(task, blocked.clone()),
        (For::Discard(task), Submit, _) => Job::Discard(task),
        (For::Clean, Submit, _) => Job::Clean { dry_run: false },
        (For::ChooseFile, Submit, _) => Job::ReadFile(edit::chosen_file(dialog)?),
        (For::Instruct, Submit, Matter::Passage(file, lines)) => {
            Job::Edit { file: file.clone(), lines: *lines, instruction: text()?, agent: choices.agent }
        }
        _ => return None,
    })
}
