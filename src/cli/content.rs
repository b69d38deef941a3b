//! The commands that print content, which live status never holds, and `replay`.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};

use super::exit::tell;
use crate::agents::AnswerPart;
use crate::config::known_agent;
use crate::error::user_error;
use crate::evidence::{Known, SafeText};
use crate::progress::{Origin, task_json};
use crate::recording;
use crate::store::{Piece, Place};
use crate::tasks::Context;
use crate::view::plain::task_status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the agent's answers
    #[command(after_help = "Example:\n  worktend output fix-login")]
    Output {
        task: String,
        /// Print what you sent as well, each line after `> `
        #[arg(long)]
        instructions: bool,
    },
    /// Print the output of setup and verify, and the agent's stderr
    #[command(after_help = "Example:\n  worktend logs fix-login")]
    Logs { task: String },
    /// Print the path of a task's worktree
    #[command(after_help = "Example:\n  cd \"$(worktend path fix-login)\"")]
    Path { task: String },
    /// Fold a recorded stream or session file, and print what `status` would
    #[command(after_help = "Example:\n  worktend replay --agent pi session.jsonl --json")]
    Replay {
        /// The agent that wrote it: pi, claude, codex or cline
        #[arg(long)]
        agent: String,
        file: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let mut out = BufWriter::new(std::io::stdout().lock());
        match self {
            Self::Output { task, instructions } => output(&task, instructions, &mut out)?,
            Self::Logs { task } => logs(&task, &mut out)?,
            Self::Path { task } => {
                let (_, task) = Context::find()?.task(&task)?;
                if task.worktree_removed {
                    let hint = format!("`worktend diff {}` still shows its work.", task.name());
                    return Err(user_error(format!("the worktree of {} was removed", task.name()), hint));
                }
                out.write_all(task.spec.worktree.as_os_str().as_encoded_bytes())?;
                writeln!(out)?;
            }
            Self::Replay { agent, file, json } => {
                let agent = known_agent(&agent)?;
                let folded = std::fs::File::open(&file).and_then(|recording| recording::replay(agent, recording));
                let task = folded.with_context(|| format!("cannot read {}", file.display()))?;
                if task.run.skipped_lines > 0 && task.proven.is_none() {
                    let title = agent.title;
                    tell(
                        "note",
                        &format!(
                            "it holds no progress, and lines were skipped: is it what Worktend reads from {title}?"
                        ),
                    );
                }
                if json {
                    serde_json::to_writer_pretty(&mut out, &task_json(&task, Origin::Recording))?;
                    writeln!(out)?;
                } else {
                    out.write_all(task_status(&task, Origin::Recording, Known::Unknown).as_bytes())?;
                }
            }
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn output(name: &str, instructions: bool, out: &mut impl Write) -> Result<()> {
    let (reader, task) = Context::find()?.task(name)?;
    let (mut after, mut text, mut gap) = (Place::default(), String::new(), "");
    let mut paragraph = |prefix: &str, text: &str| -> std::io::Result<()> {
        SafeText::lines(text).try_for_each(|line| writeln!(out, "{}{prefix}{line}", std::mem::take(&mut gap)))?;
        gap = if text.is_empty() { gap } else { "\n" };
        Ok(())
    };
    loop {
        // Read in pages: a pager that stops reading must not keep a transaction open.
        let mut page = Vec::new();
        reader.output_after(task.id, after, |place, piece| {
            after = place;
            page.push(piece);
            if page.len() < 256 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        if page.is_empty() {
            return Ok(paragraph("", &text)?);
        }
        for piece in page {
            match piece {
                Piece::Answer(AnswerPart::Text(more)) => text.push_str(&more),
                Piece::Answer(AnswerPart::Discard) => text.clear(),
                Piece::Answer(AnswerPart::End) => paragraph("", &std::mem::take(&mut text))?,
                Piece::Instruction(instruction) => {
                    paragraph("", &std::mem::take(&mut text))?;
                    paragraph("> ", if instructions { &instruction } else { "" })?;
                }
            }
        }
    }
}

fn logs(name: &str, out: &mut impl Write) -> Result<()> {
    let context = Context::find()?;
    let path = context.home.log(context.task(name)?.1.id);
    let log = std::fs::File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
    for line in BufReader::new(log).split(b'\n') {
        writeln!(out, "{}", SafeText::new(String::from_utf8_lossy(&line?).trim_end_matches('\r')))?;
    }
    Ok(())
}
