//! `worktend demo`, for a user with no git identity and no settings that work.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::World;

#[path = "../pty/terminal.rs"]
mod terminal;

/// Gives the world, and the folder that the demo is to leave empty.
fn newcomer() -> (World, PathBuf) {
    let mut world = World::new();
    let scratch = world.root.join("tmp");
    std::fs::create_dir(&scratch).unwrap();
    world.env.push(("TMPDIR".into(), scratch.clone().into()));
    let git_settings = "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n";
    std::fs::write(world.root.join("user/.gitconfig"), git_settings).unwrap();
    world.write_settings("this is not TOML");
    (world, scratch)
}

#[track_caller]
fn assert_nothing_is_left(world: &World, scratch: &Path) {
    assert_eq!(world.processes(), []);
    assert_eq!(std::fs::read_dir(scratch).unwrap().count(), 0);
    assert_eq!(std::fs::read_dir(&world.home).unwrap().count(), 1, "only the user's own settings");
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn without_a_terminal_it_shows_success_a_recovery_a_question_and_a_failure_and_ends() {
    let (world, scratch) = newcomer();
    let printed = world.ok(&["demo"]);
    assert!(printed.lines().next().unwrap().contains("scripted") && !printed.contains('\x1b'), "{printed}");
    for (name, story) in [
        ("fix-discount", &["Testing", "Done"][..]),
        ("receipt-printer", &["Thinking", "Generating", "Done"]),
        ("add-tax", &["Suspect", "Done"]),
        ("free-shipping", &["Waiting user", "Done"]),
        ("translate-readme", &["rate-limit"]),
    ] {
        let mut lines = printed.lines().filter(|line| line.starts_with(name));
        assert!(story.iter().all(|word| lines.any(|line| line.contains(word))), "{name}:\n{printed}");
    }
    assert_nothing_is_left(&world, &scratch);
}

#[test]
fn a_signal_or_a_reader_that_leaves_clears_everything_away() {
    let (world, scratch) = newcomer();
    for (signal, code) in [(Some(Signal::INT), 130), (Some(Signal::TERM), 143), (Some(Signal::HUP), 129), (None, 0)] {
        let mut demo = world.command(&["demo"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("Thinking")));
        match signal {
            Some(signal) => kill_process(Pid::from_child(&demo), signal).unwrap(),
            None => drop(lines),
        }
        assert_eq!(demo.wait().unwrap().code(), Some(code));
        assert_nothing_is_left(&world, &scratch);
    }
}

#[test]
fn on_a_terminal_it_says_that_the_agents_are_scripted_and_clears_away_on_quit() {
    let (world, scratch) = newcomer();
    let mut screen = terminal::Terminal::spawn(world.command(&["demo"]), 140, 30);
    screen.see("these agents are scripted");
    screen.see_row(&["free-shipping", "Waiting user"]);
    screen.send("q");
    assert_eq!(screen.exit_code(), Some(0));
    assert!(screen.is_restored());
    assert_nothing_is_left(&world, &scratch);
}
