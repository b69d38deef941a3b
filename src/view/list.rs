//! The task list.

use super::elements::{Element, frame, line, lines, scrollbar};
use super::layout::Layout;
use super::text::{Line, input_lines, paragraphs};
use super::wording::{age, phase_and_standing, phase_tone, rounded, session_tone};
use crate::evidence::{Known, Moment, Money};
use crate::model::{Action, Clash, Entry, Focus, Loaded, Model, Rect, Tone, key_for};
use crate::progress::{Attention, Row};
use crate::sessions::Watched;

const MARK_COLUMNS: usize = 2;
const LEAST_NAME_COLUMNS: usize = 14;
const MOST_NAME_COLUMNS: usize = 56;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Column {
    Name,
    Repo,
    Agent,
    Phase,
    Age,
    Need,
    Tokens,
    Cost,
}

impl Column {
    /// With their widths. The last are the first to go when there is no room.
    pub const BY_IMPORTANCE: [(Self, usize); 7] = [
        (Self::Phase, 16),
        (Self::Need, 9),
        (Self::Age, 4),
        (Self::Agent, 6),
        (Self::Repo, 12),
        (Self::Cost, 8),
        (Self::Tokens, 7),
    ];

    pub fn heading(self) -> &'static str {
        ["Task", "Repository", "Agent", "Phase", "Age", "Needs you", "Tokens", "Cost"][self as usize]
    }

    pub fn cell(self, row: &Row, need: Option<&str>, now: Moment) -> Line {
        let put_away = row.is_put_away();
        match self {
            Self::Name => Line::new(row.name.as_str(), if put_away { Tone::Muted } else { Tone::Plain }),
            Self::Repo => Line::new(row.repo.as_str(), Tone::Muted),
            Self::Agent => Line::new(row.agent.as_str(), Tone::Muted),
            Self::Phase => {
                Line::new(phase_and_standing(row), if put_away { Tone::Muted } else { phase_tone(row.phase) })
            }
            Self::Age => Line::new(age(now.since(row.since)), Tone::Muted),
            Self::Need => Line::new(need.unwrap_or_default(), need_tone(row).bold()),
            Self::Tokens => Line::new(row.tokens.map(rounded).to_string(), Tone::Muted),
            Self::Cost => Line::new(cost(row.cost, row.cost_partial), Tone::Muted),
        }
    }

    fn session_cell(self, session: &Watched, now: Moment) -> Line {
        let muted = match self {
            Self::Name => return Line::plain(session.name()),
            Self::Phase => return Line::new(session.doing(), session_tone(session)),
            Self::Repo => {
                session.repo.as_ref().map(|repo| repo.as_str().rsplit('/').next().unwrap_or_default()).to_string()
            }
            Self::Agent => session.agent.to_string(),
            Self::Age => session.last_activity.get().map_or("?".to_owned(), |at| age(now.since(at))),
            Self::Need => String::new(),
            Self::Tokens => session.usage.tokens.map(|tokens| rounded(tokens.total())).to_string(),
            Self::Cost => cost(session.usage.cost, session.usage.cost_partial),
        };
        Line::new(muted, Tone::Muted)
    }

    pub fn align(self, cell: Line, width: usize) -> Line {
        if matches!(self, Self::Tokens | Self::Cost) { cell.pad_left(width) } else { cell.pad(width) }
    }
}

/// A partial cost is a lower bound.
fn cost(cost: Known<Money>, partial: bool) -> String {
    cost.map(|cost| format!("{}{cost}", if partial { ">" } else { "" })).to_string()
}

pub fn view(model: &Model, layout: &Layout) -> Vec<Element> {
    let (list, panel) = (&model.list, layout.list);
    let tone = if model.focus == Focus::Pane { Tone::Muted } else { Tone::Accent };
    let mut elements = vec![frame(panel.frame, tone, title(model)), filter(model, panel.frame)];
    if list.lines() == 0 {
        let inner = panel.inner.inset(1, 0);
        elements.push(lines(inner, paragraphs(&when_empty(model), Tone::Plain, inner.width)));
        return elements;
    }
    let columns = columns(panel.inner.width, model.all);
    let across = |mark: Line, cell: &dyn Fn(Column) -> Line| {
        let cells = columns.iter().map(|(column, width)| column.align(cell(*column), *width).then(Line::gap(1)));
        cells.fold(mark.pad(MARK_COLUMNS), Line::then).columns(0..panel.inner.width).pad(panel.inner.width)
    };
    let rows = (list.top..).zip(list.visible(panel.body.height)).map(|(position, entry)| {
        let selected = Some(position) == list.position();
        let mark = Line::new(if selected { "›" } else { "" }, Tone::Plain.bold());
        let words = |words: Line| Line::gap(MARK_COLUMNS).then(words).fit(panel.inner.width);
        let line = match entry {
            Entry::Task(row) => {
                let need = list.need(row);
                let mark = if need.is_some() && !selected { Line::new("!", need_tone(row).bold()) } else { mark };
                across(mark, &|column| {
                    clash(model, row)
                        .filter(|_| column == Column::Need)
                        .unwrap_or_else(|| column.cell(row, need, model.now))
                })
            }
            Entry::NoTasks => words(Line::plain(when_empty(model).replace('\n', " "))),
            Entry::SessionsHeading => words(Line::new("Watched, not supervised", Tone::Plain.bold())),
            Entry::Session(session) => across(mark, &|column| column.session_cell(session, model.now)),
        };
        if selected { line.selected() } else { line }
    });
    elements.push(line(panel.head, across(Line::default(), &|column| Line::new(column.heading(), Tone::Muted))));
    elements.push(lines(panel.body, rows.collect()));
    elements.push(scrollbar(panel.frame, panel.body, list.top, list.lines(), tone));
    elements
}

/// The same columns for the same width, whatever the rows hold.
fn columns(width: usize, all: bool) -> Vec<(Column, usize)> {
    let mut room = width.saturating_sub(MARK_COLUMNS + 1);
    let mut columns = Vec::new();
    for (column, width) in Column::BY_IMPORTANCE.into_iter().filter(|(column, _)| all || *column != Column::Repo) {
        // The phase and the need matter more than the end of a name.
        let least = if matches!(column, Column::Phase | Column::Need) { 8 } else { LEAST_NAME_COLUMNS };
        if room < width + 1 + least {
            break;
        }
        room -= width + 1;
        columns.push((column, width));
    }
    columns.push((Column::Name, room.min(MOST_NAME_COLUMNS)));
    columns.sort();
    columns
}

fn clash(model: &Model, row: &Row) -> Option<Line> {
    let clash = model.list.clash(row)?;
    let style = match clash {
        Clash::Conflict => Tone::Bad.bold(),
        Clash::Overlap if row.attention.is_some() => Tone::Warn.bold(),
        Clash::Overlap => Tone::Muted.into(),
    };
    Some(Line::new(clash.as_str(), style))
}

fn need_tone(row: &Row) -> Tone {
    match row.attention {
        Some(Attention::Review) => Tone::Good,
        Some(Attention::Answer | Attention::NoChange) => Tone::Warn,
        Some(Attention::Stalled | Attention::Failed) | None => Tone::Bad,
    }
}

fn title(model: &Model) -> Line {
    let list = &model.list;
    let count = match list.filter.text() {
        "" => format!(" {}", list.total()),
        _ => format!(" {} of {}", list.passing(), list.total()),
    };
    let title = Line::new("Tasks", Tone::Plain.bold()).with(count, Tone::Muted);
    let title = match list.needing() {
        0 => title,
        1 => title.with(" · ", Tone::Muted).with("1 needs you", Tone::Warn.bold()),
        count => title.with(" · ", Tone::Muted).with(format!("{count} need you"), Tone::Warn.bold()),
    };
    match list.watched() {
        0 => title,
        count => title.with(format!(" · {count} watched ({})", key_for(Action::ToggleSessions)), Tone::Muted),
    }
}

/// In the frame's lower edge, so that it moves no row.
fn filter(model: &Model, frame: Rect) -> Element {
    let (edge, filter) = (frame.split_bottom(1).1.inset(1, 0), &model.list.filter);
    let label = Line::new(" Filter: ", Tone::Accent.bold());
    let text = match (model.focus, filter.text()) {
        (Focus::Filter, _) => input_lines(filter, edge.width.saturating_sub(label.cells() + 1), 1).remove(0),
        (_, "") => return lines(edge, Vec::new()),
        (_, text) => Line::plain(text),
    };
    line(edge, label.then(text).then(Line::gap(1)))
}

fn when_empty(model: &Model) -> String {
    let (new, all, clear) = (key_for(Action::NewTask), key_for(Action::ToggleAll), key_for(Action::ClearFilter));
    let run = "worktend run \"fix the failing test\"";
    match (model.list.loaded, model.list.total(), &model.setup.repo) {
        (Loaded::Nothing, ..) => String::new(),
        (_, 1.., _) => format!("No task fits the filter. Press {clear} to clear it."),
        (.., None) => format!("No tasks yet.\nIn a git repository, run: {run}\nOr try: worktend demo"),
        _ if model.all => format!("No tasks yet.\nPress {new} to start one, or run: {run}"),
        (.., Some(repo)) => {
            format!(
                "No tasks in {repo} yet.\nPress {new} to start one, or run: {run}\nPress {all} for all repositories."
            )
        }
    }
}
