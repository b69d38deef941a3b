//! A full disk, a read-only store and a replaced binary.

use std::path::Path;

use serde_json::json;

use crate::namespace::Namespace;
use crate::support::{World, kill, text};

/// A world whose home is a small disk of its own.
fn on_small_disk() -> Option<(World, Namespace)> {
    let mut world = World::new();
    let namespace = Namespace::around(&mut world)?;
    let mount = r#"settings=$(cat "$WORKTEND_HOME/config.toml")
        mount -t tmpfs -o size=8m tmpfs "$WORKTEND_HOME"
        echo "$settings" > "$WORKTEND_HOME/config.toml""#;
    namespace.shell(&world, mount);
    Some((world, namespace))
}

const FILL: &str = r#"! cat /dev/zero > "$WORKTEND_HOME/filler""#;
const FREE: &str = r#"rm "$WORKTEND_HOME/filler""#;

#[track_caller]
fn assert_explained(error: &str, causes: &[&str]) {
    let named = causes.iter().any(|cause| error.to_lowercase().contains(cause));
    assert!(named && error.contains("hint: ") && !error.contains("move it aside"), "{error}");
}

#[test]
fn a_full_disk_refuses_new_work_with_its_cause_and_keeps_the_old() {
    let Some((world, namespace)) = on_small_disk() else { return };
    world.start("old", "write a.txt a", &[]);
    world.rest("old", 0);
    world.until_no_process();
    let before = world.status("old");
    // The last writer to leave takes SQLite's two side files with it, and a reader makes them again.
    namespace.shell(&world, r#"test -s "$WORKTEND_HOME/store.db-wal" || rm -f "$WORKTEND_HOME"/store.db-*"#);
    namespace.shell(&world, FILL);
    for args in [&["run", "--name", "new", "Do it"][..], &["say", "old", "Go on"]] {
        assert_explained(&world.refused(args), &["full", "no space"]);
    }
    namespace.shell(&world, FREE);
    assert_eq!(world.status("old"), before);
    world.start("new", "write b.txt b", &[]);
    world.rest("new", 0);
}

#[test]
fn a_disk_that_fills_under_a_running_task_loses_none_of_its_work() {
    let Some((world, namespace)) = on_small_disk() else { return };
    let [filled, freed] = ["filled", "freed"].map(|gate| world.root.join(gate));
    let script =
        format!("write a.txt a\nuntil {}\npace 10\nstream 50\nuntil {}\nwrite b.txt b", json!(filled), json!(freed));
    world.start("squeezed", &script, &[]);
    let before =
        world.until("squeezed", |task| task["observed"]["changed_files"] == 1 && task["usage"]["total"] == 120);
    namespace.shell(&world, FILL);
    std::fs::write(filled, "").unwrap();
    world.until_no_process();

    let stopped = world.status("squeezed");
    assert_eq!((&stopped["orphaned"], &stopped["safe_command"]), (&true.into(), &"worktend resume squeezed".into()));
    assert_explained(&world.refused(&["resume", "squeezed"]), &["full", "no space"]);
    namespace.shell(&world, FREE);
    std::fs::write(freed, "").unwrap();
    world.ok(&["resume", "squeezed"]);
    assert_eq!(world.rest("squeezed", 0)["session_id"], before["session_id"]);
    assert_eq!(world.git(&["diff", "--name-only", "main", "worktend/squeezed"]), "a.txt\nb.txt");
}

#[test]
fn a_read_only_store_refuses_changes_with_its_cause_and_is_left_as_it_was() {
    let mut world = World::new();
    world.start("old", "write a.txt a", &[]);
    let before = world.rest("old", 0);
    world.until_no_process();
    let stored = std::fs::read(world.home.join("store.db")).unwrap();
    let Some(namespace) = Namespace::around(&mut world) else { return };
    namespace.shell(&world, r#"mount --bind -o ro "$WORKTEND_HOME" "$WORKTEND_HOME""#);
    for args in [&["run", "Do it"][..], &["say", "old", "Go on"], &["retry", "old"]] {
        assert_explained(&world.refused(args), &["read-only"]);
    }
    // SQLite can read it only while its side files are there.
    let status = world.output(&["status", "old"]);
    if !status.status.success() {
        assert_explained(&text(&status.stderr), &["read-only"]);
    }
    assert!(std::fs::read(world.home.join("store.db")).unwrap() == stored);
    namespace.shell(&world, r#"umount "$WORKTEND_HOME""#);
    assert_eq!(world.status("old")["summary"], before["summary"]);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main\nworktend/old");
}

#[test]
fn replacing_or_removing_the_binary_harms_no_running_task() {
    let mut world = World::new();
    let (built, installed) = (world.binary.clone(), world.root.join("worktend"));
    // As `cargo install` does it: a new file takes the old one's name.
    let install = |world: &World, from: &Path| {
        assert!(world.program("install").args([from, &installed]).status().unwrap().success());
    };
    install(&world, &built);
    world.binary = installed.clone();
    let gate = world.root.join("gate");
    for name in ["undisturbed", "restarted"] {
        world.start(name, &format!("write a.txt a\nuntil {}\nask Which?\nwrite b.txt b", json!(gate)), &[]);
        world.until(name, |task| task["usage"]["total"] == 120 && task["phase"] == "Waiting provider");
    }
    let supervisor = format!("worktend supervisor {} 2 ", world.home.display());
    let mut resumes = 0;
    let mut restart = |world: &World| {
        kill(world.pid(&supervisor));
        resumes += 1;
        world.until("restarted", |task| {
            task["watchdog"]["continuations"] == resumes && task["phase"] == "Waiting provider"
        });
    };
    std::fs::remove_file(&installed).unwrap();
    world.binary = built.clone();
    restart(&world);
    install(&world, &built);
    world.binary = installed.clone();
    restart(&world);

    std::fs::write(gate, "").unwrap();
    for (task, name, continuations) in [(1, "undisturbed", 0), (2, "restarted", 2)] {
        world.rest(name, 4);
        world.ok(&["answer", name, "That one"]);
        let done = world.rest(name, 0);
        assert_eq!(done["watchdog"]["continuations"], continuations);
        assert_eq!(done["usage"]["total"], world.tokens_in_session_files(task));
        assert_eq!(world.git(&["diff", "--name-only", "main", &format!("worktend/{name}")]), "a.txt\nb.txt");
    }
    world.until_no_process();
}
