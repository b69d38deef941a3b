//! Edit turns have a screen of their own. It runs as a child process while this one stands aside.

use std::io::Read;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::error::user_error;
use crate::platform::own_executable;
use crate::tasks::MAX_PROMPT_BYTES;

/// Outside a repository the folder may be anything. A file beyond the list can still be typed.
const MOST_FILES: usize = 100_000;
const CANCELLED: i32 = 130;

/// The files below the current folder that git does not ignore, the nearest first.
pub fn files() -> Vec<String> {
    let entries = ignore::Walk::new(".").flatten().take(MOST_FILES);
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let mut paths: Vec<_> =
        files.filter_map(|file| Some((file.depth(), file.path().to_str()?[2..].to_owned()))).collect();
    paths.sort();
    paths.into_iter().map(|(_, path)| path).collect()
}

/// Enough of a file to choose lines from. The turn itself decides whether it can be edited.
pub fn preview(path: &str) -> Result<String> {
    anyhow::ensure!(std::path::Path::new(path).is_file(), "there is no file {path}");
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_PROMPT_BYTES as u64).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {path}"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn edit(file: &str, lines: Option<(usize, usize)>, instruction: &str) -> Result<String> {
    let lines = lines.map(|(first, last)| format!("--lines={first}:{last}"));
    run(["edit"].into_iter().chain(lines.as_deref()).chain(["--", file, instruction]))
}

pub fn proposals() -> Result<String> {
    run(["proposals"])
}

/// Returns the last thing that the command said, which our own screen is about to cover.
fn run<'a>(args: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let child = Command::new(own_executable()).args(args).stderr(Stdio::piped()).spawn();
    let output = child.context("cannot start the edit screen")?.wait_with_output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    if matches!(output.status.code(), Some(0 | CANCELLED)) {
        return Ok(said.lines().last().unwrap_or_default().to_owned());
    }
    let (cause, hint) = said.split_once("\nhint: ").unwrap_or((&said, ""));
    Err(user_error(cause.trim_start_matches("error: ").trim_end(), hint.trim_end()))
}
