//! The one key table. `update` looks keys up in it; Help, the status bar and the buttons are drawn from it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::Tab;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Screen,
    Move,
    Task,
    List,
    Pane,
    Filter,
    Reading,
    Confirming,
    Approving,
    Typing,
    Replying,
    ChoosingAgent,
    ChoosingStart,
    Diff,
    Commenting,
    Merging,
    Including,
    ChoosingFile,
    ChoosingLines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Start,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    FocusList,
    FocusPane,
    Show(Tab),
    NextTab,
    PreviousTab,
    NextNeeding,
    Filter,
    ClearFilter,
    ToggleAll,
    ToggleSessions,
    GrowList,
    ShrinkList,
    Zoom,
    ToggleMouse,
    Help,
    Quit,
    NewTask,
    Clean,
    Edit,
    Proposals,
    Comment,
    SendComments,
    NextFile,
    PreviousFile,
    NextStrategy,
    NextAgent,
    ToggleDirty,
    Mark,
    Task(Verb),
    Submit,
    AllowAgain,
    Deny,
    NewLine,
    OpenEditor,
    Close,
}

/// What can be done to the selected task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Answer,
    Say,
    Cancel,
    Resume,
    Retry,
    Merge,
    Discard,
    Attach,
    Logs,
    CopyPath,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Binding {
    pub scope: Scope,
    /// Key names, separated by spaces. Buttons show the first.
    pub keys: &'static str,
    pub action: Action,
    /// The word on its button. Without one it is shown in Help only.
    pub label: &'static str,
    pub help: &'static str,
}

const fn bind(scope: Scope, keys: &'static str, action: Action, label: &'static str, help: &'static str) -> Binding {
    Binding { scope, keys, action, label, help }
}

/// Where there is no room for every button of a scope, the last go first.
#[rustfmt::skip]
pub const BINDINGS: &[Binding] = {
    use {Action as A, Motion as M, Scope::*, Verb as V};
    &[
        bind(Screen, "?", A::Help, "help", "Show this help"),
        bind(Screen, "q ctrl-c", A::Quit, "quit", "Close the screen; tasks go on running"),
        bind(Screen, "n", A::NewTask, "new", "Start a new task"),
        bind(Screen, "space", A::NextNeeding, "next", "Go to the next task that needs you"),
        bind(Screen, "/", A::Filter, "filter", "Filter by name, agent, repository, phase or need"),
        bind(Screen, "A", A::ToggleAll, "all", "Switch between this repository and all"),
        bind(Screen, "e", A::Edit, "edit", "Have the agent rewrite a file, or some of its lines"),
        bind(Screen, "w", A::ToggleSessions, "", "Go to the sessions started by hand, or back to the tasks"),
        bind(Screen, "p", A::Proposals, "", "Review the proposals that edits left open"),
        bind(Screen, "C", A::Clean, "", "Clean: remove the worktrees of merged tasks"),
        bind(Screen, "1", A::Show(Tab::Detail), "", "Detail: what the task is provably doing"),
        bind(Screen, "2", A::Show(Tab::Output), "", "Output: your instructions and the agent's answers"),
        bind(Screen, "3", A::Show(Tab::Diff), "", "Diff: the change against its base"),
        bind(Screen, "right l ]", A::NextTab, "", "Next tab"),
        bind(Screen, "left h [", A::PreviousTab, "", "Previous tab"),
        bind(Screen, "z", A::Zoom, "zoom", "Fill the screen with the focused pane, or go back"),
        bind(Screen, "+ =", A::GrowList, "", "Enlarge the list"),
        bind(Screen, "-", A::ShrinkList, "", "Shrink the list"),
        bind(Screen, "M", A::ToggleMouse, "", "Leave the mouse to the terminal, or take it back"),

        bind(Task, "a", A::Task(V::Answer), "answer", "Answer its question or its request for approval"),
        bind(Task, "s", A::Task(V::Say), "say", "Steer it, follow it up, or take up a watched session"),
        bind(Task, "m", A::Task(V::Merge), "merge", "Land its result on the branch it started from"),
        bind(Task, "c", A::Task(V::Cancel), "cancel", "Stop it and keep its worktree"),
        bind(Task, "r", A::Task(V::Resume), "resume", "Continue in the same session"),
        bind(Task, "R", A::Task(V::Retry), "retry", "Start over in a new session"),
        bind(Task, "D", A::Task(V::Discard), "discard", "Save its work under a ref and remove its worktree"),
        bind(Task, "L", A::Task(V::Logs), "logs", "Show the end of what setup, verify and the agent printed"),
        bind(Task, "t", A::Task(V::Attach), "", "Attach: take over in the agent's own interface"),
        bind(Task, "y", A::Task(V::CopyPath), "", "Copy the path of its worktree"),

        bind(Move, "up k", A::Move(M::Up), "", "Up"),
        bind(Move, "down j", A::Move(M::Down), "", "Down"),
        bind(Move, "pgup ctrl-u ctrl-b", A::Move(M::PageUp), "", "Up a page"),
        bind(Move, "pgdn ctrl-d ctrl-f", A::Move(M::PageDown), "", "Down a page"),
        bind(Move, "home g", A::Move(M::Start), "", "To the start"),
        bind(Move, "end G", A::Move(M::End), "", "To the end; Output follows from there"),

        bind(List, "enter tab", A::FocusPane, "open", "Go to the task's pane"),
        bind(List, "esc", A::ClearFilter, "", "Clear the filter"),
        bind(Pane, "esc tab", A::FocusList, "back", "Go back to the list"),

        bind(Diff, "enter", A::Comment, "comment", "Comment on the line, or go to the listed file"),
        bind(Diff, "S", A::SendComments, "send", "Send all comments as one follow-up"),
        bind(Diff, "J }", A::NextFile, "next file", "Next file"),
        bind(Diff, "K {", A::PreviousFile, "", "Previous file"),

        bind(Filter, "enter tab", A::FocusList, "keep", "Keep the filter"),
        bind(Filter, "esc ctrl-c", A::ClearFilter, "clear", "Clear the filter"),
        bind(Filter, "up", A::Move(M::Up), "", "Up"),
        bind(Filter, "down", A::Move(M::Down), "", "Down"),

        bind(Reading, "esc q ? enter ctrl-c", A::Close, "close", "Close"),
        bind(Confirming, "y enter", A::Submit, "yes", "Do it"),
        bind(Confirming, "n esc q ctrl-c", A::Close, "no", "Leave things as they are"),
        bind(Approving, "y", A::Submit, "allow", "Allow it once"),
        bind(Approving, "n", A::Deny, "deny", "Deny it"),
        bind(Approving, "A", A::AllowAgain, "allow again", "Allow it, and the same request again in this task"),
        bind(Approving, "esc q ctrl-c", A::Close, "later", "Answer later"),

        bind(Including, "y", A::Submit, "include", "Merge with the late changes"),
        bind(Including, "l", A::Deny, "leave out", "Merge without them"),
        bind(Including, "esc n q ctrl-c", A::Close, "close", "Merge nothing"),

        bind(ChoosingFile, "enter", A::Submit, "choose", "Choose the file"),
        bind(ChoosingFile, "esc ctrl-c", A::Close, "close", "Close"),
        bind(ChoosingFile, "up ctrl-p", A::Move(M::Up), "", "Up"),
        bind(ChoosingFile, "down ctrl-n", A::Move(M::Down), "", "Down"),
        bind(ChoosingLines, "enter", A::Submit, "choose", "Choose the marked lines, or with none the whole file"),
        bind(ChoosingLines, "space v V", A::Mark, "mark", "Mark lines from here on, or none"),
        bind(ChoosingLines, "esc q ctrl-c", A::Close, "close", "Close"),

        bind(Replying, "enter", A::Submit, "answer", "Send the answer"),
        bind(Replying, "ctrl-n", A::Deny, "decline", "Decline to answer"),
        bind(Commenting, "enter", A::Submit, "keep", "Keep the comment"),
        bind(Merging, "enter", A::Submit, "merge", "Merge"),
        bind(Merging, "tab", A::NextStrategy, "strategy", "Squash, merge or rebase"),
        bind(ChoosingAgent, "tab", A::NextAgent, "agent", "Choose another agent"),
        bind(ChoosingStart, "ctrl-t", A::ToggleDirty, "dirty", "Take your uncommitted changes along, or leave them"),
        bind(Typing, "enter", A::Submit, "send", "Send it"),
        bind(Typing, "esc ctrl-c", A::Close, "close", "Close, keeping what you typed"),
        bind(Typing, "ctrl-j alt-enter shift-enter", A::NewLine, "new line", "Start a new line"),
        bind(Typing, "ctrl-g", A::OpenEditor, "editor", "Write it in $VISUAL or $EDITOR"),
        bind(Typing, "pgup", A::Move(M::PageUp), "", "Scroll the text above the field up"),
        bind(Typing, "pgdn", A::Move(M::PageDown), "", "Scroll it down"),
    ]
};

impl Binding {
    pub fn key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }
}

/// A binding is left out when an earlier scope has taken its key.
pub fn bindings(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    let of = |scope: Scope| BINDINGS.iter().filter(move |binding| binding.scope == scope);
    scopes.iter().enumerate().flat_map(move |(index, scope)| {
        let earlier = move || scopes[..index].iter().copied().flat_map(of);
        of(*scope).filter(move |binding| earlier().all(|other| other.keys != binding.keys))
    })
}

pub fn action_for(key: KeyEvent, scopes: &[Scope]) -> Option<Action> {
    let name = key_name(key)?;
    bindings(scopes).find(|binding| binding.keys.split(' ').any(|key| key == name)).map(|binding| binding.action)
}

/// The key that the table gives an action, for a sentence that tells the user what to press.
pub fn key_for(action: Action) -> &'static str {
    BINDINGS.iter().find(|binding| binding.action == action).map_or("", Binding::key)
}

pub fn key_name(key: KeyEvent) -> Option<String> {
    let mut character = [0; 4];
    let name = match key.code {
        KeyCode::Char(' ') => "space",
        KeyCode::Char(c) => c.encode_utf8(&mut character),
        KeyCode::Enter if key.modifiers == KeyModifiers::SHIFT => "shift-enter",
        KeyCode::Enter => "enter",
        KeyCode::Tab | KeyCode::BackTab => "tab",
        KeyCode::Esc => "esc",
        KeyCode::Up => "up",
        KeyCode::Down => "down",
        KeyCode::Left => "left",
        KeyCode::Right => "right",
        KeyCode::PageUp => "pgup",
        KeyCode::PageDown => "pgdn",
        KeyCode::Home => "home",
        KeyCode::End => "end",
        _ => return None,
    };
    let held = |modifier, prefix| if key.modifiers.contains(modifier) { prefix } else { "" };
    Some([held(KeyModifiers::CONTROL, "ctrl-"), held(KeyModifiers::ALT, "alt-"), name].concat())
}

impl Motion {
    /// How many rows it moves in a view of this height.
    pub fn rows(self, height: usize) -> isize {
        let page = height.saturating_sub(1).max(1) as isize;
        match self {
            Self::Up => -1,
            Self::Down => 1,
            Self::PageUp => -page,
            Self::PageDown => page,
            Self::Start => isize::MIN,
            Self::End => isize::MAX,
        }
    }
}
