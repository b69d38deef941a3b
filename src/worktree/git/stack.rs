//! Combines the results that a task is to start on top of.

use anyhow::Result;

use super::Git;

pub struct Parent {
    pub result: String,
    /// The commits before and after its `setup`, whose changes are not its work.
    pub setup: Option<(String, String)>,
}

impl Git {
    pub(super) fn stack(&self, start: &str, parents: &[Parent]) -> Result<String> {
        let mut base = start.to_owned();
        for parent in parents {
            let work = self.without_setup(parent)?;
            match self.merge_base(&base, &work)? {
                Some(shared) if shared == work => {}
                Some(shared) if shared == base => base = work,
                _ => {
                    let what = || "the results that this task starts from".to_owned();
                    let hint = "Merge those tasks first, then retry this one.";
                    let tree = self.merge_commits(&base, &work)?.or_refuse(what, hint)?;
                    base = self.repeatable_commit(&tree, &[&base, &work], &work)?;
                }
            }
        }
        Ok(base)
    }

    /// Work that cannot be told apart from what `setup` changed keeps that.
    fn without_setup(&self, Parent { result, setup }: &Parent) -> Result<String> {
        let Some((before, after)) = setup.as_ref().filter(|(before, after)| before != after) else {
            return Ok(result.clone());
        };
        let own = self.merge_from(after, before, result)?;
        if own.conflicts.is_some() { Ok(result.clone()) } else { self.repeatable_commit(&own.tree, &[before], result) }
    }

    /// It has the date of `dated_as`, so that a repeat after a kill arrives at the same commit.
    fn repeatable_commit(&self, tree: &str, parents: &[&str], dated_as: &str) -> Result<String> {
        let date = self.call(["log", "-1", "--no-show-signature", "--format=%cI", dated_as, "--"]).text()?;
        let commit = self.own_commit_call(tree, parents, "Take the results of earlier tasks");
        commit.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date).text()
    }
}
