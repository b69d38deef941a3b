use std::path::PathBuf;

use super::{OnDisk, Outbox, TestCommands};
use crate::evidence::{Answer, MessageId, SafeText, Session};

/// All that the rest of the program knows about an agent.
pub struct Agent {
    /// As typed after `--agent`.
    pub name: &'static str,
    /// As the progress row shows it.
    pub title: &'static str,
    /// The default of the `command` setting.
    pub command: &'static [&'static str],
    /// Whether finding `command` on PATH is reason to use this agent when the user names none.
    pub chosen_by_default: bool,
    /// Added to `command` to print the installed version. A failure means that the agent is not installed.
    pub version_args: &'static [&'static str],
    pub tested_version: &'static str,
    /// One line on how to install it, and one on how to sign in.
    pub install_hint: &'static str,
    pub sign_in_hint: &'static str,
    pub pricing: Pricing,
    pub adapter: fn(Launch) -> Box<dyn Adapter>,
    /// Reads the agent's own session file, giving each receipt the key it has in the stream.
    pub session_reader: fn() -> Box<dyn Reader>,
    /// Reads a recorded stream or session file, whichever it is given.
    pub recording_reader: fn() -> Box<dyn Reader>,
    /// Where the sessions that people start by hand are found, if they can be.
    pub on_disk: Option<OnDisk>,
    /// Arguments that open a session in the agent's own interactive interface, if it has one.
    pub attach_args: fn(&Session) -> Option<Vec<String>>,
}

/// When an agent reports what it has cost, which decides how soon a cost limit can stop it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pricing {
    PerResponse,
    /// Per response when it is signed in with an API key, as by this variable, and otherwise at the end of a run.
    PerResponseWithKey(&'static str),
    Never,
}

/// What one agent process is started for.
#[derive(Clone, Debug)]
pub struct Launch {
    pub purpose: Purpose,
    pub model: Option<String>,
    pub cwd: PathBuf,
    /// A private folder for `Invocation::files` and for a session file whose place we choose.
    pub folder: PathBuf,
    /// A fresh UUID, for an agent that lets its host name the session.
    pub unique: String,
    pub tests: TestCommands,
}

impl Launch {
    pub fn is_edit(&self) -> bool {
        matches!(self.purpose, Purpose::Edit { .. })
    }

    pub fn resumed(&self) -> Option<&Session> {
        match &self.purpose {
            Purpose::Task { resume, .. } => resume.as_ref(),
            Purpose::Edit { .. } => None,
        }
    }

    /// Whether the shell line is, to the letter, one that needs no approval.
    pub fn allows(&self, shell_line: &str) -> bool {
        let Purpose::Task { allowed_commands, .. } = &self.purpose else { return false };
        allowed_commands.iter().any(|allowed| allowed.trim() == shell_line.trim())
    }
}

/// Of `allowed_commands`, the one that may take any arguments.
pub const ASK_COMMAND: &str = "worktend ask";

#[derive(Clone, Debug)]
pub enum Purpose {
    Task {
        /// The session to attest and continue; without one, a new session starts.
        resume: Option<Session>,
        /// One line for the system prompt, which tells of `worktend ask`.
        briefing: String,
        /// Commands that need no approval: the verify command and `worktend ask`.
        allowed_commands: Vec<String>,
        /// A folder that the agent's commands must be able to write, sandboxed or not.
        mailbox: PathBuf,
    },
    /// One turn with no tools and no saved session.
    Edit { system_prompt: String },
}

/// A session as its agent names it. A path too long to open is dropped, since every commit would store it.
pub(super) fn named_session(id: &str, file: Option<PathBuf>) -> Session {
    const PATH_MAX: usize = 4096;
    Session { id: SafeText::label(id), file: file.filter(|file| file.as_os_str().len() <= PATH_MAX) }
}

/// What is added to the user's `command`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Written before the launch.
    pub files: Vec<(PathBuf, String)>,
}

pub trait Reader {
    /// Takes one line, without its line ending.
    fn line(&mut self, line: &[u8], out: &mut Outbox);
}

/// Drives one process. Its host stores the outbox's events before it sends the outbox's lines.
pub trait Adapter: Reader {
    fn invocation(&self) -> Invocation;
    /// Shakes hands, attests a resumed session as early as the protocol allows, and prompts.
    fn start(&mut self, prompt: &str, out: &mut Outbox);
    /// Steers the run, or prompts again once it has settled. Ends in one `Notice::Delivery`.
    fn say(&mut self, id: MessageId, text: &str, out: &mut Outbox);
    /// Replies to the `Notice::Asked` with this request id.
    fn answer(&mut self, request: &str, answer: &Answer, out: &mut Outbox);
    /// Asks for a sign of life, changing nothing.
    fn probe(&mut self, out: &mut Outbox);
    /// Stops the run, at any moment. No prompt goes out after this.
    fn abort(&mut self, out: &mut Outbox);
}
