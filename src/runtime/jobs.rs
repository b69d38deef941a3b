//! The screen's commands. Each is the function that the command line calls.

use anyhow::{Context as _, Result};

use crate::model::{Job, Outcome};
use crate::store::{Reader, Text};
use crate::tasks::{self, Context, NewTask, Started};

pub fn run(context: &Context, job: Job) -> Result<Outcome> {
    let done = |words| move |_| Outcome::Done(words);
    match job {
        Job::Start(prompt) => {
            let Started { task, notes } = tasks::start(context, NewTask { prompt, ..NewTask::default() })?;
            Ok(Outcome::Started { row: task.row(), notes })
        }
        Job::ReadRequest(task, wait) => {
            let request = reader(context)?.text(task, Text::Request(wait))?;
            request.map(Outcome::Request).context("the store lacks the text of this request")
        }
        Job::Say(task, text) => tasks::say(context, task, &text).map(done("Message queued")),
        Job::Answer(task, wait, answer) => tasks::answer(context, task, wait, answer).map(done("Answered")),
        Job::Cancel(task) => tasks::cancel(context, task).map(done("Cancel requested")),
        Job::Resume(task) => tasks::resume(context, task).map(done("Resume requested")),
        Job::Retry(task) => tasks::retry(context, task).map(done("Retry requested")),
        Job::Attach(task) => tasks::attach(context, task).map(|()| Outcome::Done("Took the session back")),
    }
}

fn reader(context: &Context) -> Result<Reader> {
    Reader::open(&context.home)?.context("the store is gone")
}
