//! The edit screen.

use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::json;

use crate::support::World;
use crate::terminal::{ENTER, ESC, Terminal};
use crate::{gate, open, release};

const DRAFT: &str = "One is long.\n\nTwo stays.\n\nThree is long.\n";

/// The steps are in a file, since the screen shows the instruction.
fn stage(world: &World, settings: &str, steps: &str) -> PathBuf {
    let (file, script) = (world.repo.join("draft.md"), world.root.join("script"));
    std::fs::write(&file, DRAFT).unwrap();
    std::fs::write(&script, steps).unwrap();
    let command = json!([world.binary, "scripted-pi", "--script", script]);
    world.write_settings(&format!("agent = \"pi\"\n{settings}\n[agents.pi]\ncommand = {command}\n"));
    file
}

fn in_two_parts(world: &World) -> String {
    let rest = json!(".\n\nTwo stays.\n\nThird.");
    format!(
        "think SECRET\n{}\ntext Void\nretry 500\ntext First\n{}\ntext {rest}",
        gate(world, "write"),
        gate(world, "end")
    )
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap()
}

#[test]
fn the_answer_streams_and_each_change_is_decided_by_key_or_mouse() {
    let world = World::new();
    let file = stage(&world, "", &in_two_parts(&world));
    let mut screen = open(&world, &["edit", "draft.md", "make it shorter"]);
    assert!(!screen.see("thinking…").contains("Output"));
    release(&world, "write");
    screen.see("writing… (5 chars)");
    let streaming = screen.see("│ First");
    assert!(streaming.contains("› make it shorter") && !streaming.contains("Void"), "{streaming}");
    release(&world, "end");
    screen.see("2 proposals");
    screen.see("[-One is long-]{+First+}.");
    assert_eq!(read(&file), DRAFT);

    screen.send("a");
    screen.see("1 open, 1 accepted");
    assert_eq!(read(&file), "First.\n\nTwo stays.\n\nThree is long.\n");
    screen.click_on("[accept]");
    screen.see("2 accepted");
    assert_eq!(read(&file), "First.\n\nTwo stays.\n\nThird.\n");
    screen.click_on("[undo]");
    screen.see_row(&["1 of 2", "open"]);
    screen.send("u");
    screen.see("2 open");
    assert_eq!(read(&file), DRAFT);
    screen.send("prq");
    assert_eq!(screen.exit_code(), Some(0));
    assert!(screen.is_restored() && screen.times_written("SECRET") == 0);

    let mut review = open(&world, &["proposals"]);
    review.see("pi · model scripted · session ");
    review.see_row(&["▌", "2 of 2"]);
    std::fs::write(&file, "Mine now.\n").unwrap();
    review.send("A");
    review.see("1 proposal refused and kept");
    std::fs::write(&file, format!("Title\n{DRAFT}")).unwrap();
    review.click_on("accept all");
    review.see("1 accepted, 1 rejected");
    assert_eq!(read(&file), "Title\nOne is long.\n\nTwo stays.\n\nThird.\n");
    assert_eq!(world.ok(&["proposals"]), "");
}

#[test]
fn output_is_held_back_when_the_setting_says_so_and_a_cancel_proposes_nothing() {
    let world = World::new();
    stage(&world, "reveal_output = false", &in_two_parts(&world));
    release(&world, "write");
    let mut screen = open(&world, &["edit", "draft.md", "make it shorter"]);
    assert!(!screen.see("writing… (5 chars)").contains("First"));
    screen.send("o");
    screen.see("│ First");
    screen.send(ESC);
    screen.see("cancelled; nothing is proposed");
    assert_eq!(world.pids("scripted-pi"), [0; 0]);
    screen.send("q");
    assert_eq!((screen.exit_code(), world.ok(&["proposals"]).as_str()), (Some(130), ""));
}

#[test]
fn another_instruction_follows_the_selection_and_streams_below_the_first() {
    let world = World::new();
    let file = stage(&world, "", "text \"Two\\nlines.\"");
    let mut screen = open(&world, &["edit", "draft.md", "--lines", "3:3", "split it"]);
    screen.see("1 proposal");
    screen.send("a");
    screen.see("1 accepted");
    std::fs::write(world.root.join("script"), "text Joined.").unwrap();
    std::fs::write(&file, format!("Title\n{}", read(&file))).unwrap();
    screen.send(&format!("ejoin it{ENTER}"));
    let both = screen.see("turn 2 of 2");
    assert!(both.rfind("› split it").unwrap() < both.rfind("› join it").unwrap(), "{both}");
    screen.send("a");
    screen.see("2 accepted");
    assert_eq!(read(&file), "Title\nOne is long.\n\nJoined.\n\nThree is long.\n");
}

#[test]
fn a_signal_mid_turn_restores_the_terminal_and_ends_the_agent() {
    let world = World::new();
    stage(&world, "", "text First\nhang");
    let mut screen = open(&world, &["edit", "draft.md", "make it shorter"]);
    screen.see("writing…");
    screen.signal(Signal::TERM);
    assert_eq!(screen.exit_code(), Some(130));
    assert!(screen.is_restored() && world.processes().is_empty());
}

#[test]
fn the_demo_offers_an_edit() {
    let world = World::new();
    world.write_settings("the demo must not read this");
    let mut screen = Terminal::spawn(world.command(&["demo"]), 120, 40);
    screen.see("pick WELCOME.md");
    screen.send("eWELC");
    screen.until("the file in the list", |text| text.matches("WELCOME.md").count() > 1);
    screen.send(ENTER);
    screen.see("Welcome to the shop");
    screen.send(&format!("{ENTER}tighten it{ENTER}"));
    screen.see("[-In order to-]{+To+}");
    screen.send("A");
    screen.see("3 accepted");
    screen.send("q");
    screen.see("Demo:");
    screen.send("q");
    assert_eq!(screen.exit_code(), Some(0));
}

/// Helix keeps the terminal raw, and puts the stderr of a failed command in place of the selection.
#[test]
fn under_an_editor_that_keeps_the_screen_a_failed_filter_leaves_stderr_empty() {
    let world = World::new();
    for (mode, is_told) in [("raw", false), ("-raw", true)] {
        let script = format!("stty {mode}; echo Old | \"$0\" edit - --agent nope x 2>&1 >out | cat >err");
        let mut shell = world.program("sh");
        shell.args(["-c", &script]).arg(&world.binary);
        assert_eq!(Terminal::spawn(shell, 80, 24).exit_code(), Some(0));
        let [out, err] = ["out", "err"].map(|file| std::fs::read_to_string(world.repo.join(file)).unwrap());
        assert_eq!((out.as_str(), !err.is_empty()), ("Old\n", is_told), "{err}");
        assert!(std::fs::read_to_string(world.home.join("logs/filter.log")).unwrap().contains("unknown agent"));
    }
}
