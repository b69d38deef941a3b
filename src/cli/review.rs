//! The commands that show, land and drop a task's work, and `init`.

mod diff;
mod merge;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context as _, Result};

use super::exit::tell;
use crate::evidence::SafeText;
use crate::review::{self, Proposal};
use crate::tasks::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Diff(diff::Args),
    /// Show which unmerged tasks change the same files, and which still merge cleanly
    #[command(after_help = "Example:\n  worktend conflicts")]
    Conflicts,
    Merge(merge::Args),
    /// Stop a task, save all its work under a ref, and remove its worktree and branch
    #[command(after_help = "Example:\n  worktend discard fix-login")]
    Discard {
        #[arg(required = true, value_name = "TASK")]
        tasks: Vec<String>,
    },
    /// Remove the worktrees and branches of merged tasks
    #[command(after_help = "Example:\n  worktend clean --dry-run")]
    Clean {
        /// Only show what would be removed
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
    /// Propose this repository's .worktend.toml and .worktreeinclude. They replace no file
    #[command(after_help = "Example:\n  worktend init && worktend trust")]
    Init {
        /// Only print the proposals
        #[arg(short = 'n', long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let context = Context::find()?;
        match self {
            Self::Diff(args) => args.run(&context)?,
            Self::Conflicts => conflicts(&context)?,
            Self::Merge(args) => return args.run(&context),
            Self::Discard { tasks } => {
                let ids = tasks.iter().map(|name| Ok(context.task(name)?.1.id)).collect::<Result<Vec<_>>>()?;
                for id in ids {
                    // A reader that has gone, such as `head`, must not spare the rest.
                    let _ = print(review::discard(&context, id)?);
                }
            }
            Self::Clean { dry_run } => print(review::clean_report(&review::clean(&context, dry_run)?, dry_run))?,
            Self::Init { dry_run } => init(&context, dry_run)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn conflicts(context: &Context) -> Result<()> {
    let outlooks = review::outlook(context, &context.require_repo()?.main)?;
    let lines = |outlook: &review::Outlook| {
        outlook.lines().iter().map(|line| format!("{}: {line}\n", outlook.name)).collect::<String>()
    };
    let text: String = outlooks.iter().map(lines).collect();
    print(if text.is_empty() { "No two unmerged tasks change the same file." } else { &text })
}

fn init(context: &Context, dry_run: bool) -> Result<()> {
    let mut has_written = false;
    for Proposal { path, text } in review::propose(context.require_repo()?)? {
        let exists = path.symlink_metadata().is_ok();
        let heading = if exists { "exists and is left as it is. The proposal:" } else { "proposed:" };
        print(format!("{} {heading}\n\n{text}\n", path.display()))?;
        if !exists && !dry_run && confirm("Write it?", true)?.unwrap_or(true) {
            let written = std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            print(format!("Wrote {}", path.display()))?;
            has_written = true;
        }
    }
    if has_written {
        tell("hint", "Check the commands, then run `worktend trust` to allow them.");
    }
    Ok(())
}

fn print(text: impl ToString) -> Result<()> {
    let mut out = std::io::stdout().lock();
    Ok(SafeText::lines(&text.to_string()).try_for_each(|line| writeln!(out, "{line}"))?)
}

/// Nothing if there is nobody to ask. An end of input is a no.
fn confirm(question: &str, default: bool) -> Result<Option<bool>> {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return Ok(None);
    }
    write!(std::io::stderr(), "{question} {} ", if default { "[Y/n]" } else { "[y/N]" })?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(Some(if answer == "\n" { default } else { answer.trim_start().starts_with(['y', 'Y']) }))
}
