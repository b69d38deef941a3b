//! The selected task's pane: its frame, tabs and verbs, around the content of the open tab.

use std::ops::Range;

use super::elements::{Element, frame, line, lines, scrollbar};
use super::layout::{Button, Layout, Panel, layout};
use super::text::{Line, paragraphs};
use super::{bar, detail, diff, output, session};
use crate::model::{Action, Drag, Focus, Model, Rect, Tab, Tone};

/// What a tab shows.
#[derive(Default)]
pub struct Content {
    pub head: Vec<Line>,
    /// A few words in the rule beneath the head.
    pub remark: Line,
    /// The visible rows of the part that scrolls, the index of the first, and how many there are in all.
    pub body: Vec<Line>,
    pub top: usize,
    pub total: usize,
}

impl Content {
    /// For a body that is short enough to be laid out whole.
    pub fn scrolled(head: Vec<Line>, all: Vec<Line>, top: usize, panel: Panel) -> Self {
        let (total, height) = (all.len(), panel.body.height);
        let top = top.min(total.saturating_sub(height));
        Self { head, remark: Line::default(), body: all.into_iter().skip(top).take(height).collect(), top, total }
    }
}

pub fn total_rows(model: &Model) -> usize {
    content(model, layout(model).pane).total
}

pub fn view(model: &Model, layout: &Layout) -> Vec<Element> {
    let panel = layout.pane;
    let tone = if model.focus == Focus::Pane { Tone::Accent } else { Tone::Muted };
    let mut elements = vec![frame(panel.frame, tone, Line::default())];
    elements.extend(layout.tabs.iter().map(|button| tab(model, button)));
    let task_name = model.list.selected().and_then(|id| model.list.row(id)).map(|row| row.name.to_string());
    let Some(name) =
        task_name.or(model.list.selected_session().map(|session| session.name())).filter(|_| !panel.frame.is_empty())
    else {
        return elements;
    };

    let edge = panel.frame.split_top(1).0.inset(2, 0);
    let room = edge.right().saturating_sub(layout.tabs.last().map_or(edge.x, |tab| tab.area.right()) + 3);
    let name = Line::gap(1).then(Line::new(name, Tone::Plain.bold()).fit(room)).then(Line::gap(1));
    elements.extend((room > 0).then(|| line(edge.split_left(edge.width - name.cells()).1, name)));

    let content = content(model, panel);
    elements.push(scrollbar(panel.frame, panel.body, content.top, content.total, tone));
    let rows = rows(content, panel).into_iter().enumerate();
    let rows = rows.map(|(y, row)| match selected_columns(model, panel.inner, y) {
        Some(Range { start, end }) => {
            row.columns(0..start).then(row.columns(start..end).selected()).then(row.columns(end..usize::MAX))
        }
        None => row,
    });
    elements.push(lines(panel.inner, rows.collect()));

    for button in &layout.verbs {
        let margins = Rect { x: button.area.x - 1, width: button.area.width + 2, ..button.area };
        let fits = matches!(button.binding.action, Action::Task(verb) if model.refusal(verb).is_none());
        elements.extend([line(margins, Line::gap(margins.width)), bar::button(button, fits)]);
    }
    elements
}

/// The text that the mouse is dragged over.
pub fn selected_text(model: &Model, layout: &Layout) -> Option<String> {
    let rows = rows(content(model, layout.pane), layout.pane).into_iter().enumerate();
    let parts = rows.filter_map(|(y, row)| Some(row.columns(selected_columns(model, layout.pane.inner, y)?)));
    parts.map(|part| part.to_string().trim_end().to_owned()).reduce(|text, part| text + "\n" + &part)
}

fn content(model: &Model, panel: Panel) -> Content {
    match (&model.shown, model.tab) {
        (None, _) => match (model.list.selected_session(), &model.unreadable) {
            (Some(watched), _) => session::content(model, watched, panel),
            (None, Some((_, problem))) => {
                Content { head: paragraphs(&problem.cause, Tone::Bad, panel.inner.width), ..Content::default() }
            }
            (None, None) => Content::default(),
        },
        (Some(shown), Tab::Detail) => detail::content(model, shown, panel),
        (Some(shown), Tab::Output) => output::content(model, shown, panel),
        (Some(shown), Tab::Diff) => diff::content(model, shown, panel),
    }
}

fn rows(content: Content, panel: Panel) -> Vec<Line> {
    let Content { head: mut rows, remark, body, .. } = content;
    let rule = Line::new("─".repeat(panel.inner.width.saturating_sub(remark.cells())), Tone::Muted);
    rows.iter_mut().for_each(|row| *row = std::mem::take(row).fit(panel.inner.width));
    rows.push(rule.then(remark));
    rows.extend(body);
    rows.truncate(panel.inner.height);
    rows
}

fn selected_columns(model: &Model, inner: Rect, row: usize) -> Option<Range<usize>> {
    let Some(Drag::Text { from, to }) = model.drag else { return None };
    let (first, last, y) = (from.min(to), from.max(to), inner.y + row);
    let start = if y == first.y { first.x.saturating_sub(inner.x) } else { 0 };
    let end = if y == last.y { (last.x + 1).saturating_sub(inner.x).min(inner.width) } else { inner.width };
    (from != to && (first.y..=last.y).contains(&y)).then_some(start..end)
}

fn tab(model: &Model, Button { area, binding }: &Button) -> Element {
    let label = match binding.action {
        Action::Show(tab) if tab == model.tab => Line::new(format!("[{} {tab}]", binding.key()), Tone::Accent.bold()),
        Action::Show(tab) => Line::new(format!(" {} {tab} ", binding.key()), Tone::Muted),
        _ => Line::default(),
    };
    line(*area, label)
}
