//! Clicks, drags and the wheel, tested against the rectangles that the views draw in.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

use super::{actions, dialogs, review};
use crate::model::{Command, Drag, Focus, Model, Pick, Point, Purpose, Tab, Tone};
use crate::view::layout::{Arrangement, Button, dialog_layout, layout};
use crate::view::pane;

const WHEEL_ROWS: isize = 3;

pub fn handle(model: &mut Model, event: MouseEvent) -> Option<Command> {
    let at = Point { x: event.column.into(), y: event.row.into() };
    match event.kind {
        MouseEventKind::ScrollUp => wheel(model, at, -WHEEL_ROWS),
        MouseEventKind::ScrollDown => wheel(model, at, WHEEL_ROWS),
        MouseEventKind::Down(MouseButton::Left) if model.dialog.is_some() => return click_with_dialog(model, at),
        MouseEventKind::Drag(MouseButton::Left) if model.dialog.is_some() => mark_lines(model, at),
        _ if model.dialog.is_some() => {}
        MouseEventKind::Down(MouseButton::Left) => return click(model, at),
        MouseEventKind::Drag(MouseButton::Left) => drag(model, at),
        MouseEventKind::Up(MouseButton::Left) => return release(model),
        _ => {}
    }
    None
}

fn wheel(model: &mut Model, at: Point, by: isize) {
    let layout = layout(model);
    if model.dialog.is_some() {
        dialogs::scroll(model, by);
    } else if layout.list.frame.contains(at) {
        model.list.scroll(by, layout.list.body.height);
    } else if layout.pane.frame.contains(at) {
        actions::scroll_pane(model, by);
    }
}

fn click_with_dialog(model: &mut Model, at: Point) -> Option<Command> {
    let layout = dialog_layout(model.size, model.dialog.as_ref()?);
    if !layout.frame.contains(at) {
        dialogs::close(model);
        return None;
    }
    if let Some(row) = dialog_row(model, at) {
        dialogs::pick(model, |pick| *pick = Pick { at: row, mark: None });
    }
    dialogs::perform(model, pressed(&layout.buttons, at)?.binding.action)
}

fn mark_lines(model: &mut Model, at: Point) {
    let chooses_lines = model.dialog.as_ref().is_some_and(|dialog| dialog.purpose == Purpose::ChooseLines);
    if let Some(row) = dialog_row(model, at).filter(|_| chooses_lines) {
        dialogs::pick(model, |pick| *pick = Pick { at: row, mark: pick.mark.or(Some(pick.at)) });
    }
}

fn dialog_row(model: &Model, at: Point) -> Option<usize> {
    let dialog = model.dialog.as_ref()?;
    let body = dialog_layout(model.size, dialog).body;
    body.contains(at).then(|| dialog.top + at.y - body.y)
}

fn click(model: &mut Model, at: Point) -> Option<Command> {
    let layout = layout(model);
    if let Some(button) = [&layout.tabs, &layout.verbs, &layout.controls].into_iter().find_map(|row| pressed(row, at)) {
        return actions::perform(model, button.binding.action);
    }
    (model.notice, model.drag) = (None, None);
    if layout.divider.contains(at) {
        let grip = (layout.pane.frame.x.saturating_sub(at.x)).max(layout.pane.frame.y.saturating_sub(at.y));
        model.drag = Some(Drag::Split { grip });
    } else if layout.list.frame.contains(at) {
        model.focus = Focus::List;
        let row = layout.list.body.contains(at).then(|| model.list.top + at.y - layout.list.body.y);
        row.filter(|row| *row < model.list.lines()).into_iter().for_each(|row| model.list.select_at(row));
    } else if layout.pane.inner.contains(at) {
        (model.focus, model.drag) = (Focus::Pane, Some(Drag::Text { from: at, to: at }));
        if model.tab == Tab::Diff && layout.pane.body.contains(at) {
            review::click(model, at.y - layout.pane.body.y);
        }
    }
    None
}

fn drag(model: &mut Model, at: Point) {
    let layout = layout(model);
    match &mut model.drag {
        Some(Drag::Text { to, .. }) => *to = at,
        &mut Some(Drag::Split { grip }) => {
            let edge = match layout.arrangement {
                Arrangement::SideBySide => at.x,
                _ => at.y.saturating_sub(layout.list.frame.y),
            };
            actions::set_split(model, edge + grip);
        }
        None => {}
    }
}

fn release(model: &mut Model) -> Option<Command> {
    let text = pane::selected_text(model, &layout(model));
    model.drag = None;
    let text = text.filter(|text| !text.trim().is_empty())?;
    model.notice = Some(Tone::Good.says(format!("Copied {} characters", text.chars().count())));
    Some(Command::Copy(text))
}

fn pressed(buttons: &[Button], at: Point) -> Option<&Button> {
    buttons.iter().find(|button| button.area.contains(at))
}
