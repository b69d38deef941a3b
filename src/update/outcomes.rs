//! What comes back from a command. The user may have closed its dialog and opened another, which is left alone.

use super::actions::reveal_selection;
use super::{edit, review};
use crate::model::{Dialog, Matter, Model, Outcome, Paragraph, Problem, Purpose, Staleness, TextInput, Tone};
use crate::progress::Row;

const VERIFYING: &str = "Verifying the merged tree…";

/// It comes as news, and so may come after the merge's outcome.
pub fn verifying(model: &mut Model) {
    if model.jobs_running > 0 {
        model.notice = Some(Tone::Accent.says(VERIFYING));
    }
}

pub fn finished(model: &mut Model, purpose: Purpose, outcome: Result<Outcome, Problem>) {
    model.jobs_running = model.jobs_running.saturating_sub(1);
    model.notice.take_if(|notice| notice.text == VERIFYING);
    let own = model.dialog.as_mut().filter(|dialog| dialog.purpose == purpose);
    match (outcome, own) {
        (Ok(Outcome::Done(words)), _) => succeed(model, purpose, words),
        (Ok(Outcome::Report(text)), _) => {
            succeed(model, purpose, String::new());
            report(model, "Done", vec![Tone::Plain.says(text)]);
        }
        (Ok(Outcome::Started { row, warnings, left_changes }), own) => {
            let (title, awaited) = (format!("Started {}", row.name), own.is_some());
            succeed(model, purpose, title.clone());
            if awaited {
                select_new(model, row);
            }
            if left_changes {
                model.notice = Some(Tone::Warn.says(format!("{title}, without your uncommitted changes")));
            }
            if !warnings.is_empty() {
                report(model, &title, warnings.into_iter().map(|warning| Tone::Warn.says(warning)).collect());
            }
        }
        (Ok(Outcome::Blocked(task, blocked)), own) => {
            match own {
                Some(_) => review::blocked(model, task, blocked),
                None => report(model, "Not merged", review::explain(&blocked)),
            }
            model.outlooks.age(Staleness::Stale);
        }
        (Ok(Outcome::Body(text)), Some(dialog)) => {
            dialog.set_body(vec![Tone::Plain.says(text.trim_end())]);
            dialog.busy = false;
        }
        (Ok(Outcome::Draft(text)), Some(dialog)) => {
            dialog.input =
                dialog.input.take().filter(|typed| !typed.text().is_empty()).or(Some(TextInput::at_first_line(text)));
            dialog.busy = false;
        }
        (Ok(Outcome::Files(files)), Some(dialog)) => {
            dialog.matter = Matter::Files(files);
            edit::match_files(dialog);
        }
        (Ok(Outcome::File { path, text }), Some(_)) => edit::choose_lines(model, path, &text),
        (Ok(Outcome::Body(_) | Outcome::Draft(_) | Outcome::Files(_) | Outcome::File { .. }), None) => {}
        (Err(problem), Some(dialog)) => dialog.set_problem(explain(problem)),
        (Err(problem), None) => report(model, "That did not work", explain(problem)),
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
    if let Purpose::SendComments(task) | Purpose::Discard(task) | Purpose::Merge(task) | Purpose::IncludeLate(task) =
        purpose
    {
        model.comments.remove(&task);
    }
    model.notice = (!words.is_empty()).then(|| Tone::Good.says(words));
}

fn select_new(model: &mut Model, row: Row) {
    model.list.filter = TextInput::default();
    model.list.refilter();
    let id = row.id;
    // The store may have told of a newer row already.
    model.list.merge(Vec::from_iter(model.list.row(id).is_none().then_some(row)));
    model.list.select(id);
    reveal_selection(model);
}

/// In a dialog if the screen is free, and else in the status bar.
fn report(model: &mut Model, title: &str, body: Vec<Paragraph>) {
    match model.dialog {
        None => model.dialog = Some(Dialog::new(Purpose::Report, title, body)),
        Some(_) => model.notice = body.into_iter().next(),
    }
}

fn explain(Problem { cause, hint }: Problem) -> Vec<Paragraph> {
    [Tone::Bad.says(cause)].into_iter().chain(hint.map(|hint| Tone::Plain.says(hint))).collect()
}
