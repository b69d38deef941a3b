//! The open dialog, above everything else.

use super::elements::{Element, frame, line, lines, scrollbar};
use super::layout::dialog_layout;
use super::text::{Line, input_lines};
use super::{bar, help};
use crate::model::{Action, Dialog, Model, Purpose, Tone};

pub fn view(model: &Model, dialog: &Dialog) -> Vec<Element> {
    let layout = dialog_layout(model.size, dialog);
    let (body, input) = (layout.body, layout.input);
    let top = dialog.top.min(layout.rows.saturating_sub(body.height));
    let rows = match dialog.purpose {
        Purpose::Help => help::lines(body.width).into_iter().skip(top).collect(),
        _ => dialog.rows().iter().skip(top).take(body.height).map(|row| Line::new(&row.text, row.tone)).collect(),
    };
    let mut elements = vec![
        frame(layout.frame, Tone::Accent, Line::new(&dialog.title, Tone::Plain.bold())),
        lines(body, rows),
        scrollbar(layout.frame, body, top, layout.rows, Tone::Accent),
    ];
    if let Some(field) = &dialog.input {
        let (rule, text) = (Line::new("─".repeat(input.width), Tone::Muted), input.inset(0, 1));
        elements.push(line(input.split_top(1).0, rule.clone()));
        elements.push(lines(text, input_lines(field, text.width, text.height)));
        elements.push(line(input.split_bottom(1).1, rule));
    }
    elements.push(line(input.split_top(1).0, remark(model, dialog, layout.rows.saturating_sub(top + body.height))));
    let usable = |action| !dialog.busy || action == Action::Close;
    elements.extend(layout.buttons.iter().map(|button| bar::button(button, usable(button.binding.action))));
    elements
}

fn remark(model: &Model, dialog: &Dialog, rows_below: usize) -> Line {
    let is_over = dialog.purpose.request().zip(model.shown.as_ref()).is_some_and(|((task, wait), shown)| {
        shown.task.id == task && shown.task.waits.iter().all(|open| open.id != wait)
    });
    match rows_below {
        _ if dialog.busy => Line::new("Working… ", Tone::Muted),
        _ if is_over => Line::new("This request is no longer open. ", Tone::Warn),
        0 => Line::default(),
        1 => Line::new("↓ 1 more line ", Tone::Muted),
        rows => Line::new(format!("↓ {rows} more lines "), Tone::Muted),
    }
}
