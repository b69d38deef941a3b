//! Sessions started by hand, on a terminal.

use std::io::{Seek, SeekFrom, Write};

use serde_json::json;

use crate::session_files::{Claude, StandIn};
use crate::support::{World, eventually, kill};
use crate::terminal::Terminal;

#[test]
fn one_indexer_serves_every_screen_and_leaves_with_the_last() {
    let world = World::new();
    let (claude, process) = (Claude::new(&world, "by-hand"), StandIn::named(&world, "claude", &world.repo));
    claude.write(&[claude.prompt("go")]).register(&world, &process, "busy");
    let open = || {
        let mut terminal = Terminal::spawn(world.command(&[]), 160, 30);
        terminal.see_row(&["by-hand", "In a turn"]);
        terminal
    };
    let (mut first, mut second) = (open(), open());
    let indexers = || world.pids("worktend indexer");
    assert_eq!(indexers().len(), 1);

    first.send("q");
    assert_eq!(first.exit_code(), Some(0));
    claude.write(&[claude.call("a", "Edit", json!({}))]);
    second.see_row(&["by-hand", "Writing"]);

    indexers().into_iter().for_each(kill);
    drop(process);
    second.see_row(&["by-hand", "Process died"]);
    kill(second.pid());
    eventually(|| format!("no indexer: {:?}", world.processes()), || indexers().is_empty().then_some(()));
}

#[test]
fn the_first_list_comes_before_the_first_index_and_its_usage_after() {
    let world = World::new();
    let (claude, process) = (Claude::new(&world, "by-hand"), StandIn::named(&world, "claude", &world.repo));
    claude.write(&[claude.prompt("go"), claude.answer("a", 10_000, 900), claude.call("b", "Edit", json!({}))]);
    claude.register(&world, &process, "busy");
    std::fs::create_dir(world.home.join("watched")).unwrap();
    let indexing = std::fs::File::create(world.home.join("watched/cache-1.lock")).unwrap();
    indexing.lock().unwrap();

    let mut terminal = Terminal::spawn(world.command(&[]), 160, 30);
    terminal.see_row(&["by-hand", "Writing"]);
    terminal.see_row(&["Accounting", "Unknown"]);
    drop(indexing);
    terminal.see_row(&["Accounting", "output 920"]);
}

#[test]
fn a_long_first_read_shows_progress_and_the_report_has_bars_that_fit() {
    let world = World::new();
    let mut claude = Claude::new(&world, "one");
    claude.write(&[claude.answer("a", 10_000, 900)]);
    claude.at = "2027-01-05T12:00:00.000Z".into();
    let mut file = std::fs::File::options().write(true).open(&claude.file).unwrap();
    file.seek(SeekFrom::End(65 << 20)).unwrap();
    write!(file, "\n{}", claude.answer("b", 4000, 900)).unwrap();

    let mut terminal = Terminal::spawn(world.command(&["usage"]), 120, 20);
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(terminal.times_written("Reading session files") > 0);
    let screen = terminal.text();
    let bars: Vec<usize> = screen.lines().map(|row| row.matches('█').count()).filter(|bar| *bar > 0).collect();
    assert!(bars == [30, 15] && !screen.contains("Reading"), "{screen}");
    assert!(!world.ok(&["usage"]).contains('█'));
}
