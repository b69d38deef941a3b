//! A modal box. While one is open it gets every key and click.

use super::{Scope, TextInput, Tone, wrap};
use crate::evidence::{SafeText, TaskId, WaitId};

/// What a dialog is for. It names its task and its request, so it acts on nothing else, whatever changes beneath.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Help,
    Report,
    NewTask,
    Say(TaskId),
    Question(TaskId, WaitId),
    Approval(TaskId, WaitId),
    Cancel(TaskId),
    Resume(TaskId),
    Retry(TaskId),
    Attach(TaskId),
}

impl Purpose {
    pub fn scopes(self) -> &'static [Scope] {
        match self {
            Self::Help | Self::Report => &[Scope::Reading, Scope::Move],
            Self::NewTask | Self::Say(_) | Self::Question(..) => &[Scope::Typing],
            Self::Approval(..) => &[Scope::Approving, Scope::Move],
            Self::Cancel(_) | Self::Resume(_) | Self::Retry(_) | Self::Attach(_) => &[Scope::Confirming, Scope::Move],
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

#[derive(Clone, Debug, PartialEq)]
pub struct Dialog {
    pub purpose: Purpose,
    pub title: String,
    pub input: Option<TextInput>,
    pub top: usize,
    /// Its command or its request is on the way, so it takes no answer.
    pub busy: bool,
    problem: Vec<Paragraph>,
    body: Vec<Paragraph>,
    width: usize,
    /// The problem and the body as they are wrapped. None until they are needed again.
    rows: Option<Vec<Paragraph>>,
}

impl Dialog {
    pub fn new(purpose: Purpose, title: impl Into<String>, body: Vec<Paragraph>) -> Self {
        let input = purpose.scopes().contains(&Scope::Typing).then(TextInput::default);
        let title = title.into();
        Self { purpose, title, input, top: 0, busy: false, problem: Vec::new(), body, width: 0, rows: None }
    }

    pub fn rows(&self) -> &[Paragraph] {
        self.rows.as_deref().unwrap_or_default()
    }

    pub fn set_body(&mut self, body: Vec<Paragraph>) {
        (self.body, self.rows, self.busy) = (body, None, false);
    }

    /// Shown above the body, in place of the one before.
    pub fn set_problem(&mut self, problem: Vec<Paragraph>) {
        (self.problem, self.rows, self.busy, self.top) = (problem, None, false, 0);
    }

    pub fn set_width(&mut self, width: usize) {
        if std::mem::replace(&mut self.width, width) == width && self.rows.is_some() {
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
