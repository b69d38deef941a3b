//! Arguments in, text out.

mod content;
mod control;
mod demo;
mod doctor;
mod edit;
mod exit;
mod review;
mod run;
mod sessions;
mod setup;
mod show;
mod wait;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::supervisor::keeper::{self, KEEPER, SUPERVISOR};
use crate::tasks::Context;

/// Runs coding agents in their own git worktrees and shows what each is provably doing.
///
/// With no command, it opens the screen on this repository's tasks.
#[derive(Parser)]
#[command(name = "worktend", version, args_conflicts_with_subcommands = true, after_help = AFTER_HELP)]
struct Cli {
    /// Open the screen on the tasks of every repository
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

const AFTER_HELP: &str = "Examples:
  worktend demo
  worktend run \"fix the failing test\"

Exit codes: 0 success or Done, 1 error or Failed, 2 wrong usage, 3 Stalled, 4 Waiting user, 124 timed out, 130 Cancelled";

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Demo(demo::Command),
    Run(run::Args),
    #[command(flatten)]
    Show(show::Command),
    Wait(wait::Args),
    #[command(flatten)]
    Control(control::Command),
    #[command(flatten)]
    Content(content::Command),
    #[command(flatten)]
    Review(review::Command),
    #[command(flatten)]
    Edit(edit::Command),
    #[command(flatten)]
    Sessions(sessions::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    // Long-lived roles skip the argument parser, which would stay in their memory.
    let outcome = match args.get(1).and_then(|word| word.to_str()) {
        Some(role @ (KEEPER | SUPERVISOR)) => keeper::main(role, &args[2..]).map(|()| ExitCode::SUCCESS),
        Some("scripted-pi") => Ok(crate::demo::scripted_pi::main(args[2..].to_vec())),
        command => Cli::try_parse_from(&args).map_or_else(
            |wrong| {
                if command == Some("edit") && wrong.use_stderr() && args.contains(&"-".into()) {
                    edit::hand_input_back()?;
                }
                wrong.exit()
            },
            dispatch,
        ),
    };
    outcome.unwrap_or_else(|error| exit::report(&error))
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        None => {
            show::open_screen(Context::find()?, cli.all, None, None)?;
            Ok(ExitCode::SUCCESS)
        }
        Some(Command::Demo(command)) => command.run(),
        Some(Command::Run(args)) => args.run(),
        Some(Command::Show(command)) => command.run(),
        Some(Command::Wait(args)) => args.run(),
        Some(Command::Control(command)) => command.run(),
        Some(Command::Content(command)) => command.run(),
        Some(Command::Review(command)) => command.run(),
        Some(Command::Edit(command)) => command.run(),
        Some(Command::Sessions(command)) => command.run(),
        Some(Command::Setup(command)) => command.run(),
    }
}
