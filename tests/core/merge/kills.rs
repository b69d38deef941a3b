//! Kills a command at each of its git calls in turn, through a `git` that counts them.

use std::os::unix::process::ExitStatusExt;

use super::{done, subjects};
use crate::git::{executable, read, write};
use crate::support::{World, eventually};

/// A call whose number is `KILL_AT` kills its caller after it has done its work. Dying before it would be the same as
/// dying after the one before, apart from writes to the store, which `KILL_FIRST` covers.
fn with_counting_git() -> World {
    let mut world = World::new();
    let git = which::which("git").unwrap();
    let script = format!(
        r#"test -n "$KILL_AT" || exec '{git}' "$@"
        read count < "$HOME/count"; echo $((count + 1)) > "$HOME/count"
        test "$count" = "$KILL_AT" || exec '{git}' "$@"
        test -n "$KILL_FIRST" || '{git}' "$@"
        kill -KILL $PPID"#,
        git = git.display()
    );
    executable(world.root.join("bin/git"), &script);
    world.put_on_path(world.root.join("bin"));
    world
}

/// Makes a task for each point, kills `command` there, and checks. Ends at the first run that is not killed.
fn at_every_point(world: &World, prepare: impl Fn(&str), command: &[&str], check: impl Fn(&str)) {
    for point in 0.. {
        let name = format!("t{point}x");
        prepare(&name);
        let args: Vec<_> = command.iter().map(|word| if *word == "TASK" { &name } else { *word }).collect();
        let run = |first: &str| {
            write(world.root.join("user/count"), "0\n");
            world.command(&args).env("KILL_AT", point.to_string()).env("KILL_FIRST", first).output().unwrap().status
        };
        let was_killed = run("yes").signal().is_some();
        run("");
        check(&name);
        if !was_killed {
            return assert!(point > 8, "only {point} calls");
        }
    }
}

#[test]
fn a_killed_merge_lands_exactly_once_when_repeated() {
    let world = with_counting_git();
    let prepare = |name: &str| drop(done(&world, name, &format!("write README.md {name}"), &[]));
    at_every_point(&world, prepare, &["merge", "TASK"], |name| {
        assert_eq!(world.git(&["status", "--porcelain"]), "");
        let has_landed = subjects(&world)[0].contains(name);
        if has_landed {
            // Now only the record of the landing can tell this from a conflict.
            world.commit("README.md", "later");
        }
        let again = world.output(&["merge", name]);
        assert!(again.status.success() || crate::support::text(&again.stderr).contains("already merged"), "{again:?}");
        assert_eq!(subjects(&world).iter().filter(|subject| subject.contains(name)).count(), 1);
        assert_eq!(read(world.repo.join("README.md")), if has_landed { "later" } else { name });
    });
}

#[test]
fn a_killed_discard_loses_nothing_and_can_be_repeated() {
    let world = with_counting_git();
    let prepare = |name: &str| write(done(&world, name, "write a.txt a", &[]).join("late.txt"), name);
    at_every_point(&world, prepare, &["discard", "TASK"], |name| {
        world.ok(&["discard", name]);
        let saved = |file: &str| world.git(&["show", &format!("refs/worktend/saved/{name}:{file}")]);
        assert_eq!([saved("a.txt"), saved("late.txt")], ["a", name]);
        assert_nothing_is_left(&world, name);
    });
}

#[test]
fn a_killed_clean_is_finished_by_the_next() {
    let world = with_counting_git();
    let prepare = |name: &str| {
        done(&world, name, &format!("write a.txt {name}"), &[]);
        world.ok(&["merge", name]);
    };
    at_every_point(&world, prepare, &["clean"], |name| {
        world.ok(&["clean"]);
        assert_eq!(world.git(&["show", &format!("refs/worktend/saved/{name}:a.txt")]), name);
        assert_nothing_is_left(&world, name);
    });
}

fn assert_nothing_is_left(world: &World, name: &str) {
    let worktree = std::path::PathBuf::from(world.status(name)["worktree"].as_str().unwrap());
    assert!(!worktree.exists() && !worktend::worktree::git::trash_of(&worktree).exists());
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.git(&["branch", "--list", "worktend/*"]), "");
}

#[test]
fn a_merge_that_is_stopped_while_it_verifies_leaves_no_process_for_long() {
    let world = World::new();
    done(&world, "t", "write a.txt a", &["--verify", "test ! -e \"$HOME/slow\" || sleep 876.5"]);
    world.commit("moved.txt", "");
    write(world.root.join("user/slow"), "");
    let sleeping = || world.processes().iter().any(|(_, line)| line.starts_with("sleep 876.5"));
    for signal in [rustix::process::Signal::INT, rustix::process::Signal::KILL] {
        let mut merge = world.command(&["merge", "t"]).stderr(std::process::Stdio::null()).spawn().unwrap();
        eventually(|| "verify runs".into(), || sleeping().then_some(()));
        super::has(&world.refused(&["discard", "t"]), &["is being merged"]);
        rustix::process::kill_process(rustix::process::Pid::from_child(&merge), signal).unwrap();
        assert!(!merge.wait().unwrap().success());
        assert_eq!(sleeping(), signal == rustix::process::Signal::KILL);
        assert_eq!(subjects(&world)[0], "Write moved.txt");
    }
    std::fs::remove_file(world.root.join("user/slow")).unwrap();
    world.ok(&["merge", "t"]);
    assert!(!sleeping());
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
}
