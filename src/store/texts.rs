use anyhow::{Context, Result};
use rusqlite::{OptionalExtension, params};

use super::{Change, Reader};
use crate::config::Settings;
use crate::evidence::{Answer, MessageId, SafeText, TaskId, WaitId};
use crate::progress::Task;

/// Content that is kept apart from events, so that live status cannot hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text<'a> {
    Prompt,
    /// The whole of what a wait asks.
    Request(WaitId),
    /// The commit that `setup` ran on.
    BeforeSetup,
    /// A note under a name of the caller's choosing.
    Note(&'a str),
}

impl Text<'_> {
    fn key(self) -> String {
        match self {
            Self::Prompt => "prompt".to_owned(),
            Self::Request(id) => format!("request {id}"),
            Self::BeforeSetup => "before setup".to_owned(),
            Self::Note(name) => format!("note {name}"),
        }
    }
}

impl Reader {
    pub fn text(&self, task: TaskId, text: Text) -> Result<Option<String>> {
        self.text_at(task, &text.key())
    }

    pub fn message(&self, task: TaskId, id: MessageId) -> Result<Answer> {
        let json = self.text_at(task, &format!("message {id}"))?.context("the store lacks a queued message")?;
        Ok(serde_json::from_str(&json)?)
    }

    /// The settings, flags included, as they were when the user last started the task.
    pub fn settings(&self, task: TaskId) -> Result<Settings> {
        Ok(serde_json::from_str(&self.text_at(task, "settings")?.context("the store lacks the task's settings")?)?)
    }

    /// The commits before and after `setup`, if it ran for the task.
    pub fn setup_span(&self, task: &Task) -> Result<Option<(String, String)>> {
        Ok(self.text(task.id, Text::BeforeSetup)?.zip(task.base.as_ref().map(SafeText::to_string)))
    }

    /// How many bytes of the file of the task's session were written before the task took it up.
    pub fn inherited_bytes(&self, task: TaskId, session: &SafeText) -> Result<u64> {
        Ok(self.text_at(task, &format!("inherited {session}"))?.map_or(Ok(0), |bytes| bytes.parse())?)
    }

    fn text_at(&self, task: TaskId, key: &str) -> Result<Option<String>> {
        let mut query = self.db.prepare_cached("SELECT text FROM texts WHERE task = ?1 AND key = ?2")?;
        Ok(query.query_row(params![task.0, key], |row| row.get(0)).optional()?)
    }
}

impl Change<'_> {
    pub fn put_text(&mut self, text: Text, content: &str) -> Result<()> {
        self.put_text_at(&text.key(), content)
    }

    pub fn put_message(&mut self, id: MessageId, message: &Answer) -> Result<()> {
        self.put_text_at(&format!("message {id}"), &serde_json::to_string(message)?)
    }

    pub fn put_settings(&mut self, settings: &Settings) -> Result<()> {
        self.put_text_at("settings", &serde_json::to_string(settings)?)
    }

    pub fn put_inherited(&mut self, session: &SafeText, bytes: u64) -> Result<()> {
        self.put_text_at(&format!("inherited {session}"), &bytes.to_string())
    }

    fn put_text_at(&mut self, key: &str, content: &str) -> Result<()> {
        let mut insert = self.store.db.prepare_cached("INSERT OR REPLACE INTO texts VALUES (?1, ?2, ?3)")?;
        insert.execute(params![self.task().id.0, key, content])?;
        Ok(())
    }
}

/// The name of the note which says that this exact request is allowed for the whole task.
pub fn allowance(request: &str) -> String {
    format!("allowed {}", blake3::hash(request.as_bytes()))
}
