//! Moving through the Diff, commenting on its lines, and landing the result.

use super::actions::tell;
use super::dialogs::{close, open};
use crate::evidence::TaskId;
use crate::model::{
    Command, Dialog, DiffRow, Job, Matter, Model, Paragraph, Purpose, Review, Staleness, TextInput, Tone,
};
use crate::review::{Blocked, Comment, Strategy, comments_message};
use crate::view::diff::{row_at, top_to_show};
use crate::view::layout::layout;
use crate::view::wording::counted;

pub fn move_cursor(model: &mut Model, by: isize) {
    place_cursor(model, |review| Some(review.cursor.saturating_add_signed(by)));
}

pub fn click(model: &mut Model, line: usize) {
    let row = row_at(model, layout(model).pane.body, line);
    place_cursor(model, |_| row);
}

pub fn scroll(model: &mut Model, by: isize) {
    let last_top = top_to_show(model, layout(model).pane.body, usize::MAX);
    if let Some(shown) = &mut model.shown {
        shown.review.top = shown.review.top.saturating_add_signed(by).min(last_top);
    }
}

pub fn step_file(model: &mut Model, forward: bool) {
    go_to_file(model, |review| {
        let is_file = |row: &usize| matches!(review.rows[*row], DiffRow::File(_));
        if forward { (review.cursor + 1..review.rows.len()).find(is_file) } else { (0..review.cursor).rfind(is_file) }
    });
}

fn go_to_file(model: &mut Model, row: impl FnOnce(&Review) -> Option<usize>) {
    let Some(review) = model.shown.as_mut().map(|shown| &mut shown.review) else { return };
    if let Some(row) = row(review) {
        (review.cursor, review.top) = (row, row);
        scroll(model, 0);
    }
}

fn place_cursor(model: &mut Model, row: impl FnOnce(&Review) -> Option<usize>) {
    let Some(review) = model.shown.as_ref().map(|shown| &shown.review) else { return };
    let Some(row) = row(review).map(|row| row.min(review.rows.len().saturating_sub(1))) else { return };
    let top = review.top.max(top_to_show(model, layout(model).pane.body, row)).min(row);
    model.shown.iter_mut().for_each(|shown| (shown.review.cursor, shown.review.top) = (row, top));
}

/// On a line, opens its comment. In the list of files, goes to that file.
pub fn comment(model: &mut Model) {
    let Some((task, review)) = model.shown.as_ref().map(|shown| (shown.task.id, &shown.review)) else { return };
    if let Some(&DiffRow::Listed(file)) = review.rows.get(review.cursor) {
        return go_to_file(model, |review| review.rows.iter().position(|row| *row == DiffRow::File(file)));
    }
    let Some((file, line)) = review.file_of(review.cursor).zip(review.line_of(review.cursor)) else {
        return tell(model, "Move to a line to comment on it");
    };
    let earlier = model.comment_on(task, &file.path, line).map(|comment| comment.text.clone());
    let note = if earlier.is_some() { "Empty it to remove the comment." } else { "Comments are sent together, later." };
    let body = vec![Tone::Plain.says(format!("{} {}", line.kind.sign(), line.text())), Tone::Muted.says(note)];
    let title = format!("Comment on {}:{}", file.path, line.new.or(line.old).unwrap_or_default());
    let mut dialog = Dialog::new(Purpose::Comment(task, review.cursor), title, body);
    dialog.input = Some(TextInput::new(earlier.unwrap_or_default()));
    dialog.matter = Matter::Line(file.path.clone(), line.clone());
    open(model, dialog);
}

pub fn keep_comment(model: &mut Model, task: TaskId) {
    let Some(Dialog { purpose, matter: Matter::Line(path, line), input: Some(input), .. }) = model.dialog.take() else {
        return;
    };
    model.drafts.remove(&purpose);
    let comments = model.comments.entry(task).or_default();
    comments.retain(|comment| (&comment.path, &comment.line) != (&path, &line));
    comments.extend((!input.text().trim().is_empty()).then(|| Comment { path, line, text: input.text().to_owned() }));
    follow_lines(model);
    move_cursor(model, 0);
}

/// Keeps each comment on its line as the agent moves that.
pub fn follow_lines(model: &mut Model) {
    let Some(shown) = &model.shown else { return };
    for comment in model.comments.get_mut(&shown.task.id).into_iter().flatten() {
        if let Some(now) = shown.review.find(&comment.path, &comment.line).and_then(|row| shown.review.line_of(row)) {
            comment.line = now.clone();
        }
    }
}

pub fn send_comments(model: &mut Model) {
    let Some(task) = model.shown.as_ref().map(|shown| &shown.task) else { return };
    let comments = model.comments_on(task.id);
    if comments.is_empty() {
        return tell(model, "There is no comment to send");
    }
    let title = format!("Send {} to {}?", counted(comments.len() as u64, "comment"), task.name());
    let message = comments_message(comments);
    let mut dialog = Dialog::new(Purpose::SendComments(task.id), title, vec![Tone::Plain.says(&message)]);
    dialog.matter = Matter::Message(message);
    open(model, dialog);
}

/// Nothing announces a change that the user makes after the ending, or on the target.
pub fn look_again(model: &mut Model) {
    model.shown.iter_mut().for_each(|shown| shown.review.stamp = None);
    model.outlooks.age(Staleness::Stale);
}

pub fn begin_merge(model: &mut Model) -> Option<Command> {
    let task = &model.shown.as_ref()?.task;
    let (id, target) = (task.id, task.spec.target.as_deref().unwrap_or("its target"));
    let mut dialog = Dialog::new(Purpose::Merge(id), format!("Merge {} into {target}", task.name()), Vec::new());
    if !model.drafts.contains_key(&dialog.purpose) {
        model.choices.strategy = Strategy::default();
    }
    look_again(model);
    dialog.busy = true;
    open(model, dialog);
    Some(Command::Run(Purpose::Merge(id), Job::ReadMergeMessage(id)))
}

pub fn explain(blocked: &Blocked) -> Vec<Paragraph> {
    let output = if let Blocked::VerifyFailed { output, .. } = blocked { Some(Tone::Muted.says(output)) } else { None };
    [Tone::Warn.says(format!("Nothing was merged: {blocked}."))].into_iter().chain(output).collect()
}

/// Puts the question that follows from a blocked merge in place of the open dialog, if there is one to ask.
pub fn blocked(model: &mut Model, task: TaskId, blocked: Blocked) {
    let Some(dialog) = &mut model.dialog else { return };
    let mut body = explain(&blocked);
    let (purpose, title, offer, matter) = match (&blocked, &dialog.input) {
        (Blocked::LateChanges(_), Some(message)) => (
            Purpose::IncludeLate(task),
            "Include the late changes?",
            "They may be your own. Included, they are verified first. Left out, they stay in the worktree.",
            Matter::Message(message.text().to_owned()),
        ),
        _ if blocked.is_for_agent() => (
            Purpose::HandOver(task),
            "Hand it to the agent?",
            "The target is merged into the task's worktree, and the agent is asked to mend it in the same session.",
            Matter::Blocked(blocked),
        ),
        _ => return dialog.set_problem(body),
    };
    body.insert(1, Tone::Plain.says(offer));
    let mut question = Dialog::new(purpose, title, body);
    question.matter = matter;
    close(model);
    open(model, question);
}
