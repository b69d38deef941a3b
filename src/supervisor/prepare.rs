use anyhow::Result;

use super::Supervisor;
use crate::evidence::{Disposal, Ending, LifecycleEvent, Reason, SafeText};
use crate::lifecycle::Duty;
use crate::progress::Standing;
use crate::store::Text;
use crate::worktree::git::Parent;

impl Supervisor {
    /// Makes the worktree and runs `setup`. A later attempt finds both done.
    pub(super) fn prepare(&mut self) -> Result<()> {
        let base = match self.task.base.clone().filter(|_| self.task.spec.worktree.is_dir()) {
            Some(base) => base,
            None => {
                let Some(made) = self.make_worktree()? else { return Ok(()) };
                let Some(base) = self.set_up(made)? else { return Ok(()) };
                base
            }
        };
        self.conclude(&Duty::Prepare, |change| change.record(LifecycleEvent::Prepared { base: base.clone() })).map(drop)
    }

    fn make_worktree(&mut self) -> Result<Option<SafeText>> {
        self.watcher = None;
        let mut results = Vec::new();
        for id in self.task.spec.after.clone() {
            let earlier = self.store.task(id)?;
            match (earlier.ending(), &earlier.run.work, &earlier.disposal) {
                // Where it landed, any conflict with another parent has been resolved.
                (.., Some(Disposal::Merged { commit })) => {
                    results.push(Parent { result: commit.to_string(), setup: None })
                }
                (Some(Ending::Done), Some(work), None) => {
                    results.push(Parent { result: work.commit.to_string(), setup: self.store.setup_span(&earlier)? });
                }
                _ => {
                    let reason = earlier.reason().or(earlier.standing().map(Standing::as_str));
                    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
                    self.note(format_args!("not started: {} is {}{reason}", earlier.name(), earlier.phase));
                    return self.fail(&Duty::Prepare, Reason::Dependency).map(|()| None);
                }
            }
        }
        let (git, spec, mut log) = (self.git(&self.task.spec.repo), self.task.spec.clone(), self.log.try_clone()?);
        self.worktree_job(move || git.create_worktree(&spec, &results, &mut log))
    }

    /// Returns the base. What `setup` changes is part of that, and so is not the task's work.
    fn set_up(&mut self, made: SafeText) -> Result<Option<SafeText>> {
        let known = self.task.base.clone();
        let Some(setup) = self.settings.setup.clone() else { return Ok(known.or(Some(made))) };
        let Some(status) = self.run_job(self.script("setup", &setup)?, |_| Ok(()))? else { return Ok(None) };
        if !self.passed("setup", status) {
            return self.fail(&Duty::Prepare, Reason::Setup).map(|()| None);
        }
        if known.is_some() {
            return Ok(known);
        }
        self.change(|change| change.put_text(Text::BeforeSetup, made.as_str()))?;
        let git = self.git(&self.task.spec.worktree);
        self.worktree_job(move || git.commit_as_base("Run the setup command"))
    }

    /// A step that gives a commit. If it fails, so does the task.
    fn worktree_job(&mut self, job: impl FnOnce() -> Result<String> + Send + 'static) -> Result<Option<SafeText>> {
        match self.run_job(job, |_| Ok(()))? {
            Some(Err(error)) => {
                self.note(format_args!("{error:#}"));
                self.fail(&Duty::Prepare, Reason::Worktree).map(|()| None)
            }
            made => Ok(made.and_then(Result::ok).map(|commit| SafeText::new(&commit))),
        }
    }
}
