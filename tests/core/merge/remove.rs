use super::{done, has};
use crate::git::{add_secret, add_submodule, git_in, hook, read, repository_at, write};
use crate::support::{World, eventually};

#[test]
fn discard_stops_the_agent_saves_everything_and_its_advice_works() {
    let world = World::new();
    world.start("t", "bash echo 1 > committed && git add . && git commit -qm One && touch new && sleep 765", &[]);
    let worktree = world.worktree("t");
    eventually(|| "the agent's commit".into(), || worktree.join("new").exists().then_some(()));
    write(worktree.join("README.md"), "only staged");
    git_in(&world, &worktree, &["add", "README.md"]);
    write(worktree.join("README.md"), "edited");
    // Saving needs none of what can make a commit fail.
    hook(&world, "pre-commit", "exit 1");
    world.git(&["config", "user.name", ""]);
    write(world.repo.join(".git/worktrees/t/index.lock"), "");

    let said = world.ok(&["discard", "t"]);
    assert_eq!(world.pids("sleep 765"), [0; 0]);
    assert!(!worktree.exists());
    assert_eq!(world.git(&["branch", "--list", "worktend/*"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    let advice = said.lines().find_map(|line| line.strip_prefix("Get it back with: git ")).unwrap();
    world.git(&advice.split(' ').collect::<Vec<_>>());
    assert_eq!(world.git(&["ls-tree", "--name-only", "t-restored"]), "README.md\ncommitted\nnew");
    has(&world.git(&["log", "--patch", "t-restored"]), &["One", "only staged"]);
    has(&world.ok(&["diff", "t"]), &["+edited"]);
    has(&world.refused(&["merge", "t"]), &["discarded"]);
    world.ok(&["discard", "t"]);
    assert_eq!(world.git(&["show", "refs/worktend/saved/t:README.md"]), "edited");
}

#[test]
fn discard_keeps_what_a_commit_cannot_hold() {
    let world = World::new();
    add_secret(&world);
    add_submodule(&world);
    let worktree = done(&world, "t", "write a.txt a", &[]);
    write(worktree.join(".env"), "KEY=edited");
    write(worktree.join("vendor/lib/patch.txt"), "patched");
    repository_at(&world, &worktree.join("inner"));
    git_in(&world, &worktree, &["switch", "-q", "--detach", "main"]);

    let said = world.ok(&["discard", "t"]);
    assert!(!worktree.exists());
    let kept: Vec<_> = said.lines().filter_map(|line| line.strip_prefix("Kept outside git: ")).collect();
    assert_eq!([read(format!("{}/lib.txt", kept[0])), read(kept[1])], ["library\n", "KEY=edited"]);
    let submodule = world.git(&["for-each-ref", "--format=%(refname)", "refs/worktend/saved/t.submodules"]);
    has(&said, &[&submodule]);
    assert_eq!(world.git(&["show", &format!("{submodule}:patch.txt")]), "patched");
    has(&world.git(&["log", "--format=%s", "refs/worktend/saved/t"]), &["Do t"]);
}

#[test]
fn nothing_is_removed_when_it_cannot_be_saved() {
    let world = World::new();
    let worktree = done(&world, "t", "write a.txt a", &[]);
    write(world.repo.join(".git/refs/worktend/saved/t.lock"), "");
    has(&world.refused(&["discard", "t"]), &["nothing was removed", "t.lock"]);
    assert!(worktree.join("a.txt").exists());
    world.ok(&["merge", "t"]);
}

#[test]
fn a_task_can_be_discarded_without_a_sound_worktree() {
    let world = World::new();
    std::fs::remove_dir_all(done(&world, "gone", "write a.txt a", &[])).unwrap();
    world.ok(&["discard", "gone"]);
    assert_eq!(world.git(&["show", "refs/worktend/saved/gone:a.txt"]), "a");

    let worktree = done(&world, "broken", "write a.txt a", &[]);
    std::fs::remove_file(worktree.join(".git")).unwrap();
    write(worktree.join("late.txt"), "late");
    let said = world.ok(&["discard", "broken"]);
    let kept = said.lines().find_map(|line| line.strip_prefix("Kept outside git: ")).unwrap();
    assert_eq!(read(format!("{kept}/late.txt")), "late");

    world.start("first", "hang", &[]);
    world.start("queued", "write a.txt a", &["--after", "first"]);
    world.ok(&["discard", "queued", "first"]);
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn clean_removes_only_what_is_merged_and_unchanged() {
    let world = World::new();
    add_submodule(&world);
    let names = ["merged", "edited", "committed", "unmerged"];
    let [merged, edited, committed, unmerged] = names.map(|name| done(&world, name, &format!("write {name} x"), &[]));
    names[..3].iter().for_each(|name| drop(world.ok(&["merge", name])));
    hook(&world, "pre-commit", "echo refused >&2; exit 1");
    world.start("held", "write held x", &[]);
    assert_eq!(world.rest("held", 3)["reason"], "commit-failed");
    write(edited.join("mine.txt"), "mine");
    write(committed.join("mine.txt"), "mine");
    git_in(&world, &committed, &["add", "."]);
    git_in(&world, &committed, &["commit", "--no-verify", "-qm", "Mine"]);

    has(&world.ok(&["clean", "--dry-run"]), &["Would remove merged"]);
    assert!(merged.exists());
    let said = world.ok(&["clean"]);
    has(&said, &["Removed merged (", "Kept edited", "Kept committed", "mine.txt", "Freed", "KiB"]);
    assert!(!merged.exists() && !said.contains("submodule"), "{said}");
    for kept in [edited.join("mine.txt"), committed.join("mine.txt"), unmerged, world.worktree("held").join("held")] {
        assert!(kept.exists() && kept.starts_with(&world.home));
    }
    assert_eq!(world.git(&["branch", "--list", "worktend/merged"]), "");
    has(&world.ok(&["diff", "merged"]), &["added    merged"]);
}

#[test]
fn discard_saves_edits_that_git_was_told_to_overlook() {
    let world = World::new();
    world.commit("local.txt", "");
    let worktree = done(&world, "t", "write a.txt a", &[]);
    for (flag, file) in [("--assume-unchanged", "README.md"), ("--skip-worktree", "local.txt")] {
        git_in(&world, &worktree, &["update-index", flag, file]);
        write(worktree.join(file), "edited");
    }
    world.ok(&["discard", "t"]);
    for file in ["README.md", "local.txt"] {
        assert_eq!(world.git(&["show", &format!("refs/worktend/saved/t:{file}")]), "edited");
    }
    has(&world.refused(&["path", "t"]), &["removed"]);
}

#[test]
fn a_task_whose_repository_is_gone_can_be_discarded_and_its_files_are_kept() {
    let mut world = World::new();
    let worktree = done(&world, "t", "write a.txt a", &[]);
    std::fs::remove_dir_all(std::mem::replace(&mut world.repo, world.root.clone())).unwrap();
    let said = world.ok(&["discard", "t"]);
    let kept = said.lines().find_map(|line| line.strip_prefix("Kept outside git: ")).unwrap();
    assert_eq!((read(format!("{kept}/a.txt")), worktree.exists()), ("a".into(), false));
    assert_eq!(world.status("t")["standing"], "discarded");
}

#[test]
fn every_named_task_is_discarded_even_if_nobody_reads_the_output() {
    let world = World::new();
    for name in ["one", "two"] {
        world.start(name, "write a.txt a", &[]);
        world.rest(name, 0);
    }
    let (_, unread) = std::io::pipe().unwrap();
    assert!(world.command(&["discard", "one", "two"]).stdout(unread).status().unwrap().success());
    assert_eq!(world.status("two")["standing"], "discarded");
}
