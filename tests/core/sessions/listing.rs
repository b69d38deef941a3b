use std::process::{Child, Stdio};

use serde_json::{Value, json};
use worktend::sessions::Watched;

use super::files::{Claude, StandIn, append, recorded, user_file};
use super::sessions;
use crate::support::{World, eventually};

fn state(world: &World) -> Value {
    let session = sessions(world).remove(0);
    json!([session["process"], session["phase"], session["turn"]])
}

#[test]
fn a_session_shows_what_its_files_prove_and_stays_listed_when_its_process_dies() {
    let world = World::new();
    let (claude, process) = (Claude::new(&world, "one"), StandIn::named(&world, "claude", &world.repo));
    claude.register(&world, &process, "idle");
    assert_eq!(state(&world), json!(["live", "Unknown", null]));
    assert_eq!(sessions(&world)[0]["usage"]["total"], json!(null));

    claude.register(&world, &process, "busy");
    claude.write(&[claude.prompt("go")]);
    assert_eq!(state(&world), json!(["live", "Unknown", "unfinished"]), "a file cannot tell waiting from thinking");
    claude.write(&[claude.call("a", "Bash", json!({"command": "cargo test"}))]);
    assert_eq!(state(&world), json!(["live", "Testing", "unfinished"]));
    claude.register(&world, &process, "waiting");
    assert_eq!(state(&world), json!(["live", "Waiting user", "unfinished"]));

    drop(process);
    assert_eq!(state(&world), json!(["died", "Unknown", "unfinished"]));
    assert!(world.ok(&["sessions"]).contains("Process died"));
    claude.write(&[claude.result("a", &"long ".repeat(99_000)), claude.answer("b", 1, 1)]);
    assert_eq!(state(&world), json!(["ended", "Unknown", "completed"]));
}

#[test]
fn a_reused_pid_is_not_the_sessions_process_and_key_files_are_not_read() {
    let world = World::new();
    let (claude, process) = (Claude::new(&world, "one"), StandIn::named(&world, "claude", &world.repo));
    claude.write(&[claude.answer("a", 1, 1)]).register(&world, &process, "idle");
    let file = user_file(&world, &format!(".claude/sessions/{}.json", process.0.id()));
    let entry = std::fs::read_to_string(&file).unwrap();
    std::fs::write(file.with_extension("key"), &entry).unwrap();
    std::fs::write(file, entry.replace(r#""procStart":""#, r#""procStart":"1"#)).unwrap();
    assert_eq!(state(&world)[0], "ended");
}

#[test]
fn a_thread_is_live_while_its_lock_is_held() {
    let world = World::new();
    recorded(&world, "codex");
    let lock = user_file(&world, ".codex/thread-writer-locks/01a2d754-0bbc-7a60-a30c-cdaad9a03047.lock");
    let lock = std::fs::File::create(lock).unwrap();
    assert_eq!(state(&world)[0], "ended");
    lock.lock().unwrap();
    assert_eq!(sessions(&world)[0]["pid"], std::process::id());
}

#[test]
fn a_process_known_by_name_holds_only_a_session_that_it_can_have_written() {
    let world = World::new();
    let file = recorded(&world, "pi");
    let _elsewhere = StandIn::named(&world, "pi", &world.root);
    assert_eq!(state(&world)[0], "ended");
    let _here = StandIn::named(&world, "pi", &world.repo);
    let written = |secs| {
        std::fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(secs))
    };
    written(1).unwrap();
    assert_eq!(state(&world)[0], json!(null));
    written(1 << 32).unwrap();
    assert_eq!(state(&world)[0], "live");
}

#[test]
fn a_tasks_session_is_not_listed_but_one_typed_in_its_worktree_is() {
    let world = World::new();
    for (id, entrypoint) in [("tasks", "sdk-cli"), ("typed", "cli")] {
        let mut claude = Claude::new(&world, id);
        claude.cwd = world.home.join("worktrees/repo-1/job");
        claude.write(&[claude.answer(id, 1, 1).replace(r#""cli""#, &json!(entrypoint).to_string())]);
    }
    assert_eq!(sessions(&world).iter().map(|session| &session["session_id"]).collect::<Vec<_>>(), ["typed"]);
}

#[track_caller]
fn until_published(world: &World, reached: impl Fn(&[Watched]) -> bool) {
    let read = || std::fs::read_to_string(world.home.join("watched/list.json")).unwrap_or_default();
    eventually(read, || serde_json::from_str::<Vec<Watched>>(&read()).ok().filter(|list| reached(list)));
}

fn start_indexer(world: &World) -> Child {
    world.command(&["indexer", world.home.to_str().unwrap()]).stdin(Stdio::piped()).spawn().unwrap()
}

#[test]
fn the_indexer_follows_files_and_processes_until_its_viewer_goes() {
    let world = World::new();
    let mut indexer = start_indexer(&world);
    until_published(&world, <[Watched]>::is_empty);
    let doing = |label| until_published(&world, |list| list.iter().map(Watched::doing).eq([label]));

    let (claude, process) = (Claude::new(&world, "one"), StandIn::named(&world, "claude", &world.repo));
    claude.write(&[claude.prompt("go")]).register(&world, &process, "busy");
    doing("In a turn");
    claude.write(&[claude.call("a", "Edit", json!({}))]);
    doing("Writing");

    // A command reads on, and even starts the cache anew, beside it.
    std::fs::remove_file(world.home.join("watched/cache-1.db")).unwrap();
    let subagent = claude.subagent();
    append(&subagent.file, &subagent.answer("sub", 5, 1));
    assert_eq!(super::totals(&world)[0], 15);
    until_published(&world, |list| list[0].usage.tokens.get().is_some_and(|tokens| tokens.input == 15));

    drop(process);
    doing("Process died");
    std::fs::remove_file(&claude.file).unwrap();
    until_published(&world, <[Watched]>::is_empty);
    assert!(indexer.wait().unwrap().success());
    assert!(!world.home.join("store.db").exists());
}
