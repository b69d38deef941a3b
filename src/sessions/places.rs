//! Finds the agents' session files.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::agents::{AGENTS, Agent, OnDisk, Places, SignOfLife, Surroundings};

/// Deeper than any agent nests its files, and an end to links that loop.
const DEEPEST: usize = 6;

/// An agent with its folders on this machine.
pub struct Site {
    pub agent: &'static Agent,
    pub on_disk: &'static OnDisk,
    pub places: Places,
}

impl Site {
    /// The folder whose changes tell of processes coming and going.
    pub fn life_folder(&self) -> Option<&PathBuf> {
        match &self.places.sign_of_life {
            SignOfLife::Registry { folder, .. } | SignOfLife::Locks { folder } => Some(folder),
            SignOfLife::ProcessName(_) => None,
        }
    }
}

struct Environment(PathBuf);

impl Surroundings for Environment {
    fn home(&self) -> &Path {
        &self.0
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    fn settings_file(&self, path: &Path) -> Option<Vec<u8>> {
        std::fs::read(path).ok()
    }
}

pub fn sites() -> Vec<Site> {
    let Ok(around) = etcetera::home_dir().map(Environment) else { return Vec::new() };
    let site = |agent: &&'static Agent| {
        agent.on_disk.as_ref().map(|on_disk| Site { agent, on_disk, places: (on_disk.places)(&around) })
    };
    AGENTS.iter().filter_map(site).collect()
}

/// Changes whenever a file's content may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), bytes: file.len(), changed: (file.ctime(), file.ctime_nsec()) }
    }
}

#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    /// An index into `sites()`.
    pub site: usize,
    pub stamp: Stamp,
    pub created: SystemTime,
    pub modified: SystemTime,
}

impl Found {
    pub fn at(path: PathBuf, site: usize) -> Option<Self> {
        let file = path.metadata().ok()?;
        Self::described(path, site, &file)
    }

    fn described(path: PathBuf, site: usize, file: &Metadata) -> Option<Self> {
        let modified = file.modified().ok().filter(|_| file.is_file() && is_session_file(&path))?;
        Some(Self { path, site, stamp: Stamp::of(file), created: file.created().unwrap_or(modified), modified })
    }
}

pub fn is_session_file(path: &Path) -> bool {
    path.extension() == Some("jsonl".as_ref())
}

#[derive(Default)]
pub struct Scan {
    pub files: Vec<Found>,
    pub problems: Vec<String>,
}

/// `entering` is told of each folder, with its root, before it is listed, so that a watch misses nothing.
pub fn scan(sites: &[Site], entering: &mut dyn FnMut(&Path, &Path)) -> Scan {
    let mut scan = Scan::default();
    for (site, root) in
        sites.iter().enumerate().flat_map(|(at, site)| site.places.sessions.iter().map(move |root| (at, root)))
    {
        scan.walk(root, site, 0, &mut |folder| entering(root, folder));
    }
    // One root may lie inside another.
    scan.files.sort_unstable_by(|a, b| (b.modified, b.path.as_os_str()).cmp(&(a.modified, a.path.as_os_str())));
    scan.files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
    scan
}

impl Scan {
    fn walk(&mut self, folder: &Path, site: usize, depth: usize, entering: &mut dyn FnMut(&Path)) {
        entering(folder);
        let entries = match std::fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => return self.problems.push(unreadable(folder, &error)),
        };
        for entry in entries.flatten() {
            let (path, is_link) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_symlink()));
            match if is_link { path.metadata() } else { entry.metadata() } {
                Ok(file) if file.is_dir() && depth < DEEPEST => self.walk(&path, site, depth + 1, entering),
                Ok(file) => self.files.extend(Found::described(path, site, &file)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => self.problems.push(unreadable(&path, &error)),
            }
        }
    }
}

pub fn unreadable(path: &Path, error: &std::io::Error) -> String {
    format!("{} is left out, because it cannot be read: {error}", path.display())
}
