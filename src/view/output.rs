//! The Output tab: the user's instructions and the agent's visible answers.

use super::detail::phase_line;
use super::layout::Panel;
use super::pane::Content;
use super::text::Line;
use crate::model::{Action, INSTRUCTION_INDENT, Model, Motion, Shown, Tone, key_for};

pub fn content(model: &Model, shown: &Shown, panel: Panel) -> Content {
    let (output, height) = (&shown.output, panel.body.height);
    let row = |(text, instruction)| match instruction {
        true => Line::new(">", Tone::Accent).pad(INSTRUCTION_INDENT).with(text, Tone::Plain.bold()),
        false => Line::plain(text),
    };
    let body = match output.row_count() {
        0 => vec![Line::new("Nothing has been said yet.", Tone::Muted)],
        _ => output.visible(height).map(row).collect(),
    };
    let remark = match output.follows() {
        true => Line::default(),
        false => Line::new(format!(" scrolled; {} follows ", key_for(Action::Move(Motion::End))), Tone::Warn),
    };
    let head = vec![phase_line(model, shown, panel.inner.width)];
    Content { head, remark, body, top: output.top_row(height), total: output.row_count() }
}
