use super::{done, has};
use crate::git::{executable, git_in, write};
use crate::support::{World, eventually};

#[test]
fn the_diff_of_a_running_task_holds_every_kind_of_change() {
    let world = World::new();
    world.commit("old name.txt", &"a line that moves\n".repeat(20));
    for file in ["gone.txt", "link", "run.sh"] {
        world.commit(file, &format!("#!/bin/sh\n{file}\n"));
    }
    world.commit("cart.rs", "let n = total(cart);\n");
    world.start("t", "bash git mv 'old name.txt' nëw.txt && git commit -qm Move && touch moved\nhang", &[]);
    let worktree = world.worktree("t");
    eventually(|| "the agent's commit".into(), || std::fs::remove_file(worktree.join("moved")).ok());
    write(worktree.join("cart.rs"), "let n = sum(cart);\n");
    write(worktree.join("esc\x1b[2J.txt"), "\x1b]0;title\x07\n");
    write(worktree.join("huge.txt"), "line\n".repeat(400_000));
    write(worktree.join("logo.png"), b"\0\x01\x02");
    write(worktree.join("empty"), "");
    executable(worktree.join("run.sh"), "run.sh");
    for file in ["gone.txt", "link"] {
        std::fs::remove_file(worktree.join(file)).unwrap();
    }
    std::os::unix::fs::symlink("cart.rs", worktree.join("link")).unwrap();
    world.git(&["config", "diff.suppressBlankEmpty", "true"]);
    let status = git_in(&world, &worktree, &["status", "--porcelain"]);

    let listed = [
        "modified cart.rs  +1 -1",
        "added    empty",
        "added    esc\u{fffd}[2J.txt  +1 -0",
        "deleted  gone.txt  +0 -2",
        "added    huge.txt  (too large to show, 1.91 MiB)",
        "modified link  +1 -2  (plain file became symbolic link)",
        "added    logo.png  (binary, 3 B)",
        "renamed  old name.txt -> nëw.txt",
        "modified run.sh  (plain file became executable)",
    ];
    assert_eq!(Vec::from_iter(world.ok(&["diff", "t", "--stat"]).lines()), listed);
    let shown = world.ok(&["diff", "t", "--words"]);
    has(&shown, &["-let n = [-total-](cart);\n+let n = {+sum+}(cart);"]);
    assert!(!shown.contains('\x1b'));
    assert_eq!(git_in(&world, &worktree, &["status", "--porcelain"]), status);

    write(world.root.join("patch"), world.output(&["diff", "t", "--patch"]).stdout);
    world.git(&["apply", "--index", "../patch"]);
    git_in(&world, &worktree, &["add", "--all"]);
    assert_eq!(world.git(&["write-tree"]), git_in(&world, &worktree, &["write-tree"]));
}

#[test]
fn blank_lines_keep_the_numbers_right_whatever_gits_settings() {
    let world = World::new();
    world.commit("a.txt", "one\n\nthree\n");
    world.git(&["config", "diff.suppressBlankEmpty", "true"]);
    done(&world, "t", "edit a.txt three four", &[]);
    has(&world.ok(&["diff", "t"]), &[" one\n \n-three\n+four\n"]);
}
