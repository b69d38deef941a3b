//! New data from the store. It changes values, and moves nothing that the user has placed.

use super::actions::reveal_selection;
use crate::evidence::{Known, SafeText};
use crate::model::{Command, Loaded, Model, Page, Shown, Staleness, TaskList};
use crate::progress::{Phase, Row, Task};
use crate::view::layout::layout;
use crate::view::wording::phase_and_standing;

pub fn listed(model: &mut Model, rows: Vec<Row>, last: bool) {
    let was_listed = model.list.position().is_some();
    model.list.loaded = if last { Loaded::Wholly } else { Loaded::Partly };
    // A row that is known already came as a change, and may be newer than the last one notified.
    let unknown = rows.into_iter().filter(|row| model.list.row(row.id).is_none()).collect();
    model.list.merge(unknown);
    if !was_listed {
        reveal_selection(model);
    }
}

pub fn rows_changed(model: &mut Model, rows: Vec<Row>) -> Vec<Command> {
    let notifications = rows.iter().filter(|row| is_news(model, row));
    let notifications = notifications.map(|row| format!("{}: {}", row.name, phase_and_standing(row)));
    let commands = notifications.map(|text| Command::Notify(SafeText::from(text))).collect();
    let ended = rows.iter().any(|row| row.state.has_ended());
    model.outlooks.age(if ended { Staleness::Stale } else { Staleness::Drifting });
    keeping_selection_in_view(model, |list| list.merge(rows));
    commands
}

/// A new row above the selection must not push it out of sight.
pub fn keeping_selection_in_view(model: &mut Model, change: impl FnOnce(&mut TaskList)) {
    let height = layout(model).list.body.height;
    let was_in_view = model.list.position().is_none_or(|at| (model.list.top..model.list.top + height).contains(&at));
    change(&mut model.list);
    if was_in_view {
        reveal_selection(model);
    }
}

/// Whether the task has just begun to wait, stalled or ended.
fn is_news(model: &Model, row: &Row) -> bool {
    let notable = row.state.has_ended() || matches!(row.phase, Phase::WaitingUser | Phase::Stalled);
    let new = match model.list.row(row.id) {
        Some(before) => (before.phase, before.since) != (row.phase, row.since),
        None => model.setup.opened.since(row.since).is_zero(),
    };
    model.setup.notify && notable && new
}

pub fn projected(shown: &mut Shown, task: Task) {
    let call = |task: &Task| task.activity.leading_call().map(|open| open.tool.call.clone());
    if call(&task) != call(&shown.task) {
        shown.processes = Known::Unknown;
    }
    shown.task = task;
}

pub fn output_read(model: &mut Model, page: Page) {
    let height = layout(model).pane.body.height;
    if let Some(shown) = &mut model.shown {
        shown.output.take_in(page, height);
    }
}
