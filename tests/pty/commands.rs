use crate::support::World;
use crate::terminal::{At, ENTER, ESC};
use crate::{gate, open, release};

#[test]
fn a_task_is_started_watched_and_ended_on_the_screen() {
    let world = World::new();
    let mut screen = open(&world, &[]);
    screen.see("No tasks in repo yet");
    screen.send("n");
    screen.see("New task in repo");
    let [thought, written] = ["thought", "written"].map(|name| gate(&world, name));
    screen.paste(&format!(
        "greet the world\r#script\rthink SECRET plan\r{thought}\rwrite 你好.txt hello\rtext All greeted\r{written}\r#end"
    ));
    screen.send(ENTER);

    screen.see_row(&["Phase", "Thinking", "receipt-proven"]);
    release(&world, "thought");
    screen.see_row(&["Worktree activity", "observed/unproven", "你好.txt", "+5 B"]);
    screen.click_on("2 Output");
    screen.see("> greet the world");
    screen.until("the streamed answer", |text| text.lines().any(|row| row.starts_with("│ All greeted")));
    release(&world, "written");
    screen.see_row(&["greet", "Done, unverified", "review"]);
    screen.send("q");

    assert_eq!(screen.exit_code(), Some(0));
    assert!(screen.is_restored());
    assert_eq!(screen.times_written("\x1b]9;Worktend: greet"), 1);
}

#[test]
fn a_request_is_shown_whole_and_answered() {
    let world = World::new();
    world.start("asks", "confirm \"Drop the table?\\nIt has 9 rows.\"\ninput Which name?", &[]);
    let mut screen = open(&world, &[]);
    assert!(!screen.see_row(&["asks", "Waiting user", "answer"]).contains("Drop the table"));
    screen.send("a");
    screen.see("It has 9 rows.");
    screen.click_on("y allow");
    screen.see_no("asks for approval");
    screen.see_row(&["Phase", "Waiting user", "question"]);
    screen.send("a");
    screen.see("Which name?");
    screen.send("orders\r");
    screen.see_row(&["asks", "Done"]);
    let output = world.ok(&["output", "asks"]);
    assert!(output.contains("Answer: true") && output.contains("Answer: \"orders"), "{output}");
}

#[test]
fn cancel_asks_first_and_a_refusal_is_explained() {
    let world = World::new();
    world.start("hangs", "text Working\nhang", &[]);
    let mut screen = open(&world, &[]);
    screen.see_row(&["hangs", "Generating"]);
    screen.send("r");
    screen.see("It is not held");
    world.write_settings("agent = 5");
    screen.send("nkept\r");
    assert!(screen.see("config.toml").contains("│ kept"));
    world.configure("");
    screen.send(ESC);
    screen.see_no("New task");
    screen.send("c");
    screen.see("Cancel hangs?");
    screen.click(At { column: 0, row: 0 });
    screen.see_no("Cancel hangs?");
    assert_eq!(world.status("hangs")["state"], "running");
    screen.send("cy");
    screen.see_row(&["hangs", "Cancelled"]);
    screen.see_no("Cancel hangs?");
    screen.send("ry");
    screen.see_row(&["hangs", "Done"]);
}

#[test]
fn the_editor_gets_the_keyboard_and_hands_back_its_text() {
    let mut world = World::new();
    let editor = "f() { printf 'editor> '; read line; printf '%s %s\\r\\n' \"$(cat \"$1\")\" \"$line\" > \"$1\"; }; f";
    world.env.push(("EDITOR".into(), editor.into()));
    let mut screen = open(&world, &[]);
    screen.send("ntyped\x07");
    screen.see("editor>");
    assert!(screen.is_restored());
    screen.send("and edited\r");
    screen.see("│ typed and edited");
}

#[test]
fn viewing_writes_nothing() {
    let world = World::new();
    world.start("done", "write a.txt a\ntext Wrote it", &[]);
    world.rest("done", 0);
    world.until_no_process();
    let stored = || ["store.db", "store.db-wal"].map(|file| std::fs::read(world.home.join(file)).unwrap_or_default());
    let before = stored();
    let mut screen = open(&world, &[]);
    screen.send("2\tjk?");
    screen.see("The selected task");
    screen.resize(60, 20);
    screen.send("qq");
    assert_eq!(screen.exit_code(), Some(0));
    world.ok(&["tui-dump"]);
    world.ok(&["status", "done"]);
    assert!(before == stored());
}

#[test]
fn uncommitted_changes_that_stay_behind_are_mentioned_without_a_dialog() {
    let world = World::new();
    std::fs::write(world.repo.join("README.md"), "draft").unwrap();
    let mut screen = open(&world, &[]);
    screen.send("nGreet\r");
    let started = screen.see("Started greet, without your uncommitted changes");
    assert!(!started.contains("esc close"), "{started}");
}
