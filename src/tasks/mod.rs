//! The user's commands on tasks. The command line and the screen both call these; they print nothing.

mod attach;
mod control;
mod inherited;
mod name;
mod overrides;
mod start;

use std::path::Path;

use anyhow::Result;

pub use self::attach::attach;
pub use self::control::{answer, ask, cancel, resume, retry, say, stop_processes};
pub use self::inherited::Inherited;
pub use self::overrides::Overrides;
pub use self::start::{MAX_PROMPT_BYTES, NewTask, Started, start};
use crate::error::user_error;
use crate::home::Home;
use crate::platform::Marker;
use crate::progress::Task;
use crate::store::Reader;
pub use crate::supervisor::{TaskEnvironment, marker};
use crate::worktree::git::Repo;

/// Where a command is given.
#[derive(Clone, Debug)]
pub struct Context {
    pub home: Home,
    pub repo: Option<Repo>,
}

impl Context {
    pub fn find() -> Result<Self> {
        Ok(Self { home: Home::find()?, repo: Repo::discover(&std::env::current_dir()?)? })
    }

    /// For a command that works without git too.
    pub fn find_or_outside() -> Result<Self> {
        Self::find().or_else(|_| Ok(Self { home: Home::find()?, repo: None }))
    }

    /// The key of this repository's tasks in the store.
    pub fn repo_path(&self) -> Option<&Path> {
        self.repo.as_ref().map(|repo| repo.main.as_path())
    }

    pub fn settings_folder(&self) -> Option<&Path> {
        self.repo.as_ref().map(Repo::settings_folder)
    }

    pub fn checkout(&self) -> Option<&Path> {
        self.repo.as_ref().map(|repo| repo.checkout.as_path())
    }

    pub fn require_repo(&self) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            user_error(
                "this folder is not in a git repository",
                "Go to one, or make one with `git init` and a first commit.",
            )
        })
    }

    /// Looks a task up by name or unique prefix.
    pub fn task(&self, name: &str) -> Result<(Reader, Task)> {
        Reader::open_at(&self.home, self.repo_path(), name)
    }
}

/// Keeps an agent from answering, starting, landing or removing things by accident. It is not a sandbox.
pub fn refuse_inside_task(command: &str) -> Result<()> {
    if !Marker::current_is_marked() {
        return Ok(());
    }
    Err(user_error(
        format!("`worktend {command}` is refused from inside a task"),
        "An agent can ask its user with `worktend ask`. A person can run the command in a shell of their own.",
    ))
}
