//! `run`, `diff` and `merge` beside plain git.

use std::io::Write;
use std::process::Stdio;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::measure::{Target, figure, percentile, time};
use crate::support::{World, eventually};

pub const SMALL: usize = 100;
pub const BIG: usize = 100_000;

/// A repository of this many files, a hundred to a folder.
pub fn with_files(files: usize) -> World {
    let world = World::new();
    let mut import = world.program("git").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = String::from(
        "commit refs/heads/main\ncommitter T <t@example.invalid> 0 +0000\ndata 4\nFill\nfrom refs/heads/main^0\n",
    );
    for file in 0..files {
        let content = format!("pub fn item_{file}() {{}}\n");
        stream +=
            &format!("M 644 inline src/{}/{}/f{file}.rs\ndata {}\n{content}", file / 10_000, file / 100, content.len());
    }
    import.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
    assert!(import.wait().unwrap().success());
    world.git(&["reset", "--quiet", "--hard"]);
    world
}

pub fn now_ns() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos()
}

/// The Unix time in nanoseconds at which the scripted Pi reached a `touch` step.
pub fn touched(path: &std::path::Path) -> u128 {
    eventually(|| format!("{path:?} is written"), || std::fs::read_to_string(path).ok()?.trim().parse().ok())
}

pub fn run() {
    for (files, rounds) in [(SMALL, 9), (BIG, 5)] {
        let world = with_files(files);
        let samples: Vec<[f64; 6]> = (0..rounds).map(|round| one_round(&world, round)).collect();
        let median = |column: usize| percentile(samples.iter().map(|sample| sample[column]).collect(), 50);
        let pairs = [
            ("`run` to the agent's first step", "`git worktree add`"),
            ("`diff`", "`git status` and `git diff`"),
            ("`merge`", "`git merge --squash` and `git commit`"),
        ];
        for (index, (ours, plain)) in pairs.into_iter().enumerate() {
            let git = median(2 * index + 1);
            figure(&format!("{ours}, {files} files"), median(2 * index), "ms", Target::AtMost(git + 50.0));
            figure(&format!("… {plain}"), git, "ms", Target::None);
        }
    }
}

/// Our time and git's for each of the three commands.
fn one_round(world: &World, round: usize) -> [f64; 6] {
    let git = |folder: &std::path::Path, args: &[&str]| {
        time(world.program("git").current_dir(folder).args(args).stderr(Stdio::null()))
    };
    let (name, mark, plain) =
        (format!("task-{round}"), world.root.join(format!("mark-{round}")), world.root.join(format!("plain-{round}")));
    // Otherwise each checkout pays for writing out the files of the one before.
    rustix::fs::sync();
    let started = now_ns();
    world.start(&name, &format!("touch {}\nwrite {name}.rs fn new() {{}}", serde_json::json!(mark)), &[]);
    let launch = (touched(&mark) - started) as f64 / 1e6;
    world.rest(&name, 0);
    world.until_no_process();
    let branch = format!("plain-{round}");
    rustix::fs::sync();
    let add = git(&world.repo, &["worktree", "add", "--quiet", "-b", &branch, plain.to_str().unwrap()]);
    std::fs::write(plain.join(format!("{branch}.rs")), "fn new() {}").unwrap();
    git(&plain, &["add", "--all"]);
    git(&plain, &["commit", "--quiet", "--message", "Add"]);

    let diff = time(&mut world.command(&["diff", &name]));
    let plain_diff = git(&plain, &["status", "--porcelain"]) + git(&plain, &["diff", "HEAD~1"]);
    let merge = time(&mut world.command(&["merge", &name]));
    let plain_merge = git(&world.repo, &["merge", "--squash", &branch])
        + git(&world.repo, &["commit", "--quiet", "--message", "Add"]);
    [launch, add, diff, plain_diff, merge, plain_merge]
}
