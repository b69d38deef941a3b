//! Commits, trees and merges that exist only in the object store: nothing here moves a ref or touches a file.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::call::{split_paths, to_path};
use super::status::list;
use super::{Call, Change, Git, private};
use crate::error::user_error;

const OWN_EMAIL: &str = "worktend@localhost";

/// The outcome of a three-way merge. With conflicts, the tree holds their markers.
#[derive(Clone, Debug)]
pub struct Merged {
    pub tree: String,
    pub conflicts: Option<Vec<PathBuf>>,
}

impl Merged {
    pub(super) fn or_refuse(self, what: impl FnOnce() -> String, hint: &str) -> Result<String> {
        match self.conflicts {
            None => Ok(self.tree),
            Some(files) => Err(user_error(format!("{} conflict in {}", what(), list(&files)), hint)),
        }
    }
}

/// What a worktree holds now, committed or not, apart from ignored and private files.
pub struct Snapshot {
    pub tree: String,
    /// Repositories inside the worktree that are no submodule. A tree cannot hold them.
    pub nested: Vec<PathBuf>,
    /// The index's tree, if it holds a version of a file that is neither committed nor on disk.
    pub staged: Option<String>,
}

impl Git {
    pub fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        let peeled = format!("{revision}^{{commit}}");
        let output = self.call(["rev-parse", "--verify", "--quiet", "--end-of-options", &peeled]).output()?;
        // `^main` also verifies, as an exclusion.
        Ok(output.succeeded().then(|| output.text()).filter(|id| !id.starts_with('^')))
    }

    pub fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        // Unlike rev-parse, this takes no `main~1` for a branch.
        let output = self.call(["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")]).output()?;
        Ok(output.succeeded().then(|| output.text()))
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.call(["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]).text()
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.call(["merge-base", "--end-of-options", one, other]).answer()
    }

    /// A commit that git has since thrown away is no ancestor.
    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        let ask = || self.call(["merge-base", "--is-ancestor", "--end-of-options", older, newer]).output();
        Ok(older == newer || ask()?.succeeded())
    }

    /// This worktree's own git folder.
    pub fn git_dir(&self) -> Result<PathBuf> {
        self.call(["rev-parse", "--absolute-git-dir"]).path()
    }

    pub fn common_dir(&self) -> Result<PathBuf> {
        self.call(["rev-parse", "--path-format=absolute", "--git-common-dir"]).path()
    }

    /// A commit of Worktend's own. It needs no identity and no signing key.
    pub fn own_commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        self.own_commit_call(tree, parents, message).text()
    }

    pub(super) fn own_commit_call(&self, tree: &str, parents: &[&str], message: &str) -> Call<'_> {
        self.call(["commit-tree", "--no-gpg-sign"])
            .args(parents.iter().flat_map(|parent| ["-p", parent]))
            .arg(format!("{tree}^{{tree}}"))
            .input(format!("{message}\n"))
            .env("GIT_AUTHOR_NAME", "Worktend")
            .env("GIT_AUTHOR_EMAIL", OWN_EMAIL)
            .env("GIT_COMMITTER_NAME", "Worktend")
            .env("GIT_COMMITTER_EMAIL", OWN_EMAIL)
    }

    pub fn has_own_commit_between(&self, base: &str, tip: &str) -> Result<bool> {
        let author = format!("--author=<{OWN_EMAIL}>");
        Ok(!self.call(["rev-list", "-1", "--fixed-strings", &author, tip, "--not", base, "--"]).text()?.is_empty())
    }

    /// Merges two commits from their common ancestor.
    pub fn merge_commits(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let merge = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
        let output = self.call(merge).output()?;
        let conflicted = output.code == Some(1) && !output.stdout.is_empty();
        let stdout = if conflicted { output.stdout } else { output.checked()?.stdout };
        let mut fields = split_paths(&stdout).into_iter();
        let tree = fields.next().context("git merge-tree printed no tree")?.to_string_lossy().into_owned();
        Ok(Merged { tree, conflicts: conflicted.then(|| fields.collect()) })
    }

    /// Applies the difference between `base` and `theirs` to `ours`, whatever their history. Each may be a tree.
    pub fn merge_from(&self, base: &str, ours: &str, theirs: &str) -> Result<Merged> {
        if base == ours {
            return Ok(Merged { tree: self.tree_of(theirs)?, conflicts: None });
        }
        // Stand-in commits give merge-tree its base on versions of git that cannot be told one.
        let base = self.own_commit(base, &[], "base")?;
        self.merge_commits(&self.own_commit(ours, &[&base], "ours")?, &self.own_commit(theirs, &[&base], "theirs")?)
    }

    /// Works on a copy of the index, so it takes no lock and may run beside an agent.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_after(|_| Ok(()))
    }

    /// Also takes the edits that git was told to overlook, at the cost of listing the whole index.
    pub(super) fn thorough_snapshot(&self) -> Result<Snapshot> {
        self.snapshot_after(|git| {
            let listed = git.call(["ls-files", "-v", "-z"]).bytes()?;
            let flagged = listed.split(|&byte| byte == 0).filter_map(|record| match record {
                [b'S' | b's' | b'h', b' ', path @ ..] => Some(to_path(path)),
                _ => None,
            });
            // One that is absent is left out by a sparse checkout.
            let present: Vec<_> = flagged.filter(|path| git.dir().join(path).exists()).collect();
            let clear = |flag| git.call(["update-index", flag, "-z", "--stdin"]).input_paths(&present).run();
            if present.is_empty() { Ok(()) } else { clear("--no-assume-unchanged").and(clear("--no-skip-worktree")) }
        })
    }

    fn snapshot_after(&self, prepare: impl FnOnce(&Git) -> Result<()>) -> Result<Snapshot> {
        let git_dir = self.git_dir()?;
        let scratch = tempfile::tempdir()?;
        let (index, copy) = (git_dir.join("index"), scratch.path().join("index"));
        if let Ok(mut original) = fs::File::open(index) {
            let mut file = fs::File::create(&copy)?;
            std::io::copy(&mut original, &mut file)?;
            // Git tells by the index's own time which files may have changed within the same instant.
            file.set_modified(original.metadata()?.modified()?)?;
        }
        let git = self.using_index(copy);
        prepare(&git)?;
        let entries = git.status()?;
        if entries.is_empty()
            && private::read(&git_dir)?.is_empty()
            && let Ok(tree) = self.tree_of("HEAD")
        {
            return Ok(Snapshot { tree, nested: Vec::new(), staged: None });
        }
        let hidden = entries.iter().any(|entry| entry.staged && entry.change != Change::Staged);
        // An index with conflicts has no tree.
        let staged = hidden.then(|| git.call(["write-tree"]).text().ok()).flatten();
        git.stage(&entries, &git_dir)?;
        let nested = entries.into_iter().filter(|entry| entry.change == Change::Repository);
        Ok(Snapshot {
            staged,
            tree: git.call(["write-tree"]).text()?,
            nested: nested.map(|entry| entry.path).collect(),
        })
    }
}
