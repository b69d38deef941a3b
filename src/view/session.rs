//! The pane of a session that someone started by hand.

use super::fields::{Field, LEAST_LABEL_COLUMNS};
use super::layout::Panel;
use super::pane::Content;
use super::sections::accounting_of;
use super::text::{Line, paragraphs};
use super::wording::{age, session_tone};
use crate::evidence::Moment;
use crate::model::{Action, Model, Tab, Tone, Verb, key_for};
use crate::sessions::Watched;

pub fn content(model: &Model, session: &Watched, panel: Panel) -> Content {
    let doing =
        Line::new(session.doing(), session_tone(session).bold()).with(" · watched, not supervised", Tone::Muted);
    Content::scrolled(vec![doing], lines(model, session, panel.body.width), model.session_top, panel)
}

fn lines(model: &Model, session: &Watched, width: usize) -> Vec<Line> {
    if model.tab != Tab::Detail {
        return paragraphs("Worktend keeps no text of a session that was started by hand.", Tone::Muted, width);
    }
    let fields = fields(session, model.now);
    let mut lines: Vec<_> = fields.iter().flat_map(|field| field.wrapped(LEAST_LABEL_COLUMNS, width)).collect();
    let say = key_for(Action::Task(Verb::Say));
    let note = format!(
        "\nThis is all that its files prove. Once it has ended, {say} takes it up as a task in a new worktree."
    );
    lines.extend(paragraphs(&note, Tone::Muted, width));
    lines
}

fn fields(session: &Watched, now: Moment) -> [Field; 10] {
    let usage = &session.usage;
    [
        Field::of("Session", &session.agent_title).fact(0, &session.id),
        Field::of("Process", session.presence).maybe(0, session.pid.get().map(|pid| format!("pid {pid}")), Tone::Plain),
        Field::of("Phase", session.phase),
        Field::of("Turn", session.turn),
        Field::of("Tool", session.tool.as_ref().map_or("none open", |tool| tool.as_str())),
        Field::of("Last activity", session.last_activity.map(|at| format!("{} ago", age(now.since(at))))),
        Field::of("Folder", &session.folder),
        Field::of("Model", &session.model),
        accounting_of(usage.tokens, &usage.cost_label(), usage.possibly_unattributed),
        Field::of("Skipped lines", session.skipped_lines),
    ]
}
