//! What the worktree is known to hold: the base, and each file that has been read since.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::base::{Base, Blob, Entry, bytes};
use super::content::{self, Content, Stamp};
use super::listing;
use super::rules::{IGNORE_FILE, Rules};
use crate::evidence::{Change, Churn, Known, SafeText};

pub struct Tree {
    pub root: PathBuf,
    pub rules: Rules,
    base: Base,
    /// None stands for a deleted file of the base.
    known: BTreeMap<PathBuf, Option<Content>>,
    changed_files: u64,
}

/// A fresh reading of a path beside the one before it.
pub struct Reading {
    pub now: Option<Content>,
    before: Before,
    is_in_base: bool,
}

enum Before {
    Absent,
    /// As in the base, and never read.
    Untouched(Option<(u64, Stamp)>),
    Read(Content),
}

pub enum Look {
    Read(Reading),
    Churn(Churn),
    Unreadable,
}

#[derive(Default)]
pub struct Survey {
    /// Paths that may not hold what they are known to hold.
    pub suspects: Vec<PathBuf>,
    /// Folders that were not entered.
    pub churn_folders: Vec<(PathBuf, Churn)>,
}

impl Tree {
    pub fn open(worktree: &Path, base_commit: &str, scratch: File) -> io::Result<Self> {
        let root = worktree.canonicalize()?;
        let base = Base::list(&root, base_commit, scratch)?;
        let rules = Rules::new(&root, &listing::exclude_files(&root));
        Ok(Self { root, rules, base, known: BTreeMap::new(), changed_files: 0 })
    }

    pub fn changed_files(&self) -> u64 {
        self.changed_files
    }

    pub fn has_read(&self, path: &Path) -> bool {
        self.known.contains_key(path)
    }

    /// When `path` last changed or, if it is gone, when the folder around it did.
    pub fn last_touched(&self, path: &Path) -> Option<Stamp> {
        path.ancestors().find_map(|path| fs::symlink_metadata(self.root.join(path)).ok()).map(|found| Stamp::of(&found))
    }

    pub fn look(&self, path: &Path, patience: Duration) -> Look {
        let entry = self.base.get(path);
        if entry.is_none()
            && let Some(reason) = self.rules.churn(&self.base, path, false)
        {
            return Look::Churn(reason);
        }
        let blob = entry.and_then(|entry| entry.blob);
        let before = match (self.known.get(path), &blob) {
            (Some(Some(content)), _) => Before::Read(*content),
            (None, Some(blob)) => Before::Untouched(blob.checkout),
            (Some(None), _) | (None, None) => Before::Absent,
        };
        content::read(&self.root.join(path), blob.as_ref(), patience)
            .map_or(Look::Unreadable, |now| Look::Read(Reading { now, before, is_in_base: blob.is_some() }))
    }

    pub fn record(&mut self, path: &Path, reading: &Reading) {
        let differs = |content: Option<Content>| content.map_or(reading.is_in_base, |content| !content.is_base);
        let earlier = match reading.now {
            None if !reading.is_in_base => self.known.remove(path),
            now => self.known.insert(path.into(), now),
        };
        self.changed_files += u64::from(differs(reading.now));
        self.changed_files -= u64::from(earlier.is_some_and(differs));
    }

    /// Compares a folder with what is known, by name and stamp: no file is read.
    /// `enter` is called before a folder is listed, so that a watch set there leaves no gap.
    pub fn survey(&mut self, top: &Path, mut enter: impl FnMut(&Path)) -> Survey {
        let mut survey = Survey::default();
        // The walk goes in the table's order, so one pass over both finds what is new and what is missing.
        let mut tracked = self.base.under(top).peekable();
        let top_path = self.root.join(top);
        let is_there = content::is_direct(&top_path) && top_path.is_dir();
        let mut unvisited = Vec::from_iter(is_there.then(|| Found::folder(top)));
        let known = &self.known;
        let is_suspect = |path: &Path, blob: Option<&Blob>, now: Option<(u64, Stamp)>| match (known.get(path), blob) {
            (Some(content), _) => content.map(|content| (content.len, content.stamp)) != now,
            (None, Some(blob)) => now.is_none() || blob.checkout != now,
            (None, None) => now.is_some(),
        };
        let missing = |Entry { path, blob }| is_suspect(&path, blob.as_ref(), None).then_some(path);
        while let Some(Found { key, file }) = unvisited.pop() {
            let passed = std::iter::from_fn(|| tracked.next_if(|entry| bytes(&entry.path) < bytes(&key)));
            survey.suspects.extend(passed.filter_map(missing));
            if file.is_some() {
                let entry = tracked.next_if(|entry| bytes(&entry.path) == bytes(&key));
                let blob = entry.as_ref().and_then(|entry| entry.blob.as_ref());
                let counts = || entry.is_some() || self.rules.churn(&self.base, &key, false).is_none();
                if is_suspect(&key, blob, file) && counts() {
                    survey.suspects.push(key);
                }
                continue;
            }
            let folder = key.components().as_path();
            let holds_tracked = tracked.peek().is_some_and(|entry| bytes(&entry.path).starts_with(bytes(&key)));
            if let Some(reason) = (!holds_tracked).then(|| self.rules.churn(&self.base, folder, true)).flatten() {
                survey.churn_folders.push((folder.into(), reason));
                continue;
            }
            enter(folder);
            let inside = list(&self.root, folder);
            if self.rules.has_ignore_file(folder) || inside.iter().any(|found| found.key.ends_with(IGNORE_FILE)) {
                self.rules.reload(folder);
            }
            unvisited.extend(inside);
        }
        survey.suspects.extend(tracked.filter_map(missing));
        self.review_untracked(top, &mut survey);
        survey
    }

    /// The walk does not come across an untracked file that has since been deleted or ignored.
    fn review_untracked(&mut self, top: &Path, survey: &mut Survey) {
        let inside = self.known.range::<Path, _>((Bound::Excluded(top), Bound::Unbounded));
        let mut now_churn = Vec::new();
        for (path, _) in inside.take_while(|(path, _)| path.starts_with(top)).filter(|(_, content)| content.is_some()) {
            let full = self.root.join(path);
            if self.rules.churn(&self.base, path, false).is_some() && self.base.get(path).is_none() {
                now_churn.push(path.clone());
            } else if !(full.parent().is_some_and(content::is_direct) && full.symlink_metadata().is_ok_and(is_kept)) {
                survey.suspects.push(path.clone());
            }
        }
        for path in now_churn {
            self.known.remove(&path);
            self.changed_files -= 1;
        }
    }
}

fn is_kept(found: fs::Metadata) -> bool {
    found.is_file() || found.is_symlink()
}

struct Found {
    /// A folder's path ends in a slash, which is how git sorts it.
    key: PathBuf,
    /// None for a folder.
    file: Option<(u64, Stamp)>,
}

impl Found {
    fn folder(path: &Path) -> Self {
        Self { key: path.join(""), file: None }
    }
}

/// Last first, for a stack.
fn list(root: &Path, folder: &Path) -> Vec<Found> {
    let describe = |entry: fs::DirEntry| {
        let path = folder.join(entry.file_name());
        if entry.file_type().ok()?.is_dir() {
            return Some(Found::folder(&path));
        }
        let found = entry.metadata().ok()?;
        let file = Some((found.len(), Stamp::of(&found)));
        is_kept(found).then_some(Found { key: path, file })
    };
    let mut inside: Vec<_> =
        fs::read_dir(root.join(folder)).into_iter().flatten().flatten().filter_map(describe).collect();
    inside.sort_unstable_by(|a, b| bytes(&b.key).cmp(bytes(&a.key)));
    inside
}

impl Reading {
    pub fn is_change(&self) -> bool {
        match (&self.before, self.now) {
            (Before::Absent, now) => now.is_some(),
            (_, None) => true,
            (Before::Untouched(_), Some(now)) => !now.is_base,
            (Before::Read(before), Some(now)) => before.digest != now.digest,
        }
    }

    /// False when a notice only tells of a write that was read already.
    pub fn was_rewritten(&self) -> bool {
        self.now.is_some_and(|now| self.len_and_stamp_before() != Some((now.len, now.stamp)))
    }

    pub fn appeared_or_vanished(&self) -> bool {
        matches!(self.before, Before::Absent) != self.now.is_none()
    }

    pub fn may_have_shrunk(&self) -> bool {
        self.byte_delta().is_none_or(|delta| delta < 0)
    }

    pub fn change(&self, path: &Path, changed_files: u64) -> Change {
        Change {
            path: SafeText::label(&path.to_string_lossy()),
            byte_delta: self.byte_delta().into(),
            digest: Known::from(self.now).map(|now| SafeText::new(&content::hex(&now.digest))),
            writes: 1,
            changed_files,
        }
    }

    fn byte_delta(&self) -> Option<i64> {
        let before = if matches!(self.before, Before::Absent) { 0 } else { self.len_and_stamp_before()?.0 };
        self.now.map_or(0, |now| now.len).checked_signed_diff(before)
    }

    fn len_and_stamp_before(&self) -> Option<(u64, Stamp)> {
        match self.before {
            Before::Absent => None,
            Before::Untouched(checkout) => checkout,
            Before::Read(content) => Some((content.len, content.stamp)),
        }
    }
}
