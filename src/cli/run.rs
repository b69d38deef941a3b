use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};

use super::{exit, wait};
use crate::tasks::{self, Context, MAX_PROMPT_BYTES, NewTask, Overrides};

/// Start a task in a worktree of its own
#[derive(clap::Args)]
#[command(after_help = "Examples:
  worktend run \"fix the failing test\" --verify \"cargo test\"
  worktend run --detach --agent claude --file plan.md")]
pub struct Args {
    /// What the agent is to do; `-` reads it from stdin
    #[arg(required_unless_present = "file", allow_hyphen_values = true, value_parser = text_not_flag)]
    prompt: Option<String>,
    /// Read the prompt from a file
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    file: Option<PathBuf>,
    /// The name of the task and of its branch [default: the prompt's first words]
    #[arg(long)]
    name: Option<String>,
    /// pi, claude, codex or cline [default: the setting, else the first on PATH]
    #[arg(long)]
    agent: Option<String>,
    /// The model, as the agent names it
    #[arg(long)]
    model: Option<String>,
    /// The branch or commit to start from [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Start from the checkout's uncommitted changes, without touching them
    #[arg(long, conflicts_with = "base")]
    include_dirty: bool,
    /// Start on top of these tasks' results, once they are Done
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    after: Vec<String>,
    #[command(flatten)]
    overrides: Overrides,
    /// Print the task's name and return
    #[arg(short, long)]
    detach: bool,
    /// Print a line per change until the task ends or needs you, and exit with its code
    #[arg(long, conflicts_with = "detach")]
    wait: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let context = Context::find()?;
        let prompt = match (self.file, self.prompt) {
            (Some(path), _) if path.as_os_str() == "-" => text_or_stdin("-".to_owned())?,
            (Some(path), _) => {
                let read = std::fs::File::open(&path).map_err(Into::into).and_then(read_text);
                read.with_context(|| format!("cannot read the prompt from {}", path.display()))?
            }
            (None, prompt) => text_or_stdin(prompt.unwrap_or_default())?,
        };
        let Self { name, agent, model, base, include_dirty, after, overrides, .. } = self;
        let new = NewTask { prompt, name, agent, model, base, include_dirty, after, overrides, session: None };
        let started = tasks::start(&context, new)?;
        let (task, notes) = (&started.task, started.notes());
        notes.iter().for_each(|note| exit::tell("note", note));
        writeln!(std::io::stdout(), "{}", task.name())?;
        if self.wait {
            return wait::follow_to_rest(&context, task.id);
        }
        if !self.detach && crate::runtime::has_terminal() {
            let banner = (!notes.is_empty()).then(|| format!("Note: {}", notes.join(". ")));
            super::show::open_screen(context, false, Some(task.id), banner)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Text may start with a dash, but a mistyped flag must not become a paid prompt.
pub fn text_not_flag(text: &str) -> Result<String, &'static str> {
    let is_flag = text.len() > 1 && text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_flag && !std::env::args_os().any(|arg| arg == "--") {
        return Err("there is no such option; to use it as text, put `--` before it");
    }
    Ok(text.to_owned())
}

pub fn text_or_stdin(text: String) -> Result<String> {
    if text == "-" { read_text(std::io::stdin()).context("cannot read the text from stdin") } else { Ok(text) }
}

/// Reads no further than it takes to see that the limit is passed.
fn read_text(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_PROMPT_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    anyhow::ensure!(bytes.len() < MAX_PROMPT_BYTES + 4, "it is over the limit of 4 MiB");
    let text = String::from_utf8(bytes).context("it is not UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
