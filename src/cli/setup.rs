use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap::builder::PossibleValuesParser;

use crate::agents::AGENTS;
use crate::config::{REPOSITORY_FILE, RepositoryFile};
use crate::error::user_error;
use crate::evidence::SafeText;
use crate::tasks::{self, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check git, the settings, the store and each agent
    #[command(after_help = "Example:\n  worktend doctor")]
    Doctor,
    /// Allow the commands in this repository's .worktend.toml, as it is now
    #[command(after_help = "Example:\n  worktend trust")]
    Trust,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  worktend completions fish > ~/.config/fish/completions/worktend.fish")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Doctor => return super::doctor::run(),
            Self::Trust => trust()?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut with_agent_names(super::Cli::command()), "worktend", &mut script);
                std::io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn trust() -> Result<()> {
    tasks::refuse_inside_task("trust")?;
    let context = Context::find()?;
    let file = RepositoryFile::read(context.require_repo()?.settings_folder())?.ok_or_else(|| {
        user_error(format!("this repository has no {REPOSITORY_FILE}"), "`worktend init` proposes one.")
    })?;
    file.trust(&context.home)?;
    let mut out = std::io::stdout().lock();
    writeln!(out, "Trusted {} with this content:", SafeText::path(&file.path))?;
    Ok(SafeText::lines(&file.text).try_for_each(|line| writeln!(out, "  {line}"))?)
}

/// For completion only: the commands themselves say more about a wrong name than the parser could.
fn with_agent_names(command: clap::Command) -> clap::Command {
    let names = || PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name));
    let name_agents = |arg: clap::Arg| if arg.get_id() == "agent" { arg.value_parser(names()) } else { arg };
    command.mut_subcommands(|subcommand| subcommand.mut_args(name_agents))
}
