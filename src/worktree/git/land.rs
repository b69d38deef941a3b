//! Makes commits in the user's name, and moves a branch forward wherever it is checked out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Call, Git, operation_in, private};
use crate::error::user_error;

impl Git {
    /// A commit with the user's identity and signature, whose message has passed their `commit-msg` hook.
    pub fn users_commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        self.signed_commit(tree, parents)?.input(self.through_hook(message)?).text()
    }

    /// The message as the user's `commit-msg` hook leaves it.
    pub fn through_hook(&self, message: &str) -> Result<Vec<u8>> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, format!("{}\n", message.trim()))?;
        let hook = self.call(["hook", "run", "--ignore-missing", "commit-msg", "--"]).named("the commit-msg hook");
        hook.arg(file.path()).bounded().run()?;
        Ok(fs::read(&file)?)
    }

    fn signed_commit(&self, tree: &str, parents: &[&str]) -> Result<Call<'_>> {
        let signs = self.call(["config", "--type=bool", "commit.gpgSign"]).answer()?.is_some_and(|yes| yes == "true");
        let call = self.call(["commit-tree"]).args(signs.then_some("--gpg-sign"));
        Ok(call.args(parents.iter().flat_map(|parent| ["-p", parent])).arg(tree).bounded())
    }

    /// Copies the commits from `base` to `tip` onto `onto`. `None` unless they form a line and each applies cleanly.
    pub fn replay(&self, base: &str, tip: &str, onto: &str) -> Result<Option<String>> {
        let listed =
            self.call(["rev-list", "--reverse", "--topo-order", "--parents", tip, "--not", base, "--"]).text()?;
        let mut new_tip = onto.to_owned();
        for line in listed.lines() {
            let [commit, parent] = line.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
            if parent == new_tip {
                new_tip = commit.to_owned();
                continue;
            }
            let merged = self.merge_from(parent, &new_tip, commit)?;
            if merged.conflicts.is_some() {
                return Ok(None);
            }
            let show = ["log", "-1", "--no-show-signature", "--format=%an%n%ae%n%aI%n%B", commit, "--"];
            let shown = self.call(show).text()?;
            let mut fields = shown.splitn(4, '\n');
            let mut copy = self.signed_commit(&merged.tree, &[&new_tip])?;
            for variable in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"] {
                copy = copy.env(variable, fields.next().unwrap_or_default());
            }
            new_tip = copy.input(format!("{}\n", fields.next().unwrap_or_default())).text()?;
        }
        Ok(Some(new_tip))
    }

    /// Whether the agent itself put one of this worktree's private files in a commit between `base` and `tip`.
    pub fn history_holds_private_files(&self, base: &str, tip: &str) -> Result<bool> {
        let private = if self.is_checkout() { private::read(&self.git_dir()?)? } else { BTreeSet::new() };
        if private.is_empty() {
            return Ok(false);
        }
        let commits = self.call(["rev-list", tip, "--not", base, "--"]).bytes()?;
        let touched = self.call(["diff-tree", "--stdin", "-r", "-m", "-z", "--name-only", "--no-commit-id"]);
        Ok(touched.input(commits).paths()?.iter().any(|path| private.contains(path)))
    }

    /// The checkout that is on `branch`, if one is.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<Git>> {
        let (common, name) = (self.common_dir()?, format!("refs/heads/{branch}"));
        let busy = |operation: &str| {
            user_error(format!("a {operation} is under way on {branch}"), "Finish or abort it, then try again.")
        };
        // A branch that is being rebased is checked out nowhere, yet must not move.
        let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
        for git_dir in linked.chain([common.clone()]) {
            let names = |file| fs::read_to_string(git_dir.join(file)).is_ok_and(|text| text.trim() == name);
            if names("rebase-merge/head-name") || names("rebase-apply/head-name") {
                return Err(busy("rebase"));
            }
        }
        let folder = self.call(["for-each-ref", "--format=%(worktreepath)", &name]).path()?;
        // Git names a submodule's main checkout by its git folder.
        let checkout = if folder == common { self.clone() } else { self.at(&folder) };
        if folder.as_os_str().is_empty() || !checkout.is_checkout() {
            return Ok(None);
        }
        operation_in(&checkout.git_dir()?).map_or(Ok(Some(checkout)), |operation| Err(busy(operation)))
    }

    /// The files of this checkout whose uncommitted content a move between the two trees would overwrite,
    /// and those of `also` that have such content.
    pub fn in_the_way(&self, old: &str, new: &str, also: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let changes = self.changes(old, new)?;
        let changed: BTreeSet<&Path> =
            changes.iter().map(|change| &change.path).chain(also).map(PathBuf::as_path).collect();
        let folders: BTreeSet<&Path> = changed.iter().flat_map(|path| path.ancestors()).collect();
        let is_hit = |path: &PathBuf| {
            folders.contains(path.as_path()) || path.ancestors().any(|folder| changed.contains(folder))
        };
        let dirty = self.status()?.into_iter().map(|entry| entry.path).filter(is_hit);
        // Status does not show ignored files.
        let added = changes.iter().filter(|change| !change.old.exists()).map(|change| change.path.clone());
        let present = added.filter(|path| self.dir().join(path).symlink_metadata().is_ok_and(|meta| !meta.is_dir()));
        Ok(dirty.chain(present).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Moves this checkout's branch and files forward, or changes nothing.
    pub fn fast_forward(&self, commit: &str) -> Result<()> {
        let merge = ["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
        let merge = self.call(merge).args(["--no-verify-signatures", "--no-stat", commit]);
        merge.setting("maintenance.auto", "false").env("GIT_REFLOG_ACTION", "worktend merge").bounded().run()
    }

    /// Moves this checkout's branch and files to any commit, or changes nothing.
    pub fn restart_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let checkout =
            self.call(["checkout", "--quiet", "--no-overwrite-ignore", "--no-track", "-B", branch, commit, "--"]);
        checkout.setting("core.hooksPath", "/dev/null").run()
    }

    /// For a branch that is checked out nowhere. Fails unless it is still at `old`.
    pub fn move_branch(&self, branch: &str, old: &str, new: &str) -> Result<()> {
        self.call(["update-ref", "-m", "worktend merge", &format!("refs/heads/{branch}"), new, old]).bounded().run()
    }

    /// The files in which `new` holds conflict markers from `merge_from`, which labels them with commit ids.
    pub fn gained_markers(&self, old: &str, new: &str) -> Result<Vec<PathBuf>> {
        let search = ["diff-tree", "-r", "-z", "--name-only", "--pickaxe-regex", "-S^(<{7}|>{7}) [0-9a-f]{40}"];
        self.call(search).args([old, new, "--"]).paths()
    }
}
