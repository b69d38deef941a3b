//! What a user sees of a live task: the real supervisor, a real worktree and the scripted Pi, through a terminal.
//!
//! The test moves each agent on by making a file, once it has seen the state that the agent is held in.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use worktend::evidence::{Event, ObservedEvent, ObserverHealth};
use worktend::home::Home;
use worktend::store::Reader;

use crate::screen::{CANARY, Screen, WIDE, field, holds, number, status_bar};
use crate::support::{World, kill};
use crate::terminal::{At, DOWN, ENTER, ESC};

const LIVE_LABELS: [&str; 6] = ["Phase", "Tokens", "Pi progress", "Worktree activity", "Tool/Test", "Watchdog/Resume"];
/// While a file of this name exists, a new agent process says nothing.
const LAUNCH_HELD: &str = "launch-held";
/// The frames of starting up and of taking the terminal's size.
const FIRST_FRAMES: f64 = 4.0;

/// A repository whose main checkout differs from what tasks start on.
fn shop(settings: &str) -> World {
    let mut world = World::installed();
    world.env.push(("GATES".into(), world.root.clone().into()));
    world.commit(".gitignore", "*.log\n");
    world.commit("src/cart.rs", "fn total() {}\n");
    world.commit("bin/pytest", &format!("{}; echo {CANARY} test output\n", shell_gate("tested")));
    write(&world.repo, "README.md", "# Changed in the main checkout only\n");
    write(&world.repo, "main-only.txt", CANARY);
    let launcher = format!("while test -e \"$GATES/{LAUNCH_HELD}\"; do sleep 0.05; done; exec \"$@\"");
    let command = json!(["sh", "-c", launcher, "sh", world.binary, "scripted-pi"]);
    world.write_settings(&format!("agent = \"pi\"\n{settings}\n[agents.pi]\ncommand = {command}\n"));
    world
}

fn write(folder: &Path, path: &str, content: &str) {
    let file = folder.join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, content).unwrap();
}

fn gate(world: &World, name: &str) -> String {
    format!("until {}", json!(world.root.join(name)))
}

fn shell_gate(name: &str) -> String {
    format!("until test -e \"$GATES/{name}\"; do sleep 0.05; done")
}

fn release(world: &World, name: &str) {
    write(&world.root, name, "");
}

fn allow_launch(world: &World) {
    std::fs::remove_file(world.root.join(LAUNCH_HELD)).unwrap();
}

fn digest(text: &str) -> String {
    field(text, "Newest change").split_once("digest ").unwrap().1.chars().take_while(char::is_ascii_hexdigit).collect()
}

fn assert_no_content_in_plain_status(world: &World, name: &str) {
    let dump = ["tui-dump", name, "--width", "200", "--height", "120"];
    for args in [&dump[..], &["status"], &["status", name], &["status", name, "--json"]] {
        let printed = world.ok(args);
        assert!(printed.contains(name) && !printed.contains(CANARY) && !printed.contains('\x1b'), "{printed}");
    }
}

#[test]
#[ignore = "run by scripts/smoke"]
fn each_phase_shows_with_its_own_numbers_and_no_content() {
    let world = shop("test_commands = [\"sh bin/pytest\"]");
    // A write to a pipe lasts until the test reads it.
    let pipe = world.root.join("notes.pipe");
    assert!(world.program("mkfifo").arg(&pipe).status().unwrap().success());
    let [answered, counted, uncounted, streamed, settled] =
        ["answered", "counted", "uncounted", "streamed", "settled"].map(|name| gate(&world, name));
    let (built, more) = (shell_gate("built"), shell_gate("more"));
    let script = format!(
        "{answered}
        counts running
        think {CANARY} one two three four
        {counted}
        read README.md
        counts final
        think {CANARY} again
        {uncounted}
        write src/cart.rs \"// {CANARY}\\n\"
        counts running
        pace 100
        stream 30
        {streamed}
        pace 0
        counts final
        write {} {CANARY}
        bash sleep 600 & echo {CANARY} tool output; {more}; echo more; {built}
        bash sh bin/pytest
        text {CANARY} answer
        {settled}",
        json!(pipe)
    );
    let mut screen = Screen::open(&world);
    world.start("phases", &script, &[]);

    let slow = [("Phase", "Waiting provider"), ("Tokens", "output Unknown"), ("Watchdog/Resume", "Active")];
    let first = screen.shows(&slow);
    screen.shows(&[("Policy", "300/120/600"), ("Extension", "0s of 600s used"), ("Probe grace", "60s")]);
    let silent = screen.until("silence", |text| number(text, "Watchdog/Resume", "silent ") >= Some(2.0));
    assert!(slow.iter().all(|(label, phrase)| holds(&silent, label, phrase)), "{silent}");
    assert!(holds(&silent, "Worktree activity", "observed/unproven Unknown"), "{silent}");

    release(&world, "answered");
    screen.shows(&[("Phase", "Thinking"), ("Tokens", "thinking 5"), ("Pi progress", "receipt-proven")]);
    release(&world, "counted");
    screen.shows(&[("Phase", "Thinking"), ("Tokens", "thinking Unknown"), ("Accounting", "total 125")]);
    release(&world, "uncounted");
    screen.until("a rate", |text| holds(text, "Phase", "Generating") && number(text, "Rolling rate", "") > Some(0.0));
    screen.shows(&[("Phase", "Generating"), ("Tokens", "output 30"), ("Worktree activity", "src/cart.rs -4 B")]);
    release(&world, "streamed");
    screen.shows(&[("Phase", "Writing"), ("Open", "write (write)"), ("Open", "started, effect not yet known")]);
    assert_eq!(std::fs::read_to_string(pipe).unwrap(), CANARY);

    screen.shows(&[("Phase", "Tool"), ("Tool/Test", "bash"), ("Open", "progress 1"), ("Open", "lease ends")]);
    screen.until("the agent, its shell and a child", |text| number(text, "Child processes", "") >= Some(3.0));
    release(&world, "more");
    screen.shows(&[("Phase", "Tool"), ("Open", "progress 2")]);
    assert_no_content_in_plain_status(&world, "phases");
    release(&world, "built");
    screen.shows(&[("Phase", "Testing"), ("Tool/Test", "bash (test)")]);
    release(&world, "tested");
    screen.shows(&[("Phase", "Generating"), ("Calls", "5 started")]);
    release(&world, "settled");
    let total = "total 725";
    let done = screen.shows(&[("Phase", "Done"), ("Outcome", "Done"), ("Accounting", total)]);
    assert_eq!(format!("total {}", world.tokens_in_session_files(1)), total);
    assert_eq!(status_bar(&done), status_bar(&first));
    assert_no_content_in_plain_status(&world, "phases");
    screen.quit();
    assert_eq!(world.git(&["diff", "--name-only", "main", "worktend/phases"]), "src/cart.rs");
    world.until_no_process();
}

#[test]
#[ignore = "run by scripts/smoke"]
fn only_real_changes_in_the_leased_worktree_are_activity_also_after_an_overflow() {
    let world = shop("");
    world.start("watched", "hang", &[]);
    let mut screen = Screen::open(&world);
    let before = screen.shows(&[("Phase", "Waiting provider"), ("Health", "watching"), ("Changed files", "0")]);
    let (tree, content) = (world.worktree("watched"), format!("fn total() {{ /* {CANARY} */ }}\n"));

    // Renamed into place, so that no half-written state can be seen.
    let replace = |path: &str, content: &str| {
        write(&world.root, "next", content);
        std::fs::rename(world.root.join("next"), tree.join(path)).unwrap();
    };
    replace("src/cart.rs", &content);
    let changed = [("Worktree activity", "observed/unproven seq=1 src/cart.rs +14 B"), ("Changed files", "1")];
    let first_digest = digest(&screen.shows(&changed));
    assert!(first_digest.len() >= 8, "{first_digest}");

    write(&world.repo, "src/cart.rs", "// only in the main checkout\n");
    replace("src/cart.rs", &content);
    ["target/debug/shop", "__pycache__/cart.pyc", "server.log"].iter().for_each(|path| write(&tree, path, CANARY));
    let churn = ["same-content", "build-or-cache", "ignored"].map(|reason| ("Ignored churn", reason));
    let after = screen.shows(&[&changed[..], &churn].concat());
    assert!(holds(&after, "Phase", "Waiting provider"), "{after}");
    assert_eq!(number(&after, "Pi progress", "seq="), number(&before, "Pi progress", "seq="));

    let stopped = Pid::from_raw(world.pid("worktend supervisor")).unwrap();
    kill_process(stopped, Signal::STOP).unwrap();
    let queue: usize =
        std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    // Two files in turn, since the kernel merges an event into a like one before it.
    (0..=queue).for_each(|round| write(&tree, ["a.log", "b.log"][round % 2], "x"));
    ["unseen.txt", "new/unseen.txt"].iter().for_each(|path| write(&tree, path, CANARY));
    kill_process(stopped, Signal::CONT).unwrap();
    screen.shows(&[("Changed files", "3"), ("Health", "watching"), ("Phase", "Waiting provider")]);
    let (reader, task) = Reader::open_at(&Home::at(world.home.clone()), None, "watched").unwrap();
    let overflowed = Event::Observed(ObservedEvent::Health(ObserverHealth::Overflowed));
    assert!(reader.events(task.id).unwrap().iter().any(|stamped| stamped.event == overflowed));

    replace("src/cart.rs", &content.to_lowercase());
    assert_ne!(digest(&screen.shows(&[("Worktree activity", "src/cart.rs +0 B")])), first_digest);
    replace("new/unseen.txt", &content);
    let copied = screen.shows(&[("Worktree activity", "new/unseen.txt +22 B"), ("Changed files", "3")]);
    assert_eq!(digest(&copied), first_digest);
    assert_no_content_in_plain_status(&world, "watched");
    screen.quit();
}

#[test]
#[ignore = "run by scripts/smoke"]
fn a_hang_is_suspected_fenced_and_resumed_in_its_session_whatever_is_rewritten() {
    let policy = "meaningful_silence_secs = 8\nobserved_activity_grace_secs = 30\nmax_observed_only_extension_secs = 3";
    let world = shop(&format!("[watchdog]\n{policy}\nprobe_grace_secs = 4\nfence_after_secs = 9"));
    // It rewrites a file without end. Asked to stop, it writes once more and has to be killed.
    let rewriter = "trap 'echo late > late.txt; while :; do sleep 1; done' TERM; \
        while :; do echo $((n += 1)) > busy.txt; sleep 0.1; done";
    let script = format!("bash ({rewriter}) >/dev/null 2>&1 &\nhang\ntext Back\n{}", gate(&world, "finished"));
    let mut screen = Screen::open(&world);
    world.start("hangs", &script, &[]);

    let hung =
        screen.shows(&[("Phase", "Waiting provider"), ("Worktree activity", "busy.txt"), ("Calls", "1 started")]);
    release(&world, LAUNCH_HELD);
    let suspect = screen.until("Suspect", |text| {
        assert!(holds(text, "Phase", "Waiting provider") || holds(text, "Phase", "Suspect"), "{text}");
        holds(text, "Phase", "Suspect")
    });
    assert!(holds(&suspect, "Policy", "8/30/3") && holds(&suspect, "Extension", "3s of 3s used · cap reached"));
    assert!(number(&suspect, "Watchdog/Resume", "silent ") >= Some(11.0), "{suspect}");
    assert_eq!(number(&suspect, "Pi progress", "seq="), number(&hung, "Pi progress", "seq="));
    assert!(number(&suspect, "Worktree activity", "seq=") > number(&hung, "Worktree activity", "seq="));
    screen.shows(&[("Phase", "Suspect"), ("Probe grace", "4s"), ("Probe grace", "alive, not progress")]);

    screen.shows(&[("Phase", "Fencing"), ("Source tuple", "process epoch 2")]);
    let resuming = screen.shows(&[("Phase", "Resuming"), ("Late writes", "late.txt"), ("Last fence", "proven gone")]);
    assert!(holds(&resuming, "Late writes", "quarantined") && !holds(&resuming, "Worktree activity", "late.txt"));
    allow_launch(&world);
    let resumed = screen.shows(&[
        ("Phase", "Generating"),
        ("Watchdog/Resume", "Active"),
        ("Attestation", "same session"),
        ("Source tuple", "attempt 1"),
        ("Continuations", "1 of 3"),
    ]);
    assert_eq!(field(&resumed, "Session"), world.status("hangs")["session_id"]);
    assert_eq!(field(&resumed, "Session"), field(&hung, "Session"));
    release(&world, "finished");
    screen.shows(&[("Phase", "Done"), ("Recovery", "1 continuation"), ("Accounting", "possible unattributed cost")]);
    screen.quit();
    world.until_no_process();
}

#[test]
#[ignore = "run by scripts/smoke"]
fn waiting_stalled_and_failed_stay_apart_and_are_reached_by_key_and_mouse() {
    let world = shop("");
    world.start("asking", &format!("ask {CANARY} question"), &[]);
    world.start("dying", "die always", &[]);
    world.start("refused", &format!("fail 401 {CANARY} provider error"), &[]);
    let mut screen = Screen::open(&world);
    let rows = [["asking", "Waiting user"], ["dying", "Stalled"], ["refused", "Failed"]];
    rows.iter().for_each(|row| drop(screen.terminal.see_row(row)));

    screen.terminal.click_on("asking");
    screen.shows(&[("Phase", "Waiting user"), ("Safe command", "worktend answer asking")]);
    screen.terminal.click_on("refused");
    screen.shows(&[("Phase", "Failed"), ("Outcome", "Failed (auth)")]);
    screen.terminal.send(DOWN);
    screen.shows(&[("Phase", "Stalled"), ("Continuations", "3 of 3"), ("Safe command", "worktend resume dying")]);
    rows.iter().for_each(|[name, _]| assert_no_content_in_plain_status(&world, name));
    screen.terminal.send("ry");
    screen.shows(&[("Phase", "Stalled"), ("Continuations", "4 of 4")]);
    screen.quit();
}

#[test]
#[ignore = "run by scripts/smoke"]
fn restarts_keep_sequences_deadlines_usage_and_summary_and_viewing_changes_nothing() {
    let world = shop("[watchdog]\nlate_watch_secs = 600");
    let script = format!("write a.txt a\ncounts running\nthink one two three\n{}", gate(&world, "finished"));
    world.start("kept", &script, &[]);
    let mut screen = Screen::open(&world);
    let lasting = |text: &str| {
        let sequences = ["Pi progress", "Worktree activity"].map(|label| number(text, label, "seq=").unwrap());
        (sequences, ["Session", "Changed files"].map(|label| field(text, label)))
    };
    let deadlines = |text: &str| {
        let clock = |label| field(text, label).split(' ').find(|word| word.ends_with('Z')).unwrap().to_owned();
        ["Proof deadline", "Suspect at", "Fence at"].map(clock)
    };
    let thinking = [("Tokens", "thinking 3"), ("Worktree activity", "a.txt +1 B"), ("Accounting", "total 120")];
    let before = screen.shows(&thinking);

    screen.terminal.signal(Signal::KILL);
    assert_eq!(screen.terminal.exit_code(), None);
    let mut screen = Screen::open(&world);
    let reopened = screen.shows(&thinking);
    assert_eq!((lasting(&reopened), deadlines(&reopened)), (lasting(&before), deadlines(&before)));

    release(&world, LAUNCH_HELD);
    kill(world.pid("worktend supervisor"));
    let restarted = screen.shows(&[("Phase", "Resuming"), ("Health", "watching"), ("Continuations", "1 of 3")]);
    assert_eq!(lasting(&restarted), lasting(&before));
    assert!(holds(&restarted, "Tokens", "output Unknown · thinking Unknown"), "{restarted}");
    // Only the session file knows what the response that was cut off used.
    assert_eq!(number(&restarted, "Accounting", "total "), Some(world.tokens_in_session_files(1) as f64));
    allow_launch(&world);
    let resumed = screen.shows(&[("Phase", "Waiting provider"), ("Attestation", "same session")]);
    assert!(number(&resumed, "Pi progress", "seq=") > number(&before, "Pi progress", "seq="));

    release(&world, "finished");
    let done = screen.shows(&[("Phase", "Done"), ("Outcome", "Done")]);
    assert_eq!(number(&done, "Accounting", "total "), Some(world.tokens_in_session_files(1) as f64));
    let summary = |text: &str| ["Outcome", "Result", "Accounting", "Recovery"].map(|label| field(text, label));
    write(&world.worktree("kept"), "after.txt", CANARY);
    let late = screen.shows(&[("Phase", "Done"), ("Late writes", "after.txt"), ("Worktree activity", "a.txt")]);
    assert_eq!(summary(&late), summary(&done));
    screen.quit();
    kill(world.pid("worktend supervisor"));
    world.until_no_process();

    let stored = || ["store.db", "store.db-wal"].map(|file| std::fs::read(world.home.join(file)).unwrap_or_default());
    let unviewed = stored();
    let mut screen = Screen::open(&world);
    assert_eq!(summary(&screen.shows(&[("Phase", "Done")])), summary(&done));
    screen.terminal.send("\tjjk?");
    screen.terminal.see("The selected task");
    screen.terminal.send(ESC);
    screen.terminal.see_no("The selected task");
    screen.resize((60, 24));
    screen.quit();
    assert_no_content_in_plain_status(&world, "kept");
    assert!(stored() == unviewed, "viewing changed the store");
}

/// The first word after each border, less its digits: it moves with a scroll, the split or the selection.
fn shape(text: &str) -> Vec<String> {
    let first_word = |part: &str| part.split_whitespace().next().unwrap_or_default().replace(char::is_numeric, "");
    text.split('│').map(first_word).chain([status_bar(text).to_owned()]).collect()
}

#[test]
#[ignore = "run by scripts/smoke"]
fn a_burst_keeps_to_the_frame_limit_and_never_starves_keys_mouse_resize_or_help() {
    let mut world = shop("");
    world.env.push(("NO_COLOR".into(), "1".into()));
    world.start("calm", "text Thinking it over\nhang", &[]);
    world.until("calm", |task| task["phase"] == "Generating" && task["observed"]["health"] == "watching");

    let started = Instant::now();
    let mut screen = Screen::open(&world);
    let quiet = screen.shows(&[("Phase", "Generating")]);
    let later = number(&quiet, "Watchdog/Resume", "silent ").unwrap() + 4.0;
    screen.until("ages to pass", |text| number(text, "Watchdog/Resume", "silent ") >= Some(later));
    let (frames, secs) = (screen.terminal.frames(), started.elapsed().as_secs_f64());
    assert!(frames as f64 <= secs + FIRST_FRAMES, "{frames} frames in {secs} s");
    screen.quit();

    let rewriter = "while :; do echo $((n += 1)) > busy.txt; sleep 0.01; done";
    world.start("burst", &format!("bash ({rewriter}) >/dev/null 2>&1 &\ncounts running\npace 1\nstream 9999999"), &[]);
    world.until_phase("burst", "Generating");
    let started = Instant::now();
    let mut screen = Screen::open(&world);
    let mut sequences = BTreeSet::new();
    let busy = screen.until("many live frames", |text| {
        sequences.extend(number(text, "Pi progress", "seq=").map(|seq| seq as u64));
        sequences.len() >= 40
    });
    let (frames, secs) = (screen.terminal.frames(), started.elapsed().as_secs_f64());
    assert!(frames as f64 <= 10.0 * secs + FIRST_FRAMES, "{frames} frames in {secs} s");
    assert_eq!(status_bar(&busy), status_bar(&quiet));

    screen.terminal.send("j");
    screen.shows(&[("Branch", "worktend/calm")]);
    screen.terminal.click_on("burst");
    screen.shows(&[("Branch", "worktend/burst")]);
    for size in [(48, 30), (90, 36), (WIDE.0, 30)] {
        screen.resize(size);
        let labels =
            [("Phase", "Generating"), ("Pi progress", "receipt-proven"), ("Worktree activity", "observed/unproven")];
        let text = screen.shows(&labels);
        assert!(LIVE_LABELS.iter().all(|label| !field(&text, label).is_empty()), "{text}");
        assert!(!status_bar(&text).contains(char::is_numeric), "{text}");
        let cells = (0..size.1).flat_map(|row| (0..size.0).map(move |column| (row, column)));
        let mut cells = cells.filter_map(|(row, column)| screen.terminal.screen().cell(row, column));
        assert!(cells.all(|cell| cell.fgcolor() == vt100::Color::Default), "colour despite NO_COLOR");
    }

    screen.terminal.send(ENTER);
    let pane = screen.terminal.find("Safe command");
    screen.terminal.wheel(pane, 1);
    let other_task = screen.terminal.find("calm");
    let before = screen.until("Detail scrolled", |text| !text.contains("Safe command"));
    screen.terminal.send("?");
    screen.terminal.see("The selected task");
    screen.terminal.send("cG");
    screen
        .until("the end of Help", |text| text.contains("On hold until you act") && !text.contains("The selected task"));
    let much_later = number(&before, "Pi progress", "seq=").unwrap() + 50.0;
    world.until("burst", |task| task["proven"]["seq"].as_f64() > Some(much_later));
    screen.terminal.wheel(At { column: WIDE.0 / 2, row: 15 }, -40);
    screen.terminal.see("The selected task");
    screen.terminal.click(other_task);
    let after = screen.until("Help closed", |text| !text.contains("The selected task"));
    assert_eq!(shape(&after), shape(&before), "{before}\n{after}");
    screen.until("the newest sequence", |text| number(text, "Pi progress", "seq=") > Some(much_later));

    screen.terminal.send("cy");
    let last = world.rest("burst", 130);
    screen.shows(&[("Phase", "Cancelled"), ("Pi progress", &format!("seq={}", last["proven"]["seq"]))]);
    screen.quit();
}
