use serde_json::json;

use super::files::{Claude, StandIn, recorded};
use super::{report, sessions};
use crate::support::World;

const PROMPT: &str = "Go on\n#script\nwrite new.txt hello\n#end";

#[test]
fn an_ended_session_goes_on_in_a_new_worktree_and_counts_once() {
    let world = World::new();
    let file = recorded(&world, "pi");
    let before = std::fs::read(&file).unwrap();
    assert!(world.refused(&["sessions", "take", "run-0001", PROMPT, "--name", "no good"]).contains("name"));

    assert_eq!(world.ok(&["sessions", "take", "0001", PROMPT, "--name", "job"]), "job\n");
    let task = world.rest("job", 0);
    assert_eq!((&task["session_id"], &task["watchdog"]["attested"]), (&json!("run-0001"), &json!(true)));
    assert_eq!(task["usage"]["input"], 200, "the earlier usage is not the task's");
    assert_eq!(world.git(&["diff", "--name-only", "main", "worktend/job"]), "new.txt");
    assert_eq!(std::fs::read(&file).unwrap(), before);
    let copy = std::fs::read_to_string(world.home.join("sessions/1/taken-up.jsonl")).unwrap();
    assert!(copy.lines().next().unwrap().contains(&task["worktree"].to_string()));

    assert_eq!(report(&world, &[])["totals"]["input"], 1825 + 200);
    assert!(sessions(&world).is_empty());
    assert!(world.refused(&["sessions", "take", "run-0001", PROMPT]).contains("worktend say"));

    world.ok(&["discard", "job"]);
    assert_eq!((sessions(&world).len(), &report(&world, &[])["totals"]["input"]), (1, &json!(1825 + 200)));
}

#[test]
fn what_the_session_left_uncommitted_comes_along_unless_told_otherwise() {
    for (flags, comes_along) in [(&[][..], true), (&["--without-dirty"], false)] {
        let world = World::new();
        recorded(&world, "pi");
        std::fs::write(world.repo.join("begun.txt"), "half").unwrap();
        world.ok(&[&["sessions", "take", "0001", PROMPT, "--name", "job"], flags].concat());
        world.rest("job", 0);
        assert_eq!(world.worktree("job").join("begun.txt").exists(), comes_along);
    }
}

#[test]
fn a_session_that_is_open_or_not_this_repositorys_is_refused() {
    let world = World::new();
    let (open, process) = (Claude::new(&world, "s-open"), StandIn::named(&world, "claude", &world.repo));
    open.write(&[open.answer("a", 1, 1)]).register(&world, &process, "idle");
    let mut foreign = Claude::new(&world, "s-foreign");
    world.git(&["init", "--quiet", "../other"]);
    foreign.cwd = world.root.join("other");
    foreign.write(&[foreign.answer("b", 1, 1)]);
    for (id, cause) in [
        ("s-open", "still open in process"),
        ("s-foreign", "another repository"),
        ("s-", "fits 2"),
        ("", "no watched session"),
    ] {
        let refusal = world.refused(&["sessions", "take", id, "go on"]);
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(!world.home.join("store.db").exists());
}
