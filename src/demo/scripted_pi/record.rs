//! The session file, in Pi's format. The script and the place in it are `custom` entries.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Record {
    pub id: String,
    pub path: Option<PathBuf>,
    pub messages: u64,
    pub script: Option<String>,
    pub position: usize,
    file: Option<File>,
    last_entry: Value,
}

pub fn fresh_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Record {
    /// As Pi does, this silently starts a new session when the file is not there.
    pub fn open(path: Option<PathBuf>) -> Result<Self> {
        let mut record = Self { id: fresh_id(), ..Self::default() };
        if let Some(path) = path.as_ref().filter(|path| path.exists()) {
            let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let entries = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            entries.for_each(|entry| record.note(&entry));
            let mut file = File::options().append(true).open(path)?;
            // A kill can tear the last line.
            if bytes.last().is_some_and(|byte| *byte != b'\n') {
                writeln!(file)?;
            }
            record.file = Some(file);
        }
        Ok(Self { path, ..record })
    }

    pub fn add_message(&mut self, message: &Value) -> Result<()> {
        self.append(json!({"type": "message", "message": message}))
    }

    pub fn set_script(&mut self, script: &str) -> Result<()> {
        self.append(json!({"type": "custom", "customType": "script", "data": {"script": script, "position": 0}}))
    }

    pub fn set_position(&mut self, position: usize) -> Result<()> {
        self.append(json!({"type": "custom", "customType": "script", "data": {"position": position}}))
    }

    fn note(&mut self, entry: &Value) {
        match entry["type"].as_str() {
            Some("session") => return self.id = entry["id"].as_str().unwrap_or_default().to_owned(),
            Some("message") => self.messages += 1,
            _ => {}
        }
        if let Some(script) = entry["data"]["script"].as_str() {
            self.script = Some(script.to_owned());
        }
        if let Some(position) = entry["data"]["position"].as_u64() {
            self.position = position as usize;
        }
        self.last_entry = entry["id"].clone();
    }

    fn append(&mut self, mut entry: Value) -> Result<()> {
        let timestamp = crate::platform::now().rfc3339();
        entry["id"] = json!(fresh_id()[..8]);
        entry["parentId"] = self.last_entry.take();
        entry["timestamp"] = json!(timestamp);
        self.note(&entry);
        let mut lines = format!("{entry}\n");
        if let (None, Some(path)) = (&self.file, &self.path) {
            let cwd = std::env::current_dir()?.to_string_lossy().into_owned();
            let header = json!({"type": "session", "version": 3, "id": self.id, "timestamp": timestamp, "cwd": cwd});
            lines.insert_str(0, &format!("{header}\n"));
            std::fs::create_dir_all(path.parent().context("the session's path names no file")?)?;
            self.file = Some(File::options().create(true).append(true).open(path)?);
        }
        if let Some(file) = &mut self.file {
            file.write_all(lines.as_bytes())?;
        }
        Ok(())
    }
}
