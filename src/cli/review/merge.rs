use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::super::exit::{report, tell};
use super::{confirm, print};
use crate::error::user_error;
use crate::platform::{self, Marker};
use crate::progress::Task;
use crate::review::{self, Blocked, Late, MergeOptions, Outcome, Step, Strategy};
use crate::runtime::editor::write_in;
use crate::tasks::{Context, refuse_inside_task};
use crate::worktree::git::Git;

const OUTPUT_LINES: usize = 20;

/// Land a finished task's work on the branch that it started from
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  worktend merge fix-login\n  worktend merge --all\n  worktend merge fix-login --pr"
)]
pub struct Args {
    /// A name, or a unique prefix of one
    #[arg(required_unless_present = "all")]
    task: Option<String>,
    /// Land every finished task of this repository, one by one
    #[arg(long, conflicts_with_all = ["task", "message"])]
    all: bool,
    #[arg(long, value_enum, default_value_t, group = "how")]
    strategy: Strategy,
    /// Short for --strategy squash
    #[arg(long, group = "how")]
    squash: bool,
    /// Short for --strategy merge
    #[arg(long, group = "how")]
    merge: bool,
    /// Short for --strategy rebase
    #[arg(long, group = "how")]
    rebase: bool,
    /// Push the branch and open a pull request with `gh` instead
    #[arg(long, group = "how")]
    pr: bool,
    /// The commit message, in place of the one drawn from the prompt
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Edit the commit message in git's editor
    #[arg(short, long)]
    edit: bool,
    /// Land on this branch
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Include and verify changes made in the worktree after the task ended
    #[arg(long, group = "late")]
    include_late: bool,
    /// Land the result without such changes; they stay in the worktree
    #[arg(long, group = "late")]
    without_late: bool,
    /// Hand a conflict, or a verify that fails on the merged tree, to the agent
    #[arg(long)]
    resolve: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        refuse_inside_task("merge")?;
        let tasks = match &self.task {
            Some(name) => vec![context.task(name)?.1],
            None => review::mergeable(context)?,
        };
        if tasks.is_empty() {
            print("No finished task is waiting to be merged.")?;
        }
        let verifying = stop_verify_on_signal()?;
        let mut step = |Step::Verifying { command, processes }| {
            verifying.lock().into_iter().for_each(|mut marker| *marker = Some(processes));
            tell("note", &format!("verifying the merged tree: {command}"));
        };
        let mut code = ExitCode::SUCCESS;
        for task in &tasks {
            if !self.land(context, task, &mut step).inspect_err(|error| _ = report(error)).unwrap_or(false) {
                code = ExitCode::FAILURE;
            }
        }
        Ok(code)
    }

    /// False if it went back to the agent.
    fn land(&self, context: &Context, task: &Task, step: &mut dyn FnMut(Step)) -> Result<bool> {
        let (mut options, name) = (self.options(context, task)?, task.name());
        let blocked = loop {
            let blocked = match self.pr {
                true => print_landed(review::pull_request(context, task.id, &options, step)?)?,
                false => print_landed(review::merge(context, task.id, &options, step)?)?,
            };
            match blocked {
                None => return Ok(true),
                Some(late @ Blocked::LateChanges(_)) if agrees(&late, "Include and verify them?")? => {
                    options.late = Late::Include;
                }
                Some(blocked) => break blocked,
            }
        };
        if let Blocked::VerifyFailed { output, .. } = &blocked {
            let lines: Vec<_> = output.lines().collect();
            lines[lines.len().saturating_sub(OUTPUT_LINES)..].iter().for_each(|line| tell("verify", line));
        }
        let again = format!(
            "worktend merge {name}{}",
            self.into.iter().map(|into| format!(" --into {}", shell_words::quote(into))).collect::<String>()
        );
        let hint = match &blocked {
            Blocked::LateChanges(_) => {
                format!("`{again} --include-late` includes and verifies them; --without-late leaves them.")
            }
            Blocked::DirtyCheckout { .. } => {
                "Commit them, or else stash or move them if the task does not build on them. Then merge again."
                    .to_owned()
            }
            _ if self.resolve || agrees(&blocked, "Hand it to the agent?")? => {
                review::hand_over(context, task.id, self.into.as_deref(), &blocked)?;
                tell("note", &format!("{name} is not merged yet: {blocked}"));
                tell("hint", &format!("The agent is working on it. Run `worktend wait {name}`, then `{again}`."));
                return Ok(false);
            }
            _ => format!("Nothing was changed. `{again} --resolve` hands it to the agent."),
        };
        Err(user_error(format!("{name} was not merged: {blocked}"), hint))
    }

    fn options(&self, context: &Context, task: &Task) -> Result<MergeOptions> {
        let flags = [(self.squash, Strategy::Squash), (self.merge, Strategy::Merge), (self.rebase, Strategy::Rebase)];
        let strategy = flags.into_iter().find(|(given, _)| *given).map_or(self.strategy, |(_, strategy)| strategy);
        let late = match (self.include_late, self.without_late) {
            (true, _) => Late::Include,
            (_, true) => Late::Leave,
            _ => Late::Stop,
        };
        let mut message = self.message.clone();
        if strategy == Strategy::Rebase && (self.edit || message.is_some()) {
            return Err(user_error("a rebase keeps each commit's own message", "Squash or merge to give a message."));
        }
        if self.edit {
            let draft = message.map_or_else(|| review::merge_message(context, task.id), Ok)?;
            let editor = Git::new(&task.spec.repo).editor()?;
            message = Some(write_in(&editor, &context.home, "COMMIT_EDITMSG", &draft)?);
        }
        Ok(MergeOptions { strategy, message, into: self.into.clone(), late })
    }
}

fn print_landed(outcome: Outcome<impl ToString>) -> Result<Option<Blocked>> {
    match outcome {
        Outcome::Landed(landed) => print(landed).map(|()| None),
        Outcome::Blocked(blocked) => Ok(Some(blocked)),
    }
}

fn agrees(blocked: &Blocked, question: &str) -> Result<bool> {
    let situation = crate::evidence::SafeText::from(blocked.to_string());
    Ok(confirm(&format!("Not merged: {situation}.\n{question}"), false)?.unwrap_or(false))
}

/// The verify command has a process group of its own, which Ctrl-C does not reach.
fn stop_verify_on_signal() -> Result<Arc<Mutex<Option<Marker>>>> {
    let (verifying, mut signals) = (Arc::new(Mutex::new(None)), Signals::new([SIGINT, SIGTERM, SIGHUP])?);
    let seen = Arc::clone(&verifying);
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            if let Some(marker) = seen.lock().ok().and_then(|marker| *marker) {
                let _ = platform::fence(&marker, &[], Duration::ZERO);
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(verifying)
}
