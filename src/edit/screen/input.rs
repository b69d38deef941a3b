//! What keys, pastes and the mouse do.

use crossterm::event::{Event, KeyEvent, MouseButton, MouseEventKind};

use super::keys::Action;
use super::layout::{card_buttons, layout};
use super::model::{Command, Dialog, Model, Place, Stage};
use super::update::{reveal_selection, select};
use crate::edit::{Decision, Standing};
use crate::model::{Point, Rect, Size, TextInput};

const WHEEL_ROWS: isize = 3;

pub fn handle(model: &mut Model, event: Event) -> Option<Command> {
    match (event, &mut model.dialog) {
        (Event::Key(key), _) => return press(model, key),
        (Event::Paste(text), Some(Dialog::Instruction(input))) => input.insert(&text),
        (Event::Resize(width, height), _) => {
            model.size = Size { width: width.into(), height: height.into() };
            reveal_selection(model);
        }
        (Event::Mouse(mouse), _) => {
            let at = Point { x: mouse.column.into(), y: mouse.row.into() };
            let over_output = layout(model).output.frame.contains(at);
            match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => return click(model, at),
                MouseEventKind::ScrollUp => scroll(model, over_output, |_| -WHEEL_ROWS),
                MouseEventKind::ScrollDown => scroll(model, over_output, |_| WHEEL_ROWS),
                _ => {}
            }
        }
        _ => {}
    }
    None
}

fn press(model: &mut Model, key: KeyEvent) -> Option<Command> {
    let (binding, width) = (model.bindings().find(|binding| binding.answers_to(key)), layout(model).dialog.body.width);
    match (binding, &mut model.dialog) {
        (Some(binding), _) => return perform(model, binding.action),
        (None, Some(Dialog::Instruction(input))) => input.press(key, width),
        (None, dialog) => *dialog = None,
    }
    None
}

fn click(model: &mut Model, at: Point) -> Option<Command> {
    let layout = layout(model);
    if let Some((_, binding)) = layout.buttons.iter().find(|(area, _)| area.contains(at)) {
        return perform(model, binding.action);
    }
    if model.dialog.take_if(|dialog| *dialog == Dialog::Help).is_some() || model.dialog.is_some() {
        return None;
    }
    model.output.focused = layout.output.frame.contains(at);
    let body = Some(layout.changes.body).filter(|body| body.contains(at))?;
    let row = model.changes.sheet.top + at.y - body.y;
    let place = Place { proposal: model.changes.card_at(row)?, ..model.selected? };
    model.selected = Some(place);
    model.changes.heading_at(row)?;
    let buttons = card_buttons(Rect { y: at.y, height: 1, ..body }, model.standing(place));
    let (_, _, standing) = buttons.into_iter().find(|(area, ..)| area.contains(at))?;
    perform(model, Action::Decide(standing))
}

fn perform(model: &mut Model, action: Action) -> Option<Command> {
    match action {
        Action::Decide(standing) => {
            let Place { edit, proposal } = model.selected?;
            return Some(Command::Decide(edit, Decision { proposals: vec![proposal], standing }));
        }
        Action::DecideAll(standing) => {
            let edit = model.selected?.edit;
            return Some(Command::Decide(edit, model.edits[edit].all_open_to(standing)));
        }
        Action::Undo => {
            let (edit, last) = model.history.last()?;
            return Some(Command::Decide(
                *edit,
                Decision { proposals: last.proposals.clone(), standing: Standing::Open },
            ));
        }
        Action::Next => {
            let next = model.places().find(|place| Some(*place) > model.selected)?;
            select(model, next);
        }
        Action::Previous => {
            let previous = model.places().rfind(|place| model.selected.is_none_or(|selected| *place < selected))?;
            select(model, previous);
        }
        Action::Quit if !model.is_busy() => return Some(Command::Quit),
        Action::Cancel | Action::Quit => {
            model.turn.as_mut()?.stage = Stage::Cancelling { then_quit: action == Action::Quit };
            return Some(Command::Cancel);
        }
        Action::Again => {
            // After a failure or a cancel, the same words are most likely wanted again.
            let turn = model.turn.as_ref().filter(|turn| turn.stage != Stage::Proposed);
            let words = turn.map_or("", |turn| &turn.request.instruction);
            model.dialog = Some(Dialog::Instruction(TextInput::new(words)));
        }
        Action::Submit => {
            let Some(Dialog::Instruction(input)) = &model.dialog else { return None };
            return Some(Command::Again(input.text().to_owned()));
        }
        Action::Move(motion) => scroll(model, model.output.focused, |height| motion.rows(height)),
        Action::ToggleOutput => {
            (model.output.shown, model.output.focused, model.output.awaits_text) = (!model.output.shown, false, false);
            reveal_selection(model);
        }
        Action::SwitchPane => model.output.focused ^= true,
        Action::Help => model.dialog = Some(Dialog::Help),
        Action::Close => model.dialog = None,
    }
    None
}

/// `rows` is given the height of the pane.
fn scroll(model: &mut Model, output: bool, rows: impl Fn(usize) -> isize) {
    let layout = layout(model);
    if output {
        let (sheet, height) = (&mut model.output.sheet, layout.output.body.height);
        sheet.scroll(rows(height), height);
        model.output.held = sheet.top < sheet.last_top(height);
        return;
    }
    let (changes, height) = (&mut model.changes, layout.changes.body.height);
    changes.sheet.scroll(rows(height), height);
    // The selection stays in view, so that no key accepts what cannot be seen.
    let visible = changes.sheet.visible(height);
    let (first, last) =
        (changes.card_at(visible.start + 1).unwrap_or(0), changes.card_at(visible.end.saturating_sub(1)));
    model.selected.iter_mut().for_each(|place| place.proposal = place.proposal.max(first).min(last.unwrap_or(0)));
}
