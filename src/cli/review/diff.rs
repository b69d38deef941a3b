use std::io::{BufWriter, IsTerminal, Write};

use anyhow::Result;
use crossterm::style::Stylize;

use super::super::exit::tell;
use crate::error::user_error;
use crate::review::{self, DiffLine, FileDiff, LineKind, Span};
use crate::tasks::Context;

/// Show everything that a task changed against its base, committed or not
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  worktend diff fix-login\n  worktend diff fix-login --patch | git apply")]
pub struct Args {
    task: String,
    /// List the files only
    #[arg(long, group = "form")]
    stat: bool,
    /// Mark changed words as [-old-] and {+new+}, not by colour
    #[arg(long, group = "form")]
    words: bool,
    /// Write an exact patch for `git apply`, with binary and huge files
    #[arg(long, group = "form")]
    patch: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let task = context.task(&self.task)?.1;
        let (is_terminal, mut out) = (std::io::stdout().is_terminal(), BufWriter::new(std::io::stdout().lock()));
        if self.patch && is_terminal {
            let hint = "Send it to a file or a pipe, or leave out --patch.";
            return Err(user_error("an exact patch can hold escape codes, so it is not written to a terminal", hint));
        } else if self.patch {
            out.write_all(&review::exact_patch(context, task.id)?)?;
            return Ok(out.flush()?);
        }
        let diff = review::diff(context, task.id)?;
        let colour = is_terminal && !self.words && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        for (index, file) in diff.files.iter().enumerate() {
            let gap = if index == 0 || self.stat { "" } else { "\n" };
            writeln!(out, "{gap}{}", if colour { heading(file).bold().to_string() } else { heading(file) })?;
            for hunk in file.hunks.iter().filter(|_| !self.stat) {
                let header = hunk.header.as_str();
                writeln!(out, "{}", if colour { header.dark_cyan().to_string() } else { header.to_owned() })?;
                hunk.lines.iter().try_for_each(|line| writeln!(out, "{}", self.show(line, colour)))?;
            }
        }
        if diff.files.is_empty() {
            tell("note", &format!("{} has no changes", task.name()));
        }
        Ok(out.flush()?)
    }

    fn show(&self, line: &DiffLine, colour: bool) -> String {
        let show = |text: &str, changed: bool| {
            let painted = if line.kind == LineKind::Added { text.dark_green() } else { text.dark_red() };
            match (line.kind, changed) {
                (LineKind::Added, true) if self.words => format!("{{+{text}+}}"),
                (LineKind::Removed, true) if self.words => format!("[-{text}-]"),
                (_, true) if colour => painted.reverse().to_string(),
                (LineKind::Added | LineKind::Removed, _) if colour => painted.to_string(),
                _ => text.to_owned(),
            }
        };
        let spans = line.spans.iter().map(|Span { text, changed }| show(text.as_str(), *changed));
        [show(&line.kind.sign().to_string(), false)].into_iter().chain(spans).collect()
    }
}

fn heading(FileDiff { path, old_path, status, added, removed, note, .. }: &FileDiff) -> String {
    let from = old_path.as_ref().map(|old| format!("{old} -> ")).unwrap_or_default();
    let counts = if added + removed > 0 { format!("  +{added} -{removed}") } else { String::new() };
    let note = note.as_ref().map(|note| format!("  ({note})")).unwrap_or_default();
    format!("{status:8} {from}{path}{counts}{note}")
}
