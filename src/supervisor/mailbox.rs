//! `worktend ask` leaves a file here and returns at once: agents time out their commands and may be sandboxed.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::Supervisor;
use crate::evidence::{LifecycleEvent, WaitId, WaitKind};
use crate::store::{BELL, Change, Text, ring};

pub const MAILBOX_VARIABLE: &str = "WORKTEND_MAILBOX";
const EXTENSION: &str = "question";
const MAX_QUESTION_BYTES: u64 = 4 << 20;
/// Further questions stay in the mailbox until some are answered.
const MAX_OPEN_WAITS: usize = 32;

pub fn post(mailbox: &Path, question: &str) -> Result<()> {
    let cannot_post = || format!("cannot post the question to {}", mailbox.display());
    let mut draft = tempfile::NamedTempFile::new_in(mailbox).with_context(cannot_post)?;
    draft.write_all(question.as_bytes()).with_context(cannot_post)?;
    let name = format!("{}-{}.{EXTENSION}", crate::platform::now().wall_ms, uuid::Uuid::new_v4());
    draft.persist(mailbox.join(name)).with_context(cannot_post)?;
    // The supervisor also looks before it lets the task end, so a bell that a sandbox blocks loses nothing.
    let _ = ring(&mailbox.join(BELL));
    Ok(())
}

pub(super) fn open_wait(change: &mut Change, kind: WaitKind, request: &str) -> Result<WaitId> {
    let id = change.task().last_wait.next();
    change.put_text(Text::Request(id), request)?;
    change.record(LifecycleEvent::WaitOpened { id, kind })?;
    Ok(id)
}

impl Supervisor {
    pub(super) fn read_mailbox(&mut self) -> Result<()> {
        let entries = std::fs::read_dir(self.home().mailbox(self.task.id)).into_iter().flatten().flatten();
        let files =
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).map(|entry| entry.path());
        let mut questions: Vec<_> = files.filter(|path| path.extension().is_some_and(|end| end == EXTENSION)).collect();
        questions.sort();
        for path in questions.into_iter().take(MAX_OPEN_WAITS.saturating_sub(self.task.waits.len())) {
            let (mut bytes, name) = (Vec::new(), path.file_name().unwrap_or_default().to_string_lossy());
            if std::fs::File::open(&path)
                .and_then(|file| file.take(MAX_QUESTION_BYTES).read_to_end(&mut bytes))
                .is_err()
            {
                continue;
            }
            self.change(|change| {
                // The note keeps a question from being asked twice if we die before its file is removed.
                let (task, accepted) = (change.task(), Text::Note(&name));
                if task.summary.is_none() && change.store.text(task.id, accepted)?.is_none() {
                    change.put_text(accepted, "")?;
                    open_wait(change, WaitKind::Question, &String::from_utf8_lossy(&bytes))?;
                }
                Ok(())
            })?;
            let _ = std::fs::remove_file(&path);
        }
        Ok(())
    }
}
