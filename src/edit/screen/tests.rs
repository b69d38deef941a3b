use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::model::{Command, Model, Msg};
use super::update::update;
use super::view::view;
use crate::agents::AnswerPart;
use crate::edit::{Attribution, Edit, Outcome, Progress, Proposal, Request};
use crate::evidence::{Known, SafeText};
use crate::model::Size;

const DRAFT: &str = "# Shop\n\nIn order to sell, be very kind.\n\n日本語の文章\n\nThis goes.\n\nThe end\x1b[2J.\n";
const TIGHT: &str = "# Shop\n\nTo sell, be kind.\n\n日本語の文\n\nThe end\x1b[2J.\nP.S.\n";

fn running(width: usize, height: usize) -> Model {
    let request = Request::new("/shop/draft.md".into(), DRAFT.into(), None, "tighten it".into()).unwrap();
    update(Model { size: Size { width, height }, reveal_output: true, ..Model::default() }, Msg::Started(request)).0
}

fn proposed() -> Msg {
    let (agent, turn, instruction) = (SafeText::new("pi"), SafeText::new("t1"), "tighten it".to_owned());
    let attribution =
        Attribution { agent, turn, instruction, model: Known::Is(SafeText::new("m")), ..Default::default() };
    let proposals = Proposal::all_for(DRAFT, None, TIGHT);
    Msg::Finished(Ok(Outcome::Proposed(Edit {
        file: "/shop/draft.md".into(),
        attribution,
        base: DRAFT.into(),
        proposals,
    })))
}

fn key(key: char) -> Msg {
    Msg::Terminal(Event::Key(KeyEvent::new(KeyCode::Char(key), KeyModifiers::NONE)))
}

fn text(delta: &str) -> Msg {
    Msg::Progressed(Progress::Answer(AnswerPart::Text(delta.into())))
}

/// Every decision succeeds.
fn after(model: Model, messages: impl IntoIterator<Item = Msg>) -> Model {
    messages.into_iter().fold(model, |model, msg| match update(model, msg) {
        (model, Some(Command::Decide(edit, done))) => update(model, Msg::Decided { edit, asked: done.clone(), done }).0,
        (model, _) => model,
    })
}

#[test]
fn tracked_changes_read_without_colour() {
    let model = after(running(72, 34), [text(TIGHT), proposed(), key('a')]);
    insta::with_settings!({ snapshot_path => "../../../tests/snapshots", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("edit_review", view(&model).to_string());
    });
}

#[test]
fn output_is_revealed_once_and_takes_no_focus() {
    let model = after(running(80, 24), [text("One")]);
    assert!(model.output.shown && !model.output.focused);
    assert!(!after(model, [key('o'), text(" two")]).output.shown);
}

#[test]
fn a_cancel_holds_against_a_turn_that_had_just_ended() {
    let (model, command) = update(running(80, 24), key('c'));
    assert_eq!(command, Some(Command::Cancel));
    let (model, command) = update(model, proposed());
    assert!(command.is_none() && model.edits.is_empty());
    assert!(view(&model).to_string().contains("cancelled"));
}

#[test]
fn scrolling_takes_the_selection_along() {
    let model = after(running(80, 10), [proposed(), key('G')]);
    assert_eq!(model.selected.map(|place| place.proposal), Some(model.edits[0].proposals.len() - 1));
    assert!(view(&model).to_string().contains("▌ {+P.S."));
}

fn any_message() -> impl Strategy<Value = (u8, char, u16, u16)> {
    (0..8u8, prop::sample::select("arARunpojkgG ?".chars().collect::<Vec<_>>()), 0..40u16, 0..16u16)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn no_input_at_any_size_breaks_the_screen(steps in prop::collection::vec(any_message(), 0..30)) {
        let mut model = after(running(40, 16), [text(TIGHT), proposed()]);
        for (kind, letter, column, row) in steps {
            let mouse = |kind| Msg::Terminal(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
            model = after(model, [match kind {
                0 => Msg::Terminal(Event::Resize(column, row)),
                1 => mouse(MouseEventKind::Down(MouseButton::Left)),
                2 => mouse(MouseEventKind::ScrollDown),
                3 => Msg::Progressed(Progress::Answer(AnswerPart::Discard)),
                4 => text("é\u{301}日 \x1b\r"),
                _ => key(letter),
            }]);
            prop_assert!(!view(&model).to_string().contains('\x1b'));
        }
    }
}
