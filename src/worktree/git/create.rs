//! Makes a task's worktree: whole or not at all, and safe to repeat after a kill.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Git, Parent, private};
use crate::error::user_error;
use crate::evidence::TaskSpec;

impl Git {
    /// Returns the commit that the task's work starts from: `spec.start` merged with each of `on_top_of`.
    /// A finished worktree is left as it is, and a branch that already exists is taken up, never reset.
    pub fn create_worktree(&self, spec: &TaskSpec, on_top_of: &[Parent], log: &mut dyn Write) -> Result<String> {
        let repo = self.at(&spec.repo);
        let common = repo.common_dir()?;
        let base = repo.stack(&spec.start, on_top_of)?;
        remove_unfinished(&spec.worktree, &common)?;
        let tip = repo.tip_of(&spec.branch)?;
        if tip.is_none() || !self.at(&spec.worktree).is_checkout() {
            let made = repo.add_for_task(spec, &common, tip.as_deref().unwrap_or(&base), tip.is_some(), log);
            if let Err(error) = made {
                remove_unfinished(&spec.worktree, &common)?;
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

    /// A detached checkout to try something in. Nothing in it is kept: `remove_scratch` takes it away.
    pub fn create_scratch(&self, folder: &Path, commit: &str, log: &mut dyn Write) -> Result<()> {
        let common = self.common_dir()?;
        remove_unfinished(folder, &common)?;
        self.add_worktree(folder, &common, &["--detach"], commit, commit, log).map(drop)
    }

    pub fn remove_scratch(&self, folder: &Path) -> Result<()> {
        remove_unfinished(folder, &self.common_dir()?)
    }

    fn add_for_task(&self, spec: &TaskSpec, common: &Path, at: &str, exists: bool, log: &mut dyn Write) -> Result<()> {
        // Left by a kill while the branch was being made.
        ignore_missing(fs::remove_file(common.join(format!("refs/heads/{}.lock", spec.branch))))?;
        let git_dir = match exists {
            true => self.add_worktree(&spec.worktree, common, &[], &spec.branch, at, log)?,
            false => self.add_worktree(&spec.worktree, common, &["--no-track", "-b", &spec.branch], at, at, log)?,
        };
        Ok(fs::remove_file(git_dir.join("locked"))?)
    }

    /// Returns the worktree's git folder, still locked as unfinished.
    fn add_worktree(
        &self,
        folder: &Path,
        common: &Path,
        flags: &[&str],
        revision: &str,
        commit: &str,
        log: &mut dyn Write,
    ) -> Result<PathBuf> {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(user_error("the folder is not empty", "Move it away, or give the task another name."));
        }
        // Without the parent git cannot match the path to a worktree that was deleted by hand.
        fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        {
            // Only the registration takes turns; checking the files out is the slow part, and runs side by side.
            let _turn = take_turn(common)?;
            self.unregister(folder)?;
            let add = ["worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", &unfinished(folder)];
            self.call(add).args(flags).arg("--").arg(folder).arg(revision).logged(log)?;
        }
        let worktree = self.at(folder);
        worktree.check_out(commit, log)?;
        let git_dir = worktree.git_dir()?;
        worktree.fill_submodules(self.dir(), log)?;
        private::copy(self, folder, &git_dir, log)?;
        Ok(git_dir)
    }

    /// Makes git forget a worktree whose folder is gone. If it knows of none there, that is as well.
    pub(super) fn unregister(&self, folder: &Path) -> Result<()> {
        self.call(["worktree", "remove"]).arg(folder).output().map(drop)
    }

    /// The rest of what `git worktree add` does.
    fn check_out(&self, commit: &str, log: &mut dyn Write) -> Result<()> {
        let files = self.call(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]);
        // A worker for each core, where there are files enough to pay for starting them.
        files.setting("checkout.workers", "0").setting("checkout.thresholdForParallelism", "2000").logged(log)?;
        let nothing = "0".repeat(commit.len());
        self.call(["hook", "run", "--ignore-missing", "post-checkout", "--", &nothing, commit, "1"])
            .bounded()
            .logged(log)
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
fn unfinished(folder: &Path) -> String {
    format!("Worktend is preparing {}", folder.display())
}

fn remove_unfinished(folder: &Path, common: &Path) -> Result<()> {
    let reason = unfinished(folder);
    let is_unfinished = |dir: &PathBuf| fs::read_to_string(dir.join("locked")).is_ok_and(|text| text.trim() == reason);
    let registered = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    for git_dir in registered.map(|entry| entry.path()).filter(is_unfinished) {
        ignore_missing(fs::remove_dir_all(folder))?;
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
