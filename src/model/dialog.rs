//! A modal box. While one is open it gets every key and click.

use std::ops::RangeInclusive;

use super::{Scope, TextInput, Tone, wrap};
use crate::evidence::{SafeText, TaskId, WaitId};
use crate::review::{Blocked, DiffLine};

/// What a dialog is for. It names its task and its request, so it acts on nothing else, whatever changes beneath.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Help,
    Report,
    NewTask,
    TakeUp,
    Say(TaskId),
    Question(TaskId, WaitId),
    Approval(TaskId, WaitId),
    Cancel(TaskId),
    Resume(TaskId),
    Retry(TaskId),
    Attach(TaskId),
    Logs(TaskId),
    /// On this row of the Diff.
    Comment(TaskId, usize),
    SendComments(TaskId),
    Merge(TaskId),
    IncludeLate(TaskId),
    HandOver(TaskId),
    Discard(TaskId),
    Clean,
    ChooseFile,
    ChooseLines,
    Instruct,
    Proposals,
    Quit,
}

impl Purpose {
    pub fn scopes(self) -> &'static [Scope] {
        use Purpose::*;
        match self {
            Help | Report | Logs(_) | Proposals => &[Scope::Reading, Scope::Move],
            NewTask => &[Scope::Typing, Scope::ChoosingAgent, Scope::ChoosingStart],
            TakeUp => &[Scope::Typing, Scope::ChoosingStart],
            Instruct => &[Scope::Typing, Scope::ChoosingAgent],
            Say(_) => &[Scope::Typing],
            Question(..) => &[Scope::Replying, Scope::Typing],
            Comment(..) => &[Scope::Commenting, Scope::Typing],
            Merge(_) => &[Scope::Merging, Scope::Typing],
            Approval(..) => &[Scope::Approving, Scope::Move],
            IncludeLate(_) => &[Scope::Including, Scope::Move],
            ChooseFile => &[Scope::ChoosingFile],
            ChooseLines => &[Scope::ChoosingLines, Scope::Move],
            Cancel(_) | Resume(_) | Retry(_) | Attach(_) | SendComments(_) | HandOver(_) | Discard(_) | Clean
            | Quit => &[Scope::Confirming, Scope::Move],
        }
    }

    pub fn request(self) -> Option<(TaskId, WaitId)> {
        match self {
            Self::Question(task, wait) | Self::Approval(task, wait) => Some((task, wait)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paragraph {
    pub tone: Tone,
    pub text: String,
}

impl Tone {
    pub fn says(self, text: impl Into<String>) -> Paragraph {
        Paragraph { tone: self, text: text.into() }
    }
}

/// What a dialog's command needs, beyond the typed text.
#[derive(Clone, Debug, PartialEq)]
pub enum Matter {
    Nothing,
    Line(SafeText, DiffLine),
    /// For the agent, or for a commit.
    Message(String),
    Session(SafeText),
    Blocked(Blocked),
    Files(Vec<String>),
    /// A file, and the first and last line to edit unless it is all of it.
    Passage(String, Option<(usize, usize)>),
}

/// A cursor in a body whose paragraphs are choices, a row each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pick {
    pub at: usize,
    pub mark: Option<usize>,
}

impl Pick {
    pub fn marked(self) -> Option<RangeInclusive<usize>> {
        self.mark.map(|mark| mark.min(self.at)..=mark.max(self.at))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dialog {
    pub purpose: Purpose,
    pub title: String,
    pub input: Option<TextInput>,
    pub matter: Matter,
    pub pick: Option<Pick>,
    pub top: usize,
    /// Its command or its request is on the way, so it takes no answer.
    pub busy: bool,
    pub problem: Vec<Paragraph>,
    body: Vec<Paragraph>,
    width: usize,
    /// The problem and the body as they are wrapped. None until they are needed again.
    rows: Option<Vec<Paragraph>>,
}

impl Dialog {
    pub fn new(purpose: Purpose, title: impl Into<String>, body: Vec<Paragraph>) -> Self {
        let is_typed = purpose.scopes().contains(&Scope::Typing) || purpose == Purpose::ChooseFile;
        let (input, matter) = (is_typed.then(TextInput::default), Matter::Nothing);
        let title = title.into();
        Self {
            purpose,
            title,
            input,
            matter,
            pick: None,
            top: 0,
            busy: false,
            problem: Vec::new(),
            body,
            width: 0,
            rows: None,
        }
    }

    pub fn rows(&self) -> &[Paragraph] {
        if self.pick.is_some() { &self.body } else { self.rows.as_deref().unwrap_or_default() }
    }

    pub fn body(&self) -> &[Paragraph] {
        &self.body
    }

    pub fn set_body(&mut self, body: Vec<Paragraph>) {
        (self.body, self.rows) = (body, None);
    }

    /// Shown above the body, in place of the one before.
    pub fn set_problem(&mut self, problem: Vec<Paragraph>) {
        (self.problem, self.rows, self.busy, self.top) = (problem, None, false, 0);
    }

    pub fn set_width(&mut self, width: usize) {
        if std::mem::replace(&mut self.width, width) == width && self.rows.is_some() || self.pick.is_some() {
            return;
        }
        let mut rows = Vec::new();
        for (index, Paragraph { tone, text }) in self.problem.iter().chain(&self.body).enumerate() {
            if index > 0 && index == self.problem.len() {
                rows.push(Tone::Plain.says(""));
            }
            for line in text.split('\n').map(|line| SafeText::new(line.strip_suffix('\r').unwrap_or(line))) {
                rows.extend(wrap(line.as_str(), width).map(|row| tone.says(&line.as_str()[row])));
            }
        }
        self.rows = Some(rows);
    }
}
