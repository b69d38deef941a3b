//! A session that was started by hand, and that a task carries on.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::agents::{Agent, TakeUp};
use crate::evidence::{AgentEvent, Answer, LifecycleEvent, SafeText, Session};
use crate::home::{Home, open_private};
use crate::store::Change;

#[derive(Clone)]
pub struct Inherited {
    pub agent: &'static Agent,
    pub id: SafeText,
    pub file: PathBuf,
}

impl std::fmt::Debug for Inherited {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} session {}", self.agent.name, self.id)
    }
}

impl Inherited {
    /// Makes the session the task's own, with the prompt as its next message.
    pub(super) fn record(&self, home: &Home, prompt: &str, change: &mut Change) -> Result<()> {
        let file = match self.agent.on_disk.as_ref().map(|on_disk| on_disk.take_up) {
            Some(TakeUp::Copy(move_header)) => {
                let copy = home.sessions(change.task().id).join("taken-up.jsonl");
                let copied = self.copy(&copy, |header| move_header(header, &change.task().spec.worktree));
                copied.map(|()| copy).with_context(|| format!("cannot copy the session {}", self.file.display()))?
            }
            _ => self.file.clone(),
        };
        change.put_inherited(&self.id, file.metadata()?.len())?;
        change.record(AgentEvent::SessionIdentified(Session { id: self.id.clone(), file: Some(file) }))?;
        change.record(AgentEvent::SessionSaved)?;
        let (message, folder) = (change.task().last_message.next(), change.task().spec.worktree.display());
        // The conversation is full of paths into the old folder.
        let text = format!("This session has moved to a new git worktree, {folder}. Work only there.\n\n{prompt}");
        change.record(LifecycleEvent::MessageQueued(message))?;
        change.put_message(message, &Answer::Text(text))
    }

    fn copy(&self, to: &Path, move_header: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Result<()> {
        let (mut original, mut header, mut copy) =
            (BufReader::new(File::open(&self.file)?), String::new(), open_private(to)?);
        original.read_line(&mut header)?;
        let header =
            move_header(header.trim_start_matches('\u{feff}').as_bytes()).context("its first line is damaged")?;
        copy.set_len(0)?;
        copy.write_all(&[&header[..], b"\n"].concat())?;
        Ok(std::io::copy(&mut original, &mut copy).map(drop)?)
    }
}
