//! The status bar: location, controls and context. It carries no telemetry.

use super::elements::{Element, line};
use super::layout::{Button, Layout};
use super::text::Line;
use crate::model::{Action, Focus, Model, Rect, Tone, key_for};

pub fn view(model: &Model, layout: &Layout) -> Vec<Element> {
    let place = Rect { width: layout.location.width.saturating_sub(1), ..layout.location };
    let mut elements = vec![line(place, location(model)), line(layout.context, context(model))];
    elements.extend(layout.controls.iter().map(|control| button(control, true)));
    elements
}

pub fn banner(model: &Model) -> Vec<Line> {
    let Some(banner) = &model.setup.banner else { return Vec::new() };
    let rows = Line::new(banner.as_str(), Tone::Warn).wrap(model.size.width.saturating_sub(2));
    rows.into_iter().map(|row| Line::gap(1).then(row)).collect()
}

pub fn location(model: &Model) -> Line {
    let scope = model.setup.repo.as_ref().filter(|_| !model.all).map_or("all", |repo| repo.as_str());
    let place = if model.focus == Focus::Pane { model.tab.as_str() } else { "Tasks" };
    Line::plain(" ")
        .then(Line::new(scope, Tone::Plain.bold()).fit(24))
        .with(format!(" › {place} "), Tone::Plain)
        .selected()
}

pub fn context(model: &Model) -> Line {
    match &model.notice {
        Some(notice) => Line::new(notice.text.lines().next().unwrap_or_default(), notice.tone),
        None if model.mouse_released => Line::new(format!("mouse off ({})", key_for(Action::ToggleMouse)), Tone::Muted),
        None if model.split.zoomed => Line::new(format!("zoomed ({})", key_for(Action::Zoom)), Tone::Muted),
        None => Line::default(),
    }
}

pub fn button(Button { area, binding }: &Button, enabled: bool) -> Element {
    let (key, label) = if enabled { (Tone::Accent.bold(), Tone::Plain) } else { (Tone::Muted.into(), Tone::Muted) };
    line(*area, Line::new(binding.key(), key).with(" ", label).with(binding.label, label))
}
