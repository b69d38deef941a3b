//! Which sessions a process holds. No process is ever signalled, and no lock of theirs is tried.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::index::Family;
use super::places::Site;
use crate::agents::{Identity, Registered, SignOfLife, Status};
use crate::evidence::{Known, SafeText};
use crate::platform::{Locks, OtherProcess};

#[derive(Clone, Debug)]
pub enum Hold {
    By(Holder),
    /// A process may hold it, and nothing tells.
    Maybe,
}

#[derive(Clone, Debug)]
pub struct Holder {
    pub process: OtherProcess,
    pub folder: Option<PathBuf>,
    pub status: Known<Status>,
    /// What a registry says of a session, which may have no file yet.
    pub registered: Option<Identity>,
}

/// The sessions of one agent that are held. No process holds the others.
#[derive(Default)]
pub struct Survey {
    pub holds: HashMap<SafeText, Hold>,
    /// The system cannot tell about any session.
    pub blind: bool,
    /// The processes whose end would change the answer.
    pub processes: Vec<OtherProcess>,
}

impl Survey {
    pub fn of(site: &Site, families: &[&Family]) -> Self {
        let mut survey = Self::default();
        match &site.places.sign_of_life {
            SignOfLife::Registry { folder, read } => survey.registry(folder, *read),
            SignOfLife::Locks { folder } => survey.locks(folder),
            SignOfLife::ProcessName(name) if !families.is_empty() => survey.by_name(name, families),
            SignOfLife::ProcessName(_) => {}
        }
        survey
    }

    pub fn hold(&self, id: &SafeText) -> Option<&Hold> {
        self.holds.get(id).or(self.blind.then_some(&Hold::Maybe))
    }

    fn add(&mut self, id: SafeText, holder: Holder) {
        self.processes.push(holder.process);
        self.holds.insert(id, Hold::By(holder));
    }

    /// Key files lie beside the ones that are wanted, so nothing else is opened.
    fn files(&mut self, folder: &Path, extension: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(folder);
        self.blind |= entries.as_ref().is_err_and(|error| error.kind() != std::io::ErrorKind::NotFound);
        let files =
            entries.into_iter().flatten().flatten().filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()));
        files.map(|entry| entry.path()).filter(|path| path.extension() == Some(extension.as_ref())).collect()
    }

    fn registry(&mut self, folder: &Path, read: fn(&[u8]) -> Option<Registered>) {
        for file in self.files(folder, "json") {
            let Some(entry) = std::fs::read(file).ok().and_then(|bytes| read(&bytes)) else { continue };
            // A killed process leaves its entry behind, and another may have its pid by now.
            let is_same = |now: &OtherProcess| now.started.zip(entry.started).is_none_or(|(now, then)| now == then);
            if let Some(process) = OtherProcess::find(entry.pid).filter(is_same) {
                let (id, folder) = (entry.identity.id.clone(), Some(entry.identity.folder.clone()));
                self.add(id, Holder { process, folder, status: entry.status, registered: Some(entry.identity) });
            }
        }
    }

    fn locks(&mut self, folder: &Path) {
        let mut files = self.files(folder, "lock");
        files.retain(|file| !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
        let locks = (!files.is_empty()).then(Locks::read).flatten();
        for file in files {
            let id = SafeText::label(&file.file_stem().unwrap_or_default().to_string_lossy());
            match locks.as_ref().map(|locks| locks.holder(&file.metadata().ok()?)) {
                Some(Some(process)) => self.add(id, Holder::bare(process)),
                Some(None) => {}
                None => drop(self.holds.insert(id, Hold::Maybe)),
            }
        }
    }

    /// Each process in a folder is taken to hold the session there that was written last since it started.
    fn by_name(&mut self, name: &str, families: &[&Family]) {
        let Some(mut running) = OtherProcess::named(name) else { return self.blind = true };
        running.sort_by_key(|process| std::cmp::Reverse(process.started));
        let mut sessions: Vec<(SystemTime, &Identity)> =
            families.iter().filter_map(|family| Some((family.own_file()?.found.modified, family.identity?))).collect();
        sessions.sort_by_key(|(modified, _)| std::cmp::Reverse(*modified));
        for process in running {
            let (holder, started) = (Holder::bare(process), process.started_at());
            let is_free = |id| !matches!(self.holds.get(id), Some(Hold::By(_)));
            let here: Vec<_> = sessions
                .iter()
                .filter(|(_, it)| Some(&it.folder) == holder.folder.as_ref() && is_free(&it.id))
                .collect();
            match here.first() {
                Some((modified, newest)) if Some(*modified) >= started => self.add(newest.id.clone(), holder),
                // It has written nothing yet, and may have opened any of them.
                Some(_) => {
                    self.holds.extend(here.iter().map(|(_, identity)| (identity.id.clone(), Hold::Maybe)));
                    self.processes.push(process);
                }
                None => {}
            }
        }
    }
}

impl Holder {
    fn bare(process: OtherProcess) -> Self {
        Self { process, folder: process.folder(), status: Known::Unknown, registered: None }
    }
}
