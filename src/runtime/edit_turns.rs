//! Edit turns have a screen of their own. It runs as a child process while this one stands aside.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};

use crate::error::user_error;
use crate::home::{HOME_VARIABLE, Home};
use crate::platform::own_executable;
use crate::tasks::{Context, MAX_PROMPT_BYTES};

/// Outside a repository the folder may be anything. A file beyond the list can still be typed.
const MOST_FILES: usize = 100_000;
const CANCELLED: i32 = 130;

/// Paths are relative to the checkout, or outside a repository to the current folder.
fn root(context: &Context) -> &Path {
    context.checkout().unwrap_or(Path::new("."))
}

/// The files that git does not ignore, the nearest first.
pub fn files(context: &Context) -> Vec<String> {
    let root = root(context);
    let entries = ignore::WalkBuilder::new(root)
        .hidden(context.repo.is_none())
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let entries = entries.flatten().take(MOST_FILES);
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let mut paths: Vec<_> = files
        .filter_map(|file| Some((file.depth(), file.path().strip_prefix(root).ok()?.to_str()?.to_owned())))
        .collect();
    paths.sort();
    paths.into_iter().map(|(_, path)| path).collect()
}

/// Enough of a file to choose lines from. The turn itself decides whether it can be edited.
pub fn preview(context: &Context, path: &str) -> Result<String> {
    let file = root(context).join(path);
    anyhow::ensure!(file.is_file(), "there is no file {path}");
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(MAX_PROMPT_BYTES as u64).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {path}"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn edit(
    context: &Context,
    file: &str,
    lines: Option<(usize, usize)>,
    instruction: &str,
    agent: Option<&str>,
) -> Result<String> {
    let flags =
        [lines.map(|(first, last)| format!("--lines={first}:{last}")), agent.map(|name| format!("--agent={name}"))];
    run(
        context,
        ["edit"].into_iter().chain(flags.iter().flatten().map(String::as_str)).chain(["--", file, instruction]),
    )
}

pub fn proposals(context: &Context) -> Result<String> {
    run(context, ["proposals"])
}

/// Returns the last thing that the command said, which our own screen is about to cover.
fn run<'a>(context: &Context, args: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut command = Command::new(own_executable());
    // The demo has a home of its own, which the environment does not name.
    if Home::find().ok().as_ref() != Some(&context.home) {
        command.env(HOME_VARIABLE, &context.home.root);
    }
    let child = command.args(args).current_dir(root(context)).stderr(Stdio::piped()).spawn();
    let output = child.context("cannot start the edit screen")?.wait_with_output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    if matches!(output.status.code(), Some(0 | CANCELLED)) {
        return Ok(said.lines().last().unwrap_or_default().to_owned());
    }
    let (cause, hint) = said.split_once("\nhint: ").unwrap_or((&said, ""));
    Err(user_error(cause.trim_start_matches("error: ").trim_end(), hint.trim_end()))
}
