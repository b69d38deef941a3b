//! The screen's state. Only `update` makes a new one.

mod dialog;
mod geometry;
mod input;
mod keys;
mod list;
mod message;
mod output;
mod review;
mod theme;
mod wrap;

use std::collections::BTreeMap;

pub use dialog::*;
pub use geometry::*;
pub use input::*;
pub use keys::*;
pub use list::*;
pub use message::*;
pub use output::*;
pub use review::*;
pub use theme::*;
pub use wrap::*;

use crate::evidence::{Known, Moment, SafeText, TaskId, codes};
use crate::lifecycle::{self, Refusal};
use crate::progress::{State, Task};
use crate::review::{Comment, DiffLine, Strategy};
use crate::sessions::Presence;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub setup: Setup,
    pub size: Size,
    pub now: Moment,
    /// Whether the list holds the tasks of every repository.
    pub all: bool,
    pub list: TaskList,
    /// The selected task, once it is read.
    pub shown: Option<Shown>,
    /// Why the selected task could not be read. The other tasks stay usable.
    pub unreadable: Option<(TaskId, Problem)>,
    pub session_top: usize,
    pub tab: Tab,
    pub focus: Focus,
    pub split: Split,
    pub drag: Option<Drag>,
    pub dialog: Option<Dialog>,
    /// What was typed into a dialog stays here until its command has succeeded.
    pub drafts: BTreeMap<Purpose, TextInput>,
    /// The outcome of the user's last command, until the next key.
    pub notice: Option<Paragraph>,
    pub choices: Choices,
    pub mouse_released: bool,
    /// Comments on lines that are not sent yet.
    pub comments: BTreeMap<TaskId, Vec<Comment>>,
    pub outlooks: Outlooks,
    pub diff_errand: Errand,
    pub jobs_running: usize,
}

/// What is settled when the screen opens.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    /// The name of the repository that the screen was opened in.
    pub repo: Option<SafeText>,
    /// Those that are installed.
    pub agents: Vec<&'static str>,
    pub banner: Option<SafeText>,
    pub theme: Theme,
    pub reduced_motion: bool,
    pub notify: bool,
    pub watch_sessions: bool,
    pub opened: Moment,
}

/// What the dialogs let the user choose. The agent stays chosen; the strategy only while its merge has a draft.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choices {
    /// None if no agent is installed.
    pub agent: Option<&'static str>,
    pub include_dirty: bool,
    pub strategy: Strategy,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shown {
    pub task: Task,
    /// How many of the task's processes are alive. It is looked up only while a tool is open.
    pub processes: Known<usize>,
    pub detail_top: usize,
    pub output: Output,
    pub review: Review,
}

impl Shown {
    pub fn new(task: Task) -> Self {
        Self { task, processes: Known::Unknown, detail_top: 0, output: Output::default(), review: Review::default() }
    }
}

codes! {
    #[derive(Default)]
    Tab {
        #[default]
        Detail = "Detail",
        Output = "Output",
        Diff = "Diff",
    }
}

impl Tab {
    pub const ALL: [Self; 3] = [Self::Detail, Self::Output, Self::Diff];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Focus {
    #[default]
    List,
    Filter,
    Pane,
}

/// The list's size as the user set it, for each way of arranging the panes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split {
    pub columns: Option<usize>,
    pub rows: Option<usize>,
    /// The focused pane fills the screen.
    pub zoomed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drag {
    /// The split follows the pointer, which took hold this many cells before the pane.
    Split {
        grip: usize,
    },
    Text {
        from: Point,
        to: Point,
    },
}

impl Model {
    /// The parts of the key table that apply now. The first that has a key gets it.
    pub fn scopes(&self) -> &'static [Scope] {
        match (&self.dialog, self.focus) {
            (Some(dialog), _) => dialog.purpose.scopes(),
            (None, Focus::Filter) => &[Scope::Filter],
            (None, Focus::List) => &[Scope::List, Scope::Screen, Scope::Task, Scope::Move],
            (None, Focus::Pane) if self.tab == Tab::Diff => {
                &[Scope::Pane, Scope::Diff, Scope::Screen, Scope::Task, Scope::Move]
            }
            (None, Focus::Pane) => &[Scope::Pane, Scope::Screen, Scope::Task, Scope::Move],
        }
    }

    pub fn comments_on(&self, task: TaskId) -> &[Comment] {
        self.comments.get(&task).map_or(&[], Vec::as_slice)
    }

    pub fn comment_on(&self, task: TaskId, path: &SafeText, line: &DiffLine) -> Option<&Comment> {
        self.comments_on(task).iter().find(|comment| (&comment.path, &comment.line) == (path, line))
    }

    /// Why a verb does not fit the selected task. The kernel is asked, and is asked again when the command runs.
    pub fn refusal(&self, verb: Verb) -> Option<&'static str> {
        match (self.list.selected_session().map(|session| session.presence), verb) {
            (Some(Known::Is(Presence::Live)), Verb::Say) => return Some("It is still open; quit it there first"),
            (Some(_), Verb::Say) => return None,
            (Some(_), _) => return Some("This session is watched, not supervised"),
            (None, _) => {}
        }
        let Some(Shown { task, .. }) = &self.shown else { return Some("No task is selected") };
        let (policy, alive) = (task.watch.policy, task.supervised && !self.list.orphans().contains(&task.id));
        let refusal = match verb {
            Verb::Answer => task.waits.is_empty().then_some(Refusal::WaitClosed),
            Verb::Say => lifecycle::say(task, task.last_message.next(), policy).err(),
            Verb::Cancel => lifecycle::cancel(task).err(),
            Verb::Resume => lifecycle::resume(task, alive, policy).err(),
            Verb::Retry => lifecycle::retry(task, policy).err(),
            Verb::Attach => lifecycle::attach(task).err(),
            Verb::Logs => None,
            Verb::Merge if task.state() != State::Done => return Some("Only a task that is Done can be merged"),
            Verb::Merge | Verb::Discard | Verb::CopyPath => task.worktree_removed.then_some(Refusal::Discarded),
        };
        refusal.map(|refusal| match refusal {
            Refusal::Ended => "It has ended already",
            Refusal::AlreadyDone => "It is Done; say something to follow it up",
            Refusal::NotHeld => "It is not held, so there is nothing to resume",
            Refusal::Waiting => "It waits for your answer",
            Refusal::Cancelling => "It is being cancelled",
            Refusal::Attached => "It is open in the agent's own interface",
            Refusal::Discarded => "Its worktree was removed",
            Refusal::NoSession => "It has no session yet",
            Refusal::WaitClosed | Refusal::WrongAnswer(_) => "It is not waiting for an answer",
        })
    }
}
