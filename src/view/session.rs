//! The pane of a session that someone started by hand.

use super::fields::{Field, LEAST_LABEL_COLUMNS};
use super::layout::Panel;
use super::pane::Content;
use super::text::{Line, paragraphs};
use super::wording::session_tone;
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
    let facts = session.facts(model.now).into_iter();
    let mut lines: Vec<_> =
        facts.flat_map(|(label, value)| Field::of(label, value).wrapped(LEAST_LABEL_COLUMNS, width)).collect();
    let say = key_for(Action::Task(Verb::Say));
    let note = format!(
        "\nThis is all that its files prove. Once it has ended, {say} takes it up as a task in a new worktree."
    );
    lines.extend(paragraphs(&note, Tone::Muted, width));
    lines
}
