//! Every other command and screen action, on a day's work and on ten times as much.

use std::hash::{BuildHasher, RandomState};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::commands::add_history;
use crate::measure::{median_of, ms, pair, time};
use crate::repository::with_files;
use crate::screen::{open, watch_for};
use crate::support::World;
use crate::terminal::{ESC, Terminal};

const RUNS: usize = 5;

type Times = Vec<(String, f64)>;

pub fn run() {
    let seed =
        std::env::var("BENCH_SEED").map_or_else(|_| RandomState::new().hash_one(0), |seed| seed.parse().unwrap());
    eprintln!("note: BENCH_SEED={seed} makes the same text again");
    let [usual, tenfold] = [1, 10].map(|scale| {
        let world = a_days_work(scale, &mut Words(seed));
        [reading(&world), on_screen(&world), changing(&world)].concat()
    });
    usual.iter().zip(tenfold).for_each(|((work, usual), (_, tenfold))| pair(work, *usual, tenfold));
}

struct Words(u64);

impl Words {
    fn lines(&mut self, count: usize) -> String {
        let mut word = |at: usize| {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            format!("{:x}{}", self.0 >> (44 + (self.0 >> 60)), if at % 10 == 9 { "\n" } else { " " })
        };
        (0..count * 10).map(&mut word).collect()
    }
}

/// For each unit of scale: 1,000 files, 200 ended tasks and 3 unmerged ones. The task `wide` has 2,000 lines of
/// answer, 2,000 of log, and 20 files of 100 lines in which one word in sixteen is changed.
fn a_days_work(scale: usize, words: &mut Words) -> World {
    let world = with_files(1000 * scale);
    std::fs::create_dir(world.repo.join("text")).unwrap();
    (0..20 * scale).for_each(|file| std::fs::write(world.repo.join(format!("text/{file}")), words.lines(100)).unwrap());
    world.git(&["add", "--all"]);
    world.commit(".worktend.toml", "max_parallel = 99\n");
    world.ok(&["trust"]);
    add_history(&world, 200 * scale, &["discard", "sample"]);
    for task in 1..3 * scale {
        finished(&world, &format!("open-{task}"));
    }
    let prompt = format!(
        "Do it\n#script\nbash sed -i 's/a / /g' text/*; echo the last line > zz\ntext {}\n#end",
        json!(words.lines(2000 * scale) + "The last word.")
    );
    let (file, verify) = (world.root.join("prompt"), "cat text/*");
    std::fs::write(&file, prompt).unwrap();
    world.ok(&["run", "--name", "wide", "--verify", verify, "--file", file.to_str().unwrap()]);
    world.rest("wide", 0);
    world.until_no_process();
    let recording = include_str!("../../tests/recordings/pi/json-anthropic-tools.jsonl");
    std::fs::write(world.root.join("recording"), recording.repeat(100 * scale)).unwrap();
    world
}

fn finished(world: &World, name: &str) {
    world.start(name, &format!("write {name}.rs fn new() {{}}"), &[]);
    world.rest(name, 0);
}

fn timed(world: &World, args: &[&str]) -> f64 {
    time(world.command(args).stderr(Stdio::null()))
}

fn reading(world: &World) -> Times {
    let commands = [
        "status",
        "status --json",
        "status wide",
        "status wide --json",
        "tui-dump wide",
        "wait wide",
        "output wide",
        "logs wide",
        "path wide",
        "diff wide",
        "diff wide --words",
        "diff wide --stat",
        "diff wide --patch",
        "conflicts",
        "sessions",
        "usage --by task",
        "usage --json",
        "replay --agent pi ../recording",
        "proposals",
        "clean --dry-run",
        "init --dry-run",
        "trust",
        "doctor",
        "completions bash",
    ];
    let measure = |line: &str| median_of(RUNS, |_| timed(world, &line.split(' ').collect::<Vec<_>>()));
    commands
        .map(|line| (format!("`{}`", line.replace(" wide", " TASK").replace("../recording", "FILE")), measure(line)))
        .into()
}

fn changing(world: &World) -> Times {
    let verbs = ["run --detach", "say", "cancel", "resume", "retry", "discard", "merge", "clean"];
    let round = |round: usize| {
        let (name, done) = (format!("held-{round}"), format!("done-{round}"));
        let run = timed(world, &["run", "--detach", "--name", &name, "Wait\n#script\nbash sleep 600\nhang always"]);
        world.until_phase(&name, "Tool");
        let say = timed(world, &["say", &name, "Go on"]);
        let [cancel, resume, retry] = ["cancel", "resume", "retry"].map(|verb| {
            if verb == "retry" {
                world.ok(&["cancel", &name]);
            }
            if verb != "cancel" {
                world.rest(&name, 130);
            }
            timed(world, &[verb, &name])
        });
        world.until_phase(&name, "Tool");
        let discard = timed(world, &["discard", &name]);
        finished(world, &done);
        world.until_no_process();
        [run, say, cancel, resume, retry, discard, timed(world, &["merge", &done]), timed(world, &["clean"])]
    };
    let rounds: Vec<_> = (0..RUNS).map(round).collect();
    let column = |(at, verb)| (format!("`{verb}`"), median_of(RUNS, |round| rounds[round][at]));
    verbs.into_iter().enumerate().map(column).collect()
}

type Action = (&'static str, &'static str, &'static str);

fn on_screen(world: &World) -> Times {
    // Each starts where the one before ends: what it is, its keys, and what shows that it is done.
    let actions: [Action; 11] = [
        ("open Output", "2", "The last word."),
        ("go to its start", "\tg", "> Do it"),
        ("open Diff", "3", "text/0"),
        ("go to its end", "G", "the last line"),
        ("open Detail", "1", "Worktree activity"),
        ("open Help", "?", "Show this help"),
        ("close it", ESC, "? help"),
        ("open the merge dialog", "m", "Merge wide into main"),
        ("close it, and open a new task", "\x03n", "New task"),
        ("go to the next task that needs you", "\x03 ", "› open-"),
        ("filter", "/sample", "› sample"),
    ];
    let act = |terminal: &mut Terminal, (_, keys, shown): Action| {
        assert!(!terminal.text().contains(shown), "{shown:?} shows too early:\n{}", terminal.text());
        // About the pace of quick typing.
        watch_for(terminal, Duration::from_millis(120));
        let started = Instant::now();
        terminal.send(keys);
        terminal.see(shown);
        ms(started.elapsed())
    };
    let round = |_| {
        let mut terminal = open(world);
        terminal.see("Worktree activity");
        actions.map(|action| act(&mut terminal, action))
    };
    let rounds: Vec<_> = (0..RUNS).map(round).collect();
    let column =
        |(at, action): (usize, Action)| (format!("Screen: {}", action.0), median_of(RUNS, |round| rounds[round][at]));
    actions.into_iter().enumerate().map(column).collect()
}
