//! The Detail tab: the live block, which stays put, above the fields that scroll.

use super::fields::{Field, Subject, fitted};
use super::layout::{CRAMPED_BELOW_COLUMNS, Panel, live_lines};
use super::live::{live_block, phase};
use super::pane::Content;
use super::sections::sections;
use super::text::Line;
use super::wording::phase_tone;
use crate::model::{Action, Binding, Model, Scope, Shown, Tone, Verb, bindings};
use crate::progress::{Advice, Origin, PhaseSource};
use crate::review::Outlook;

/// Facts above these ranks always go on a row's second line, so that none hops between the two as digits come and go.
const FIRST_LINE_RANKS: [u8; 6] = [2, 2, 1, 1, 3, 3];
const TURNING: [&str; 4] = ["◐", "◓", "◑", "◒"];

pub fn content(model: &Model, shown: &Shown, panel: Panel) -> Content {
    Content::scrolled(
        head(model, shown, panel),
        below_the_fold(model, shown, panel.body.width),
        shown.detail_top,
        panel,
    )
}

fn below_the_fold(model: &Model, shown: &Shown, width: usize) -> Vec<Line> {
    let subject = subject(model, shown);
    let mut lines = Vec::new();
    for (title, fields) in sections(&subject) {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(Line::new(title, Tone::Plain.bold()));
        lines.extend(fields.iter().flat_map(|field| field.wrapped(subject.label_columns(), width)));
    }
    if let Some(outlook) = model.outlooks.of(subject.task.id).map(Outlook::lines).filter(|said| !said.is_empty()) {
        lines.extend([Line::default(), Line::new("Merging", Tone::Plain.bold())]);
        lines.extend(outlook.iter().flat_map(|said| Line::plain(said.as_str()).wrap(width)));
    }
    lines
}

/// The Phase row alone, above the other tabs.
pub fn phase_line(model: &Model, shown: &Shown, width: usize) -> Line {
    let mut facts = phase(&subject(model, shown)).facts;
    facts[0].text = pulse(model, shown).then(facts[0].text.clone());
    fitted(facts, width, u8::MAX).0
}

fn subject<'a>(model: &Model, shown: &'a Shown) -> Subject<'a> {
    let orphaned = model.list.orphans().contains(&shown.task.id);
    Subject { task: &shown.task, origin: Origin::Supervised { now: model.now, orphaned }, processes: shown.processes }
}

/// Each row has a fixed number of lines. What does not fit is dropped, least important first, and is below the fold.
fn head(model: &Model, shown: &Shown, panel: Panel) -> Vec<Line> {
    let subject = subject(model, shown);
    let (width, column) = (panel.inner.width, subject.label_columns());
    let (room, cramped) = (width.saturating_sub(column), width < CRAMPED_BELOW_COLUMNS);
    let [heights @ .., advice_height] = live_lines(panel.inner);
    let indent = if cramped { 2 } else { column };
    let mut lines = Vec::new();
    for (index, Field { label, facts }) in live_block(&subject).into_iter().enumerate() {
        let first_line_rank = if heights[index] > 1 { FIRST_LINE_RANKS[index] } else { u8::MAX };
        let (first, rest) = fitted(facts, room, first_line_rank);
        let label = match index {
            0 => Line::new(label, Tone::Muted).pad(column - 2).then(pulse(model, shown)),
            _ => Line::new(label, Tone::Muted).pad(column),
        };
        lines.push(label.then(first));
        if heights[index] > 1 {
            lines.push(Line::gap(indent).then(fitted(rest, width.saturating_sub(indent), u8::MAX).0));
        }
    }
    let advice = advice(&subject);
    let mut advice = if advice_height > 1 { advice.wrap(width) } else { vec![advice.fit(width)] };
    advice.truncate(advice_height);
    lines.extend(std::iter::repeat_n(Line::default(), advice_height - advice.len()).chain(advice));
    lines
}

/// Why the task stands where it does, and the key for its safe command if the screen has one.
fn advice(subject: &Subject) -> Line {
    let Advice { why, command } = subject.task.advice(subject.orphaned());
    let Some(command) = command else { return Line::new(why, Tone::Muted) };
    let mut keys = bindings(&[Scope::Task]).filter(|binding| command.split(' ').nth(1) == Some(binding.label));
    let press = |binding: &Binding| {
        let deed = if binding.action == Action::Task(Verb::Logs) { "see the logs" } else { binding.label };
        Line::plain(" Press ").with(binding.key(), Tone::Accent.bold()).with(format!(" to {deed}."), Tone::Plain)
    };
    Line::plain(why).then(keys.next().map(press).unwrap_or_default())
}

/// It turns with each proven event and never by a timer, so motion always means progress.
fn pulse(model: &Model, shown: &Shown) -> Line {
    let task = &shown.task;
    let moving = task.proven.filter(|_| task.phase.source() == PhaseSource::Agent && !model.setup.reduced_motion);
    let symbol = moving.map_or("●", |proven| TURNING[proven.seq.0.rem_euclid(4) as usize]);
    Line::new(symbol, phase_tone(task.phase)).pad(2)
}
