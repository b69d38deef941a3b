use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::exit::{self, TIMED_OUT, code_at_rest};
use crate::error::user_error;
use crate::evidence::TaskId;
use crate::progress::Task;
use crate::store::{Doorbell, Reader, is_orphaned};
use crate::tasks::Context;
use crate::view::plain::change_line;

/// A supervisor and keeper that are both killed ring no bell.
const LIVENESS_CHECK: Duration = Duration::from_secs(2);
/// With many agents streaming the bell never stops, so looks at the store are spaced.
const LOOK_SPACING: Duration = Duration::from_millis(5);

/// Block until each task has ended, is Stalled or waits for you
#[derive(clap::Args)]
#[command(after_help = "The exit code is that of the first task that is not Done.

Example:
  worktend wait fix-login add-docs --timeout 600")]
pub struct Args {
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    /// Give up after this long, with exit code 124
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let context = Context::find()?;
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let tasks = self.tasks.iter().map(|name| Ok(context.task(name)?.1.id)).collect::<Result<Vec<_>>>()?;
        let mut code = 0;
        for id in tasks {
            let task = until(&context, id, deadline, |task| Ok(code_at_rest(task).is_some()))?;
            let Some(own) = code_at_rest(&task) else {
                exit::tell("error", &format!("timed out: {} is still {}", task.name(), task.phase));
                return Ok(ExitCode::from(TIMED_OUT));
            };
            print_state(&task)?;
            code = if code == 0 { own } else { code };
        }
        Ok(ExitCode::from(code))
    }
}

/// Shows `reached` each new projection until it says yes or the deadline passes, and returns the last one.
pub fn until(
    context: &Context,
    id: TaskId,
    deadline: Option<Instant>,
    mut reached: impl FnMut(&Task) -> Result<bool>,
) -> Result<Task> {
    let bell = Doorbell::for_viewer(&context.home)?;
    let reader = Reader::open(&context.home)?.ok_or_else(|| anyhow::anyhow!("the store is gone"))?;
    let mut task = reader.task(id)?;
    while !reached(&task)? {
        task = loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            // Liveness is read first: a supervisor that leaves in good order says so before it lets go.
            let orphaned = is_orphaned(&context.home, &task);
            match reader.task_if_newer(id, task.seq)? {
                Some(newer) if left != Some(Duration::ZERO) => break newer,
                newer if left == Some(Duration::ZERO) => return Ok(newer.unwrap_or(task)),
                _ if orphaned => {
                    let hint = format!("Continue it with `worktend resume {}`.", task.name());
                    return Err(user_error(format!("the supervisor of {} is gone", task.name()), hint));
                }
                _ => std::thread::sleep(LOOK_SPACING),
            }
            bell.wait(Some(left.unwrap_or(LIVENESS_CHECK).min(LIVENESS_CHECK)));
        };
    }
    Ok(task)
}

/// Prints a line per change until the task ends or needs its user.
pub fn follow_to_rest(context: &Context, id: TaskId) -> Result<ExitCode> {
    let mut shown = String::new();
    let task = until(context, id, None, |task| {
        let line = change_line(task, false);
        if shown != line {
            writeln!(std::io::stdout(), "{line}")?;
            shown = line;
        }
        Ok(code_at_rest(task).is_some())
    })?;
    Ok(ExitCode::from(code_at_rest(&task).unwrap_or(1)))
}

/// The phase and, once the task is at rest, why and what to do next.
pub fn print_state(task: &Task) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", change_line(task, false))?)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse().ok().and_then(|secs| Duration::try_from_secs_f64(secs).ok()).ok_or("expected a number of seconds")
}
