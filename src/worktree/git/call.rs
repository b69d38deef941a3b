//! Runs one git process where it can neither prompt nor be pointed at another repository.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::user_error;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);
/// Git removes its lock files on SIGTERM, which takes a moment.
const TIME_TO_TIDY: Duration = Duration::from_secs(2);

/// Set by a hook or alias that started us, or leading a prompt back to the terminal.
const UNWANTED_VARIABLES: [&str; 17] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_DIFF_OPTS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GPG_TTY",
];

type Hook = Arc<dyn Fn(&mut Command) + Send + Sync>;

/// Git, run in one folder.
#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    hook: Option<Hook>,
    index: Option<PathBuf>,
    patience: Duration,
}

impl Git {
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), hook: None, index: None, patience: DEFAULT_PATIENCE }
    }

    /// `hook` sees every command before it starts. Each leads a session of its own, so it must set no process group.
    pub fn with(self, hook: Hook) -> Self {
        Self { hook: Some(hook), ..self }
    }

    /// How long a step that runs the user's hooks, signing program or credential helper may take.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The same git in another folder.
    pub fn at(&self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), index: None, ..self.clone() }
    }

    pub(super) fn using_index(&self, index: PathBuf) -> Self {
        Self { index: Some(index), ..self.clone() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn call<const N: usize>(&self, args: [&str; N]) -> Call<'_> {
        self.call_program("git", args)
    }

    /// The user's editor, as a shell command. Every other call is kept from opening it.
    pub fn editor(&self) -> Result<String> {
        let mut call = self.call(["var", "GIT_EDITOR"]);
        match std::env::var_os("GIT_EDITOR") {
            Some(editor) => call.command.env("GIT_EDITOR", editor),
            None => call.command.env_remove("GIT_EDITOR"),
        };
        call.text().map_err(|_| user_error("git knows of no editor", "Set EDITOR, or git's core.editor."))
    }

    /// A program that itself runs git, such as `gh`.
    pub fn call_program<const N: usize>(&self, program: &str, args: [&str; N]) -> Call<'_> {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.dir);
        for name in UNWANTED_VARIABLES {
            command.env_remove(name);
        }
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_EDITOR", "true")]);
        command.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        // SAFETY: setsid is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let step = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('=')).unwrap_or(&"");
        Call { git: self, name: format!("{program} {step}"), command, input: None, bounded: false }
    }
}

#[must_use]
pub struct Call<'a> {
    git: &'a Git,
    name: String,
    command: Command,
    input: Option<Vec<u8>>,
    bounded: bool,
}

pub struct Output {
    name: String,
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Call<'_> {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Like `-c key=value`, for a call that has its subcommand already.
    pub fn setting(self, key: &str, value: &str) -> Self {
        let own = self.command.get_envs().find(|(name, _)| *name == "GIT_CONFIG_COUNT").and_then(|(_, count)| count);
        let count = own.map(OsStr::to_owned).or_else(|| std::env::var_os("GIT_CONFIG_COUNT"));
        let given: usize = count.and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
        self.env(&format!("GIT_CONFIG_KEY_{given}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{given}"), value)
            .env("GIT_CONFIG_COUNT", given.saturating_add(1).to_string())
    }

    /// How errors name a command whose first arguments do not.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self }
    }

    /// Feeds paths as `-z --stdin` reads them.
    pub fn input_paths(self, paths: &[PathBuf]) -> Self {
        self.input(join_paths(paths))
    }

    /// Stops the process once the patience is spent.
    pub fn bounded(self) -> Self {
        Self { bounded: true, ..self }
    }

    /// For output that is read as it comes.
    pub fn piped(mut self) -> io::Result<Child> {
        self.command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    }

    /// Whatever the exit code.
    pub fn output(mut self) -> Result<Output> {
        // Files, not pipes: a daemon that a hook leaves behind cannot keep us reading, and git finishes its step
        // undisturbed when we are killed.
        let file = || tempfile::tempfile().context("cannot create a temporary file");
        let (stdout, stderr) = (file()?, file()?);
        self.command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        if let Some(input) = &self.input {
            let mut stdin = file()?;
            stdin.write_all(input)?;
            stdin.rewind()?;
            self.command.stdin(stdin);
        }
        if let Some(hook) = &self.git.hook {
            hook(&mut self.command);
        }
        let mut child = self.command.spawn().map_err(|error| self.not_started(&error))?;
        let status = if self.bounded { wait_within(child, self.git.patience)? } else { Some(child.wait()?) };
        let stderr = String::from_utf8_lossy(&read_back(stderr)?).trim_end().to_owned();
        let Some(status) = status else {
            return Err(user_error(
                format!("{} did not finish in {} s\n{stderr}", self.name, self.git.patience.as_secs()).trim_end(),
                "A hook, signing program or credential helper may be waiting for an answer. Unlock the key or fix the hook.",
            ));
        };
        Ok(Output { name: self.name, code: status.code(), stdout: read_back(stdout)?, stderr })
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output()?.checked()?.stdout)
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn text(self) -> Result<String> {
        Ok(self.output()?.checked()?.text())
    }

    /// For commands that say "no" with exit code 1.
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.output()?;
        if output.code == Some(1) { Ok(None) } else { Ok(Some(output.checked()?.text())) }
    }

    /// For commands that print paths with `-z`.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(split_paths(&self.bytes()?))
    }

    /// For commands that print one path.
    pub fn path(self) -> Result<PathBuf> {
        let bytes = self.bytes()?;
        Ok(to_path(bytes.strip_suffix(b"\n").unwrap_or(&bytes)))
    }

    /// Copies all that the command printed to `log`.
    pub fn logged(self, log: &mut dyn Write) -> Result<()> {
        let output = self.output()?;
        log.write_all(&output.stdout)?;
        if !output.stderr.is_empty() {
            writeln!(log, "{}", output.stderr)?;
        }
        output.checked().map(drop)
    }

    fn not_started(&self, error: &io::Error) -> anyhow::Error {
        let (program, dir) = (self.command.get_program().display(), self.git.dir.display());
        if self.git.dir.is_dir() {
            user_error(format!("cannot run {program}: {error}"), format!("Install {program} and put it on PATH."))
        } else {
            user_error(format!("{dir} is gone"), "If the folder was moved, move it back.")
        }
    }
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    pub fn checked(self) -> Result<Self> {
        if self.succeeded() {
            return Ok(self);
        }
        let said = if self.stderr.is_empty() { self.text() } else { self.stderr };
        Err(anyhow!("{} failed: {}", self.name, if said.is_empty() { "it gave no reason" } else { &said }))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().to_owned()
    }
}

/// `None` when the process had to be stopped.
fn wait_within(mut child: Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let group = Pid::from_child(&child);
    let (exited, exit) = mpsc::channel();
    std::thread::spawn(move || exited.send(child.wait()));
    if let Ok(status) = exit.recv_timeout(limit) {
        return status.map(Some);
    }
    for signal in [Signal::TERM, Signal::KILL] {
        // It fails only when the group has already gone.
        let _ = kill_process_group(group, signal);
        let _ = exit.recv_timeout(TIME_TO_TIDY);
    }
    Ok(None)
}

fn read_back(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub(super) fn split_paths(bytes: &[u8]) -> Vec<PathBuf> {
    bytes.split(|&byte| byte == 0).filter(|path| !path.is_empty()).map(to_path).collect()
}

pub(super) fn join_paths(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}
