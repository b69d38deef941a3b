//! What each entry of the key table does, whether it came by key or by click.

use super::{dialogs, edit, review, verbs};
use crate::model::{Action, Command, Dialog, Focus, Job, Model, Motion, Purpose, Tab, TextInput, Tone};
use crate::view::layout::{Arrangement, layout};
use crate::view::pane;

pub fn perform(model: &mut Model, action: Action) -> Option<Command> {
    if model.dialog.is_some() {
        return dialogs::perform(model, action);
    }
    if action != Action::Help {
        (model.notice, model.drag) = (None, None);
    }
    match action {
        Action::Move(motion) if model.focus == Focus::Pane => move_in_pane(model, motion),
        Action::Move(motion) => move_in_list(model, motion),
        Action::FocusList => focus(model, Focus::List),
        Action::FocusPane => focus(model, Focus::Pane),
        Action::Filter => focus(model, Focus::Filter),
        Action::Show(tab) => show(model, tab),
        Action::NextTab => show(model, Tab::ALL[(model.tab as usize + 1) % Tab::ALL.len()]),
        Action::PreviousTab => show(model, Tab::ALL[(model.tab as usize + Tab::ALL.len() - 1) % Tab::ALL.len()]),
        Action::NextNeeding => next_needing(model),
        Action::ToggleSessions => toggle_sessions(model),
        Action::ClearFilter => {
            model.focus = Focus::List;
            edit_filter(model, |filter| *filter = TextInput::default());
        }
        Action::ToggleAll if model.setup.repo.is_none() => tell(model, "Outside a repository, all tasks are listed"),
        Action::ToggleAll => (model.all, model.list) = (!model.all, model.list.emptied()),
        Action::GrowList => nudge_split(model, 1),
        Action::ShrinkList => nudge_split(model, -1),
        Action::Zoom => {
            model.split.zoomed = !model.split.zoomed;
            reveal_selection(model);
        }
        Action::ToggleMouse => {
            model.mouse_released = !model.mouse_released;
            return Some(Command::CaptureMouse(!model.mouse_released));
        }
        Action::Help => dialogs::open(model, Dialog::new(Purpose::Help, "Help", Vec::new())),
        Action::Quit => return verbs::quit(model),
        Action::Clean => return Some(verbs::clean(model)),
        Action::Edit => return Some(edit::begin(model)),
        Action::Proposals => return Some(Command::Run(Purpose::Proposals, Job::Proposals)),
        Action::Comment => review::comment(model),
        Action::SendComments => review::send_comments(model),
        Action::NextFile => review::step_file(model, true),
        Action::PreviousFile => review::step_file(model, false),
        Action::NewTask => verbs::new_task(model),
        Action::Task(verb) => return verbs::begin(model, verb),
        // These belong to dialogs.
        Action::Submit | Action::AllowAgain | Action::Deny | Action::NewLine | Action::OpenEditor => {}
        Action::NextStrategy | Action::NextAgent | Action::ToggleDirty | Action::Mark | Action::Close => {}
    }
    None
}

pub fn tell(model: &mut Model, text: impl Into<String>) {
    model.notice = Some(Tone::Warn.says(text));
}

pub fn reveal_selection(model: &mut Model) {
    let height = layout(model).list.body.height;
    if height > 0 {
        model.list.reveal(height);
    }
}

pub fn edit_filter(model: &mut Model, edit: impl FnOnce(&mut TextInput)) {
    edit(&mut model.list.filter);
    model.list.refilter();
    reveal_selection(model);
}

pub fn set_split(model: &mut Model, list_size: usize) {
    match layout(model).arrangement {
        Arrangement::SideBySide => model.split.columns = Some(list_size),
        Arrangement::Stacked => model.split.rows = Some(list_size),
        Arrangement::Single => {}
    }
    reveal_selection(model);
}

pub fn scroll_pane(model: &mut Model, by: isize) {
    let body = layout(model).pane.body;
    let last_top = pane::total_rows(model).saturating_sub(body.height);
    let moved = |top: usize| top.min(last_top).saturating_add_signed(by).min(last_top);
    let Some(shown) = &mut model.shown else { return model.session_top = moved(model.session_top) };
    match model.tab {
        Tab::Detail => shown.detail_top = moved(shown.detail_top),
        Tab::Output => shown.output.scroll(by, body.height),
        Tab::Diff => review::scroll(model, by),
    }
}

fn move_in_pane(model: &mut Model, motion: Motion) {
    match (&mut model.shown, model.tab, motion) {
        (Some(shown), Tab::Output, Motion::Start) => shown.output.go_to_start(),
        (Some(shown), Tab::Output, Motion::End) => shown.output.go_to_end(),
        (Some(_), Tab::Diff, _) => review::move_cursor(model, motion.rows(layout(model).pane.body.height)),
        _ => scroll_pane(model, motion.rows(layout(model).pane.body.height)),
    }
}

fn move_in_list(model: &mut Model, motion: Motion) {
    let rows = motion.rows(layout(model).list.body.height);
    model.list.select_at(model.list.position().unwrap_or(0).saturating_add_signed(rows));
    reveal_selection(model);
}

fn focus(model: &mut Model, focus: Focus) {
    model.focus = focus;
    reveal_selection(model);
}

fn show(model: &mut Model, tab: Tab) {
    model.tab = tab;
    if tab == Tab::Diff && model.shown.is_some() {
        review::look_again(model);
    }
    if layout(model).arrangement == Arrangement::Single {
        model.focus = Focus::Pane;
    }
}

fn next_needing(model: &mut Model) {
    match model.list.next_needing() {
        Some(id) => model.list.select(id),
        None => model.notice = Some(Tone::Good.says("No listed task needs you")),
    }
    reveal_selection(model);
}

fn toggle_sessions(model: &mut Model) {
    let Some(first) = model.list.first_session() else { return tell(model, "No session started by hand is listed") };
    let position = if model.list.selected_session().is_some() { 0 } else { first };
    model.list.select_at(position);
    model.list.top = position.saturating_sub(1);
    reveal_selection(model);
}

fn nudge_split(model: &mut Model, by: isize) {
    let layout = layout(model);
    let (size, step) = match layout.arrangement {
        Arrangement::SideBySide => (layout.list.frame.width, 4),
        _ => (layout.list.frame.height, 1),
    };
    set_split(model, size.saturating_add_signed(by * step));
}
