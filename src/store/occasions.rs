//! The user's words for a piece of work, from which its commit message is drawn.

use anyhow::Result;

use super::{Change, Reader, Text};
use crate::evidence::{Disposal, TaskId};

/// Only its first line, since one that Worktend wrote may go on to quote a command's output.
const FOLLOW_UP: Text = Text::Note("follow-up");
const AFTER_MERGE: Text = Text::Note("follow-up after a merge");

impl Reader {
    /// For the next commit on the task's branch.
    pub fn occasion(&self, task: TaskId) -> Result<String> {
        self.or_prompt(task, FOLLOW_UP)
    }

    /// For all that has not landed yet.
    pub fn occasion_of_unmerged(&self, task: TaskId) -> Result<String> {
        self.or_prompt(task, AFTER_MERGE)
    }

    fn or_prompt(&self, task: TaskId, words: Text) -> Result<String> {
        match self.text(task, words)?.filter(|words| !words.is_empty()) {
            Some(words) => Ok(words),
            None => Ok(self.text(task, Text::Prompt)?.unwrap_or_default()),
        }
    }
}

impl Change<'_> {
    /// Call it before an ended task is opened again. Without an earlier commit, the earlier words still describe the work.
    pub fn put_occasion(&mut self, follow_up: &str) -> Result<()> {
        let task = self.task();
        if task.summary.is_none() || !task.run.work.as_ref().is_some_and(|work| work.changed) {
            return Ok(());
        }
        let first_line = follow_up.trim_start().lines().next().unwrap_or_default();
        if matches!(task.disposal, Some(Disposal::Merged { .. })) {
            self.put_text(AFTER_MERGE, first_line)?;
        }
        self.put_text(FOLLOW_UP, first_line)
    }
}
