//! The edit screen's state, and the messages and commands that pass through `update`.

use crossterm::event::Event;

use super::keys::{Action, BINDINGS, Binding};
use super::sheet::Sheet;
use super::tracked::Tracked;
use crate::edit::{ActivityLine, Decision, Edit, Outcome, Progress, Request, Standing};
use crate::model::{Problem, Size, TextInput, Theme, Tone};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub size: Size,
    pub theme: Theme,
    pub reveal_output: bool,
    /// The newest turn. A review of earlier proposals has none.
    pub turn: Option<Turn>,
    /// Oldest first.
    pub edits: Vec<Edit>,
    pub selected: Option<Place>,
    /// The selected proposal's edit or, without one, the turn's text.
    pub changes: Tracked,
    pub output: Output,
    /// What can be undone, newest last, each with the index of its edit.
    pub history: Vec<(usize, Decision)>,
    pub dialog: Option<Dialog>,
    pub notice: Option<(Tone, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub edit: usize,
    pub proposal: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub request: Request,
    pub activity: ActivityLine,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Running,
    Cancelling {
        then_quit: bool,
    },
    /// Its edit is the last of `Model::edits`.
    Proposed,
    Fruitless(Box<Outcome>),
    Failed(Problem),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    pub sheet: Sheet,
    pub shown: bool,
    pub focused: bool,
    /// Whether the user has scrolled away from the end.
    pub held: bool,
    /// Whether the turn's first text is still to come.
    pub awaits_text: bool,
    /// Where the response that is streaming began.
    pub response_start: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Dialog {
    Help,
    Instruction(TextInput),
}

pub enum Msg {
    Terminal(Event),
    Loaded(Vec<Edit>),
    Started(Request),
    Progressed(Progress),
    Finished(Result<Outcome, Problem>),
    /// `done` is the part of `asked` that was carried out.
    Decided {
        edit: usize,
        asked: Decision,
        done: Decision,
    },
    Failed(Problem),
}

#[derive(Debug, PartialEq)]
pub enum Command {
    /// Starts a turn on the newest turn's text, as it is now, with this instruction.
    Again(String),
    Cancel,
    Keep(usize),
    Decide(usize, Decision),
    Quit,
}

impl Model {
    pub fn is_busy(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| matches!(turn.stage, Stage::Running | Stage::Cancelling { .. }))
    }

    pub fn places(&self) -> impl DoubleEndedIterator<Item = Place> {
        let of_edit =
            |(edit, own): (usize, &Edit)| (0..own.proposals.len()).map(move |proposal| Place { edit, proposal });
        self.edits.iter().enumerate().flat_map(of_edit)
    }

    pub fn standing(&self, place: Place) -> Standing {
        self.edits[place.edit].proposals[place.proposal].standing
    }

    pub fn count(&self, standing: Standing) -> usize {
        self.places().filter(|place| self.standing(*place) == standing).count()
    }

    /// The bindings that would do something now.
    pub fn bindings(&self) -> impl Iterator<Item = &'static Binding> {
        BINDINGS.iter().filter(|binding| match (binding.action, &self.dialog) {
            (Action::Submit, dialog) => matches!(dialog, Some(Dialog::Instruction(_))),
            (Action::Close, dialog) => dialog.is_some(),
            (_, Some(_)) => false,
            (Action::Cancel, _) => self.is_busy(),
            (Action::Decide(standing), _) => self.selected.is_some_and(|place| self.standing(place) != standing),
            (Action::DecideAll(_), _) => {
                self.selected.is_some_and(|place| self.edits[place.edit].open().next().is_some())
            }
            (Action::Undo, _) => !self.is_busy() && !self.history.is_empty(),
            (Action::Next | Action::Previous, _) => {
                !self.is_busy() && self.places().any(|place| Some(place) != self.selected)
            }
            (Action::Again, _) => self.turn.is_some() && !self.is_busy(),
            (Action::ToggleOutput, _) => self.turn.is_some(),
            (Action::SwitchPane, _) => self.output.shown,
            (Action::Move(_) | Action::Help | Action::Quit, _) => true,
        })
    }
}
