//! Ends every process of a task, and proves that none is left.

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::{Marker, Process, system};
use crate::evidence::SafeText;

/// SIGKILL cannot be refused, but a process may be stuck in the kernel or belong to another user.
const KILL_WAIT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FenceReport {
    /// How many processes were signalled.
    pub ended: usize,
    /// Shared daemons and other tasks that the task started. Their descendants are spared with them.
    pub spared: Vec<Listed>,
    /// The system cannot prove that every process was found.
    pub best_effort: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub pid: i32,
    pub name: SafeText,
}

#[derive(Debug, thiserror::Error)]
pub enum Unkillable {
    #[error("these processes outlived SIGKILL: {}", describe(.0))]
    Survivors(Vec<Listed>),
    #[error("processes cannot be listed, so none is proven gone: {0}")]
    Unlisted(#[from] io::Error),
}

fn describe(processes: &[Listed]) -> String {
    processes.iter().map(|Listed { pid, name }| format!("{name} ({pid})")).collect::<Vec<_>>().join(", ")
}

/// Sends SIGTERM, and SIGKILL after `grace`. Blocks until a scan finds nothing of the task.
pub fn fence(marker: &Marker, spare: &[String], grace: Duration) -> Result<FenceReport, Unkillable> {
    let began = Instant::now();
    let mut killing_since = None;
    // Remembered, since a process that is ours only by descent loses that proof when its parent dies.
    let mut signalled = HashSet::new();
    let mut pause = FIRST_PAUSE;
    loop {
        let Census { own, spared } = Census::take(*marker, spare, &signalled)?;
        if own.is_empty() {
            let spared = spared.iter().map(listed).collect();
            return Ok(FenceReport { ended: signalled.len(), spared, best_effort: !system::marks_are_proof() });
        }
        if killing_since.is_some_and(|since: Instant| since.elapsed() > KILL_WAIT) {
            return Err(Unkillable::Survivors(own.iter().map(listed).collect()));
        }
        if killing_since.is_none() && began.elapsed() >= grace {
            (killing_since, pause) = (Some(Instant::now()), FIRST_PAUSE);
        }
        for process in &own {
            let is_new = signalled.insert((process.pid, process.started));
            if killing_since.is_some() {
                system::signal(process, &[Signal::KILL]);
            } else if is_new {
                // A stopped process handles SIGTERM only once it runs again.
                system::signal(process, &[Signal::TERM, Signal::CONT]);
            }
        }
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// How many live processes the task has, its agent included and the built-in shared daemons left out.
pub fn own_processes(marker: &Marker) -> usize {
    Census::take(*marker, &[], &HashSet::new()).map_or(0, |census| census.own.len())
}

fn listed(process: &Process) -> Listed {
    Listed { pid: process.pid, name: SafeText::label(&system::command_line(process.pid).name) }
}

#[derive(Default)]
struct Census {
    /// Parents come before their children, so that none sees a child die and starts another.
    own: Vec<Process>,
    spared: Vec<Process>,
}

impl Census {
    fn take(marker: Marker, spare: &[String], known: &HashSet<(i32, u64)>) -> io::Result<Self> {
        let mut census = Self::default();
        let listed: Table = system::processes()?.into_iter().map(|p| (p.pid, p)).collect();
        let this_and_ancestors: HashSet<_> = line(&listed, std::process::id().cast_signed()).map(|p| p.pid).collect();
        let table: Table = listed.values().map(|p| (p.pid, Process { parent: forebear(&listed, p), ..*p })).collect();
        let mut children = HashMap::<_, Vec<_>>::new();
        for process in table.values() {
            children.entry(process.parent).or_default().push(*process);
        }
        let is_proven = |p: &Process| {
            !this_and_ancestors.contains(&p.pid) && (p.marker == Some(marker) || known.contains(&(p.pid, p.started)))
        };
        let is_topmost = |p: &&Process| is_proven(p) && !line(&table, p.parent).any(is_proven);
        let mut pending: Vec<_> = table.values().filter(is_topmost).copied().collect();
        while let Some(process) = pending.pop() {
            let is_other_task = process.marker.is_some_and(|mark| mark != marker);
            if is_other_task || system::command_line(process.pid).is_shared_daemon(spare) {
                census.spared.push(process);
            } else if !this_and_ancestors.contains(&process.pid) {
                census.own.push(process);
                let born_later = |child: &Process| child.started >= process.started;
                pending.extend(children.remove(&process.pid).into_iter().flatten().filter(born_later));
            }
        }
        Ok(census)
    }
}

type Table = HashMap<i32, Process>;

/// A process and its ancestors. Bounded, because a table read over time can hold a loop through a reused pid.
fn line(table: &Table, pid: i32) -> impl Iterator<Item = &Process> {
    std::iter::successors(table.get(&pid), |process| table.get(&process.parent)).take(table.len())
}

/// The parent or, for an orphan, the leader of its session, from which it must descend.
fn forebear(table: &Table, process: &Process) -> i32 {
    let is_adopted = table.get(&process.parent).is_some_and(|parent| parent.session != process.session);
    let leader = process.session.filter(|leader| is_adopted && *leader != process.pid && table.contains_key(leader));
    leader.unwrap_or(process.parent)
}
