use serde_json::Value;

use crate::support::{World, kill};
use crate::terminal::Terminal;
use crate::{gate, release};

#[test]
fn status_and_the_dump_use_the_same_words() {
    let world = World::new();
    assert_eq!(world.ok(&["status", "--json"]), "[]\n");
    assert!(world.ok(&["status"]).starts_with("No tasks yet"));
    for name in ["first", "second"] {
        world.start(name, "write a.txt a", &[]);
        world.rest(name, 0);
    }
    let (status, dump) = (world.ok(&["status", "first"]), world.ok(&["tui-dump", "first"]));
    for field in ["Pi progress        receipt-proven seq=", "Accounting         input (uncached) 200", "Events    "] {
        assert!(status.contains(field) && dump.contains(field), "{field}\n{status}\n{dump}");
    }
    assert!(dump.contains("│› first"), "{dump}");
    assert_eq!(world.ok(&["tui-dump", "--width", "50", "--height", "12"]).lines().count(), 12);
    assert_eq!(world.ok(&["status"]).matches("Done, unverified").count(), 2);
    let all: Vec<Value> = serde_json::from_str(&world.ok(&["status", "--json"])).unwrap();
    assert_eq!(all.iter().map(|task| &task["name"]).collect::<Vec<_>>(), ["first", "second"]);
}

#[test]
fn follow_prints_a_line_per_change_from_before_the_first_task() {
    let world = World::new();
    let mut all = Terminal::spawn(world.command(&["status", "--follow"]), 160, 40);
    world.start("spoken", &format!("pace 1\nstream 300\n{}\nwrite a.txt a", gate(&world, "go")), &[]);
    let mut one = Terminal::spawn(world.command(&["status", "spoken", "--follow"]), 160, 40);
    all.see("spoken: Generating");
    one.see("spoken: Generating");
    release(&world, "go");
    let lines = all.see("spoken: Done, unverified. The work is committed on the task's branch. Next: worktend merge");
    assert_eq!(one.exit_code(), Some(0));
    assert!(one.text().contains("spoken: Done"));
    assert!(lines.trim().lines().count() < 12 && !all.bytes.contains(&0x1b), "{lines}");
}

#[test]
fn a_task_that_lost_its_supervisor_is_marked_everywhere() {
    let world = World::new();
    world.start("lost", "text Working\nhang", &[]);
    world.until_phase("lost", "Generating");
    let mut screen = crate::open(&world, &[]);
    for role in [worktend::supervisor::keeper::KEEPER, worktend::supervisor::keeper::SUPERVISOR] {
        world.pids(role).into_iter().for_each(kill);
    }
    screen.see_row(&["lost", "Generating", "orphaned"]);
    assert!(world.ok(&["status"]).contains("orphaned"));
    assert!(world.ok(&["status", "lost"]).contains("worktend resume lost"));
}
