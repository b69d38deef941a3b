use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::{has_screen, review, say};
use crate::cli::exit;
use crate::edit::{Edit, Shelf, Standing};
use crate::error::user_error;
use crate::evidence::SafeText;
use crate::home::Home;
use crate::textdiff::words::{brackets, changed_words};
use crate::view::wording::counted;

/// Review the proposals of earlier edits that are still open
#[derive(clap::Args)]
#[command(after_help = "Without a terminal, it lists them.

Examples:
  worktend proposals
  worktend proposals essay.md --yes")]
pub struct Args {
    /// Only those for this file, or for files in this folder
    path: Option<PathBuf>,
    /// Accept them all without review
    #[arg(long, short, requires = "path")]
    yes: bool,
    /// Reject them all without review
    #[arg(long, requires = "path", conflicts_with = "yes")]
    reject: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let shelf = Shelf::of(&Home::find()?);
        let within = self.path.as_deref().unwrap_or(Path::new("/"));
        // A file that is gone can still have proposals to reject.
        let mut edits = load(&shelf, &within.canonicalize().or_else(|_| std::path::absolute(within))?);
        if edits.is_empty() {
            say("no proposals are open");
        } else if self.yes || self.reject {
            let standing = if self.yes { Standing::Accepted } else { Standing::Rejected };
            let failures = edits.iter_mut().filter_map(|edit| settle(&shelf, edit, standing).err());
            return Ok(failures.fold(ExitCode::SUCCESS, |_, error| exit::report(&error)));
        } else if has_screen() {
            return review(shelf, edits, None);
        } else {
            edits.iter().try_for_each(list)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn load(shelf: &Shelf, within: &Path) -> Vec<Edit> {
    let (edits, problems) = shelf.load(within);
    problems.iter().for_each(|problem| exit::tell("warning", &format!("{problem:#}")));
    edits
}

/// Accepts or rejects all that is open. What cannot be accepted is kept.
pub fn settle(shelf: &Shelf, edit: &mut Edit, standing: Standing) -> Result<()> {
    let done = shelf.decide(edit, edit.all_open_to(standing)).inspect_err(|_| drop(shelf.keep(edit)))?;
    say(&format!(
        "{} {} in {}",
        counted(done.proposals.len() as u64, "proposal"),
        standing.word(),
        edit.file.display()
    ));
    match edit.open().count() {
        0 => Ok(()),
        left => Err(user_error(
            format!("the file has changed since, so {} could not be applied", counted(left as u64, "proposal")),
            "Nothing is lost: see `worktend proposals`.",
        )),
    }
}

fn list(edit: &Edit) -> Result<()> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let open = counted(edit.open().count() as u64, "open proposal");
    writeln!(out, "{}: {open}\n{}", SafeText::path(&edit.file), edit.attribution)?;
    SafeText::lines(&edit.attribution.instruction).try_for_each(|line| writeln!(out, "> {line}"))?;
    let first_lines = edit.first_lines();
    for index in edit.open() {
        let proposal = &edit.proposals[index];
        let pieces = changed_words(&edit.base[proposal.old.clone()], &proposal.new).into_iter();
        let tracked: String = pieces.flat_map(|(tag, text)| [brackets(tag).0, text, brackets(tag).1]).collect();
        writeln!(out, "\nline {}", first_lines[index])?;
        SafeText::lines(&tracked).try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    Ok(writeln!(out).and_then(|()| out.flush())?)
}
