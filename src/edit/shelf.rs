//! Open proposals on disk: a file for each turn, removed once nothing of it is open.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Decision, Document, Edit};
use crate::home::{Home, create_private_dir, open_private};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    edit: T,
}

#[derive(Clone, Debug)]
pub struct Shelf {
    folder: PathBuf,
    lock: PathBuf,
}

impl Shelf {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.root.join("proposals"), lock: home.run("proposals.lock") }
    }

    /// The edits of files at or below `within`, oldest first, and an error for each record that cannot be read.
    pub fn load(&self, within: &Path) -> (Vec<Edit>, Vec<anyhow::Error>) {
        let (mut edits, mut problems) = (Vec::new(), Vec::new());
        let paths = std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")) {
            match read(&path).with_context(|| format!("the proposals in {} are left out", path.display())) {
                Ok(edit) => edits.extend(Some(edit).filter(|edit| edit.file.starts_with(within))),
                Err(problem) => problems.push(problem),
            }
        }
        edits.sort_by_key(|edit| edit.attribution.at_ms);
        (edits, problems)
    }

    pub fn keep(&self, edit: &Edit) -> Result<()> {
        let name = blake3::hash(edit.attribution.turn.as_str().as_bytes()).to_hex();
        let path = self.folder.join(format!("{}.json", &name[..32]));
        let save = || -> Result<()> {
            if edit.open().next().is_none() {
                return if path.exists() { Ok(std::fs::remove_file(&path)?) } else { Ok(()) };
            }
            create_private_dir(&self.folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(&serde_json::to_vec(&Record { format: FORMAT, edit })?)?;
            draft.as_file().sync_data()?;
            Ok(draft.persist(&path).map(drop)?)
        };
        save().with_context(|| format!("cannot keep the proposals in {}", self.folder.display()))
    }

    /// Changes the file and then the record. Returns the part of the decision that was carried out.
    pub fn decide(&self, edit: &mut Edit, mut decision: Decision) -> Result<Decision> {
        // Two reviews of one file must not both start from the same reading of it.
        let lock = open_private(&self.lock)?;
        lock.lock()?;
        if edit.changes_text(&decision) {
            let document = Document::read(&edit.file)?;
            let text;
            (text, decision) = edit.carry_out(&decision, &document.content.text);
            if text != document.content.text {
                document.replace(&text)?;
            }
        }
        edit.record(&decision);
        self.keep(edit)?;
        Ok(decision)
    }
}

fn read(path: &Path) -> Result<Edit> {
    let bytes = std::fs::read(path)?;
    let record: Record<&serde_json::value::RawValue> = serde_json::from_slice(&bytes)?;
    ensure!(record.format == FORMAT, "they have format {}, and this Worktend reads format {FORMAT}", record.format);
    let edit: Edit = serde_json::from_str(record.edit.get())?;
    ensure!(edit.is_sound(), "the record is damaged");
    Ok(edit)
}
