use crate::open;
use crate::support::World;

#[test]
fn a_session_started_by_hand_appears_with_no_set_up_unless_watching_is_off() {
    let world = World::new();
    let mut screen = open(&world, &[]);
    let folder = world.root.join("user/.pi/agent/sessions/--repo--");
    std::fs::create_dir_all(&folder).unwrap();
    let at = "2027-01-02T10:00:00.000Z";
    let header = serde_json::json!({ "type": "session", "version": 3, "id": "0198-byhand77", "timestamp": at, "cwd": world.repo });
    std::fs::write(folder.join("session.jsonl"), format!("{header}\n")).unwrap();

    screen.see("Watched, not supervised");
    screen.see_row(&["› repo byhand77", "pi"]);
    screen.send("c");
    screen.see("This session is watched, not supervised");
    screen.send("q");
    assert_eq!(screen.exit_code(), Some(0));
    world.until_no_process();

    assert!(world.ok(&["tui-dump"]).contains("byhand77"));
    world.configure("watch_sessions = false");
    assert!(!world.ok(&["tui-dump"]).contains("byhand77"));
}
