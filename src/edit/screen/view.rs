//! Model to elements.

use iocraft::Canvas;

use super::keys::{BINDINGS, Binding};
use super::layout::{GUTTER, Pane, card_buttons, layout, notice_lines};
use super::model::{Dialog, Model, Place, Stage};
use super::sheet::Sheet;
use crate::edit::Standing;
use crate::model::{Rect, Tone};
use crate::view::elements::{Element, frame, line, lines, render, scrollbar};
use crate::view::text::{Line, input_lines};

pub fn view(model: &Model) -> Canvas {
    let layout = layout(model);
    let mut elements = vec![line(layout.header, header(model)), lines(layout.notice, notice_lines(model))];
    elements.extend(changes(model, layout.changes));
    if model.output.shown {
        let sheet = &model.output.sheet;
        let rows = sheet.visible(layout.output.body.height).map(|row| sheet.line(row)).collect();
        elements.extend(pane(layout.output, "Output", model.output.focused, sheet, rows));
    }
    let button = |binding: &Binding| {
        Line::new(binding.key(), Tone::Accent.bold()).then(Line::plain(format!(" {}", binding.label)))
    };
    elements.extend(layout.buttons.iter().map(|(area, binding)| line(*area, button(binding))));
    elements.extend(model.dialog.iter().flat_map(|open| dialog(open, layout.dialog)));
    render(model.size, model.theme, elements)
}

/// The proposals in numbers, such as `2 open, 1 accepted`.
pub fn tally(model: &Model) -> String {
    let counts =
        [Standing::Open, Standing::Accepted, Standing::Rejected].map(|standing| (model.count(standing), standing));
    let parts =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, standing)| format!("{count} {}", standing.word()));
    parts.collect::<Vec<_>>().join(", ")
}

fn header(model: &Model) -> Line {
    let shown = model.selected.map(|place| &model.edits[place.edit].file);
    let file = shown.or(model.turn.as_ref().map(|turn| &turn.request.file));
    let name = file.and_then(|file| file.file_name()).unwrap_or_default().to_string_lossy();
    let state = match &model.turn {
        Some(turn) if turn.stage == Stage::Running => Line::new(turn.activity.to_string(), Tone::Accent),
        _ if model.is_busy() => Line::new("cancelling…", Tone::Warn),
        _ => Line::plain(tally(model)),
    };
    let title = Line::plain(" Edit › ").with(name, Tone::Plain.bold()).fit(model.size.width / 2).then(Line::gap(1));
    let usage = model.turn.as_ref().filter(|turn| turn.stage == Stage::Proposed).map(|turn| turn.activity.usage());
    title.selected().then(Line::gap(2)).then(state).with(usage.unwrap_or_default(), Tone::Muted)
}

fn changes(model: &Model, area: Pane) -> Vec<Element> {
    let (tracked, mut buttons) = (&model.changes, Vec::new());
    let selected_rows = model.selected.map(|place| tracked.rows_of(place.proposal)).unwrap_or_default();
    let row = |row: usize| {
        let gutter = Line::new(if selected_rows.contains(&row) { "▌" } else { "" }, Tone::Accent).pad(GUTTER);
        let Some((selected, proposal)) = model.selected.zip(tracked.heading_at(row)) else {
            return gutter.then(tracked.sheet.line(row));
        };
        let place = Place { proposal, ..selected };
        let at = Rect { y: area.body.y + row - tracked.sheet.top, height: 1, ..area.body };
        let offered = card_buttons(at, model.standing(place)).into_iter();
        buttons.extend(offered.map(|(area, label, _)| line(area, Line::new(label, Tone::Accent).pad(area.width))));
        gutter.then(heading(model, place))
    };
    let rows = tracked.sheet.visible(area.body.height).map(row).collect();
    let title = match model.selected {
        None => "Text".to_owned(),
        Some(_) if model.edits.len() == 1 => "Changes".to_owned(),
        Some(Place { edit, .. }) => format!("Changes · turn {} of {}", edit + 1, model.edits.len()),
    };
    let title =
        model.selected.map_or(title.clone(), |place| format!("{title} · {}", model.edits[place.edit].file.display()));
    pane(area, &title, !model.output.focused, &tracked.sheet, rows).into_iter().chain(buttons).collect()
}

fn heading(model: &Model, place: Place) -> Line {
    let (count, standing) = (model.edits[place.edit].proposals.len(), model.standing(place));
    let tone = match standing {
        Standing::Open => Tone::Warn,
        Standing::Accepted => Tone::Good,
        Standing::Rejected => Tone::Muted,
    };
    let position = format!("{} of {count} · line {} · ", place.proposal + 1, model.changes.first_line(place.proposal));
    Line::new(position, Tone::Plain.bold()).with(standing.word(), tone.bold())
}

fn pane(area: Pane, title: &str, focused: bool, sheet: &Sheet, rows: Vec<Line>) -> [Element; 3] {
    let tone = if focused { Tone::Accent } else { Tone::Muted };
    [
        frame(area.frame, tone, Line::new(title, if focused { tone.bold() } else { tone.into() })),
        lines(area.body, rows),
        scrollbar(area.frame, area.body, sheet.top, sheet.last_top(area.body.height) + area.body.height, tone),
    ]
}

fn dialog(open: &Dialog, area: Pane) -> [Element; 2] {
    let explained = |binding: &Binding| Line::new(binding.keys, Tone::Accent).pad(14).with(binding.help, Tone::Plain);
    let (title, rows) = match open {
        Dialog::Help => ("Keys", BINDINGS.iter().map(explained).collect()),
        Dialog::Instruction(input) => ("Instruction", input_lines(input, area.body.width, area.body.height)),
    };
    [frame(area.frame, Tone::Accent, Line::new(title, Tone::Accent.bold())), lines(area.body, rows)]
}
