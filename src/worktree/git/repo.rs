//! The repository that a command was typed in.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::call::to_path;
use super::private::INCLUDE_FILE;
use crate::config::REPOSITORY_FILE;
use crate::error::user_error;

pub const BRANCH_PREFIX: &str = "worktend/";
/// Leaves room for git's `.lock` within a file name's 255 bytes.
const LONGEST_NAME: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    /// The top of the worktree that we are in.
    pub checkout: PathBuf,
    /// The main checkout, which is the repository's identity. For a bare repository, its folder.
    pub main: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartPoint {
    pub commit: String,
    /// The local branch that was started from, if any.
    pub target: Option<String>,
}

impl Repo {
    /// The checkout whose `.worktend.toml` applies: this one, or the main one if this has none.
    pub fn settings_folder(&self) -> &Path {
        if self.checkout.join(REPOSITORY_FILE).exists() { &self.checkout } else { &self.main }
    }

    /// `None` outside a checkout.
    pub fn discover(cwd: &Path) -> Result<Option<Self>> {
        let git = Git::new(cwd);
        let asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = git.call(asked).env("LC_ALL", "C").output()?;
        if ["not a git repository", "must be run in a work tree"].iter().any(|said| output.stderr.contains(said)) {
            return Ok(None);
        }
        let stdout = output.checked()?.stdout;
        let lines: Vec<_> = stdout.split(|&byte| byte == b'\n').map(to_path).collect();
        let [checkout, git_dir, common, _] = &lines[..] else {
            return Err(user_error(
                format!("git gave no usable answer in {}", cwd.display()),
                "Worktend needs git 2.38 or newer, and a repository whose path has no line break.",
            ));
        };
        let main = if git_dir == common {
            checkout.clone()
        } else if let Some(parent) = common.parent().filter(|_| common.ends_with(".git")) {
            parent.to_owned()
        } else {
            // A submodule's git folder names its checkout; a bare repository has none.
            git.at(common).call(["rev-parse", "--show-toplevel"]).path().unwrap_or_else(|_| common.clone())
        };
        Ok(Some(Self { checkout: checkout.clone(), main }))
    }

    pub fn git(&self) -> Git {
        Git::new(&self.checkout)
    }

    /// Where a task starts: at `base`, or else at the checkout's HEAD.
    pub fn start_point(&self, base: Option<&str>) -> Result<StartPoint> {
        let git = self.git();
        let revision = base.unwrap_or("HEAD");
        let Some(commit) = git.commit_of(revision)? else {
            return Err(match base {
                Some(base) => user_error(
                    format!("{base:?} is not a branch, tag or commit here"),
                    "See `git branch --all`, or fetch it first.",
                ),
                None => user_error(
                    "this branch has no commit yet",
                    "Make one first: git add -A && git commit --allow-empty -m \"First commit\"",
                ),
            });
        };
        let name = git.call(["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision]).text()?;
        Ok(StartPoint { commit, target: name.strip_prefix("refs/heads/").map(str::to_owned) })
    }

    /// Untracked files count. Worktend's own two do not, since they are read from the checkout.
    pub fn has_uncommitted_changes(&self) -> Result<bool> {
        let (git, own) = (self.git(), [REPOSITORY_FILE, INCLUDE_FILE].map(|file| format!(":!/{file}")));
        Ok(!git.call(["status", "--porcelain", "--untracked-files=normal", "--"]).args(own).bytes()?.is_empty())
    }

    /// A commit on `parent` with the checkout's uncommitted changes and untracked files, or `parent` if there are none.
    /// The index and the files stay as they are.
    pub fn snapshot_dirty(&self, parent: &str) -> Result<String> {
        let git = self.git();
        let head = self.start_point(None)?.commit;
        let mut tree = git.snapshot()?.tree;
        if head != parent {
            let changes = || "the uncommitted changes".to_owned();
            tree = git.merge_from(&head, parent, &tree)?.or_refuse(changes, "Commit them, or leave out --base.")?;
        }
        if tree == git.tree_of(parent)? {
            return Ok(parent.to_owned());
        }
        git.own_commit(&tree, &[parent], "Uncommitted changes that the task started from")
    }

    /// The names under `worktend/`, without that prefix.
    pub fn task_branches(&self) -> Result<Vec<String>> {
        let under = format!("refs/heads/{BRANCH_PREFIX}");
        let names = self.git().call(["for-each-ref", "--format=%(refname:lstrip=3)", &under]).text()?;
        Ok(names.lines().map(str::to_owned).collect())
    }
}

/// Whether `name` works as the last part of a branch, as a folder, and as an unquoted shell word.
pub fn is_fit_for_branch(name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    // Combining marks are part of words in many scripts, and join the letter before them.
    let mut graphemes = unicode_segmentation::UnicodeSegmentation::graphemes(name, true);
    name.len() <= LONGEST_NAME
        && name.starts_with(is_word)
        && graphemes.all(|grapheme| grapheme.starts_with(is_word) || matches!(grapheme, "-" | "." | "+"))
        && !name.contains("..")
        && !name.ends_with('.')
        && !name.ends_with(".lock")
}
