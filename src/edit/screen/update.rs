//! Decides what changes and what to run. The loop does the running.

use super::input;
use super::layout::{GUTTER, layout};
use super::model::{Command, Model, Msg, Place, Stage, Turn};
use super::tracked::Tracked;
use crate::agents::AnswerPart;
use crate::edit::{ActivityLine, Decision, Outcome, Progress, Request, Standing};
use crate::model::{Problem, Tone};
use crate::view::wording::counted;

pub fn update(mut model: Model, msg: Msg) -> (Model, Option<Command>) {
    let mut command = None;
    match msg {
        Msg::Terminal(event) => command = input::handle(&mut model, event),
        Msg::Loaded(edits) => {
            model.edits = edits;
            select_open(&mut model);
        }
        Msg::Started(request) => started(&mut model, request),
        Msg::Progressed(Progress::Activity(line)) => {
            model.turn.iter_mut().for_each(|turn| turn.activity = line.clone())
        }
        Msg::Progressed(Progress::Answer(part)) => streamed(&mut model, part),
        Msg::Finished(outcome) => command = finished(&mut model, outcome),
        Msg::Decided { edit, asked, done } => decided(&mut model, edit, &asked, done),
        Msg::Failed(problem) => complain(&mut model, &problem),
    }
    flow(&mut model);
    (model, command)
}

fn started(model: &mut Model, request: Request) {
    let output = &mut model.output;
    output.sheet.end_line();
    let gap = if output.sheet.end() == 0 { "" } else { "\n" };
    output.sheet.push(&format!("{gap}› {}\n", request.instruction.trim()), Tone::Accent.bold());
    (output.response_start, output.awaits_text, output.held) = (output.sheet.end(), true, false);
    (model.selected, model.changes) = (None, Tracked::of_text(request.text()));
    (model.dialog, model.notice) = (None, None);
    model.turn = Some(Turn { request, activity: ActivityLine::default(), stage: Stage::Running });
}

fn streamed(model: &mut Model, part: AnswerPart) {
    let output = &mut model.output;
    match part {
        AnswerPart::Text(text) => {
            output.shown |= std::mem::take(&mut output.awaits_text) && model.reveal_output;
            output.sheet.push(&text, Tone::Plain);
        }
        AnswerPart::End => {
            output.sheet.end_line();
            output.response_start = output.sheet.end();
        }
        AnswerPart::Discard => output.sheet.truncate(output.response_start),
    }
}

fn finished(model: &mut Model, outcome: Result<Outcome, Problem>) -> Option<Command> {
    let before = model.turn.as_ref()?.stage.clone();
    // The turn may have ended just before the key was pressed. The user saw it running, so the cancel holds.
    let outcome = if before == Stage::Running { outcome } else { Ok(Outcome::Cancelled) };
    match &outcome {
        Ok(outcome) => {
            model.notice = Some((if outcome.exit_code() == 0 { Tone::Plain } else { Tone::Warn }, outcome.notice()))
        }
        Err(problem) => complain(model, problem),
    }
    model.turn.as_mut()?.stage = match outcome {
        Ok(Outcome::Proposed(edit)) => {
            model.edits.push(edit);
            Stage::Proposed
        }
        Ok(outcome) => Stage::Fruitless(Box::new(outcome)),
        Err(problem) => Stage::Failed(problem),
    };
    if model.turn.as_ref()?.stage == Stage::Proposed {
        let edit = model.edits.len() - 1;
        select(model, Place { edit, proposal: 0 });
        return Some(Command::Keep(edit));
    }
    (before == Stage::Cancelling { then_quit: true }).then_some(Command::Quit)
}

fn decided(model: &mut Model, edit: usize, asked: &Decision, done: Decision) {
    model.edits[edit].record(&done);
    for (_, earlier) in model.history.iter_mut().filter(|(own, _)| *own == edit) {
        earlier.proposals.retain(|proposal| done.proposals.binary_search(proposal).is_err());
    }
    let refused = asked.proposals.len() - done.proposals.len();
    let mut notice =
        (Tone::Plain, format!("{} {}", counted(done.proposals.len() as u64, "proposal"), done.standing.word()));
    if refused > 0 {
        let count = counted(refused as u64, "proposal");
        notice = (Tone::Warn, format!("{count} refused and kept: the text is no longer in the file as it was"));
    }
    model.notice = Some(notice);
    let lost = asked.proposals.iter().find(|proposal| done.proposals.binary_search(proposal).is_err());
    match lost.or(done.proposals.first().filter(|_| done.standing == Standing::Open)) {
        Some(proposal) => select(model, Place { edit, proposal: *proposal }),
        None => select_open(model),
    }
    if done.standing != Standing::Open {
        model.history.push((edit, done));
    }
    model.history.retain(|(_, decision)| !decision.proposals.is_empty());
}

fn complain(model: &mut Model, problem: &Problem) {
    model.notice =
        Some((Tone::Bad, format!("error: {}\n{}", problem.cause, problem.hint.as_deref().unwrap_or_default())));
}

/// Goes to the next open proposal, round the end if need be.
fn select_open(model: &mut Model) {
    let open = || model.places().filter(|place| model.standing(*place) == Standing::Open);
    let next = open().find(|place| Some(*place) > model.selected).or_else(|| open().next());
    next.into_iter().for_each(|place| select(model, place));
}

pub fn select(model: &mut Model, place: Place) {
    if model.selected.replace(place).is_none_or(|before| before.edit != place.edit) {
        model.changes = Tracked::of_edit(&model.edits[place.edit]);
    }
    reveal_selection(model);
}

pub fn reveal_selection(model: &mut Model) {
    flow(model);
    if let Some(place) = model.selected {
        model.changes.reveal(place.proposal, layout(model).changes.body.height);
    }
}

/// Brings the rows of both panes into line with their text and size.
fn flow(model: &mut Model) {
    let layout = layout(model);
    let (changes, output) = (layout.changes.body, layout.output.body);
    model.changes.sheet.flow(changes.width.saturating_sub(GUTTER + 1), changes.height);
    model.output.sheet.flow(output.width, output.height);
    if !model.output.held {
        model.output.sheet.scroll(isize::MAX, output.height);
    }
}
