//! What a process is told when it starts.

use anyhow::{Context, Result};

use crate::evidence::{Answer, Ending, Reason};
use crate::progress::{CallEnd, Mail, Stage, Task};
use crate::store::{Reader, Text};
use crate::watchdog::WatchState;

pub const BRIEFING: &str = "If you need a decision from the user, run the shell command `worktend ask \"your question\"` \
    and end your turn; the answer arrives as the next message.";
/// What the agent is told of the verify failure that ended a task, should that be resumed.
pub const VERIFY_FEEDBACK: Text = Text::Note("verify feedback");
const CONTINUE: &str =
    "Your previous process was stopped before the task was finished. Continue from where you left off.";

/// The task itself for a new session, a word on the interruption for a resumed one, and every waiting message.
pub fn opening(store: &Reader, task: &Task) -> Result<String> {
    let mut parts = Vec::new();
    if !task.session_saved {
        parts.push(store.text(task.id, Text::Prompt)?.context("the store lacks the task's prompt")?);
    } else if task.inbox.is_empty() && follows_failed_verify(task) {
        parts.extend(store.text(task.id, VERIFY_FEEDBACK)?);
    } else if task.inbox.is_empty() || task.watch.state == WatchState::Resuming {
        parts.push(CONTINUE.to_owned());
        let cut_off = task.activity.last_call.as_ref().filter(|call| call.end == CallEnd::EffectUnknown);
        parts.extend(cut_off.map(|call| {
            format!(
                "Your last `{}` call was cut off and its effect is unknown: check before repeating it.",
                call.tool.name
            )
        }));
    }
    for mail in &task.inbox {
        parts.push(message(store, task, *mail)?);
    }
    Ok(parts.join("\n\n"))
}

fn follows_failed_verify(task: &Task) -> bool {
    let is_first_process = task.run.stage == Stage::Prepared;
    is_first_process && task.earlier.last().is_some_and(|before| before.ending == Ending::Failed(Reason::Verify))
}

/// A message as text. An answer names its question, since the agent may have asked several.
pub fn message(store: &Reader, task: &Task, mail: Mail) -> Result<String> {
    let reply = match store.message(task.id, mail.id)? {
        Answer::Text(text) => text,
        Answer::Allow | Answer::AllowAgain => "Allowed. It has not run yet.".to_owned(),
        Answer::Deny => "Declined.".to_owned(),
    };
    let Some(wait) = mail.answers else { return Ok(reply) };
    let request = store.text(task.id, Text::Request(wait))?.unwrap_or_default();
    Ok(format!("You asked: {request}\n\nThe user answers: {reply}"))
}
