//! What goes into `update` and what comes out of it.

use std::collections::BTreeSet;

use crossterm::event::Event;

use super::{Page, Purpose};
use crate::evidence::{Answer, Moment, SafeText, TaskId, WaitId};
use crate::progress::{Row, Task};

#[derive(Clone, Debug)]
pub enum Msg {
    Terminal(Event),
    Ticked(Moment),
    /// A page of the list as it stood.
    Listed {
        rows: Vec<Row>,
        last: bool,
    },
    RowsChanged(Vec<Row>),
    /// Taken whole from the store, so the screen can never disagree with `status`.
    Projected(Box<Task>),
    OutputRead(Page),
    OrphansFound(BTreeSet<TaskId>),
    ProcessesCounted(usize),
    Finished(Purpose, Result<Outcome, Problem>),
    EditorClosed(Result<String, Problem>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Runs off the loop, and comes back as `Msg::Finished`.
    Run(Purpose, Job),
    OpenEditor(String),
    Notify(SafeText),
    Copy(String),
    CaptureMouse(bool),
    Quit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Start(String),
    Say(TaskId, String),
    ReadRequest(TaskId, WaitId),
    Answer(TaskId, WaitId, Answer),
    Cancel(TaskId),
    Resume(TaskId),
    Retry(TaskId),
    Attach(TaskId),
}

impl Job {
    /// Whether it runs another program in the terminal, while the screen stands aside.
    pub fn takes_terminal(&self) -> bool {
        matches!(self, Self::Attach(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// With a few words for the status bar.
    Done(&'static str),
    Started {
        row: Row,
        notes: Vec<String>,
    },
    Request(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub cause: String,
    pub hint: Option<String>,
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        Self { cause: format!("{error:#}"), hint: crate::error::hint_of(&error).map(str::to_owned) }
    }
}
