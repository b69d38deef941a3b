//! Makes the list of watched sessions from the index and from who holds them.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::cache::{Cache, FileId};
use super::glance::{Follower, Glance};
use super::index::{Family, Index, Indexed, Progress};
use super::ledger::Ledger;
use super::new_lines::Bookmark;
use super::presence::{Hold, Holder, Survey};
use super::{Presence, Sum, Turn, Watched, take_up};
use crate::agents::{Agent, Identity, Status, TallyKind};
use crate::evidence::{Known, Moment, SafeText};
use crate::home::Home;
use crate::progress::Phase;

/// Beside the live sessions, this many of the most recently written are listed.
pub const MOST_LISTED: usize = 100;

pub struct Listed {
    /// Newest first, by when they began, so that a row keeps its place.
    pub sessions: Vec<Watched>,
    /// How many older ones there are.
    pub left_out: usize,
    pub problems: Vec<String>,
}

pub fn list(home: &Home) -> Result<Listed> {
    list_up_to(home, MOST_LISTED, &())
}

pub fn list_up_to(home: &Home, most: usize, progress: &dyn Progress) -> Result<Listed> {
    Cache::with(home, |cache| {
        let mut index = Index::new();
        index.catch_up(cache, progress)?;
        let families = index.families();
        Lister::new(home).list(cache, &index, &families, &survey_all(&index, &families), most)
    })
}

pub fn survey(index: &Index, families: &[Family], site: usize) -> Survey {
    Survey::of(&index.sites[site], &families.iter().filter(|family| family.site == site).collect::<Vec<_>>())
}

pub fn survey_all(index: &Index, families: &[Family]) -> Vec<Survey> {
    (0..index.sites.len()).map(|site| survey(index, families, site)).collect()
}

/// A session before its files are looked at.
pub struct Candidate<'a> {
    pub agent: &'static Agent,
    pub identity: &'a Identity,
    pub family: Option<&'a Family<'a>>,
    pub hold: Option<&'a Hold>,
}

impl Candidate<'_> {
    fn holder(&self) -> Option<&Holder> {
        if let Some(Hold::By(holder)) = self.hold { Some(holder) } else { None }
    }

    fn newest(&self, time: fn(&Indexed) -> SystemTime) -> Option<SystemTime> {
        self.family?.own_file().map(time)
    }
}

/// What a session's files add up to, and how far each had been read for that.
#[derive(Clone, Default)]
struct Summed {
    of: Vec<Bookmark>,
    usage: Sum,
    model: Known<SafeText>,
    last_response_ms: Option<i64>,
}

/// Remembers what it worked out, so that listing again costs only what has changed.
pub struct Lister {
    home: Home,
    worktrees: [PathBuf; 2],
    followers: HashMap<FileId, Follower>,
    glances: HashMap<FileId, Glance>,
    sums: HashMap<FileId, Summed>,
    repos: HashMap<PathBuf, Known<SafeText>>,
}

impl Lister {
    pub fn new(home: &Home) -> Self {
        // Agents record their folder with links resolved.
        let roots = [home.root.clone(), home.root.canonicalize().unwrap_or_else(|_| home.root.clone())];
        Self {
            home: home.clone(),
            worktrees: roots.map(|root| root.join("worktrees")),
            followers: HashMap::new(),
            glances: HashMap::new(),
            sums: HashMap::new(),
            repos: HashMap::new(),
        }
    }

    /// Every session that belongs to no task.
    pub fn candidates<'a>(&self, index: &Index, families: &'a [Family], surveys: &'a [Survey]) -> Vec<Candidate<'a>> {
        let mut candidates = Vec::new();
        for (at, (site, survey)) in index.sites.iter().zip(surveys).enumerate() {
            let mut with_file = HashSet::new();
            for family in families.iter().filter(|family| family.site == at) {
                let Some(identity) = family.identity.filter(|identity| !identity.subagent) else { continue };
                with_file.insert(&identity.id);
                candidates.push(Candidate {
                    agent: site.agent,
                    identity,
                    family: Some(family),
                    hold: survey.hold(&identity.id),
                });
            }
            for (_, hold) in survey.holds.iter().filter(|(id, _)| !with_file.contains(id)) {
                if let Hold::By(Holder { registered: Some(identity), .. }) = hold {
                    candidates.push(Candidate { agent: site.agent, identity, family: None, hold: Some(hold) });
                }
            }
        }
        let taken = take_up::taken(&self.home);
        let in_worktree = |folder: &Path| self.worktrees.iter().any(|root| folder.starts_with(root));
        candidates.retain(|candidate| {
            let Identity { id, folder, hosted, .. } = candidate.identity;
            let is_tasks = (*hosted && in_worktree(folder))
                || (!taken.is_empty() && taken.contains(&take_up::claim_name(candidate.agent, id)));
            // Someone has opened it again by hand, somewhere else.
            !is_tasks
                || candidate.holder().and_then(|holder| holder.folder.as_deref()).is_some_and(|at| !in_worktree(at))
        });
        candidates
    }

    pub fn list(
        &mut self,
        cache: &Cache,
        index: &Index,
        families: &[Family],
        surveys: &[Survey],
        most: usize,
    ) -> Result<Listed> {
        use std::cmp::Reverse;
        let mut candidates = self.candidates(index, families, surveys);
        candidates.sort_by_cached_key(|it| Reverse((it.holder().is_some(), it.newest(|file| file.found.modified))));
        let kept = candidates.iter().filter(|it| it.holder().is_some()).count().saturating_add(most);
        let left_out = candidates.len().saturating_sub(kept);
        candidates.truncate(kept);
        // One that has no file yet is the newest of all.
        candidates.sort_by_cached_key(|it| (it.newest(|file| file.found.created).map(Reverse), &it.identity.id));
        let sessions = candidates.iter().map(|candidate| self.row(cache, candidate)).collect::<Result<_>>()?;
        let held: HashSet<FileId> =
            candidates.iter().filter(|it| it.hold.is_some()).filter_map(|it| Some(it.family?.own_file()?.id)).collect();
        self.followers.retain(|file, _| held.contains(file));
        Ok(Listed { sessions, left_out, problems: index.problems.clone() })
    }

    fn row(&mut self, cache: &Cache, candidate: &Candidate) -> Result<Watched> {
        let (glance, summed) = match candidate.family.and_then(|family| Some((family, family.own_file()?))) {
            Some((family, file)) => (self.glance(cache, candidate.agent, file)?, self.summed(cache, family, file.id)?),
            None => Default::default(),
        };
        let holder = candidate.holder();
        let status = holder.and_then(|holder| holder.status.get());
        let turn = match (status, glance.turn.get()) {
            (Some(Status::Busy | Status::WaitingForUser), _) => Some(Turn::Unfinished),
            // The file holds a turn that an earlier process never finished.
            (Some(Status::Idle), Some(Turn::Unfinished)) => Some(Turn::Aborted),
            (_, turn) => turn,
        };
        let tool = glance.tool.filter(|_| holder.is_some() && turn == Some(Turn::Unfinished));
        let folder =
            holder.and_then(|holder| holder.registered.as_ref()).unwrap_or(candidate.identity).folder.as_path();
        if !self.repos.contains_key(folder) {
            self.repos.insert(folder.into(), cache.repo_of(folder)?.as_deref().map(SafeText::path).into());
        }
        Ok(Watched {
            id: candidate.identity.id.clone(),
            agent: SafeText::new(candidate.agent.name),
            agent_title: SafeText::new(candidate.agent.title),
            folder: SafeText::path(folder),
            repo: self.repos[folder].clone(),
            model: summed.model,
            presence: match candidate.hold {
                Some(Hold::By(_)) => Known::Is(Presence::Live),
                Some(Hold::Maybe) => Known::Unknown,
                None if turn == Some(Turn::Unfinished) => Known::Is(Presence::Died),
                None => Known::Is(Presence::Ended),
            },
            pid: holder.map(|holder| holder.process.pid).into(),
            phase: match (status, &tool) {
                (Some(Status::WaitingForUser), _) => Phase::WaitingUser,
                (_, Some((phase, _))) => *phase,
                _ => Phase::Unknown,
            },
            turn: turn.into(),
            tool: tool.map(|(_, name)| name),
            last_activity: glance.last_activity_ms.max(summed.last_response_ms).map(Moment::recorded).into(),
            usage: summed.usage,
            skipped_lines: candidate.family.iter().flat_map(|it| &it.files).map(|file| file.facts.skipped_lines).sum(),
        })
    }

    fn glance(&mut self, cache: &Cache, agent: &Agent, file: &Indexed) -> Result<Glance> {
        let is_current = |glance: &Glance| glance.bookmark == file.facts.bookmark;
        if let Some(glance) = self.glances.get(&file.id).filter(|glance| is_current(glance)) {
            return Ok(glance.clone());
        }
        let glance = match cache.glance(file.id)?.filter(is_current) {
            Some(saved) => saved,
            // A file that has just gone proves nothing.
            None => self
                .follow(agent, file)
                .map_or(Ok(Glance::default()), |it| cache.save_glance(file.id, &it).map(|()| it))?,
        };
        self.glances.insert(file.id, glance.clone());
        Ok(glance)
    }

    fn follow(&mut self, agent: &Agent, indexed: &Indexed) -> std::io::Result<Glance> {
        let (file, end) = (File::open(&indexed.found.path)?, indexed.facts.bookmark.offset);
        let follower = match self.followers.remove(&indexed.id).filter(|follower| follower.can_reach(&file, end)) {
            Some(mut follower) => follower.advance(&file, end).map(|()| follower)?,
            None => Follower::start(agent, &file, end)?,
        };
        Ok(self.followers.entry(indexed.id).insert_entry(follower).get().glance())
    }

    fn summed(&mut self, cache: &Cache, family: &Family, own: FileId) -> Result<Summed> {
        let of: Vec<Bookmark> = family.files.iter().map(|file| file.facts.bookmark).collect();
        if let Some(summed) = self.sums.get(&own).filter(|summed| summed.of == of) {
            return Ok(summed.clone());
        }
        let (entries, mut usage) = (family.entries(cache)?, Sum::default());
        Ledger::default().count_session(&entries, &mut |charge| usage.add(&charge, true));
        let responses = || entries.iter().rev().filter(|entry| entry.kind == TallyKind::Response);
        let model = responses().filter(|entry| !entry.of_subagent).find_map(|entry| entry.model.as_deref()).cloned();
        let last_response_ms = responses().next().map(|entry| entry.at_ms).filter(|at_ms| *at_ms != 0);
        let summed = Summed { of, usage, model: model.into(), last_response_ms };
        self.sums.insert(own, summed.clone());
        Ok(summed)
    }
}
