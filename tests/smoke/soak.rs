//! Many agents at once under seeded faults. `scripts/soak` sets the size and the seed.
//!
//! Each agent notes every file that it has written in a ledger outside its worktree, and its usage in its
//! own session file. Those two are the truth that the store and the branches are held to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};
use worktend::evidence::{Event, LifecycleEvent, ObservedEvent, ObserverHealth};
use worktend::home::Home;
use worktend::store::Reader;

use crate::namespace::Namespace;
use crate::support::{World, kill, text};
use crate::terminal::Terminal;

const FAULT_GAP: Duration = Duration::from_millis(500);
/// Twenty deltas at this pace make a round.
const PACE_MS: u64 = 200;
/// The task whose worktree is deleted.
const UPROOTED: usize = 2;
/// What a process may gain between its first third and its last, beyond a quarter.
const MEMORY_SLACK_KIB: u64 = 1024;
const LARGEST_WAL_BYTES: u64 = 64 << 20;

fn setting(name: &str) -> u64 {
    std::env::var(name).ok().and_then(|value| value.parse().ok()).unwrap_or_else(|| panic!("{name} must be a number"))
}

fn name(task: usize) -> String {
    format!("t{task:03}")
}

/// These tasks flood and are never killed, so that a leak in their supervisors has the whole run to show.
fn is_spared(task: usize) -> bool {
    task % 10 == 1
}

struct Dice(blake3::OutputReader);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        let mut bytes = [0; 4];
        self.0.fill(&mut bytes);
        u32::from_le_bytes(bytes) as usize % bound
    }
}

fn script(world: &World, task: usize, secs: u64) -> String {
    let mut script = format!("usage {} {task} 7 3\npace {PACE_MS}\n", 100 + task);
    for round in 0..secs * 1000 / (20 * PACE_MS) {
        let (file, ledger) = (format!("d{round}/f.txt"), format!("\"$LEDGERS/{task}\""));
        let _ = writeln!(script, "bash mkdir d{round} && echo {round} > {file} && echo {file} >> {ledger}");
        if is_spared(task) && round % 4 == 0 {
            let _ = writeln!(script, "pace 0\nstream 10000\nbash yes | head -c 1000000\npace {PACE_MS}");
        }
        script.push_str("think one two three four five\nstream 15\n");
    }
    script + &format!("until {}", json!(world.root.join("finish")))
}

struct Soak {
    world: World,
    agents: usize,
    dice: Dice,
    /// How often each fault struck.
    struck: BTreeMap<&'static str, usize>,
}

impl Soak {
    fn pids(&self, role: &str, task: usize) -> Vec<i32> {
        let home = self.world.home.display();
        self.world.programs(&match role {
            "agent" => format!("--session {home}/sessions/{task}/"),
            _ => format!("worktend {role} {home} {task} "),
        })
    }

    fn strike(&mut self) {
        let faults = ["agent", "agent", "agent", "supervisor", "supervisor", "keeper", "keeper supervisor", "screen"];
        let (fault, task) = (faults[self.dice.below(faults.len())], 1 + self.dice.below(self.agents));
        let victims: Vec<_> = match fault {
            "screen" => {
                let mut screen = Terminal::spawn(self.world.command(&[]), 100, 30);
                screen.see(&name(self.agents));
                screen.signal(Signal::KILL);
                assert_eq!(screen.exit_code(), None);
                vec![None]
            }
            _ if is_spared(task) => return,
            _ => fault.split(' ').flat_map(|role| self.pids(role, task)).map(Some).collect(),
        };
        *self.struck.entry(fault).or_default() += usize::from(!victims.is_empty());
        victims.into_iter().flatten().for_each(kill);
    }

    /// As a user would, on seeing a task with neither keeper nor supervisor.
    fn resume_orphans(&self) -> Vec<Value> {
        let tasks: Vec<Value> = serde_json::from_str(&self.world.ok(&["status", "--json"])).unwrap();
        for orphan in tasks.iter().filter(|task| task["orphaned"] == true) {
            self.world.ok(&["resume", orphan["name"].as_str().unwrap()]);
        }
        tasks
    }

    fn finish(&self) {
        for task in 1..=self.agents {
            self.world.ok(&["say", &name(task), "Wrap up\n#script\npace 0\ntext Finished\n#end"]);
        }
        std::fs::write(self.world.root.join("finish"), "").unwrap();
        let at_rest = |task: &Value| task["summary"].is_object() || task["phase"] == "Stalled";
        let (mut left, mut moved) = (usize::MAX, Instant::now());
        while left > 0 {
            let working: Vec<_> = self.resume_orphans().into_iter().filter(|task| !at_rest(task)).collect();
            if working.len() < left {
                (left, moved) = (working.len(), Instant::now());
            }
            assert!(moved.elapsed() < Duration::from_secs(120), "{left} never came to rest, such as {:#}", working[0]);
            std::thread::sleep(FAULT_GAP);
        }
        self.world.until_no_process();
    }

    /// Checks one task, and returns its stored events.
    fn audit(&self, task: usize) -> Vec<Event> {
        let (world, name) = (&self.world, name(task));
        let status = world.status(&name);
        let story = format!("{status:#}\n{}", text(&world.output(&["logs", &name]).stdout));
        assert_eq!(status["usage"]["total"], world.tokens_in_session_files(task), "{story}");
        let (reader, stored) = Reader::open_at(&Home::at(world.home.clone()), None, &name).unwrap();
        let events: Vec<_> = reader.events(stored.id).unwrap().into_iter().map(|stamped| stamped.event).collect();
        let endings = events.iter().filter(|event| matches!(event, Event::Lifecycle(LifecycleEvent::Ended(_)))).count();
        if task == UPROOTED {
            assert_eq!((endings, &status["reason"]), (0, &json!("worktree-missing")), "{story}");
            assert!(status["safe_command"].is_string(), "{story}");
            return events;
        }
        assert_eq!((endings, &status["phase"]), (1, &json!("Done")), "{story}");
        assert_eq!(status["messages"], json!({"queued": 0, "undelivered": 0}), "{story}");
        assert!(!is_spared(task) || status["watchdog"]["continuations"] == 0, "another's fault struck it: {story}");
        let committed = world.git(&["grep", "--files-with-matches", "[0-9]", &format!("worktend/{name}")]);
        let committed: BTreeSet<_> = committed.lines().filter_map(|line| line.rsplit(':').next()).collect();
        let ledger = std::fs::read_to_string(world.root.join(task.to_string())).unwrap();
        let lost: Vec<_> = ledger.lines().filter(|file| !committed.contains(file)).collect();
        assert!(lost.is_empty(), "lost {lost:?}: {story}");
        events
    }
}

fn private_kib(pid: i32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).expect("a spared process is gone");
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).expect("a spared process has died");
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

#[test]
#[ignore = "run by scripts/soak"]
fn totals_endings_work_and_memory_survive_random_faults() {
    let [agents, secs, seed] = ["SOAK_AGENTS", "SOAK_SECS", "SOAK_SEED"].map(setting);
    let mut world = World::installed();
    world.env.push(("LEDGERS".into(), world.root.clone().into()));
    world.configure(&format!("max_parallel = {agents}\n[watchdog]\nmax_continuations = 9999"));
    let namespace = Namespace::around(&mut world);
    let dice = Dice(blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof());
    let mut soak = Soak { world, agents: agents as usize, dice, struck: BTreeMap::new() };
    let tasks = 1..=soak.agents;
    tasks.clone().for_each(|task| soak.world.start(&name(task), &script(&soak.world, task, secs), &[]));
    tasks.clone().for_each(|task| drop(soak.world.until(&name(task), |task| task["tools"]["last"].is_object())));

    let mut screen = Terminal::spawn(soak.world.command(&[]), 120, 40);
    let spared = tasks.clone().filter(|task| is_spared(*task));
    let supervisors = spared.map(|task| (name(task), soak.pids("supervisor", task)[0]));
    // The peak of each third of the run.
    let mut peaks: Vec<_> = supervisors.chain([("screen".into(), screen.pid())]).map(|who| (who, [0; 3])).collect();
    let (started, mut third, mut wal_bytes) = (Instant::now(), 0, 0);
    for turn in 1.. {
        let now = (started.elapsed().as_secs() * 3 / secs) as usize;
        if std::mem::replace(&mut third, now) != now {
            // No watch can be added during the middle third.
            let limit = format!("echo {} > /proc/sys/user/max_inotify_watches", if now == 1 { 0 } else { i32::MAX });
            namespace.iter().for_each(|namespace| drop(namespace.shell(&soak.world, &limit)));
            if now == 1 {
                let worktree = soak.world.worktree(&name(UPROOTED));
                // Its agent may be writing into it.
                while std::fs::remove_dir_all(&worktree).is_err() && worktree.exists() {}
            }
        }
        if third >= 3 {
            break;
        }
        soak.strike();
        if turn % 10 == 0 {
            soak.resume_orphans();
        }
        peaks.iter_mut().for_each(|((_, pid), peak)| peak[third] = peak[third].max(private_kib(*pid)));
        wal_bytes = wal_bytes.max(soak.world.home.join("store.db-wal").metadata().unwrap().len());
        let next = Instant::now() + FAULT_GAP;
        screen.until("the next fault's time", |_| Instant::now() >= next);
    }
    screen.send("q");
    assert_eq!(screen.exit_code(), Some(0));
    soak.finish();

    println!("{agents} agents for {secs} s, seed {seed}; killed {:?}; WAL at most {wal_bytes} B", soak.struck);
    println!("private KiB at the peak of each third: {peaks:?}");
    let events: Vec<_> = tasks.clone().flat_map(|task| soak.audit(task)).collect();
    let polling = Event::Observed(ObservedEvent::Health(ObserverHealth::Polling));
    let fallbacks = events.iter().filter(|event| **event == polling).count();
    let tokens: u64 = tasks.map(|task| soak.world.tokens_in_session_files(task)).sum();
    println!("{} events, {tokens} tokens, {fallbacks} falls back to polling", events.len());
    assert!(fallbacks > 0 || namespace.is_none(), "inotify was never exhausted");
    assert!(soak.struck.values().filter(|times| **times > 0).count() == 5, "a kind of fault never struck");
    assert!(wal_bytes <= LARGEST_WAL_BYTES);
    for ((who, _), [first, _, last]) in peaks {
        assert!(last <= first + first / 4 + MEMORY_SLACK_KIB, "{who} grew from {first} to {last} KiB");
    }
}
