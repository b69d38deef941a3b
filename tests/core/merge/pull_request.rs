use super::{done, has, subjects};
use crate::git::{executable, git_in, read, write};
use crate::support::World;

/// A remote on disk, and a stand-in for `gh` that records how it was called.
pub fn with_remote() -> World {
    let mut world = World::new();
    let script = "test -e \"$HOME/signed-out\" && { echo not signed in >&2; exit 4; }
        printf '%s\\n' \"$@\" > \"$HOME/gh\"; cat >> \"$HOME/gh\"; echo https://forge.invalid/pull/1";
    executable(world.root.join("bin/gh"), script);
    world.put_on_path(world.root.join("bin"));
    world.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    world.git(&["remote", "add", "origin", "../remote.git"]);
    world
}

#[test]
fn a_pull_request_is_opened_for_the_pushed_branch_and_nothing_lands() {
    let world = with_remote();
    done(&world, "t", "write a.txt a", &[]);
    write(world.root.join("user/signed-out"), "");
    has(&world.refused(&["merge", "t", "--pr"]), &["not signed in", "is pushed"]);
    std::fs::remove_file(world.root.join("user/signed-out")).unwrap();
    assert_eq!(world.ok(&["merge", "t", "--pr", "-m", "--web $(x)\n\nWhy"]), "https://forge.invalid/pull/1\n");
    let called = "pr\ncreate\n--head=worktend/t\n--base=main\n--title=--web $(x)\n--body-file\n-\nWhy";
    assert_eq!(read(world.root.join("user/gh")), called);
    assert_eq!(git_in(&world, &world.root.join("remote.git"), &["show", "worktend/t:a.txt"]), "a");
    assert_eq!(subjects(&world).len(), 1);
}

#[test]
fn uncommitted_changes_that_a_task_started_from_are_not_published() {
    let world = with_remote();
    write(world.repo.join("draft.txt"), "draft");
    done(&world, "t", "write a.txt a\nsettle\nwrite b.txt b", &["--include-dirty"]);
    world.ok(&["merge", "t", "--pr"]);
    world.ok(&["say", "t", "One more"]);
    world.rest("t", 0);
    world.ok(&["merge", "t", "--pr"]);
    let published = git_in(&world, &world.root.join("remote.git"), &["log", "--format=", "--name-only", "worktend/t"]);
    assert_eq!(published, "b.txt\na.txt\nREADME.md");
}
