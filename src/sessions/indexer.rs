//! The indexer process: it follows the session files and publishes the list for as long as a viewer needs it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};

use super::cache::Cache;
use super::index::Index;
use super::listing::{Lister, MOST_LISTED, survey, survey_all};
use super::places::{self, Found, Scan};
use super::presence::{Hold, Survey};
use super::{Watched, watcher};
use crate::home::Home;
use crate::platform::{self, FolderWatcher, Notice};

pub const INDEXER: &str = "indexer";
/// How often it looks for what no notice tells: a process that died, a folder that was made.
const TICK: Duration = Duration::from_secs(1);
/// A process that is known only by its name can start without touching any file.
const SURVEY_EVERY: Duration = Duration::from_secs(30);
/// After a round, further changes gather for this many times as long as it took.
const REST_FACTOR: u32 = 4;
const LONGEST_REST: Duration = Duration::from_millis(80);
/// A first index lists this many of the newest files before it reads any of them whole.
const FIRST_FILES: usize = 32;

/// What must be looked at again.
#[derive(Default)]
struct Due {
    everything: bool,
    files: HashSet<(usize, PathBuf)>,
    surveys: HashSet<usize>,
}

struct Watch {
    site: usize,
    holds_sessions: bool,
    /// `None` while the folder is missing, or when watches have run out and it has to be polled.
    watcher: Option<FolderWatcher>,
}

struct Indexer {
    home: Home,
    index: Index,
    lister: Lister,
    surveys: Vec<Survey>,
    watches: HashMap<PathBuf, Watch>,
    cache_edition: u32,
    published: Option<Vec<Watched>>,
}

/// Runs until stdin closes, which it does when the viewer that started it ends.
pub fn serve(home: &Home) -> Result<()> {
    // An unfinished transaction is rolled back, so it can leave at any moment.
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(0)
    });
    let mut indexer = Indexer {
        home: home.clone(),
        index: Index::new(),
        lister: Lister::new(home),
        surveys: Vec::new(),
        watches: HashMap::new(),
        cache_edition: 0,
        published: None,
    };
    if !watcher::published(home).exists() {
        indexer.list_newest()?;
    }
    let (mut due, mut ticked, mut surveyed) =
        (Due { everything: true, ..Due::default() }, Instant::now(), Instant::now());
    loop {
        if due.everything || !due.files.is_empty() || !due.surveys.is_empty() {
            let started = Instant::now();
            indexer.round(&std::mem::take(&mut due))?;
            std::thread::sleep((started.elapsed() * REST_FACTOR).min(LONGEST_REST));
        }
        indexer.wait(TICK.saturating_sub(ticked.elapsed()), &mut due);
        if ticked.elapsed() >= TICK {
            ticked = Instant::now();
            indexer.look_around(&mut due);
        }
        if surveyed.elapsed() >= SURVEY_EVERY {
            surveyed = Instant::now();
            due.surveys.extend(0..indexer.surveys.len());
        }
    }
}

impl Indexer {
    fn list_newest(&mut self) -> Result<()> {
        let mut scan = places::scan(&self.index.sites, &mut |_, _| {});
        scan.files.truncate(FIRST_FILES);
        let cache = Cache::throw_away()?;
        self.index.skim(&cache, scan.files)?;
        let families = self.index.families();
        let surveys = survey_all(&self.index, &families);
        self.publish(Lister::new(&self.home).list(&cache, &self.index, &families, &surveys, MOST_LISTED)?.sessions)
    }

    fn round(&mut self, due: &Due) -> Result<()> {
        let sessions = Cache::with(&self.home.clone(), |cache| {
            let is_new_cache = std::mem::replace(&mut self.cache_edition, cache.edition()?) != self.cache_edition;
            if is_new_cache {
                self.lister = Lister::new(&self.home);
            }
            // A file that is gone calls for a whole scan, which forgets it.
            let found: Option<Vec<Found>> =
                due.files.iter().map(|(site, path)| Found::at(path.clone(), *site)).collect();
            let found = found.filter(|_| !due.everything && !is_new_cache);
            let everything = found.is_none();
            match found {
                Some(found) => self.index.update(cache, found, &())?,
                None => {
                    let scan = self.scan_and_watch();
                    self.index.replace(cache, scan, &())?;
                }
            }
            let families = self.index.families();
            if everything {
                self.surveys = survey_all(&self.index, &families);
            } else {
                // A session that is written to has a process, which the last survey may have been too early for.
                let lacks_holder = |(site, path): &&(usize, PathBuf)| {
                    let identity = self.index.files.get(path.as_os_str()).and_then(|file| file.facts.identity.as_ref());
                    identity.is_some_and(|it| !matches!(self.surveys[*site].hold(&it.id), Some(Hold::By(_))))
                };
                let sites = due.files.iter().filter(lacks_holder).map(|(site, _)| site).chain(&due.surveys);
                for site in sites.copied().collect::<HashSet<_>>() {
                    self.surveys[site] = survey(&self.index, &families, site);
                }
            }
            Ok((self.lister.list(cache, &self.index, &families, &self.surveys, MOST_LISTED)?.sessions, everything))
        });
        let (sessions, read_everything) = sessions?;
        self.publish(sessions)?;
        if read_everything {
            platform::release_memory();
        }
        Ok(())
    }

    fn publish(&mut self, sessions: Vec<Watched>) -> Result<()> {
        if self.published.as_ref() != Some(&sessions) {
            watcher::publish(&self.home, &sessions)?;
            self.published = Some(sessions);
        }
        Ok(())
    }

    fn scan_and_watch(&mut self) -> Scan {
        for (at, site) in self.index.sites.iter().enumerate() {
            for root in site.places.sessions.iter().chain(site.life_folder()) {
                let holds_sessions = Some(root) != site.life_folder();
                let watch =
                    self.watches.entry(root.clone()).or_insert(Watch { site: at, holds_sessions, watcher: None });
                watch.watcher =
                    root.is_dir().then(|| watch.watcher.take().or_else(|| FolderWatcher::new(root).ok())).flatten();
                watch.add(Path::new(""));
            }
        }
        places::scan(&self.index.sites, &mut |root, folder| {
            if let Some((watch, inside)) = self.watches.get_mut(root).zip(folder.strip_prefix(root).ok()) {
                watch.add(inside);
            }
        })
    }

    fn wait(&mut self, timeout: Duration, due: &mut Due) {
        let watchers = self.watches.values().filter_map(|watch| watch.watcher.as_ref());
        let mut ready: Vec<PollFd> = watchers.map(|watcher| PollFd::new(watcher, PollFlags::IN)).collect();
        // An interrupted wait only makes the loop look again.
        if !poll(&mut ready, timeout.try_into().ok().as_ref()).is_ok_and(|count| count > 0) {
            return;
        }
        for (root, Watch { site, holds_sessions, watcher }) in &mut self.watches {
            let Some(watcher) = watcher else { continue };
            watcher.drain(|notice| match notice {
                _ if !*holds_sessions => due.surveys.extend([*site]),
                Notice::File(path, _) if places::is_session_file(&path) => {
                    due.files.insert((*site, root.join(path)));
                }
                Notice::File(..) => {}
                Notice::Folder(_) | Notice::Overflow => due.everything = true,
            });
        }
    }

    fn look_around(&self, due: &mut Due) {
        due.everything |= self.watches.iter().any(|(root, watch)| root.is_dir() != watch.watcher.is_some());
        let lost_one = |survey: &Survey| survey.processes.iter().any(|process| !process.is_alive());
        due.surveys.extend((0..self.surveys.len()).filter(|site| lost_one(&self.surveys[*site])));
    }
}

impl Watch {
    fn add(&mut self, folder: &Path) {
        // The trailing slash makes a folder that is a link count as what it leads to.
        self.watcher.take_if(|watcher| watcher.watch(&folder.join("")).is_err());
    }
}
