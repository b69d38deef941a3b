//! The open dialog, above everything else.

use super::elements::{Element, frame, line, lines, scrollbar};
use super::layout::dialog_layout;
use super::text::{Line, input_lines};
use super::{bar, help};
use crate::model::{Action, Dialog, Matter, Model, Paragraph, Purpose, Tone};

pub fn view(model: &Model, dialog: &Dialog) -> Vec<Element> {
    let layout = dialog_layout(model.size, dialog);
    let (body, input) = (layout.body, layout.input);
    let top = dialog.top.min(layout.rows.saturating_sub(body.height));
    let rows = match dialog.purpose {
        Purpose::Help => help::lines(body.width).into_iter().skip(top).collect(),
        _ => dialog
            .rows()
            .iter()
            .enumerate()
            .skip(top)
            .take(body.height)
            .map(|(index, paragraph)| row(dialog, index, paragraph, body.width))
            .collect(),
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

fn row(dialog: &Dialog, index: usize, Paragraph { tone, text }: &Paragraph, width: usize) -> Line {
    let line = Line::new(&text[..text.floor_char_boundary(8 * width)], *tone);
    let Some(pick) = dialog.pick else { return line };
    let line = Line::plain(if index == pick.at { "› " } else { "  " }).then(line).pad(width);
    let lit = pick.marked().map_or(index == pick.at && dialog.input.is_some(), |rows| rows.contains(&index));
    if lit { line.selected() } else { line }
}

fn remark(model: &Model, dialog: &Dialog, rows_below: usize) -> Line {
    let is_over = dialog.purpose.request().zip(model.shown.as_ref()).is_some_and(|((task, wait), shown)| {
        shown.task.id == task && shown.task.waits.iter().all(|open| open.id != wait)
    });
    match rows_below {
        _ if dialog.busy => Line::new("Working… ", Tone::Muted),
        _ if is_over => Line::new("This request is no longer open. ", Tone::Warn),
        _ if dialog.pick.is_some() => choice(dialog),
        0 => Line::default(),
        1 => Line::new("↓ 1 more line ", Tone::Muted),
        rows => Line::new(format!("↓ {rows} more lines "), Tone::Muted),
    }
}

fn choice(dialog: &Dialog) -> Line {
    match (dialog.problem.first(), dialog.pick.and_then(|pick| pick.marked()), dialog.purpose) {
        (Some(problem), ..) => Line::new(format!("{} ", problem.text), problem.tone),
        (_, Some(rows), _) => Line::new(format!("Lines {} to {}", rows.start() + 1, rows.end() + 1), Tone::Accent),
        (_, None, Purpose::ChooseLines) => Line::new("The whole file, unless you mark lines", Tone::Accent),
        _ if dialog.rows().is_empty() && dialog.matter != Matter::Nothing => {
            Line::new("No listed file fits; enter takes it as a path ", Tone::Muted)
        }
        _ => Line::default(),
    }
}
