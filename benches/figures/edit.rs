//! What an edit turn adds to the agent's own time.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use crate::measure::{Target, figure, median_of, ms, time};
use crate::support::World;

const WORDS: [&str; 8] = ["shop", "price", "receipt", "of", "the", "café", "discount", "is"];

pub fn run() {
    added("a page of 3 kB", &prose(3000), 10, 15, 30.0);
    let long = prose(4 << 20);
    added(&format!("4 MiB, {} changes", long.len().div_ceil(8)), &long, 8, 5, 1000.0);
    added("4 MiB, every line changed", &long, 1, 5, 1000.0);
}

/// Different lines that come to just under this many bytes, with their line endings.
fn prose(bytes: usize) -> Vec<String> {
    let line = |number: usize| {
        let words: Vec<_> = (0..11).map(|at| WORDS[(number * number / (at + 1) + at) % WORDS.len()]).collect();
        format!("{number} {}.\n", words.join(" "))
    };
    let mut left = bytes;
    (0..).map(line).take_while(|line| left.checked_sub(line.len()).inspect(|rest| left = *rest).is_some()).collect()
}

fn added(what: &str, lines: &[String], every: usize, runs: usize, target: f64) {
    let world = World::new();
    let change = |(at, line): (usize, &String)| if at % every == 0 { line.replace('.', "!") } else { line.clone() };
    let (before, after) = (lines.concat(), lines.iter().enumerate().map(change).collect::<String>());
    let (file, script) = (world.repo.join("draft.md"), world.root.join("script"));
    std::fs::write(&script, format!("text {}", json!(after))).unwrap();
    let command = json!([world.binary, "scripted-pi", "--script", script]);
    world.write_settings(&format!("agent = \"pi\"\n[agents.pi]\ncommand = {command}\n"));

    let own = median_of(runs, |_| agent_alone(&world, &script, &before));
    let whole = median_of(runs, |_| {
        std::fs::write(&file, &before).unwrap();
        let took = time(world.command(&["edit", "draft.md", "exclaim", "--yes"]).stderr(Stdio::null()));
        assert!(std::fs::read_to_string(&file).unwrap() == after);
        took
    });
    figure(&format!("The scripted agent alone, {what}"), own, "ms", Target::None);
    figure(&format!("Added by `edit --yes`, {what}"), whole - own, "ms", Target::AtMost(target));
}

/// From its start to its last event, with a reader that only looks for that event.
fn agent_alone(world: &World, script: &Path, text: &str) -> f64 {
    let prompt = format!("{}\n", json!({"id": "prompt", "type": "prompt", "message": text}));
    let mut command = world.command(&["scripted-pi", "--mode", "rpc", "--no-session", "--script"]);
    let started = Instant::now();
    let mut agent = command.arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    agent.stdin.as_mut().unwrap().write_all(prompt.as_bytes()).unwrap();
    let mut lines = BufReader::with_capacity(64 << 10, agent.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.is_ok_and(|line| line.len() < 80 && line.contains("agent_settled"))));
    let took = ms(started.elapsed());
    agent.kill().and_then(|()| agent.wait()).unwrap();
    took
}
