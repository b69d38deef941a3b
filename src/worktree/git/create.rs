//! Makes a task's worktree: whole or not at all, and safe to repeat after a kill.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Git, private};
use crate::error::user_error;
use crate::evidence::TaskSpec;

impl Git {
    /// Returns the commit that the task's work starts from: `spec.start` merged with each of `on_top_of`.
    /// A finished worktree is left as it is, and a branch that already exists is taken up, never reset.
    pub fn create_worktree(&self, spec: &TaskSpec, on_top_of: &[String], log: &mut dyn Write) -> Result<String> {
        let repo = self.at(&spec.repo);
        let common = repo.common_dir()?;
        let base = repo.stack(&spec.start, on_top_of)?;
        remove_unfinished(spec, &common)?;
        let tip = repo.tip_of(&spec.branch)?;
        if tip.is_none() || !self.at(&spec.worktree).is_checkout() {
            let made = repo.add_worktree(spec, &common, tip.as_deref().unwrap_or(&base), tip.is_some(), log);
            if let Err(error) = made {
                remove_unfinished(spec, &common)?;
                // Git deletes the branch only if it is still at the base, and so holds no work.
                let _ = repo.call(["update-ref", "-d", &format!("refs/heads/{}", spec.branch), &base]).run();
                return Err(error.context(format!("cannot create the worktree {}", spec.worktree.display())));
            }
        }
        match tip {
            Some(tip) if tip != base => Ok(repo.merge_base(&tip, &base)?.unwrap_or(base)),
            _ => Ok(base),
        }
    }

    fn stack(&self, start: &str, results: &[String]) -> Result<String> {
        let mut base = start.to_owned();
        for result in results {
            match self.merge_base(&base, result)? {
                Some(shared) if shared == *result => {}
                Some(shared) if shared == base => base = result.clone(),
                _ => {
                    let what = || "the results that this task starts from".to_owned();
                    let hint = "Merge those tasks first, then run this one again.";
                    let tree = self.merge_commits(&base, result)?.or_refuse(what, hint)?;
                    // A fixed date makes a repeat arrive at the same commit.
                    let date = self.call(["log", "-1", "--no-show-signature", "--format=%cI", result, "--"]).text()?;
                    let commit = self.own_commit_call(&tree, &[&base, result], "Combine the results of earlier tasks");
                    base = commit.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date).text()?;
                }
            }
        }
        Ok(base)
    }

    fn add_worktree(&self, spec: &TaskSpec, common: &Path, at: &str, exists: bool, log: &mut dyn Write) -> Result<()> {
        if fs::read_dir(&spec.worktree).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(user_error("the folder is not empty", "Move it away, or give the task another name."));
        }
        {
            // Only the registration takes turns; checking the files out is the slow part, and runs side by side.
            let _turn = take_turn(common)?;
            // A folder that was deleted by hand is still registered. Otherwise this fails, and that is as well.
            self.call(["worktree", "remove"]).arg(&spec.worktree).output()?;
            // Left by a kill while the branch was being made.
            ignore_missing(fs::remove_file(common.join(format!("refs/heads/{}.lock", spec.branch))))?;
            let add =
                self.call(["worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", &unfinished(spec)]);
            let add = if exists { add } else { add.args(["--no-track", "-b", &spec.branch]) };
            add.arg("--").arg(&spec.worktree).arg(if exists { &spec.branch } else { at }).logged(log)?;
        }
        let worktree = self.at(&spec.worktree);
        worktree.check_out(at, log)?;
        let git_dir = worktree.git_dir()?;
        worktree.furnish(self, &git_dir, log)?;
        Ok(fs::remove_file(git_dir.join("locked"))?)
    }

    /// The rest of what `git worktree add` does.
    fn check_out(&self, commit: &str, log: &mut dyn Write) -> Result<()> {
        self.call(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).logged(log)?;
        let nothing = "0".repeat(commit.len());
        self.call(["hook", "run", "--ignore-missing", "post-checkout", "--", &nothing, commit, "1"])
            .bounded()
            .logged(log)
    }

    /// What a checkout lacks before it can build.
    fn furnish(&self, main: &Git, git_dir: &Path, log: &mut dyn Write) -> Result<()> {
        self.fill_submodules(main.dir(), log)?;
        private::copy(main, self.dir(), git_dir, log)
    }
}

/// Git does not guard its list of worktrees or the shared configuration against two writers.
pub(super) fn take_turn(common: &Path) -> Result<File> {
    let file =
        File::create(common.join("worktend.flock")).with_context(|| format!("cannot write in {}", common.display()))?;
    file.lock()?;
    Ok(file)
}

/// The worktree is locked with this reason until it is ready, which proves that it holds nobody's work.
fn unfinished(spec: &TaskSpec) -> String {
    format!("Worktend is preparing {}", spec.branch)
}

fn remove_unfinished(spec: &TaskSpec, common: &Path) -> Result<()> {
    let reason = unfinished(spec);
    let is_unfinished = |dir: &PathBuf| fs::read_to_string(dir.join("locked")).is_ok_and(|text| text.trim() == reason);
    let registered = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    for git_dir in registered.map(|entry| entry.path()).filter(is_unfinished) {
        ignore_missing(fs::remove_dir_all(&spec.worktree))?;
        let _turn = take_turn(common)?;
        fs::remove_dir_all(git_dir)?;
    }
    Ok(())
}

pub(super) fn ignore_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(()),
        _ => Err(error),
    })
}
