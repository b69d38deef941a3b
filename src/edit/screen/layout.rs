//! Where everything is. The view draws in these rectangles, and clicks are tested against them.

use super::keys::{BINDINGS, Binding};
use super::model::{Dialog, Model};
use crate::edit::Standing;
use crate::model::Rect;
use crate::view::text::{Line, paragraphs};

/// Left of each row of Changes, for the mark on the selected proposal.
pub const GUTTER: usize = 2;
const MOST_NOTICE_ROWS: usize = 4;
/// With fewer, a proposal could be accepted without being seen.
const LEAST_ROWS_FOR_BOTH: usize = 9;
const DIALOG_WIDTH: usize = 64;
const BUTTON_GAP: usize = 2;

pub struct Layout {
    pub header: Rect,
    pub changes: Pane,
    pub output: Pane,
    pub notice: Rect,
    pub dialog: Pane,
    pub buttons: Vec<(Rect, &'static Binding)>,
}

#[derive(Clone, Copy)]
pub struct Pane {
    pub frame: Rect,
    pub body: Rect,
}

pub fn layout(model: &Model) -> Layout {
    let (header, rest) = Rect::from(model.size).split_top(1);
    let (rest, bar) = rest.split_bottom(1);
    let (panes, notice) = rest.split_bottom(notice_lines(model).len().clamp(1, MOST_NOTICE_ROWS));
    // The answer is what there is to watch during a turn, and the proposals after it.
    let output_rows = if model.is_busy() { panes.height * 2 / 3 } else { panes.height / 4 };
    let has_room = model.is_busy() || panes.height >= LEAST_ROWS_FOR_BOTH;
    let (changes, output) = panes.split_bottom(if model.output.shown && has_room { output_rows.max(3) } else { 0 });
    let dialog_rows = if model.dialog == Some(Dialog::Help) { BINDINGS.len() } else { 4 };
    let pane = |frame: Rect| Pane { frame, body: frame.inset(2, 1) };
    Layout {
        header,
        changes: Pane { frame: changes, body: changes.inset(1, 1) },
        output: pane(output),
        notice: notice.inset(1, 0),
        dialog: pane(Rect::from(model.size).split_bottom(1).0.centred(DIALOG_WIDTH, dialog_rows + 2)),
        buttons: buttons(model, bar.inset(1, 0)),
    }
}

pub fn notice_lines(model: &Model) -> Vec<Line> {
    model.notice.iter().flat_map(|(tone, text)| paragraphs(text, *tone, model.size.width.saturating_sub(2))).collect()
}

/// The buttons at the right end of a proposal's heading, each with the standing that it gives.
pub fn card_buttons(heading: Rect, standing: Standing) -> Vec<(Rect, &'static str, Standing)> {
    let offered: &[_] = match standing {
        Standing::Open => &[("[reject]", Standing::Rejected), ("[accept]", Standing::Accepted)],
        _ => &[("[undo]", Standing::Open)],
    };
    let mut rest = heading;
    let place = |(label, standing): &(&'static str, Standing)| {
        let area;
        (rest, area) = rest.split_left(rest.width.saturating_sub(label.len() + 1));
        (area, *label, *standing)
    };
    offered.iter().map(place).collect()
}

fn buttons(model: &Model, mut bar: Rect) -> Vec<(Rect, &'static Binding)> {
    let place = |binding: &'static Binding| {
        let width = binding.key().len() + 1 + binding.label.len();
        let area = Some(bar.split_left(width).0).filter(|area| area.width == width)?;
        bar = bar.split_left(width + BUTTON_GAP).1;
        Some((area, binding))
    };
    model.bindings().filter(|binding| !binding.label.is_empty()).map_while(place).collect()
}
