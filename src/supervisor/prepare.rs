use anyhow::Result;

use super::Supervisor;
use crate::evidence::{Ending, LifecycleEvent, Reason, SafeText};
use crate::lifecycle::Duty;

impl Supervisor {
    /// Makes the worktree and runs `setup`. A later attempt finds both done.
    pub(super) fn prepare(&mut self) -> Result<()> {
        let base = match self.task.base.clone().filter(|_| self.task.spec.worktree.is_dir()) {
            Some(base) => base,
            None => {
                let Some(made) = self.make_worktree()? else { return Ok(()) };
                if !self.set_up()? {
                    return Ok(());
                }
                self.task.base.clone().unwrap_or(made)
            }
        };
        self.conclude(&Duty::Prepare, |change| change.record(LifecycleEvent::Prepared { base: base.clone() })).map(drop)
    }

    fn make_worktree(&mut self) -> Result<Option<SafeText>> {
        self.watcher = None;
        let mut results = Vec::new();
        for id in self.task.spec.after.clone() {
            let earlier = self.store.task(id)?;
            match (earlier.ending(), &earlier.run.work) {
                (Some(Ending::Done), Some(work)) => results.push(work.commit.to_string()),
                _ => {
                    let reason = earlier.reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
                    self.note(format_args!("not started: {} is {}{reason}", earlier.name(), earlier.phase));
                    return self.fail(&Duty::Prepare, Reason::Dependency).map(|()| None);
                }
            }
        }
        let (git, spec, mut log) = (self.git(&self.task.spec.repo), self.task.spec.clone(), self.log.try_clone()?);
        match self.run_job(move || git.create_worktree(&spec, &results, &mut log), |_| Ok(()))? {
            Some(Err(error)) => {
                self.note(format_args!("{error:#}"));
                self.fail(&Duty::Prepare, Reason::Worktree).map(|()| None)
            }
            made => Ok(made.and_then(Result::ok).map(|base| SafeText::new(&base))),
        }
    }

    fn set_up(&mut self) -> Result<bool> {
        let Some(setup) = self.settings.setup.clone() else { return Ok(true) };
        let Some(status) = self.run_job(self.script("setup", &setup)?, |_| Ok(()))? else { return Ok(false) };
        if self.passed("setup", status) { Ok(true) } else { self.fail(&Duty::Prepare, Reason::Setup).map(|()| false) }
    }
}
