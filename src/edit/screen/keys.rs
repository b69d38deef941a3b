//! The edit screen's key table. `update` looks keys up in it; Help and the buttons are drawn from it.

use crossterm::event::KeyEvent;

use crate::edit::Standing;
use crate::model::{Motion, key_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Decide(Standing),
    DecideAll(Standing),
    Undo,
    Next,
    Previous,
    Cancel,
    Again,
    Move(Motion),
    ToggleOutput,
    SwitchPane,
    Help,
    Quit,
    Submit,
    Close,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Binding {
    /// Key names, separated by spaces. Buttons show the first.
    pub keys: &'static str,
    pub action: Action,
    /// The word on its button. Without one it is shown in Help only.
    pub label: &'static str,
    pub help: &'static str,
}

const fn bind(keys: &'static str, action: Action, label: &'static str, help: &'static str) -> Binding {
    Binding { keys, action, label, help }
}

/// Of two that share a key, the first that is possible wins. Where there is no room, the last buttons go first.
pub const BINDINGS: &[Binding] = {
    use Action::*;
    use Standing::{Accepted, Rejected};
    &[
        bind("enter", Submit, "start", "Start the turn"),
        bind("esc ctrl-c", Close, "close", "Close a dialog"),
        bind("esc c ctrl-c", Cancel, "cancel", "Cancel the turn; nothing is proposed"),
        bind("a y", Decide(Accepted), "accept", "Accept this proposal and save the file"),
        bind("r", Decide(Rejected), "reject", "Reject this proposal"),
        bind("?", Help, "help", "Show these keys"),
        bind("q ctrl-c", Quit, "quit", "Leave; open proposals are kept"),
        bind("u", Undo, "undo", "Undo the last accept or reject"),
        bind("A", DecideAll(Accepted), "accept all", "Accept all that is open of this turn"),
        bind("R", DecideAll(Rejected), "reject all", "Reject all that is open of this turn"),
        bind("n right", Next, "next", "Go to the next proposal"),
        bind("p left", Previous, "previous", "Go to the one before"),
        bind("e", Again, "edit again", "Give another instruction for the same text"),
        bind("o", ToggleOutput, "output", "Show or hide Output"),
        bind("tab", SwitchPane, "", "Scroll the other pane"),
        bind("up k", Move(Motion::Up), "", "Scroll up"),
        bind("down j", Move(Motion::Down), "", "Scroll down"),
        bind("pgup", Move(Motion::PageUp), "", "Scroll a page up"),
        bind("pgdn space", Move(Motion::PageDown), "", "Scroll a page down"),
        bind("home g", Move(Motion::Start), "", "Go to the start"),
        bind("end G", Move(Motion::End), "", "Go to the end"),
    ]
};

impl Binding {
    pub fn key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }

    pub fn answers_to(&self, key: KeyEvent) -> bool {
        key_name(key).is_some_and(|name| self.keys.split(' ').any(|own| own == name))
    }
}
