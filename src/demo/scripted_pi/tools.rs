//! Tools that really read, write and run.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

const KEPT_OUTPUT_BYTES: usize = 50_000;
/// A background job may hold the pipe open long after its shell has gone.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq)]
pub enum Tool {
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String },
    Read { path: String },
    Bash { command: String, timeout: Option<u64> },
}

impl Tool {
    pub fn name_and_arguments(&self) -> (&'static str, Value) {
        match self {
            Self::Write { path, content } => ("write", json!({"path": path, "content": content})),
            Self::Edit { path, old, new } => {
                ("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
            }
            Self::Read { path } => ("read", json!({"path": path})),
            Self::Bash { command, timeout } => ("bash", json!({"command": command, "timeout": timeout})),
        }
    }

    /// `progress` is given the output so far.
    pub async fn run(&self, progress: impl Fn(&str)) -> Result<String> {
        match self {
            Self::Write { path, content } => {
                std::fs::create_dir_all(Path::new(path).parent().context("the path names no file")?)?;
                std::fs::write(path, content)?;
                Ok(format!("Wrote {path}"))
            }
            Self::Edit { path, old, new } => {
                let text = std::fs::read_to_string(path)?;
                ensure!(text.contains(old), "{path} does not hold the old text");
                std::fs::write(path, text.replacen(old, new, 1))?;
                Ok(format!("Edited {path}"))
            }
            Self::Read { path } => Ok(std::fs::read_to_string(path)?),
            Self::Bash { command, timeout } => {
                let limit = timeout.map_or(Duration::MAX, Duration::from_secs);
                tokio::time::timeout(limit, shell(command, progress)).await?
            }
        }
    }
}

/// Kills the command's group when the call is given up, by an abort or a timeout.
struct Unfinished(Pid);

impl Drop for Unfinished {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

async fn shell(line: &str, progress: impl Fn(&str)) -> Result<String> {
    let mut command = tokio::process::Command::new("/bin/sh");
    command.arg("-c").arg(format!("exec 2>&1\n{line}")).stdin(Stdio::null()).stdout(Stdio::piped());
    // SAFETY: `setsid` is one system call, and allocates nothing between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    let mut child = command.spawn()?;
    let pid = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed())).context("the shell has no pid")?;
    let unfinished = Unfinished(pid);
    let mut pipe = child.stdout.take().context("the shell has no output")?;
    let (mut output, mut open) = (Vec::new(), true);
    let status = loop {
        output.reserve(4096);
        tokio::select! {
            status = child.wait() => break status?,
            read = pipe.read_buf(&mut output), if open => {
                open = read? > 0;
                output.drain(..output.len().saturating_sub(KEPT_OUTPUT_BYTES));
                if open {
                    progress(&String::from_utf8_lossy(&output));
                }
            }
        }
    };
    std::mem::forget(unfinished);
    let _ = tokio::time::timeout(LAST_OUTPUT_WAIT, pipe.read_to_end(&mut output)).await;
    let output = String::from_utf8_lossy(&output).into_owned();
    ensure!(status.success(), "{output}\nCommand ended with {status}");
    Ok(output)
}
