//! Where everything is, for drawing and for hit tests alike. No value of a task has a say in it.

use super::{bar, help};
use crate::model::{Action, Binding, Dialog, Focus, Model, Purpose, Rect, Scope, Size, Tab, bindings, cells};

const SIDE_BY_SIDE_FROM_COLUMNS: usize = 140;
/// With fewer rows, only the focused pane is shown.
const STACKED_FROM_ROWS: usize = 17;
/// A pane this tall gives the longer rows of the live block a second line.
const ROOMY_FROM_ROWS: usize = 20;
/// Below this width a value has too little room beside its label.
pub const CRAMPED_BELOW_COLUMNS: usize = 56;
const DIALOG_COLUMNS: usize = 84;
const INPUT_ROWS: usize = 6;
const PICK_ROWS: usize = 24;
const BUTTON_GAP: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    SideBySide,
    Stacked,
    Single,
}

/// A framed pane. `inner` is `head`, which stays put, above `body`, which scrolls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Panel {
    pub frame: Rect,
    pub inner: Rect,
    pub head: Rect,
    pub body: Rect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Button {
    pub area: Rect,
    pub binding: &'static Binding,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub arrangement: Arrangement,
    pub banner: Rect,
    pub list: Panel,
    pub pane: Panel,
    pub divider: Rect,
    pub tabs: Vec<Button>,
    pub verbs: Vec<Button>,
    pub location: Rect,
    pub controls: Vec<Button>,
    pub context: Rect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DialogLayout {
    pub frame: Rect,
    pub body: Rect,
    /// How many rows the body has in all.
    pub rows: usize,
    /// The field, with a rule above and below it.
    pub input: Rect,
    pub buttons: Vec<Button>,
}

pub fn layout(model: &Model) -> Layout {
    let (rest, bar) = Rect::from(model.size).split_bottom(1);
    let (banner, main) = rest.split_top(bar::banner(model).len().min(rest.height / 8));
    let (arrangement, list, pane, divider) = arrange(model, main);
    let list = panel(list, 1, |inner| usize::from(inner.height >= 5));
    let pane = panel(pane, 2, |inner| match model.tab {
        _ if model.list.selected_session().is_some() => 2,
        Tab::Detail => live_lines(inner).iter().sum::<usize>() + 1,
        Tab::Output => 2,
        Tab::Diff => 3,
    });
    let tab_bindings = bindings(&[Scope::Screen]).filter(|binding| matches!(binding.action, Action::Show(_)));
    let tabs = buttons(pane.frame.split_top(1).0.inset(2, 0), tab_bindings, 0, |binding| match binding.action {
        Action::Show(tab) => tab.as_str().len() + 4,
        _ => 0,
    });
    let verbs = labelled_buttons(pane.frame.split_bottom(1).1.inset(3, 0), &[Scope::Task], BUTTON_GAP + 1);
    let (location, controls, context) = divide_bar(model, bar);
    Layout { arrangement, banner, list, pane, divider, tabs, verbs, location, controls, context }
}

/// How many lines each row of the live block has, and last the advice beneath it.
pub fn live_lines(inner: Rect) -> [usize; 7] {
    match (inner.height >= ROOMY_FROM_ROWS, inner.width < CRAMPED_BELOW_COLUMNS) {
        (false, false) => [1, 1, 1, 1, 1, 1, 1],
        (false, true) => [1, 1, 1, 2, 1, 1, 1],
        (true, false) => [1, 2, 1, 1, 2, 2, 2],
        (true, true) => [2, 2, 2, 2, 2, 2, 2],
    }
}

fn arrange(model: &Model, main: Rect) -> (Arrangement, Rect, Rect, Rect) {
    let (split, none) = (model.split, Rect::default());
    if !split.zoomed && main.width >= SIDE_BY_SIDE_FROM_COLUMNS {
        let columns = split.columns.unwrap_or((main.width * 42 / 100).max(60)).clamp(24, main.width - 40);
        let (list, pane) = main.split_left(columns);
        (Arrangement::SideBySide, list, pane, Rect { x: pane.x - 1, width: 2, ..main })
    } else if !split.zoomed && main.height >= STACKED_FROM_ROWS {
        let (list, pane) = main.split_top(split.rows.unwrap_or(main.height * 38 / 100).clamp(3, main.height - 4));
        (Arrangement::Stacked, list, pane, Rect { y: pane.y - 1, height: 2, ..main })
    } else if model.focus == Focus::Pane {
        (Arrangement::Single, none, main, none)
    } else {
        (Arrangement::Single, main, none, none)
    }
}

fn panel(frame: Rect, margin: usize, head_rows: impl Fn(Rect) -> usize) -> Panel {
    let inner = frame.inset(margin, 1);
    let (head, body) = inner.split_top(head_rows(inner));
    Panel { frame, inner, head, body }
}

/// Location, controls and context, in that order at every width. Each is sure of a share.
fn divide_bar(model: &Model, bar: Rect) -> (Rect, Vec<Button>, Rect) {
    let (location, rest) = bar.split_left((bar::location(model).cells() + BUTTON_GAP).min(bar.width * 2 / 5));
    let context = bar::context(model).cells().min(rest.width.saturating_sub(8));
    let (controls, context) = rest.split_left(rest.width.saturating_sub(context + 1));
    let scopes: &[Scope] = match (&model.dialog, model.focus) {
        (Some(_), _) | (None, Focus::Filter) => model.scopes(),
        (None, Focus::List) => &[Scope::Screen, Scope::List],
        (None, Focus::Pane) if model.tab == Tab::Diff => &[Scope::Pane, Scope::Diff, Scope::Screen],
        (None, Focus::Pane) => &[Scope::Pane, Scope::Screen],
    };
    (
        location,
        labelled_buttons(Rect { width: controls.width.saturating_sub(1), ..controls }, scopes, BUTTON_GAP),
        context,
    )
}

fn labelled_buttons(row: Rect, scopes: &[Scope], gap: usize) -> Vec<Button> {
    let labelled = bindings(scopes).filter(|binding| !binding.label.is_empty());
    buttons(row, labelled, gap, |binding| cells(binding.key()) + 1 + cells(binding.label))
}

/// As many buttons as fit in the row, from the left.
fn buttons(
    row: Rect,
    bindings: impl Iterator<Item = &'static Binding>,
    gap: usize,
    width: impl Fn(&Binding) -> usize,
) -> Vec<Button> {
    let mut x = row.x;
    let placed = bindings.map(|binding| {
        let area = Rect { x, width: width(binding), ..row };
        x = area.right() + gap;
        Button { area, binding }
    });
    placed.take_while(|button| button.area.right() <= row.right() && !row.is_empty()).collect()
}

fn dialog_columns(size: Size) -> usize {
    DIALOG_COLUMNS.min(size.width - if size.width >= 60 { 8 } else { 0 })
}

pub fn dialog_text_width(size: Size) -> usize {
    dialog_columns(size).saturating_sub(4)
}

pub fn dialog_layout(size: Size, dialog: &Dialog) -> DialogLayout {
    let rows = match dialog.purpose {
        Purpose::Help => help::lines(dialog_text_width(size)).len(),
        _ => dialog.rows().len(),
    };
    let room = Rect::from(size).split_bottom(1).0.inset(0, usize::from(size.height >= 20));
    // A list of choices keeps its height, so that it does not jump as it is filtered.
    let (body_rows, field_rows) = match dialog.pick {
        Some(_) => (PICK_ROWS, 1),
        None => (rows, INPUT_ROWS.min(room.height / 3).max(1)),
    };
    let input_rows = dialog.input.as_ref().map_or(1, |_| field_rows + 2);
    let frame = room.centred(dialog_columns(size), body_rows + input_rows + 3);
    let (rest, button_row) = frame.inset(2, 1).split_bottom(1);
    let (body, input) = rest.split_bottom(input_rows);
    DialogLayout {
        frame,
        body,
        rows,
        input,
        buttons: labelled_buttons(button_row, dialog.purpose.scopes(), BUTTON_GAP),
    }
}
