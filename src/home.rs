//! Where state lives: the platform's per-user folders, or `WORKTEND_HOME`.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::evidence::TaskId;

pub const HOME_VARIABLE: &str = "WORKTEND_HOME";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    pub config: PathBuf,
    pub root: PathBuf,
}

impl Home {
    pub fn find() -> Result<Self> {
        if let Some(root) = std::env::var_os(HOME_VARIABLE).filter(|root| !root.is_empty()) {
            return Ok(Self::at(std::path::absolute(root)?));
        }
        let base = etcetera::choose_base_strategy().context("there is no home folder; set HOME or WORKTEND_HOME")?;
        Ok(Self { config: base.config_dir().join("worktend/config.toml"), root: base.data_dir().join("worktend") })
    }

    pub fn at(root: PathBuf) -> Self {
        Self { config: root.join("config.toml"), root }
    }

    pub fn store(&self) -> PathBuf {
        self.root.join("store.db")
    }

    /// Repositories of one name are told apart by a digest of their path.
    pub fn worktree(&self, repo: &Path, task_name: &str) -> PathBuf {
        let digest = blake3::hash(repo.as_os_str().as_encoded_bytes()).to_hex();
        let repo_name = repo.file_name().unwrap_or_default().to_string_lossy();
        self.root.join("worktrees").join(format!("{repo_name}-{}", &digest[..8])).join(task_name)
    }

    pub fn log(&self, task: TaskId) -> PathBuf {
        self.root.join("logs").join(format!("{task}.log"))
    }

    /// The agent's own files for one task.
    pub fn sessions(&self, task: TaskId) -> PathBuf {
        self.root.join("sessions").join(task.to_string())
    }

    /// The one folder outside the worktree that the agent's commands must be able to write.
    pub fn mailbox(&self, task: TaskId) -> PathBuf {
        self.run(&format!("{task}.mailbox"))
    }

    /// Locks, doorbells and mailboxes. Nothing here outlasts its process in meaning.
    pub fn run(&self, name: &str) -> PathBuf {
        self.root.join("run").join(name)
    }

    /// An empty, private folder that is removed when it is dropped.
    pub fn scratch(&self, prefix: &str) -> Result<tempfile::TempDir> {
        create_private_dir(&self.run(""))?;
        Ok(tempfile::Builder::new().prefix(prefix).tempdir_in(self.run(""))?)
    }
}

/// Creates a folder and its parents, readable by the owner only.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Opens a file for appending, creating it and its folder readable by the owner only.
pub fn open_private(path: &Path) -> Result<File> {
    create_private_dir(path.parent().unwrap_or(path))?;
    let opened = File::options().create(true).read(true).append(true).mode(0o600).open(path);
    opened.with_context(|| format!("cannot open {}", path.display()))
}
