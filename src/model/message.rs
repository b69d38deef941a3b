//! What goes into `update` and what comes out of it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crossterm::event::Event;

use super::{Choices, Page, Purpose};
use crate::evidence::{Answer, Moment, SafeText, TaskId, WaitId};
use crate::progress::{Row, Task};
use crate::review::{Blocked, Diff, Late, Outlook, Strategy};
use crate::sessions::Watched;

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
    SessionsListed(Vec<Watched>),
    Unreadable(TaskId, Problem),
    /// Taken whole from the store, so the screen can never disagree with `status`.
    Projected(Box<Task>),
    OutputRead(Page),
    OrphansFound(BTreeSet<TaskId>),
    ProcessesCounted(usize),
    Finished(Purpose, Result<Outcome, Problem>),
    /// A merge has begun to verify the merged tree.
    Verifying,
    Surveyed(Surveyed),
    EditorClosed(Result<String, Problem>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Runs off the loop, and comes back as `Msg::Finished`.
    Run(Purpose, Job),
    /// Runs off the loop, and comes back as news.
    Survey(Survey),
    OpenEditor(String),
    Notify(SafeText),
    Copy(String),
    CaptureMouse(bool),
    Quit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Start(String, Choices),
    TakeUp { session: SafeText, prompt: String, include_dirty: bool },
    Say(TaskId, String),
    ReadRequest(TaskId, WaitId),
    Answer(TaskId, WaitId, Answer),
    Cancel(TaskId),
    Resume(TaskId),
    Retry(TaskId),
    Attach(TaskId),
    ReadLogs(TaskId),
    ReadMergeMessage(TaskId),
    Merge { task: TaskId, strategy: Strategy, message: String, late: Late },
    HandOver(TaskId, Blocked),
    Discard(TaskId),
    Clean { dry_run: bool },
    ListFiles,
    ReadFile(String),
    Edit { file: String, lines: Option<(usize, usize)>, instruction: String, agent: Option<&'static str> },
    Proposals,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Survey {
    Diff(TaskId),
    Outlook(PathBuf),
}

#[derive(Clone, Debug)]
pub enum Surveyed {
    Diff(TaskId, Result<Diff, Problem>),
    Outlook(PathBuf, Vec<Outlook>),
}

impl Job {
    /// Whether it runs another program in the terminal, while the screen stands aside.
    pub fn takes_terminal(&self) -> bool {
        matches!(self, Self::Attach(_) | Self::Edit { .. } | Self::Proposals)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// With a few words for the status bar.
    Done(String),
    /// With more to say than the status bar can hold.
    Report(String),
    Started {
        row: Row,
        warnings: Vec<String>,
        left_changes: bool,
    },
    Blocked(TaskId, Blocked),
    /// What the dialog is to show.
    Body(String),
    /// What its field is to start with.
    Draft(String),
    Files(Vec<String>),
    File {
        path: String,
        text: String,
    },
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
