//! Landing results, and what stands in the way.

mod diff;
mod kills;
mod pull_request;
mod remove;
mod resolve;

use std::path::PathBuf;

use crate::git::{add_secret, add_submodule, executable, git_in, hook, read, write};
use crate::support::{World, text};

/// Runs a task to Done, and gives its worktree.
#[track_caller]
fn done(world: &World, name: &str, script: &str, flags: &[&str]) -> PathBuf {
    world.start(name, script, flags);
    world.rest(name, 0);
    world.worktree(name)
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} in:\n{text}");
}

fn subjects(world: &World) -> Vec<String> {
    world.git(&["log", "--topo-order", "--format=%s", "main"]).lines().map(str::to_owned).collect()
}

/// Runs a merge that must be refused, and checks that no branch, file or index changed.
#[track_caller]
fn blocked(world: &World, args: &[&str]) -> String {
    let state = || {
        [&["for-each-ref"][..], &["status", "--porcelain"], &["diff", "HEAD"], &["worktree", "list"]]
            .map(|args| world.git(args))
    };
    let before = state();
    let said = world.refused(&[&["merge"], args].concat());
    assert_eq!(state(), before);
    said
}

const TWO_COMMITS: &str = "bash echo a > a.txt && git add . && git commit -qm First --author 'A <a@b>'\nwrite b.txt b";

#[test]
fn a_squash_is_one_commit_by_the_user_and_leaves_other_changes_alone() {
    let world = World::new();
    done(&world, "t", TWO_COMMITS, &[]);
    write(world.repo.join("README.md"), "mine");
    write(world.repo.join("staged.txt"), "mine");
    world.git(&["add", "staged.txt"]);
    has(&world.ok(&["merge", "t"]), &["Merged t into main"]);
    assert_eq!(subjects(&world), ["Do t", "Write README.md"]);
    assert_eq!(world.git(&["show", "--format=%an", "--name-only"]), "Test\n\na.txt\nb.txt");
    assert_eq!(world.git(&["status", "--porcelain"]), " M README.md\nA  staged.txt");
    has(&blocked(&world, &["t"]), &["already merged"]);
    has(&world.ok(&["diff", "t"]), &["a.txt", "b.txt"]);

    world.git(&["reset", "-q", "--hard", "HEAD~"]);
    world.ok(&["merge", "t"]);
    assert_eq!(read(world.repo.join("a.txt")), "a\n");
}

#[test]
fn merge_and_rebase_keep_the_commits() {
    for (flag, parents) in [("--merge", 2), ("--rebase", 1)] {
        let world = World::new();
        done(&world, "t", TWO_COMMITS, &[]);
        world.commit("moved.txt", "");
        world.ok(&["merge", "t", flag]);
        assert_eq!(world.git(&["log", "-1", "--format=%p"]).split(' ').count(), parents);
        assert_eq!(world.git(&["log", "--format=%s by %an", "--", "a.txt"]), "First by A");
        assert_eq!(world.git(&["ls-files"]), "README.md\na.txt\nb.txt\nmoved.txt");
    }
}

#[test]
fn the_message_can_be_edited_and_passes_the_users_hook_and_signing() {
    let mut world = World::new();
    done(&world, "t", "write a.txt a", &[]);
    hook(&world, "commit-msg", "grep -q ^fix: \"$1\" || { echo no prefix >&2; exit 1; }");
    has(&blocked(&world, &["t"]), &["commit-msg", "no prefix"]);
    has(&blocked(&world, &["t", "-m", " "]), &["empty"]);
    world.git(&["config", "commit.gpgSign", "true"]);
    world.git(&["config", "gpg.program", "false"]);
    has(&blocked(&world, &["t", "-m", "fix: a"]), &["sign"]);
    world.git(&["config", "commit.gpgSign", "false"]);
    executable(
        world.root.join("edit"),
        "printf 'fix: %s\\r\\n' \"$(head -n 1 \"$1\")\" > \"$1.new\"; mv \"$1.new\" \"$1\"",
    );
    world.env.push(("EDITOR".into(), "\"$HOME/../edit\"".into()));
    world.ok(&["merge", "t", "--edit"]);
    assert_eq!(subjects(&world)[0], "fix: Do t");
}

#[test]
fn the_target_is_found_wherever_it_is_checked_out() {
    let world = World::new();
    world.commit("src/lib.rs", "");
    let linked = world.root.join("linked ü");
    world.git(&["worktree", "add", "-q", "-b", "side", linked.to_str().unwrap()]);
    let run = ["run", "--wait", "--name", "t", "#script\nwrite a.txt a"];
    assert!(world.command(&run).current_dir(linked.join("src")).output().unwrap().status.success());
    assert!(world.command(&["merge", "t"]).current_dir(world.repo.join("src")).output().unwrap().status.success());
    assert!(linked.join("a.txt").exists() && !world.repo.join("a.txt").exists());
    assert_eq!(git_in(&world, &linked, &["status", "--porcelain"]), "");

    done(&world, "nowhere", "write b.txt b", &[]);
    world.git(&["switch", "-q", "--detach"]);
    world.ok(&["merge", "nowhere"]);
    assert!(subjects(&world)[0] == "Do nowhere" && !world.repo.join("b.txt").exists());

    done(&world, "detached", "write c.txt c", &[]);
    has(&blocked(&world, &["detached"]), &["--into"]);
    has(&blocked(&world, &["detached", "--into", "main~1"]), &["no branch"]);
    world.ok(&["merge", "detached", "--into", "main"]);
    assert_eq!(subjects(&world)[0], "Do detached");
}

#[test]
fn a_checkout_in_the_way_is_named_and_untouched() {
    let world = World::new();
    done(&world, "t", "write README.md new\nwrite new.txt new\nwrite local.cfg new", &[]);
    write(world.repo.join(".git/info/exclude"), "local.cfg");
    world.git(&["config", "merge.autoStash", "true"]);
    for file in ["local.cfg", "new.txt", "README.md"] {
        write(world.repo.join(file), "mine");
        has(&blocked(&world, &["t"]), &["in the way", file]);
        assert_eq!(read(world.repo.join(file)), "mine");
        std::fs::remove_file(world.repo.join(file)).unwrap();
    }
    world.git(&["checkout", "README.md"]);
    write(world.repo.join(".git/index.lock"), "");
    has(&blocked(&world, &["t"]), &["index.lock"]);
    std::fs::remove_file(world.repo.join(".git/index.lock")).unwrap();
    world.program("git").args(["rebase", "--root", "--exec", "false"]).output().unwrap();
    has(&blocked(&world, &["t"]), &["rebase is under way on main"]);
}

#[test]
fn only_a_finished_change_can_be_merged() {
    let world = World::new();
    world.start("running", "write a.txt a\nhang", &[]);
    has(&world.refused(&["merge", "running"]), &["has not finished"]);
    world.start("failed", "write a.txt a\nfail 401", &[]);
    world.rest("failed", 1);
    has(&world.refused(&["merge", "failed"]), &["not Done"]);
    done(&world, "idle", "text All done", &[]);
    has(&world.refused(&["merge", "idle"]), &["no change"]);
    has(&world.ok(&["merge", "--all"]), &["No finished task"]);
    done(
        &world,
        "inside",
        "bash for verb in merge discard; do worktend $verb idle; done 2> said; worktend clean 2>> said; true",
        &[],
    );
    assert_eq!(read(world.worktree("inside").join("said")).matches("refused from inside").count(), 3);
}

#[test]
fn a_conflict_is_foreseen_changes_nothing_and_goes_to_the_agent() {
    let world = World::new();
    done(&world, "one", "write README.md \"one\\n\"\nwrite one.txt 1", &[]);
    let script = "write README.md \"two\\n\"\nsettle\ntext Resolved\nsettle\nwrite README.md \"both\\n\"";
    let worktree = done(&world, "two", script, &[]);
    has(&world.ok(&["conflicts"]), &["one: two also changes README.md", "two: merges cleanly"]);
    world.ok(&["merge", "one"]);
    assert_eq!(world.ok(&["conflicts"]), "two: conflicts with its target in README.md\n");
    has(&blocked(&world, &["two"]), &["conflicts with main in README.md", "--resolve"]);

    has(&world.refused(&["merge", "two", "--resolve"]), &["The agent is working"]);
    world.rest("two", 0);
    has(&world.ok(&["output", "two", "--instructions"]), &["conflict: README.md"]);
    has(&read(worktree.join("README.md")), &["<<<<<<<", "two\n=======\none"]);
    has(&world.ok(&["conflicts"]), &["two: conflicts"]);
    has(&blocked(&world, &["two"]), &["markers are left in README.md"]);

    world.refused(&["merge", "two", "--resolve"]);
    world.rest("two", 0);
    assert_eq!(world.ok(&["diff", "two", "--stat"]), "modified README.md  +1 -1\n");
    world.ok(&["merge", "two", "--rebase"]);
    assert_eq!(read(world.repo.join("README.md")), "both\n");
    assert!(!world.git(&["log", "--patch"]).contains("<<<<<<<"));
}

#[test]
fn a_moved_target_is_verified_with_the_change_before_it_lands() {
    let world = World::new();
    add_secret(&world);
    let verify = "echo >> \"$HOME/runs\"; test -e .env -a -e ready.log && ! ls old.txt uses-old.txt";
    world.configure(&format!("setup = 'touch ready.log'\nverify = '{verify}'"));
    let runs = || read(world.root.join("user/runs")).len();
    done(&world, "one", "write old.txt x", &[]);
    done(&world, "two", "write uses-old.txt x\nsettle\nbash mv uses-old.txt uses-new.txt", &[]);
    world.ok(&["merge", "one"]);
    assert_eq!(runs(), 2, "a tree that has passed is not verified again");
    has(&blocked(&world, &["two"]), &["failed on the merged tree", "verify: uses-old.txt"]);
    world.refused(&["merge", "two", "--resolve"]);
    world.rest("two", 0);
    world.ok(&["merge", "two"]);
    assert!(world.repo.join("uses-new.txt").exists());
}

#[test]
fn a_target_that_moves_during_verify_is_merged_again() {
    let world = World::new();
    let verify = r#"if rm "$HOME/move"; then cd "$HOME/../repo" && git commit -q --allow-empty -m Meanwhile; fi"#;
    done(&world, "t", "write a.txt a", &["--verify", verify]);
    world.commit("moved.txt", "");
    write(world.root.join("user/move"), "");
    world.ok(&["merge", "t"]);
    assert_eq!(subjects(&world)[..2], ["Do t", "Meanwhile"]);
}

#[test]
fn a_verify_that_hangs_on_the_merged_tree_is_stopped() {
    let world = World::new();
    world.configure("verify = 'test ! -e moved.txt || sleep 654'\n[watchdog]\ntool_lease_secs = 5");
    done(&world, "t", "write a.txt a", &[]);
    world.commit("moved.txt", "");
    has(&blocked(&world, &["t"]), &["lease ran out"]);
    assert_eq!(world.pids("sleep 654"), [0; 0]);
}

#[test]
fn changes_after_the_ending_stop_a_merge_until_they_are_included_or_left() {
    let world = World::new();
    let worktree = done(&world, "t", "write a.txt a", &["--verify", "touch coverage.out; ! grep -q bad a.txt"]);
    write(worktree.join("a.txt"), "bad");
    let said = blocked(&world, &["t"]);
    has(&said, &["after the task ended: a.txt\n", "--include-late"]);
    has(&world.refused(&["merge", "t", "--include-late"]), &["failed on the merged tree"]);
    world.ok(&["merge", "t", "--without-late"]);
    assert_eq!(world.git(&["show", "main:a.txt"]), "a");
    write(worktree.join("a.txt"), "good");
    world.ok(&["merge", "t", "--include-late"]);
    assert_eq!(read(world.repo.join("a.txt")), "good");
}

#[test]
fn a_stack_lands_in_order_and_each_task_brings_only_its_own_change() {
    for strategy in ["squash", "merge", "rebase"] {
        let world = World::new();
        done(&world, "one", "write a.txt \"1\\n\"", &[]);
        done(&world, "side", "write b.txt b", &[]);
        done(&world, "two", "bash cat b.txt > a.txt", &["--after", "one", "--after", "side"]);
        assert_eq!(world.ok(&["diff", "two", "--stat"]).lines().count(), 1);
        assert_eq!(world.ok(&["conflicts"]).matches("merges cleanly\n").count(), 3);
        assert!(!world.ok(&["conflicts"]).contains("also"));
        has(&blocked(&world, &["two"]), &["builds on one"]);
        assert_eq!(world.ok(&["merge", "--all", "--strategy", strategy]).lines().count(), 3);
        assert_eq!(read(world.repo.join("a.txt")), "b", "{strategy}");
    }
}

#[test]
fn merge_all_goes_on_past_a_conflict() {
    let world = World::new();
    for (name, file) in [("one", "a.txt"), ("two", "a.txt"), ("three", "b.txt")] {
        done(&world, name, &format!("write {file} {name}"), &[]);
    }
    let output = world.output(&["merge", "--all"]);
    assert_eq!(output.status.code(), Some(1));
    has(&text(&output.stderr), &["two was not merged", "a.txt"]);
    assert_eq!(subjects(&world)[..2], ["Do three", "Do one"]);
}

#[test]
fn a_follow_up_after_a_merge_lands_on_top_of_it() {
    let world = World::new();
    done(&world, "t", "write a.txt \"1\\n\"\nsettle\nwrite a.txt \"2\\n\"", &[]);
    world.ok(&["merge", "t"]);
    world.ok(&["say", "t", "Make it two"]);
    world.rest("t", 0);
    has(&world.ok(&["diff", "t"]), &["-1\n+2"]);
    world.ok(&["merge", "t"]);
    assert_eq!(read(world.repo.join("a.txt")), "2\n");
}

#[test]
fn the_changes_that_a_task_started_from_stay_the_users_own() {
    for strategy in ["squash", "merge", "rebase"] {
        let world = World::new();
        write(world.repo.join("draft.txt"), "draft\n");
        done(&world, "apart", "bash cp draft.txt copy.txt", &["--include-dirty"]);
        done(&world, "upon", "bash echo more >> draft.txt", &["--include-dirty"]);
        world.ok(&["merge", "apart", "--strategy", strategy]);
        assert_eq!(world.git(&["log", "--full-history", "main", "--", "draft.txt"]), "", "{strategy}");
        has(&blocked(&world, &["upon"]), &["in the way: draft.txt"]);
        world.commit("draft.txt", "draft\n");
        world.ok(&["merge", "upon", "--strategy", strategy]);
        assert_eq!(read(world.repo.join("draft.txt")), "draft\nmore\n");
    }
}

#[test]
fn what_the_agent_merged_in_from_the_target_is_not_its_change() {
    let world = World::new();
    let script = "write a.txt a\nsettle\nbash git rebase -q main";
    done(&world, "t", script, &[]);
    world.commit("README.md", "second\n");
    world.ok(&["say", "t", "Catch up"]);
    world.rest("t", 0);
    world.commit("README.md", "third\n");
    assert!(!world.ok(&["diff", "t"]).contains("README"));
    world.ok(&["merge", "t"]);
    assert_eq!(read(world.repo.join("README.md")), "third\n");
}

#[test]
fn a_secret_that_the_agent_committed_reaches_no_history_of_the_target() {
    for flag in ["--squash", "--merge", "--rebase"] {
        let world = World::new();
        add_secret(&world);
        done(&world, "t", "bash git add -f .env && git commit -qm Oops\nwrite a.txt a", &[]);
        world.ok(&["merge", "t", flag]);
        assert!(!world.git(&["log", "--patch", "--format=", "main"]).contains("canary"), "{flag}");
    }
}

#[test]
fn merges_at_once_all_land_and_leave_the_checkout_clean() {
    let world = World::new();
    let names = ["a", "b", "c", "d", "e", "f"];
    names.iter().for_each(|name| drop(done(&world, name, &format!("write {name}.txt x"), &[])));
    std::thread::scope(|threads| names.iter().for_each(|name| drop(threads.spawn(|| world.ok(&["merge", name])))));
    assert_eq!(subjects(&world).len(), 1 + names.len());
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_commit_in_a_submodule_outlives_the_worktree() {
    let world = World::new();
    add_submodule(&world);
    let script = "bash cd vendor/lib && echo better > lib.txt && git commit -qam Better";
    done(&world, "t", script, &["--verify", "grep better vendor/lib/lib.txt"]);
    world.commit("moved.txt", "");
    world.ok(&["merge", "t"]);
    world.ok(&["clean"]);
    world.git(&["submodule", "update", "--no-fetch"]);
    assert_eq!(read(world.repo.join("vendor/lib/lib.txt")), "better\n");
}
