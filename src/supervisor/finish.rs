//! From a settled agent to a proven result: commit, then verify exactly that commit.

use anyhow::Result;

use super::prompt::VERIFY_FEEDBACK;
use super::{Supervisor, output_since};
use crate::evidence::{Answer, Ending, Event, LifecycleEvent, Reason, SafeText, WatchdogEvent};
use crate::lifecycle::{Duty, VERIFY_FEEDBACK_ROUNDS};
use crate::store::{Change, Text};
use crate::worktree::git::commit_message;

impl Supervisor {
    pub(super) fn commit(&mut self) -> Result<()> {
        if let Some(outcome) = self.commit_worktree()? {
            self.conclude(&Duty::Commit, |change| change.record(outcome.clone()))?;
        }
        Ok(())
    }

    /// The event that tells of the commit, or of the hold that takes its place.
    fn commit_worktree(&mut self) -> Result<Option<Event>> {
        let first = commit_message(&self.store.text(self.task.id, Text::Prompt)?.unwrap_or_default());
        let newest = commit_message(&self.store.occasion(self.task.id)?);
        let (git, spec) = (self.git(&self.task.spec.worktree), self.task.spec.clone());
        let base = self.task.base.clone().unwrap_or_default();
        let commit = move || {
            // A follow-up is seldom worded for a `commit-msg` hook, and the prompt has passed it already.
            let message = if newest != first && git.through_hook(&newest).is_ok() { newest } else { first };
            git.commit_result(&spec, base.as_str(), &message)
        };
        let committed = self.run_job(commit, |_| Ok(()))?;
        // A hook may have left something running.
        let Some((committed, _)) = committed.zip(self.sweep()?) else { return Ok(None) };
        Ok(Some(match committed {
            Ok(work) => LifecycleEvent::Committed { commit: SafeText::new(&work.commit), changed: work.changed }.into(),
            Err(refusal) => {
                self.note(format_args!("not committed: {}", refusal.detail));
                WatchdogEvent::Held(refusal.hold).into()
            }
        }))
    }

    pub(super) fn verify(&mut self) -> Result<()> {
        // A verify that changes tracked files has them committed, and runs once more.
        for may_recommit in [true, false] {
            let source = self.task.source;
            let Some(failure) = self.run_verify()? else { return Ok(()) };
            let changed = || self.git(&self.task.spec.worktree).has_tracked_changes().unwrap_or(true);
            let recommitted = match failure.is_none() && may_recommit && changed() {
                true => self.commit_worktree()?,
                false => None,
            };
            self.change(|change| {
                if change.task().source != source {
                    return Ok(());
                }
                change.record(LifecycleEvent::VerifyFinished { passed: failure.is_none() })?;
                recommitted.iter().try_for_each(|event| change.record(event.clone()))?;
                failure.as_deref().map_or(Ok(()), |feedback| send_back(change, feedback))
            })?;
            if recommitted.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Nothing if it was not run to its end; else what to tell the agent, if it failed.
    fn run_verify(&mut self) -> Result<Option<Option<String>>> {
        let script = self.settings.verify.clone().unwrap_or_default();
        if !self.conclude(&Duty::Verify, |change| change.record(LifecycleEvent::VerifyStarted))? {
            return Ok(None);
        }
        let job = self.script("verify", &script)?;
        let start = self.log.metadata()?.len();
        let mut seen = start;
        let status = self.run_job(job, |this| {
            let written = this.log.metadata()?.len();
            match std::mem::replace(&mut seen, written) < written {
                true => this.change(|change| change.record(LifecycleEvent::VerifyProgressed)),
                false => Ok(()),
            }
        })?;
        let Some((status, _)) = status.zip(self.sweep()?) else { return Ok(None) };
        let output = output_since(&self.log, start)?;
        if self.passed("verify", status) {
            return Ok(Some(None));
        }
        Ok(Some(Some(format!(
            "The verify command `{script}` failed on your work. Fix the cause. Its output ends:\n\n{output}"
        ))))
    }
}

fn send_back(change: &mut Change, feedback: &str) -> Result<()> {
    if change.task().run.verify_failures > VERIFY_FEEDBACK_ROUNDS {
        change.put_text(VERIFY_FEEDBACK, feedback)?;
        return change.record(LifecycleEvent::Ended(Ending::Failed(Reason::Verify)));
    }
    let id = change.task().last_message.next();
    change.put_message(id, &Answer::Text(feedback.to_owned()))?;
    change.record(LifecycleEvent::MessageQueued(id))
}
