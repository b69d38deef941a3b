//! `edit` and `proposals`.

mod filter;
mod meter;
mod proposals;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

pub use self::filter::hand_input_back;
use self::meter::Meter;
use crate::config::Settings;
use crate::edit::screen::{self, Closing, Opening};
use crate::edit::{self, Cancel, Document, Edit, Editor, LineRange, Outcome, Request, Shelf, Standing};
use crate::error::user_error;
use crate::evidence::SafeText;
use crate::home::Home;
use crate::model::Problem;
use crate::tasks::Context;
use crate::view::wording::counted;
use crate::worktree::git::Repo;

const HOW_TO_REVIEW: &str = "; review with `worktend proposals`";

#[derive(clap::Subcommand)]
pub enum Command {
    Edit(Args),
    Proposals(proposals::Args),
}

/// Have an agent rewrite a file or some lines of it, then accept or reject each change
#[derive(clap::Args)]
#[command(after_help = "Without a terminal, the proposals stay open for `worktend proposals`.

Examples:
  worktend edit essay.md \"fix the grammar\"
  worktend edit src/cart.py --lines 10:24 \"add type hints\" --diff
  :'<,'>!worktend edit - \"make it shorter\"      (in Vim)")]
pub struct Args {
    /// A UTF-8 text file, or `-` to filter stdin to stdout
    file: PathBuf,
    /// What to change, in words
    instruction: String,
    /// Rewrite only these lines, counted from 1 with both ends included
    #[arg(long, value_name = "A:B")]
    lines: Option<LineRange>,
    /// pi, claude, codex or cline
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model, as the agent names it
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Accept every change without review
    #[arg(long, short)]
    yes: bool,
    /// Print the changes as a patch for `git apply`, and change nothing
    #[arg(long, conflicts_with = "yes")]
    diff: bool,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Edit(args) if args.file == Path::new("-") => filter::run(&args),
            Self::Edit(args) => args.edit_file(),
            Self::Proposals(args) => args.run(),
        }
    }
}

impl Args {
    fn edit_file(&self) -> Result<ExitCode> {
        if self.file.metadata().is_ok_and(|file| file.len() > self.most_bytes()) {
            return Err(edit::over_the_limit());
        }
        let document = Document::read(&self.file)?;
        if !self.diff {
            document.require_writable()?;
        }
        let selection = self.lines.map(|lines| document.content.select(lines)).transpose()?;
        let request =
            Request::new(document.path.clone(), document.content.text.clone(), selection, self.instruction.clone())?;
        let (Context { home, repo }, settings) = surroundings()?;
        let (editor, shelf) = (self.editor(&home, &settings)?, Shelf::of(&home));
        if !self.yes && !self.diff && has_screen() {
            let earlier = proposals::load(&shelf, &document.path);
            return review(shelf, earlier, Some(Opening { editor, request, reveal_output: settings.reveal_output }));
        }
        let outcome = Meter::on_stderr().follow(&editor, request, &Cancel::on_signals()?)?;
        let Outcome::Proposed(mut edit) = outcome else { return Ok(conclude(&outcome)) };
        let count = counted(edit.proposals.len() as u64, "proposal");
        if self.diff {
            let (old, new) = (document.content.encode(&edit.base), document.content.encode(&edit.replacement()));
            print(edit::patch(&name_in_patch(&edit.file, repo.as_ref())?, &old, &new).as_bytes())?;
            say(&count);
        } else if self.yes {
            proposals::settle(&shelf, &mut edit, Standing::Accepted)?;
        } else {
            shelf.keep(&edit)?;
            say(&format!("{count} open{HOW_TO_REVIEW}"));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Of a text that is longer than the limit, some lines can still be edited.
    fn most_bytes(&self) -> u64 {
        if self.lines.is_some() { u64::MAX } else { edit::MAX_SAVED_BYTES }
    }

    fn editor(&self, home: &Home, settings: &Settings) -> Result<Editor> {
        let mut installed = settings.installed_agent(self.agent.as_deref())?;
        installed.model = self.model.clone().or(installed.model);
        Ok(Editor { home: home.clone(), installed, policy: settings.watchdog })
    }
}

fn has_screen() -> bool {
    std::io::stdin().is_terminal() && crate::runtime::has_terminal()
}

fn review(shelf: Shelf, edits: Vec<Edit>, opening: Option<Opening>) -> Result<ExitCode> {
    let Closing { tally, any_open, fruitless } = screen::open(shelf, edits, opening)?;
    if !tally.is_empty() {
        say(&format!("proposals: {tally}{}", if any_open { HOW_TO_REVIEW } else { "" }));
    }
    match fruitless {
        None => Ok(ExitCode::SUCCESS),
        Some(Ok(outcome)) => Ok(conclude(&outcome)),
        Some(Err(Problem { cause, hint: Some(hint) })) => Err(user_error(cause, hint)),
        Some(Err(Problem { cause, hint: None })) => Err(anyhow::anyhow!(cause)),
    }
}

fn conclude(outcome: &Outcome) -> ExitCode {
    say(&outcome.notice());
    outcome.exit_code().into()
}

/// Editing needs neither a repository nor git. Where there is one, its settings apply.
fn surroundings() -> Result<(Context, Settings)> {
    let context = Context::find_or_outside()?;
    let settings = Settings::load(&context.home, context.settings_folder())?;
    Ok((context, settings))
}

/// git reads the names in a patch from the top of the checkout, or outside one from the current folder.
fn name_in_patch(file: &Path, repo: Option<&Repo>) -> Result<PathBuf> {
    let top = repo.map_or_else(std::env::current_dir, |repo| repo.checkout.canonicalize())?;
    Ok(file.strip_prefix(top).or_else(|_| file.strip_prefix(file.parent().unwrap_or(file)))?.to_owned())
}

/// Exact bytes for a pipe or a file, and cleaned text for a terminal.
fn print(bytes: &[u8]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    if out.is_terminal() {
        SafeText::lines(&String::from_utf8_lossy(bytes)).try_for_each(|line| writeln!(out, "{line}"))?;
    } else {
        out.write_all(bytes)?;
    }
    Ok(out.flush()?)
}

fn say(notice: &str) {
    let _ = writeln!(std::io::stderr(), "{}", SafeText::new(notice));
}
