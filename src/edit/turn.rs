//! One edit turn, for a selection or a document alike. It knows nothing of who watches.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;

use super::locate::locate;
use super::{Attribution, Cancel, Document, Edit, Editor, Progress, Proposal, answer, over_the_limit};
use crate::error::user_error;
use crate::evidence::SafeText;
use crate::platform;
use crate::tasks::MAX_PROMPT_BYTES;
use crate::textdiff::regions;
use crate::view::wording::counted;

/// What is to be rewritten, and how. It is within the limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Empty for text that comes from no file.
    pub file: PathBuf,
    pub base: String,
    /// Without one, all of `base` is rewritten as a document.
    pub selection: Option<Range<usize>>,
    pub instruction: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Proposed(Edit),
    Unchanged,
    Empty,
    Cancelled,
}

impl Request {
    pub fn new(file: PathBuf, base: String, selection: Option<Range<usize>>, instruction: String) -> Result<Self> {
        let request = Self { file, base, selection, instruction };
        if request.instruction.trim().is_empty() {
            Err(user_error("the instruction is empty", "Say in words what you want, such as \"make it shorter\"."))
        } else if request.text().len() > MAX_PROMPT_BYTES {
            Err(over_the_limit())
        } else if request.text().trim().is_empty() {
            Err(user_error("there is no text to edit", "Choose a file or lines with something in them."))
        } else {
            Ok(request)
        }
    }

    /// The same text as the file holds it now. `edit` is what this request led to, which may be partly accepted.
    pub fn again(&self, edit: Option<&Edit>, instruction: String) -> Result<Self> {
        let now = Document::read(&self.file)?.content.text;
        let follow = |selection| {
            let (then, places) = edit.map_or_else(|| (self.base.clone(), vec![selection]), Edit::expected);
            locate(&then, &now, &places).pop().flatten().ok_or_else(|| {
                user_error("the selected lines have changed in the file", "Leave, and select them again.")
            })
        };
        let selection = self.selection.clone().map(follow).transpose()?;
        Self::new(self.file.clone(), now, selection, instruction)
    }

    pub fn text(&self) -> &str {
        self.selection.clone().map_or(&self.base, |selection| &self.base[selection])
    }
}

impl Editor {
    /// Changes no file and stores nothing.
    pub fn run(&self, request: Request, cancel: &Cancel, progress: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        let (turn, name) =
            (uuid::Uuid::new_v4().to_string(), request.file.file_name().map(|name| name.to_string_lossy()));
        let prompt = answer::prompt(name.as_deref(), request.text(), &request.instruction);
        let outcome = self.ask(&turn, &prompt, cancel, progress).map(|reply| {
            let Some(reply) = reply else { return Outcome::Cancelled };
            let attribution = Attribution {
                agent: SafeText::new(self.installed.agent.name),
                model: reply.task.model.or(self.installed.model.as_deref().map(SafeText::label).into()),
                session: reply.task.session.map(|session| session.id).into(),
                turn: SafeText::new(&turn),
                instruction: request.instruction.clone(),
                at_ms: platform::now().wall_ms,
            };
            propose(request, &reply.text, attribution)
        });
        if cancel.is_raised() { Ok(Outcome::Cancelled) } else { outcome }
    }
}

fn propose(request: Request, answer: &str, attribution: Attribution) -> Outcome {
    match answer::replacement(request.text(), answer, regions::usual_ending(&request.base)) {
        None => Outcome::Empty,
        Some(replacement) if replacement == request.text() => Outcome::Unchanged,
        Some(replacement) => {
            let proposals = Proposal::all_for(&request.base, request.selection, &replacement);
            Outcome::Proposed(Edit { file: request.file, attribution, base: request.base, proposals })
        }
    }
}

impl Outcome {
    /// The closing notice.
    pub fn notice(&self) -> String {
        match self {
            Self::Proposed(edit) => counted(edit.proposals.len() as u64, "proposal"),
            Self::Unchanged => "the text came back unchanged; nothing is proposed".to_owned(),
            Self::Empty => "warning: the replacement is empty; nothing is proposed".to_owned(),
            Self::Cancelled => "cancelled; nothing is proposed".to_owned(),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Proposed(_) | Self::Unchanged => 0,
            Self::Empty => 1,
            Self::Cancelled => 130,
        }
    }
}
