use std::io::Write;

use crate::support::World;
use crate::terminal::{ENTER, ESC, Terminal};
use crate::{gate, open, release};

fn select(screen: &mut Terminal, name: &str) {
    screen.click_on(&format!(" {name}  "));
    screen.see(&format!(" {name} ─╮"));
}

fn begin_merge(screen: &mut Terminal, name: &str) {
    select(screen, name);
    screen.send("m");
    screen.see(&format!("Merge {name} into main"));
    screen.see_no("Working…");
}

#[test]
fn three_tasks_go_from_setup_to_merged() {
    let world = World::new();
    world.commit(".gitignore", ".ready\n");
    world.commit("price.txt", "the price is 5\n");
    let wait_for_setup = format!("until test -e '{}'; do sleep 0.05; done", world.root.join("setup").display());
    world.configure(&format!(
        "setup = \"{wait_for_setup}; touch .ready\"\nverify = \"test -e .ready && ! grep -q BROKEN price.txt\""
    ));
    let mended = gate(&world, "mend");
    let priced = |price| format!("write price.txt \"the price is {price}\\n\"");
    world.start("price", &format!("{}\nsettle\n{mended}\n{}", priced("BROKEN"), priced("10")), &[]);
    world.start("label", "write label.txt \"cheep\\n\"\nsettle\nwrite label.txt \"cheap\\n\"", &["--after", "price"]);
    world.start("rival", &format!("{}\nsettle\n{}", priced("20"), priced("30")), &[]);

    let mut screen = open(&world, &[]);
    screen.see_row(&["price", "Preparing"]);
    screen.see_row(&["label", "Queued"]);
    select(&mut screen, "price");
    release(&world, "setup");
    screen.see("last verify failed");
    release(&world, "mend");
    screen.see_row(&["label", "Done, verified", "review"]);
    screen.see_row(&["price", "Done, verified", "overlap"]);

    select(&mut screen, "label");
    screen.click_on("3 Diff");
    screen.click_on("+ cheep");
    screen.send("\rMind the spelling\r");
    screen.see("1 comment unsent");
    screen.send("Sy");
    screen.see("+ cheap");
    screen.send("2");
    screen.see("> Mind the spelling");
    screen.see_row(&["label", "Done, verified"]);

    begin_merge(&mut screen, "price");
    screen.send(", by hand\r");
    screen.see_row(&["price", "Done, merged"]);
    screen.see_row(&["rival", "Done, verified", "conflict"]);
    assert!(world.git(&["log", "-1", "--format=%s"]).ends_with(", by hand"));

    begin_merge(&mut screen, "rival");
    screen.send(ENTER);
    screen.see("it conflicts with main in price.txt");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    screen.send("y");
    screen.see("Handed to the agent");
    screen.see_row(&["rival", "Done, verified", "review"]);

    for name in ["rival", "label"] {
        begin_merge(&mut screen, name);
        screen.send(ENTER);
        screen.see(&format!("Merged {name} into main"));
    }
    let landed = ["price.txt", "label.txt"].map(|file| std::fs::read_to_string(world.repo.join(file)).unwrap());
    assert_eq!(landed, ["the price is 30\n", "cheap\n"]);

    screen.send("C");
    screen.see("Would free");
    screen.send("y");
    screen.see("Removed rival");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn late_changes_are_offered_and_a_discard_tells_how_to_get_the_work_back() {
    let world = World::new();
    for name in ["kept", "dropped"] {
        world.start(name, &format!("write {name}.txt a"), &[]);
        world.rest(name, 0);
    }
    std::fs::write(world.worktree("kept").join("mine.txt"), "mine").unwrap();
    let mut screen = open(&world, &[]);
    screen.send("Dy");
    screen.see("Get it back with: git branch dropped-restored");
    screen.send(ESC);
    screen.see_no("Get it back");
    screen.see_row(&["dropped", "Done, discarded"]);

    begin_merge(&mut screen, "kept");
    screen.send(ENTER);
    screen.see("files changed after the task ended: mine.txt");
    screen.click_on("y include");
    screen.see("Merged kept into main");
    assert!(world.repo.join("mine.txt").exists());
}

#[test]
fn quitting_stops_a_merge_that_is_verifying_and_lands_nothing() {
    let world = World::new();
    world.start("slow", "write a.txt a", &["--verify", "test ! -e moved.txt || sleep 600"]);
    world.rest("slow", 0);
    world.commit("moved.txt", "");
    let mut screen = open(&world, &[]);
    begin_merge(&mut screen, "slow");
    screen.send(ENTER);
    screen.see("Verifying the merged tree");
    crate::support::eventually(|| "verify runs".to_owned(), || world.pids("sleep 600").pop());
    screen.send("\x03q");
    screen.see("still running");
    screen.send("y");
    assert_eq!(screen.exit_code(), Some(0));
    world.until_no_process();
    assert!(!world.repo.join("a.txt").exists());
}

#[test]
fn attach_lends_the_terminal_and_takes_it_back() {
    let world = World::new();
    world.start("held", "text Hello", &[]);
    world.rest("held", 0);
    let mut screen = open(&world, &[]);
    screen.send("ty");
    world.until("held", |task| task["attached"] == true);
    screen.see_no("? help");
    screen.see("Enter");
    screen.send(ENTER);
    screen.see("Took the session back");
    assert_eq!(world.status("held")["attached"], false);
}

fn attach(world: &World, name: &str, meanwhile: impl Fn()) {
    let mut terminal = Terminal::spawn(world.command(&["attach", name]), 120, 10);
    terminal.see("Enter");
    meanwhile();
    terminal.send(ENTER);
    assert_eq!(terminal.exit_code(), Some(0));
}

/// As Pi's own interface would.
fn take_a_turn(world: &World, task: i32, name: &str) {
    let message = serde_json::json!({"role": "assistant", "stopReason": "stop", "usage": {"input": 7, "output": 2}});
    let folder = std::fs::read_dir(world.home.join(format!("sessions/{task}"))).unwrap().flatten();
    let session = folder.map(|file| file.path()).find(|file| file.extension() == Some("jsonl".as_ref()));
    let mut session = std::fs::File::options().append(true).open(session.unwrap()).unwrap();
    writeln!(session, "{}", serde_json::json!({"type": "message", "message": message})).unwrap();
    std::fs::write(world.worktree(name).join("b.txt"), "b").unwrap();
}

#[test]
fn a_request_outlasts_an_attach_unless_the_agent_took_a_turn_there() {
    let world = World::new();
    world.start("asks", "confirm Overwrite b.txt?", &[]);
    world.rest("asks", 4);
    attach(&world, "asks", || ());
    world.rest("asks", 4);
    attach(&world, "asks", || take_a_turn(&world, 1, "asks"));
    assert_eq!(world.rest("asks", 0)["watchdog"]["continuations"], 0);
}

#[test]
fn a_turn_in_the_agents_own_interface_after_the_ending_is_counted_and_its_work_is_verified() {
    let world = World::new();
    for (name, script, code) in [("done", "write a.txt a", 0), ("failed", "write a.txt a\nfail 401", 1)] {
        world.start(name, script, &["--verify", "true", "--max-cost", "9"]);
        let before = world.rest(name, code);
        attach(&world, name, || ());
        assert_eq!(world.rest(name, code)["summary"], before["summary"]);

        attach(&world, name, || take_a_turn(&world, code + 1, name));
        let after = world.rest(name, code);
        assert_eq!((&after["usage"]["total"], &after["earlier_summaries"][0]), (&9.into(), &before["summary"]));
    }
    assert_eq!(world.status("done")["standing"], "verified");
    assert!(world.ok(&["status"]).contains(">$0.0012"), "the turn has no price");
    world.ok(&["merge", "done"]);
    assert!(world.repo.join("b.txt").exists());
}
