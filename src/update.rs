//! The screen's transitions.

mod actions;
mod choices;
mod data;
mod dialogs;
mod edit;
mod mouse;
mod outcomes;
mod review;
mod surveys;
mod verbs;

use crossterm::event::{Event, KeyEvent};

use crate::model::{Command, Focus, Model, Msg, Shown, Size, action_for};
use crate::view::layout::{dialog_text_width, layout};

/// Decides what changes and what to run. The runtime does the running.
pub fn update(mut model: Model, msg: Msg) -> (Model, Vec<Command>) {
    let mut commands = Vec::new();
    match msg {
        Msg::Terminal(event) => commands.extend(input(&mut model, event)),
        Msg::Ticked(now) => model.now = now,
        Msg::Listed { rows, last } => data::listed(&mut model, rows, last),
        Msg::RowsChanged(rows) => commands = data::rows_changed(&mut model, rows),
        Msg::SessionsListed(sessions) => {
            data::keeping_selection_in_view(&mut model, |list| list.set_sessions(sessions))
        }
        Msg::Unreadable(task, problem) => model.unreadable = Some((task, problem)),
        Msg::Projected(task) => match &mut model.shown {
            Some(shown) if shown.task.id == task.id => data::projected(shown, *task),
            _ => model.shown = Some(Shown::new(*task)),
        },
        Msg::OutputRead(page) => data::output_read(&mut model, page),
        Msg::OrphansFound(orphans) => model.list.set_orphans(orphans),
        Msg::ProcessesCounted(count) => model.shown.iter_mut().for_each(|shown| shown.processes = Some(count).into()),
        Msg::Finished(purpose, outcome) => outcomes::finished(&mut model, purpose, outcome),
        Msg::Verifying => outcomes::verifying(&mut model),
        Msg::Surveyed(surveyed) => surveys::arrived(&mut model, surveyed),
        Msg::EditorClosed(text) => outcomes::editor_closed(&mut model, text),
    }
    settle(&mut model);
    model.jobs_running += commands.iter().filter(|command| matches!(command, Command::Run(..))).count();
    commands.extend(surveys::due(&mut model));
    (model, commands)
}

fn input(model: &mut Model, event: Event) -> Option<Command> {
    match event {
        Event::Key(key) => return press(model, key),
        Event::Mouse(event) => return mouse::handle(model, event),
        Event::Paste(text) => paste(model, &text),
        Event::Resize(width, height) => {
            (model.size, model.drag) = (Size { width: width.into(), height: height.into() }, None);
            actions::reveal_selection(model);
        }
        Event::FocusGained | Event::FocusLost => {}
    }
    None
}

fn press(model: &mut Model, key: KeyEvent) -> Option<Command> {
    if let Some(action) = action_for(key, model.scopes()) {
        return actions::perform(model, action);
    }
    let width = dialog_text_width(model.size);
    match &mut model.dialog {
        Some(dialog) => dialogs::type_into(dialog, |input| input.press(key, width)),
        None if model.focus == Focus::Filter => actions::edit_filter(model, |filter| filter.press(key, usize::MAX / 2)),
        None => {}
    }
    None
}

/// A paste is only ever text. With no field to take it, it does nothing.
fn paste(model: &mut Model, text: &str) {
    match &mut model.dialog {
        Some(dialog) => dialogs::type_into(dialog, |input| input.insert(text)),
        None if model.focus == Focus::Filter => {
            actions::edit_filter(model, |filter| filter.insert(text.split(['\r', '\n']).next().unwrap_or_default()));
        }
        None => {}
    }
}

/// Brings what is derived from the selection and the size into line with them.
fn settle(model: &mut Model) {
    model.shown.take_if(|shown| Some(shown.task.id) != model.list.selected());
    model.unreadable.take_if(|(task, _)| Some(*task) != model.list.selected());
    let dialog_width = dialog_text_width(model.size);
    model.dialog.iter_mut().for_each(|dialog| dialog.set_width(dialog_width));
    let pane = layout(model).pane;
    if let Some(shown) = model.shown.as_mut().filter(|_| !pane.body.is_empty()) {
        shown.output.set_width(pane.body.width);
    }
}
