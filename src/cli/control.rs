use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::exit;
use super::run::{text_not_flag, text_or_stdin};
use super::wait::{print_state, until};
use crate::error::user_error;
use crate::evidence::{Answer, Hold, SafeText, WaitId, WaitKind};
use crate::progress::{Phase, Task};
use crate::store::{Reader, Text, is_orphaned};
use crate::tasks::{self, Context, Overrides};
use crate::watchdog::Process;

/// How long `say` waits to report a delivery. A message that takes longer stays queued.
const DELIVERY_WAIT: Duration = Duration::from_secs(10);
/// A supervisor that has not ended the task by now may be frozen, so `cancel` stops the processes itself.
const SUPERVISORS_TURN: Duration = Duration::from_secs(5);
const ENDING_WAIT: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stop a task and all its processes, keeping its worktree
    #[command(after_help = "Example:\n  worktend cancel fix-login")]
    Cancel {
        #[arg(required = true, value_name = "TASK")]
        tasks: Vec<String>,
    },
    /// Continue a held, failed or cancelled task in its own session
    #[command(after_help = "Examples:\n  worktend resume fix-login --max-cost 10\n  worktend resume --all")]
    Resume {
        #[arg(required_unless_present = "all")]
        task: Option<String>,
        /// Continue every task whose supervisor is gone, as after a reboot
        #[arg(long, conflicts_with_all = ["task", "Overrides"])]
        all: bool,
        #[command(flatten)]
        overrides: Overrides,
    },
    /// Start a task over in a new session, in the same worktree
    #[command(after_help = "Example:\n  worktend retry fix-login")]
    Retry {
        task: String,
        #[command(flatten)]
        overrides: Overrides,
    },
    /// Steer a running task, or follow up an ended one in its session
    #[command(after_help = "Example:\n  worktend say fix-login \"add a test for that too\"")]
    Say {
        task: String,
        /// The message; `-` reads it from stdin
        #[arg(allow_hyphen_values = true, value_parser = text_not_flag)]
        text: String,
    },
    /// For an agent to run: park its task with a question for the user
    #[command(after_help = "Example:\n  worktend ask \"Postgres or SQLite?\"")]
    Ask {
        #[arg(required = true, allow_hyphen_values = true, value_parser = text_not_flag)]
        text: Vec<String>,
    },
    /// Answer what a task asks, or with no answer show the request
    #[command(after_help = "Examples:\n  worktend answer fix-login\n  worktend answer fix-login --allow")]
    Answer(AnswerArgs),
    /// Open a task's session in the agent's own interface, and take it back on exit
    #[command(after_help = "Example:\n  worktend attach fix-login")]
    Attach { task: String },
}

#[derive(clap::Args)]
pub struct AnswerArgs {
    task: String,
    /// The answer to a question; `-` reads it from stdin
    #[arg(group = "reply", allow_hyphen_values = true, value_parser = text_not_flag)]
    text: Option<String>,
    /// Allow it once
    #[arg(long, group = "reply")]
    allow: bool,
    /// Allow it, and the same request again for this task
    #[arg(long, group = "reply")]
    allow_again: bool,
    /// Refuse it
    #[arg(long, group = "reply")]
    deny: bool,
    /// The request to answer [default: the oldest]
    #[arg(long, value_name = "N")]
    id: Option<u32>,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        if let Self::Ask { text } = &self {
            tasks::ask(&text_or_stdin(text.join(" "))?)?;
            say_line("The question is posted. End your turn now; the answer will come as the next message.")?;
            return Ok(ExitCode::SUCCESS);
        }
        let context = &Context::find()?;
        let id = |name: &str| context.task(name).map(|(_, task)| task.id);
        match self {
            Self::Cancel { tasks } => {
                let failures = tasks.iter().filter_map(|name| cancel(context, name).err());
                return Ok(failures.fold(ExitCode::SUCCESS, |_, error| exit::report(&error)));
            }
            Self::Resume { task: Some(task), overrides, .. } => {
                say_line(format_args!("{}: resuming", tasks::resume(context, id(&task)?, &overrides)?.name()))?;
            }
            Self::Resume { task: None, .. } => return resume_all(context),
            Self::Retry { task, overrides } => {
                say_line(format_args!(
                    "{}: starting over in a new session",
                    tasks::retry(context, id(&task)?, &overrides)?.name()
                ))?;
            }
            Self::Say { task, text } => {
                report_delivery(context, &tasks::say(context, id(&task)?, &text_or_stdin(text)?)?)?
            }
            Self::Answer(args) => args.run(context)?,
            Self::Attach { task } if std::io::stdin().is_terminal() => tasks::attach(context, id(&task)?)?,
            Self::Attach { .. } => {
                return Err(user_error("`attach` needs a terminal", "Use `worktend say` from a script."));
            }
            Self::Ask { .. } => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Returns once the task has ended, so that no process of it is left.
fn cancel(context: &Context, name: &str) -> Result<()> {
    let (reader, task) = context.task(name)?;
    let accepted = tasks::cancel(context, task.id)?;
    let over = |task: &Task| task.summary.is_some() || task.source.generation != accepted.source.generation;
    let is_stuck = |task: &Task| task.watch.hold == Some(Hold::Unkillable);
    let wait = |span| until(context, task.id, Some(Instant::now() + span), |task| Ok(over(task) || is_stuck(task)));
    let mut task = wait(SUPERVISORS_TURN)?;
    if !over(&task) && !is_stuck(&task) {
        tasks::stop_processes(&reader, task.id)?;
        task = wait(ENDING_WAIT)?;
    }
    if !over(&task) && !is_stuck(&task) {
        let cause = format!("the agent of {} is stopped, but its supervisor has not recorded the ending", task.name());
        return Err(user_error(cause, "If the supervisor was suspended, let it continue or kill it."));
    }
    if !over(&task) {
        let hint = format!("`worktend logs {}` names it.", task.name());
        return Err(user_error(format!("a process of {} will not die", task.name()), hint));
    }
    print_state(&task)
}

fn resume_all(context: &Context) -> Result<ExitCode> {
    let unfinished = Reader::open(&context.home)?.map(|reader| reader.unfinished()).transpose()?.unwrap_or_default();
    let orphans: Vec<_> = unfinished.iter().filter(|task| is_orphaned(&context.home, task)).collect();
    if orphans.is_empty() {
        say_line("No task has lost its supervisor.")?;
    }
    let mut code = ExitCode::SUCCESS;
    for task in orphans {
        match tasks::resume(context, task.id, &Overrides::default()) {
            Ok(task) => drop(say_line(format_args!("{}: resuming", task.name()))),
            Err(error) => code = exit::report(&error),
        }
    }
    Ok(code)
}

fn report_delivery(context: &Context, queued: &Task) -> Result<()> {
    let (message, name) = (queued.last_message, queued.name());
    let is_queued = |task: &Task| task.inbox.iter().any(|mail| mail.id == message);
    // An agent at work takes it only when its request or tool ends.
    let is_at_work = queued.watch.process == Process::Running && queued.run.settled.is_none();
    let deadline = Instant::now() + if is_at_work { Duration::ZERO } else { DELIVERY_WAIT };
    let task = until(context, queued.id, Some(deadline), |task| {
        Ok(!is_queued(task) || matches!(task.phase, Phase::Stalled | Phase::WaitingUser))
    })?;
    if task.run.undelivered.contains(&message) {
        return Err(user_error(
            format!("the message was not delivered to {name}"),
            format!("See `worktend status {name}`."),
        ));
    }
    match is_queued(&task) {
        true => {
            let next = task.advice(false).command.map(|command| format!(". Next: {command}")).unwrap_or_default();
            say_line(format_args!("{name}: queued until the agent can take it; the task is {}{next}", task.phase))
        }
        false => say_line(format_args!("{name}: delivered")),
    }
}

impl AnswerArgs {
    fn run(self, context: &Context) -> Result<()> {
        tasks::refuse_inside_task("answer")?;
        let (reader, task) = context.task(&self.task)?;
        let Some(oldest) = task.waits.first() else {
            let hint = format!("See `worktend status {}`.", task.name());
            return Err(user_error(format!("{} is not waiting for an answer", task.name()), hint));
        };
        let answer = match self.text {
            Some(text) => Answer::Text(text_or_stdin(text)?),
            None if self.allow => Answer::Allow,
            None if self.allow_again => Answer::AllowAgain,
            None if self.deny => Answer::Deny,
            None => return show_requests(&reader, &task),
        };
        let task = tasks::answer(context, task.id, self.id.map_or(oldest.id, WaitId), answer)?;
        match task.waits.len() {
            0 => say_line(format_args!("{}: answered", task.name())),
            open => say_line(format_args!("{}: answered; {open} more waiting", task.name())),
        }
    }
}

fn show_requests(reader: &Reader, task: &Task) -> Result<()> {
    for wait in &task.waits {
        say_line(format_args!("Request {} ({}):", wait.id, wait.kind))?;
        let request = reader.text(task.id, Text::Request(wait.id))?.unwrap_or_default();
        SafeText::lines(&request).try_for_each(|line| say_line(format_args!("  {line}")))?;
        let reply = match wait.kind {
            WaitKind::Approval => "--allow | --allow-again | --deny",
            WaitKind::Question => "TEXT",
        };
        say_line(format_args!("Answer with: worktend answer {} --id {} {reply}", task.name(), wait.id))?;
    }
    Ok(())
}

fn say_line(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
