//! An open dialog: its keys, its command and that command's outcome.

use super::actions::reveal_selection;
use crate::evidence::Answer;
use crate::model::{Action, Command, Dialog, Job, Model, Outcome, Paragraph, Problem, Purpose, TextInput, Tone};
use crate::view::layout::dialog_layout;

pub fn open(model: &mut Model, mut dialog: Dialog) {
    dialog.input = model.drafts.get(&dialog.purpose).cloned().or(dialog.input);
    model.dialog = Some(dialog);
}

pub fn close(model: &mut Model) {
    let Some(Dialog { purpose, input: Some(input), .. }) = model.dialog.take() else { return };
    if input.text().is_empty() {
        model.drafts.remove(&purpose);
    } else {
        model.drafts.insert(purpose, input);
    }
}

pub fn scroll(model: &mut Model, by: isize) {
    let Some(dialog) = &mut model.dialog else { return };
    let layout = dialog_layout(model.size, dialog);
    let last_top = layout.rows.saturating_sub(layout.body.height);
    dialog.top = dialog.top.min(last_top).saturating_add_signed(by).min(last_top);
}

pub fn perform(model: &mut Model, action: Action) -> Option<Command> {
    let dialog = model.dialog.as_mut()?;
    match action {
        Action::Close => close(model),
        Action::Move(motion) => {
            let by = motion.rows(dialog_layout(model.size, dialog).body.height);
            scroll(model, by);
        }
        _ if dialog.busy => {}
        Action::NewLine => dialog.input.as_mut()?.insert("\n"),
        Action::OpenEditor => return Some(Command::OpenEditor(dialog.input.as_ref()?.text().to_owned())),
        _ => {
            let job = job(dialog, action)?;
            dialog.busy = true;
            return Some(Command::Run(dialog.purpose, job));
        }
    }
    None
}

fn job(dialog: &Dialog, action: Action) -> Option<Job> {
    let text = || Some(dialog.input.as_ref()?.text().to_owned()).filter(|text| !text.trim().is_empty());
    Some(match (dialog.purpose, action) {
        (Purpose::NewTask, Action::Submit) => Job::Start(text()?),
        (Purpose::Say(task), Action::Submit) => Job::Say(task, text()?),
        (Purpose::Question(task, wait), Action::Submit) => Job::Answer(task, wait, Answer::Text(text()?)),
        (Purpose::Approval(task, wait), Action::Submit) => Job::Answer(task, wait, Answer::Allow),
        (Purpose::Approval(task, wait), Action::AllowAgain) => Job::Answer(task, wait, Answer::AllowAgain),
        (Purpose::Approval(task, wait), Action::Deny) => Job::Answer(task, wait, Answer::Deny),
        (Purpose::Cancel(task), Action::Submit) => Job::Cancel(task),
        (Purpose::Resume(task), Action::Submit) => Job::Resume(task),
        (Purpose::Retry(task), Action::Submit) => Job::Retry(task),
        (Purpose::Attach(task), Action::Submit) => Job::Attach(task),
        _ => return None,
    })
}

/// The user may have closed the dialog meanwhile, and may have opened another. That one is left alone.
pub fn finished(model: &mut Model, purpose: Purpose, outcome: Result<Outcome, Problem>) {
    let own = model.dialog.as_mut().filter(|dialog| dialog.purpose == purpose);
    match (outcome, own) {
        (Ok(Outcome::Request(text)), Some(dialog)) => dialog.set_body(vec![Tone::Plain.says(text.trim_end())]),
        (Ok(Outcome::Request(_)), None) => {}
        (Ok(Outcome::Done(words)), _) => succeed(model, purpose, words.to_owned()),
        (Ok(Outcome::Started { row, notes }), own) => {
            let (id, title, awaited) = (row.id, format!("Started {}", row.name), own.is_some());
            succeed(model, purpose, title.clone());
            if awaited {
                model.list.filter = TextInput::default();
                model.list.refilter();
                model.list.merge(Vec::from_iter(model.list.row(id).is_none().then_some(row)));
                model.list.selected = Some(id);
                reveal_selection(model);
            }
            if !notes.is_empty() {
                report(model, title, notes.into_iter().map(|note| Tone::Warn.says(note)).collect());
            }
        }
        (Err(problem), Some(dialog)) => dialog.set_problem(explain(problem)),
        (Err(problem), None) => report(model, "That did not work".to_owned(), explain(problem)),
    }
}

pub fn editor_closed(model: &mut Model, text: Result<String, Problem>) {
    let Some(dialog) = &mut model.dialog else { return };
    match text {
        Ok(text) => dialog.input = Some(TextInput::new(text)),
        Err(problem) => dialog.set_problem(explain(problem)),
    }
}

fn succeed(model: &mut Model, purpose: Purpose, words: String) {
    model.dialog.take_if(|dialog| dialog.purpose == purpose);
    model.drafts.remove(&purpose);
    model.notice = Some(Tone::Good.says(words));
}

/// In a dialog if the screen is free, and else in the status bar.
fn report(model: &mut Model, title: String, body: Vec<Paragraph>) {
    match model.dialog {
        None => model.dialog = Some(Dialog::new(Purpose::Report, title, body)),
        Some(_) => model.notice = body.into_iter().next(),
    }
}

fn explain(Problem { cause, hint }: Problem) -> Vec<Paragraph> {
    [Tone::Bad.says(cause)].into_iter().chain(hint.map(|hint| Tone::Plain.says(hint))).collect()
}
