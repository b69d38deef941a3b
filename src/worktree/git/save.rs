//! Saves all that a worktree holds, and removes it in steps of which none loses anything.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::call::to_path;
use super::create::{ignore_missing, take_turn};
use super::{Git, private};

/// Work that a commit of the worktree cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kept {
    /// A submodule's own work, under a ref of the outer repository.
    Submodule { path: PathBuf, saved_as: String },
    /// A nested repository, or a private file that was edited. It has to be moved out before the worktree goes.
    Outside(PathBuf),
}

impl Git {
    /// Points `name` at a commit with the files of `worktree`, from which `commits`, the worktree's HEAD and index,
    /// and whatever `name` held before can all be reached.
    pub fn save(&self, worktree: &Path, commits: &[String], name: &str) -> Result<Vec<Kept>> {
        let (worktree, mut kept) = (self.at(worktree), Vec::new());
        let mut commits: Vec<_> = commits.iter().cloned().chain(self.commit_of(name)?).collect();
        let saved = if worktree.is_checkout() {
            let saved = worktree.commit_everything(&commits, &mut kept)?;
            self.save_inner(&worktree, &saved, name, &mut kept)?;
            kept.extend(worktree.edited_private_files(self.dir())?.into_iter().map(Kept::Outside));
            saved
        } else {
            // Without its `.git` file git cannot read the folder, so it is kept whole.
            kept.extend(worktree.dir().exists().then(|| Kept::Outside(worktree.dir().to_owned())));
            // An earlier save holds files that the branch may not.
            commits.rotate_right(usize::from(self.commit_of(name)?.is_some()));
            self.join(commits.first().context("there is no commit to save")?, &commits)?
        };
        self.call(["update-ref", name, &saved]).setting("core.fsync", "committed,reference").run()?;
        Ok(kept)
    }

    fn commit_everything(&self, others: &[String], kept: &mut Vec<Kept>) -> Result<String> {
        let snapshot = self.thorough_snapshot()?;
        kept.extend(snapshot.nested.iter().map(|path| Kept::Outside(self.dir().join(path))));
        let mut parents: Vec<_> = self.commit_of("HEAD")?.into_iter().chain(others.iter().cloned()).collect();
        if let Some(staged) = snapshot.staged {
            parents.push(self.own_commit(&staged, &[], "What was staged")?);
        }
        self.join(&snapshot.tree, &parents)
    }

    /// A commit with this content that descends from all of `commits`: the first of them, if that will do.
    fn join(&self, content: &str, commits: &[String]) -> Result<String> {
        let mut parents: Vec<&str> = commits.first().map(String::as_str).into_iter().collect();
        for commit in commits {
            if !self.is_ancestor(commit, parents[0])? && !parents.contains(&commit.as_str()) {
                parents.push(commit);
            }
        }
        match parents[..] {
            [only] if self.tree_of(only)? == self.tree_of(content)? => Ok(only.to_owned()),
            _ => self.own_commit(content, &parents, "Work that was not committed"),
        }
    }

    /// Looks into the repositories that `saved`, a commit of `outer`, points at.
    fn save_inner(&self, outer: &Git, saved: &str, name: &str, kept: &mut Vec<Kept>) -> Result<()> {
        let listed = outer.call(["ls-tree", "-r", "-d", "-z", saved]).bytes()?;
        let pointers = listed.split(|&byte| byte == 0).filter(|record| record.starts_with(b"160000"));
        let paths = pointers.filter_map(|record| Some(to_path(&record[memchr::memchr(b'\t', record)? + 1..])));
        for inner in paths.map(|path| outer.at(outer.dir().join(path))).filter(Git::is_checkout) {
            if inner.dir().join(".git").is_dir() {
                kept.push(Kept::Outside(inner.dir().to_owned()));
                continue;
            }
            let tips = inner.call(["for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash"]).text()?;
            let tips: Vec<_> = tips.lines().map(str::to_owned).collect();
            let commit = inner.commit_everything(&tips, kept)?;
            let own = ["rev-list", "-1", "HEAD", "--not", "--remotes", "--tags", "--not"];
            if !inner.call(own).args(&tips).text()?.is_empty() || !inner.status()?.is_empty() {
                let saved_as = format!("{name}.submodules/{}", &commit[..12]);
                self.copy_commit(&inner, &commit, &saved_as)?;
                kept.push(Kept::Submodule { path: inner.dir().to_owned(), saved_as });
            }
            self.save_inner(&inner, &commit, name, kept)?;
        }
        Ok(())
    }

    fn edited_private_files(&self, main: &Path) -> Result<Vec<PathBuf>> {
        let is_edited = |path: &PathBuf| {
            fs::read(self.dir().join(path)).is_ok_and(|copy| fs::read(main.join(path)).ok() != Some(copy))
        };
        Ok(private::read(&self.git_dir()?)?.into_iter().filter(is_edited).map(|path| self.dir().join(path)).collect())
    }

    /// Removes a worktree that has been saved, and its branch. Repeating it finishes what a kill left.
    pub fn remove_worktree(&self, worktree: &Path, branch: &str) -> Result<()> {
        // Renamed first, so that a half-deleted folder is never taken for the task's work.
        let trash = trash_of(worktree);
        fs::create_dir_all(&trash)?;
        ignore_missing(fs::rename(worktree, trash.join(uuid::Uuid::new_v4().to_string())))?;
        {
            let _turn = take_turn(&self.common_dir()?)?;
            self.unregister(worktree)?;
            // Git refuses if the user has the branch checked out, and then it may stay.
            self.call(["branch", "--quiet", "-D", "--", branch]).output()?;
        }
        if fs::remove_dir_all(&trash).is_ok() {
            return Ok(());
        }
        // Some tools make their caches read-only.
        self.call_program("chmod", ["-R", "u+rwX"]).arg(&trash).output()?;
        fs::remove_dir_all(&trash).with_context(|| format!("cannot remove {}", trash.display()))
    }
}

/// Where a worktree lies while it is being deleted. No task's name starts with a dot.
pub fn trash_of(worktree: &Path) -> PathBuf {
    worktree.with_file_name(".removing").join(worktree.file_name().unwrap_or_default())
}
