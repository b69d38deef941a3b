//! The documented limits from both sides, and what has none, under a cap on memory and processor time.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Output, Stdio};

use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::{Value, json};

use crate::support::{World, text};

const MIB: usize = 1 << 20;
const LINE_LIMIT: usize = 64 * MIB;
/// Far above what linear work needs in a debug build, and far below what quadratic work does.
const CPU_SECS: u64 = 60;

/// The command, and all that it starts, may hold this much each.
fn capped(world: &World, mib: usize, args: &[&str]) -> Command {
    let mut command = world.command(args);
    let cap = |resource, most| setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    // SAFETY: `setrlimit` is one system call, and allocates nothing between fork and exec.
    unsafe { command.pre_exec(move || Ok(cap(Resource::Data, (mib * MIB) as u64).and(cap(Resource::Cpu, CPU_SECS))?)) };
    command
}

fn fed(mut command: Command, feed: impl FnOnce(&mut ChildStdin) -> std::io::Result<()> + Send) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A refusal closes the pipe early.
        scope.spawn(move || drop(feed(&mut stdin)));
        child.wait_with_output().unwrap()
    })
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}: {}", output.status, text(&output.stderr));
    text(&output.stdout)
}

#[track_caller]
fn assert_over_4_mib(refusal: &Output) {
    let error = text(&refusal.stderr);
    assert!(refusal.status.code() == Some(1) && error.contains("limit of 4 MiB"), "{}: {error}", refusal.status);
}

fn endless(stdin: &mut ChildStdin) -> std::io::Result<()> {
    loop {
        stdin.write_all(&[b'x'; 1 << 16])?;
    }
}

/// A line of Pi's stream that is this long without its line ending, and changes nothing.
fn padded_line(bytes: usize) -> String {
    let head = r#"{"type":"agent_start""#;
    format!("{head}{}}}\n", " ".repeat(bytes - head.len() - 1))
}

fn replayed(world: &World, mib: usize, feed: impl FnOnce(&mut ChildStdin) -> std::io::Result<()> + Send) -> Value {
    let replay = capped(world, mib, &["replay", "--agent", "pi", "--json", "/dev/stdin"]);
    serde_json::from_str(&succeeded(fed(replay, feed))).unwrap()
}

#[test]
fn the_256th_unfinished_task_is_taken_and_a_257th_is_refused_however_it_comes() {
    let world = World::new();
    world.configure("max_parallel = 1");
    world.start("ended", "fail 401", &[]);
    world.rest("ended", 1);
    let run = |name: &str| capped(&world, 64, &["run", "--name", name, "Wait\n#script\nhang"]).output().unwrap();
    (1..=256).for_each(|number| drop(succeeded(run(&format!("t{number:03}")))));
    for args in [&["run", "One more"][..], &["resume", "ended"], &["retry", "ended"], &["say", "ended", "Go on"]] {
        assert!(world.refused(args).contains("256 unfinished tasks"), "{args:?}");
    }
    world.ok(&["cancel", "t256"]);
    succeeded(run("t257"));
    let listed = succeeded(capped(&world, 32, &["status", "--json"]).output().unwrap());
    assert_eq!(serde_json::from_str::<Vec<Value>>(&listed).unwrap().len(), 258);
}

#[test]
fn a_prompt_of_4_mib_runs_in_bounded_memory_and_an_endless_one_is_refused() {
    let world = World::new();
    assert_over_4_mib(&fed(capped(&world, 32, &["run", "-"]), endless));
    let script = "Read on\n#script\ntext Read\n#end\n";
    let prompt = format!("{script}{}", "x".repeat(4 * MIB - script.len()));
    succeeded(fed(capped(&world, 128, &["run", "--name", "long", "-"]), |stdin| stdin.write_all(prompt.as_bytes())));
    assert_eq!(world.rest("long", 0)["watchdog"]["continuations"], 0);
}

#[test]
fn an_edit_turn_takes_4_mib_and_refuses_one_byte_more_from_stdin_or_a_file() {
    let (world, instruction) = (World::new(), "Shorten\n#script\ntext Short\n#end");
    let mut document = "fifteen letters\n".repeat(4 * MIB / 16);
    let filter = || capped(&world, 128, &["edit", "-", instruction]);
    assert_eq!(succeeded(fed(filter(), |stdin| stdin.write_all(document.as_bytes()))).trim_end(), "Short");
    document.push('x');
    std::fs::write(world.repo.join("long.txt"), &document).unwrap();
    let edit = |flags: &[&str]| capped(&world, 128, &[&["edit", "long.txt", instruction, "--diff"], flags].concat());
    let refusals = [fed(filter(), |stdin| stdin.write_all(document.as_bytes())), edit(&[]).output().unwrap()];
    refusals.iter().for_each(assert_over_4_mib);
    assert!(refusals[0].stdout == document.as_bytes(), "an editor's selection must survive");
    assert!(succeeded(edit(&["--lines", "2:3"]).output().unwrap()).contains("+Short"));
}

#[test]
fn an_edit_of_more_than_memory_is_refused_and_a_filter_still_hands_all_of_it_back() {
    let (world, block) = (World::new(), "é".repeat(MIB / 2));
    let filtered = fed(capped(&world, 32, &["edit", "-", "Shorten"]), |stdin| {
        // The odd byte puts the limit in the middle of a letter.
        stdin.write_all(b"x").and((0..96).try_for_each(|_| stdin.write_all(block.as_bytes())))
    });
    assert_over_4_mib(&filtered);
    assert!(filtered.stdout == ["x", &block.repeat(96)].concat().as_bytes(), "an editor's selection must survive");
    std::fs::File::create(world.repo.join("huge.txt")).unwrap().set_len(1 << 40).unwrap();
    assert_over_4_mib(&capped(&world, 32, &["edit", "huge.txt", "Shorten"]).output().unwrap());
}

#[test]
fn a_session_file_larger_than_memory_is_counted_whole() {
    let (world, recording) = (World::new(), include_str!("../recordings/claude/transcript.jsonl"));
    let file = world.root.join("user/.claude/projects/shop/session.jsonl");
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    let totals = |content: &[&str]| {
        std::fs::write(&file, content.concat()).unwrap();
        let report = succeeded(capped(&world, 48, &["usage", "--json"]).output().unwrap());
        serde_json::from_str::<Value>(&report).unwrap()["totals"].take()
    };
    let plain = totals(&[recording]);
    assert!(plain["total"].as_u64() > Some(0));
    assert_eq!(totals(&[&padded_line(MIB / 16).repeat(96 * 16), recording]), plain);
}

#[test]
fn a_running_agents_line_of_64_mib_is_read_and_a_longer_one_is_counted() {
    let world = World::new();
    let line = world.root.join("line");
    let command = json!(["sh", "-c", r#"cat "$0"; exec "$@""#, line, world.binary, "scripted-pi"]);
    world.write_settings(&format!("agent = \"pi\"\n[agents.pi]\ncommand = {command}"));
    for (name, bytes, skipped) in [("at", LINE_LIMIT, 0), ("over", LINE_LIMIT + 1, 1)] {
        std::fs::write(&line, padded_line(bytes)).unwrap();
        succeeded(capped(&world, 192, &["run", "--name", name, "Work\n#script\nwrite a.txt a"]).output().unwrap());
        let done = world.rest(name, 0);
        assert_eq!((&done["skipped_lines"], &done["watchdog"]["continuations"]), (&skipped.into(), &0.into()));
    }
}

#[test]
fn a_recorded_line_larger_than_memory_is_counted_and_the_rest_is_read() {
    let (world, recording) = (World::new(), include_bytes!("../recordings/pi/session-file.jsonl"));
    let plain = replayed(&world, 192, |stdin| stdin.write_all(recording));
    let padded = replayed(&world, 192, |stdin| {
        let block = vec![b'x'; MIB];
        (0..256).try_for_each(|_| stdin.write_all(&block))?;
        stdin.write_all(&[b"\n", &recording[..]].concat())
    });
    assert!(plain["usage"]["total"].as_u64() > Some(0));
    assert_eq!((&padded["usage"], &padded["skipped_lines"]), (&plain["usage"], &1.into()));
}

#[test]
fn a_stream_longer_than_memory_is_folded_whole() {
    let (world, chars, deltas) = (World::new(), 1000, 32_000);
    let delta = json!({"type": "text_delta", "contentIndex": 0, "delta": "x".repeat(chars)});
    let line = format!("{}\n", json!({"type": "message_update", "assistantMessageEvent": delta}));
    let task = replayed(&world, 16, |stdin| {
        stdin.write_all(b"{\"type\":\"agent_start\"}\n{\"type\":\"turn_start\"}\n")?;
        (0..deltas).try_for_each(|_| stdin.write_all(line.as_bytes()))
    });
    assert_eq!(task["tokens"]["chars"], chars * deltas);
}
