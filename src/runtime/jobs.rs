//! The screen's commands. Each is the function that the command line calls.

use anyhow::{Context as _, Result};

use super::edit_turns;
use crate::evidence::TaskId;
use crate::home::open_private;
use crate::model::{Choices, Job, Outcome, Problem, Survey, Surveyed};
use crate::review::{self, MergeOptions, Step};
use crate::sessions;
use crate::store::{Reader, Text};
use crate::supervisor::output_since;
use crate::tasks::{self, Context, NewTask, Overrides, Started};

pub fn run(context: &Context, job: Job, step: &mut dyn FnMut(Step)) -> Result<Outcome> {
    let done = |words: &'static str| move |_| Outcome::Done(words.to_owned());
    let new = |prompt, include_dirty| NewTask { prompt, include_dirty, ..NewTask::default() };
    let started =
        |Started { task, warnings, left_changes }| Outcome::Started { row: task.row(), warnings, left_changes };
    match job {
        Job::Start(prompt, Choices { agent, include_dirty, .. }) => {
            tasks::start(context, NewTask { agent: agent.map(str::to_owned), ..new(prompt, include_dirty) })
                .map(started)
        }
        Job::TakeUp { session, prompt, include_dirty } => {
            sessions::take_up(context, session.as_str(), new(prompt, include_dirty), &()).map(started)
        }
        Job::ReadLogs(task) => {
            let end = output_since(&open_private(&context.home.log(task))?, 0)?;
            Ok(Outcome::Body(if end.is_empty() { "Nothing has been logged.".to_owned() } else { end }))
        }
        Job::ReadRequest(task, wait) => {
            let request = Reader::open(&context.home)?.context("the store is gone")?.text(task, Text::Request(wait))?;
            request.map(Outcome::Body).context("the store lacks the text of this request")
        }
        Job::Say(task, text) => tasks::say(context, task, &text).map(done("Message queued")),
        Job::Answer(task, wait, answer) => tasks::answer(context, task, wait, answer).map(done("Answered")),
        Job::Cancel(task) => tasks::cancel(context, task).map(done("Cancel requested")),
        Job::Resume(task) => tasks::resume(context, task, &Overrides::default()).map(done("Resume requested")),
        Job::Retry(task) => tasks::retry(context, task, &Overrides::default()).map(done("Retry requested")),
        Job::Attach(task) => tasks::attach(context, task).map(|()| Outcome::Done("Took the session back".to_owned())),
        Job::ReadMergeMessage(task) => {
            review::merge_message(context, task).map(|text| Outcome::Draft(text.trim_end().to_owned()))
        }
        Job::Merge { task, strategy, message, late } => {
            merge(context, task, &MergeOptions { strategy, message: Some(message), into: None, late }, step)
        }
        Job::HandOver(task, blocked) => {
            review::hand_over(context, task, None, &blocked).map(done("Handed to the agent"))
        }
        Job::Discard(task) => review::discard(context, task).map(|saved| Outcome::Report(saved.to_string())),
        Job::Clean { dry_run } => {
            let report = review::clean_report(&review::clean(context, dry_run)?, dry_run);
            Ok(if dry_run { Outcome::Body(report) } else { Outcome::Report(report) })
        }
        Job::ListFiles => Ok(Outcome::Files(edit_turns::files(context))),
        Job::ReadFile(path) => edit_turns::preview(context, &path).map(|text| Outcome::File { path, text }),
        Job::Edit { file, lines, instruction, agent } => {
            edit_turns::edit(context, &file, lines, &instruction, agent).map(Outcome::Done)
        }
        Job::Proposals => edit_turns::proposals(context).map(Outcome::Done),
    }
}

fn merge(context: &Context, task: TaskId, options: &MergeOptions, step: &mut dyn FnMut(Step)) -> Result<Outcome> {
    Ok(match review::merge(context, task, options, step)? {
        review::Outcome::Landed(landed) => Outcome::Done(landed.to_string()),
        review::Outcome::Blocked(blocked) => Outcome::Blocked(task, blocked),
    })
}

pub fn survey(context: &Context, survey: Survey) -> Surveyed {
    match survey {
        Survey::Diff(task) => Surveyed::Diff(task, review::diff(context, task).map_err(Problem::from)),
        // The marks are a courtesy. If git cannot give them there are none, and `merge` says why.
        Survey::Outlook(repo) => Surveyed::Outlook(repo.clone(), review::outlook(context, &repo).unwrap_or_default()),
    }
}
