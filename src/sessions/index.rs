//! Brings the cache up to date with the session files, reading only what is new in each.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::cache::{Cache, Facts, FileId};
use super::entries::{self, Entry};
use super::new_lines::{self, Bookmark};
use super::places::{self, Found, Scan, Site, Stamp};
use crate::agents::{Identity, OnDisk};
use crate::parallel::in_parallel;

/// A file's first rows say whose it is.
const HEAD_BYTES: u64 = 32 << 10;

/// Told how many bytes there are to read, and then of each piece that was.
pub trait Progress: Sync {
    fn expect(&self, _bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
}

/// Tells no one.
impl Progress for () {}

pub struct Indexed {
    pub id: FileId,
    pub found: Found,
    pub facts: Facts,
}

/// The files of one session: its own and its subagents'.
pub struct Family<'a> {
    pub site: usize,
    pub identity: Option<&'a Identity>,
    /// Oldest first.
    pub files: Vec<&'a Indexed>,
}

pub struct Index {
    pub sites: Vec<Site>,
    pub files: HashMap<OsString, Indexed>,
    pub problems: Vec<String>,
}

/// What one file has gained.
struct Gain {
    facts: Facts,
    records: Vec<u8>,
    anew: bool,
}

impl Index {
    pub fn new() -> Self {
        Self { sites: places::sites(), files: HashMap::new(), problems: Vec::new() }
    }

    pub fn catch_up(&mut self, cache: &Cache, progress: &dyn Progress) -> Result<()> {
        let scan = places::scan(&self.sites, &mut |_, _| {});
        self.replace(cache, scan, progress)
    }

    /// Holds exactly the files of the scan afterwards.
    pub fn replace(&mut self, cache: &Cache, scan: Scan, progress: &dyn Progress) -> Result<()> {
        (self.files, self.problems) = (HashMap::with_capacity(scan.files.len()), scan.problems);
        self.update(cache, scan.files, progress)?;
        let seen: HashSet<FileId> = self.files.values().map(|file| file.id).collect();
        cache.forget_deleted(|file| seen.contains(&file))
    }

    pub fn update(&mut self, cache: &Cache, files: Vec<Found>, progress: &dyn Progress) -> Result<()> {
        let mut changed = Vec::new();
        for found in files {
            match cache.facts(&found.path)? {
                Some((id, facts)) if facts.stamp == found.stamp => self.hold(Indexed { id, found, facts }),
                earlier => changed.push((found, earlier.map(|(_, facts)| facts).unwrap_or_default())),
            }
        }
        let unread = |(found, facts): &(Found, Facts)| found.stamp.bytes.saturating_sub(facts.bookmark.offset);
        // The longest go first, so that no thread is left alone with one at the end.
        changed.sort_by_key(|file| std::cmp::Reverse(unread(file)));
        progress.expect(changed.iter().map(unread).sum());

        let readers: Vec<&'static OnDisk> = self.sites.iter().map(|site| site.on_disk).collect();
        let read = |(found, facts): &(Found, Facts)| read_gain(readers[found.site], &found.path, facts, progress);
        in_parallel(&changed, read, |(found, _), gain| {
            match gain {
                Ok(Gain { facts, records, anew }) => {
                    let id = cache.save(&found.path, &facts, &records, anew)?;
                    self.hold(Indexed { id, found: found.clone(), facts });
                }
                Err(error) => {
                    self.files.remove(found.path.as_os_str());
                    let problem =
                        (error.kind() != io::ErrorKind::NotFound).then(|| places::unreadable(&found.path, &error));
                    self.problems.extend(problem.filter(|problem| !self.problems.contains(problem)));
                }
            }
            Ok(())
        })
    }

    /// Learns only whose the files are and where they end, so their usage is Unknown.
    pub fn skim(&mut self, cache: &Cache, files: Vec<Found>) -> Result<()> {
        for found in files {
            let Ok(facts) = read_head(self.sites[found.site].on_disk, &found) else { continue };
            self.hold(Indexed { id: cache.save(&found.path, &facts, &[], false)?, found, facts });
        }
        Ok(())
    }

    fn hold(&mut self, file: Indexed) {
        self.files.insert(file.found.path.clone().into(), file);
    }

    /// Oldest first, so that a fork comes after the session that it was made from.
    pub fn families(&self) -> Vec<Family<'_>> {
        let mut files: Vec<&Indexed> = self.files.values().collect();
        files.sort_unstable_by_key(|file| (file.found.created, file.found.path.as_os_str()));
        let (mut families, mut places) = (Vec::<Family>::new(), HashMap::new());
        for file in files {
            let (site, identity, next) = (file.found.site, file.facts.identity.as_ref(), families.len());
            let place = identity.map_or(next, |identity| *places.entry((site, &identity.id)).or_insert(next));
            match families.get_mut(place) {
                Some(family) => family.files.push(file),
                None => families.push(Family { site, identity, files: vec![file] }),
            }
            if identity.is_some_and(|identity| !identity.subagent) {
                families[place].identity = identity;
            }
        }
        families
    }
}

impl Indexed {
    fn is_subagent(&self) -> bool {
        self.facts.identity.as_ref().is_some_and(|identity| identity.subagent)
    }
}

impl<'a> Family<'a> {
    /// The session's own file, as opposed to a subagent's.
    pub fn own_file(&self) -> Option<&'a Indexed> {
        self.files.iter().copied().filter(|file| !file.is_subagent()).max_by_key(|file| file.found.modified)
    }

    /// In the order in which they were written.
    pub fn entries(&self, cache: &Cache) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        for file in &self.files {
            let models: Vec<_> = file.facts.models.iter().cloned().map(Rc::new).collect();
            cache.each_records(file.id, |records| all.extend(entries::decode(records, &models, file.is_subagent())))?;
        }
        if self.files.len() > 1 {
            all.sort_by_key(|entry| (entry.at_ms, !entry.of_subagent));
        }
        Ok(all)
    }
}

fn read_head(on_disk: &OnDisk, found: &Found) -> io::Result<Facts> {
    let (file, mut tally) = (File::open(&found.path)?, (on_disk.tally)(None));
    new_lines::read(&file, 0..HEAD_BYTES, drop, |line| {
        if tally.identity().is_none() {
            tally.line(line, &mut Vec::new());
        }
    })?;
    let bookmark = Bookmark::at(&file, found.stamp.bytes)?;
    Ok(Facts { bookmark, identity: tally.identity().cloned(), ..Facts::default() })
}

fn read_gain(on_disk: &OnDisk, path: &Path, earlier: &Facts, progress: &dyn Progress) -> io::Result<Gain> {
    let file = File::open(path)?;
    let stamp = Stamp::of(&file.metadata()?);
    // A file that changed without growing was rewritten.
    let grew = stamp.inode == earlier.stamp.inode && stamp.bytes > earlier.stamp.bytes && earlier.bookmark.fits(&file);
    let mut facts = if grew { earlier.clone() } else { Facts::default() };
    let (mut tally, mut tallied, mut records) = ((on_disk.tally)(facts.tally.as_deref()), Vec::new(), Vec::new());
    let each_line = |line: &[u8]| {
        let looks_whole = line.starts_with(b"{") && line.ends_with(b"}");
        facts.skipped_lines += u64::from(!looks_whole || tally.line(line, &mut tallied).is_none());
        tallied.drain(..).for_each(|tallied| entries::encode(tallied, &mut facts.models, &mut records));
    };
    let read = new_lines::read(&file, facts.bookmark.offset..stamp.bytes, |bytes| progress.advance(bytes), each_line)?;
    let facts = Facts {
        stamp,
        bookmark: read.bookmark,
        tally: Some(tally.save()),
        identity: tally.identity().cloned(),
        skipped_lines: facts.skipped_lines + read.overlong_lines,
        models: facts.models,
    };
    Ok(Gain { facts, records, anew: !grew })
}
