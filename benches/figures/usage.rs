//! The usage report, beside ccusage on the same generated Claude Code transcripts.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{Target, figure, median_of, ms, percentile, time};
use crate::session_files::Claude;
use crate::support::World;

pub const HISTORY_BYTES: usize = 200_000_000;
const SESSIONS: usize = 200;
const RUNS: usize = 7;

/// A peer that `scripts/install-peers` has installed. Without it, only our own figures are printed.
pub fn peer(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("WORKTEND_PEERS")
        .map_or_else(|| concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers").into(), PathBuf::from);
    let program = std::path::absolute(folder.join("bin").join(name)).ok().filter(|program| program.exists());
    program.or_else(|| {
        eprintln!("note: {name} is left out; scripts/install-peers installs it");
        None
    })
}

/// Appends turns of thinking, text, a call and its result, whose sizes vary from a line to a long file.
pub fn fill(claude: &mut Claude, bytes: usize) {
    let source = "    let greeting = format!(\"hello, {name}\"); // as the tests expect it\n".repeat(600);
    let (mut written, mut turn) = (0, 0);
    claude.write(&[claude.prompt("Make the tests pass")]);
    while written < bytes {
        turn += 1;
        claude.at = format!("2027-01-{:02}T12:00:00.000Z", 1 + written * 2 / bytes);
        let id = format!("{}_{turn}", claude.id);
        let block = |block| claude.block(&id, block, Some("tool_use"), 10, 20);
        let rows = [
            block(
                json!({"type": "thinking", "thinking": source[..200 + turn % 5 * 200], "signature": "c2ln".repeat(100)}),
            ),
            block(json!({"type": "text", "text": source[..100 + turn % 3 * 100]})),
            claude.call(&id, "Edit", json!({"file_path": "src/lib.rs", "new_string": source[..100 + turn % 7 * 150]})),
            claude.result(&id, &source[..[80, 400, 900, 200, 2500, 600, 5000, 12_000][turn % 8]]),
        ];
        written += rows.iter().map(String::len).sum::<usize>();
        claude.write(&rows);
    }
    claude.write(&[claude.answer(&format!("{}_last", claude.id), 10, 20)]);
}

pub fn session_id(number: usize) -> String {
    format!("7943ae4f-6035-4f39-a99b-{number:012}")
}

type Reading = fn(&Run) -> f64;

struct Run {
    wall_ms: f64,
    cpu_ms: f64,
    peak_mib: f64,
    report: Value,
}

#[allow(clippy::zombie_processes, reason = "wait4 reaps it, and tells what it used")]
fn measured(mut command: Command) -> Run {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = String::new();
    child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    // SAFETY: all zeros is a valid `rusage`, and both pointers are to live values.
    let (status, used) = unsafe {
        let (mut status, mut used) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut used);
        (status, used)
    };
    assert_eq!(status, 0, "{command:?}");
    let in_ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    Run {
        wall_ms: ms(started.elapsed()),
        cpu_ms: in_ms(used.ru_utime) + in_ms(used.ru_stime),
        peak_mib: used.ru_maxrss as f64 / 1024.0,
        report: serde_json::from_str(&printed).unwrap(),
    }
}

fn first_report(world: &World) -> Run {
    let _ = std::fs::remove_dir_all(world.home.join("watched"));
    measured(world.command(&["usage", "--json"]))
}

pub fn run() {
    let (world, ccusage) = (World::new(), peer("ccusage"));
    (0..SESSIONS).for_each(|number| fill(&mut Claude::new(&world, &session_id(number)), HISTORY_BYTES / SESSIONS));
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    // In turns, so that both meet the same load.
    for _ in 0..RUNS {
        ours.push(first_report(&world));
        theirs.extend(ccusage.as_ref().map(|ccusage| {
            let mut command = world.program(ccusage);
            command.args(["claude", "daily", "--offline", "--json"]);
            measured(command)
        }));
    }
    let median = |runs: &[Run], of: Reading| percentile(runs.iter().map(of).collect(), 50);
    let half_of_theirs = |of| if theirs.is_empty() { Target::None } else { Target::AtMost(median(&theirs, of) / 2.0) };
    let (wall, cpu, peak): (Reading, Reading, Reading) = (|run| run.wall_ms, |run| run.cpu_ms, |run| run.peak_mib);
    figure("First usage report, 200 MB of transcripts", median(&ours, wall), "ms", half_of_theirs(wall));
    figure("… CPU", median(&ours, cpu), "ms", half_of_theirs(cpu));
    figure("… peak memory", median(&ours, peak), "MiB", Target::AtMost(25.0));
    figure(
        "… the same report again",
        median_of(RUNS, |_| time(&mut world.command(&["usage", "--json"]))),
        "ms",
        Target::AtMost(30.0),
    );
    if let Some(first) = theirs.first() {
        figure("… ccusage", median(&theirs, wall), "ms", Target::None);
        figure("… ccusage, CPU", median(&theirs, cpu), "ms", Target::None);
        figure("… ccusage, peak memory", median(&theirs, peak), "MiB", Target::None);
        let keys = [
            ("input", "inputTokens"),
            ("output", "outputTokens"),
            ("cache_read", "cacheReadTokens"),
            ("cache_write", "cacheCreationTokens"),
        ];
        let count = |run: &Run, key: &str| run.report["totals"][key].as_u64().unwrap();
        let apart: u64 = keys.iter().map(|(our, their)| count(&ours[0], our).abs_diff(count(first, their))).sum();
        figure("… difference between the totals", apart as f64, "tokens", Target::AtMost(0.0));
    }

    let world = World::new();
    fill(&mut Claude::new(&world, &session_id(0)), 5 * HISTORY_BYTES);
    let huge = first_report(&world);
    figure("First usage report, one transcript of 1 GB", huge.wall_ms, "ms", Target::None);
    figure("… peak memory", huge.peak_mib, "MiB", Target::None);
}
