//! A conflict that went to the agent lands as the task's own work, with nothing of what the task stood on.

use super::{done, has, subjects};
use crate::git::{executable, git_in, write};
use crate::support::World;

const RESOLVES: &str = "write a.txt mine\nsettle\nwrite a.txt both";

fn hand_over(world: &World, flags: &[&str]) -> String {
    let said = world.refused(&[&["merge", "t", "--resolve"], flags].concat());
    world.rest("t", 0);
    said
}

#[test]
fn a_branch_that_the_task_started_on_stays_whole_whichever_branch_it_then_lands_on() {
    for flags in [&["--into", "main", "--merge"][..], &[]] {
        let world = World::new();
        world.git(&["switch", "--quiet", "--create", "big"]);
        world.commit("big.txt", "big");
        done(&world, "t", RESOLVES, &[]);
        world.git(&["switch", "--quiet", "main"]);
        world.commit("a.txt", "theirs");
        has(&hand_over(&world, &["--into", "main"]), &["worktend merge t --into main"]);
        assert_eq!(world.ok(&["diff", "t", "--stat"]), "modified a.txt  +1 -1\n");
        world.output(&[&["merge", "t"], flags].concat());
        assert_eq!(world.git(&["show", "big:big.txt"]), "big");
        assert_eq!(world.git(&["branch", "--merged", "main", "--list", "big"]), "");
    }
}

#[test]
fn neither_uncommitted_files_nor_setup_nor_markers_enter_any_history() {
    for how in ["--merge", "--rebase", "--pr"] {
        let world = super::pull_request::with_remote();
        world.configure("setup = 'echo SETUP >made.txt'");
        write(world.repo.join("scratch.txt"), "PRIVATE");
        done(&world, "t", RESOLVES, &["--include-dirty"]);
        world.commit("a.txt", "theirs");
        hand_over(&world, &[]);
        world.ok(&["merge", "t", how]);
        let (folder, branch) = if how == "--pr" { ("remote.git", "worktend/t") } else { ("repo", "main") };
        let history = git_in(&world, &world.root.join(folder), &["log", "--patch", "-m", branch]);
        assert!(
            history.contains("+both") && !["PRIVATE", "+SETUP", "<<<<<<<"].iter().any(|it| history.contains(it)),
            "{history}"
        );
    }
}

#[test]
fn a_hook_that_takes_the_prompt_as_a_message_stalls_no_follow_up() {
    let world = World::new();
    done(&world, "t", RESOLVES, &[]);
    world.commit("a.txt", "theirs");
    executable(world.repo.join(".git/hooks/commit-msg"), "grep -q '^Do t' \"$1\"");
    hand_over(&world, &[]);
    world.ok(&["merge", "t"]);
    assert_eq!(subjects(&world)[0], "Do t");
}

#[test]
fn only_a_clash_of_the_tasks_own_work_with_the_target_is_foreseen_as_a_conflict() {
    let world = World::new();
    done(&world, "a", "write a.txt one\nsettle\nwrite a.txt two", &[]);
    done(&world, "b", "write b.txt b", &["--after", "a"]);
    done(&world, "c", "write c.txt c", &["--after", "b"]);
    world.ok(&["say", "a", "Change it"]);
    world.rest("a", 0);
    world.ok(&["merge", "a"]);
    write(world.repo.join("README.md"), "# Shop\nDraft\n");
    done(&world, "d", "bash echo More >>README.md", &["--include-dirty"]);
    let foreseen = "b: merges cleanly\nc: merges cleanly\nd: builds on your uncommitted changes in README.md\n";
    assert_eq!(world.ok(&["conflicts"]), foreseen);
}
