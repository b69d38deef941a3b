//! Making worktrees and committing results.

mod init;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use worktend::evidence::{Hold, TaskSpec};
use worktend::worktree::git::{Git, Repo, commit_message, is_fit_for_branch};

use crate::support::{World, text};

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

pub fn executable(path: impl AsRef<Path>, script: &str) {
    write(&path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn hook(world: &World, name: &str, script: &str) {
    executable(world.repo.join(".git/hooks").join(name), script);
}

#[track_caller]
pub fn git_in(world: &World, folder: &Path, args: &[&str]) -> String {
    world.git(&[&["-C", folder.to_str().unwrap()], args].concat())
}

/// A repository with one commit, of `lib.txt`.
pub fn repository_at(world: &World, folder: &Path) {
    write(folder.join("lib.txt"), "library\n");
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Library"]] {
        git_in(world, folder, args);
    }
}

/// Its origin is gone afterwards, as it is for someone offline.
pub fn add_submodule(world: &World) {
    let origin = world.root.join("library");
    repository_at(world, &origin);
    world.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", origin.to_str().unwrap(), "vendor/lib"]);
    world.git(&["commit", "-qm", "Add the library"]);
    fs::remove_dir_all(origin).unwrap();
}

pub fn add_secret(world: &World) {
    world.commit(".gitignore", ".env\n*.log\n");
    world.commit(".worktreeinclude", "\u{feff}.env\r\nnotes.txt");
    write(world.repo.join(".env"), "KEY=canary\n");
}

/// Git with the world's configuration and not this machine's.
fn git(world: &World) -> Git {
    Git::new(&world.repo).with(Arc::new(isolate(world)))
}

fn isolate(world: &World) -> impl Fn(&mut Command) + use<> {
    let config = world.root.join("user/.gitconfig");
    move |command| {
        command.env("GIT_CONFIG_GLOBAL", &config).env("GIT_CONFIG_NOSYSTEM", "1");
    }
}

fn spec(world: &World, name: &str) -> TaskSpec {
    TaskSpec {
        repo: world.repo.clone(),
        worktree: world.home.join("worktrees").join(name),
        branch: format!("worktend/{name}"),
        start: world.git(&["rev-parse", "HEAD"]),
        ..TaskSpec::default()
    }
}

fn created(world: &World, name: &str) -> (TaskSpec, PathBuf) {
    let spec = spec(world, name);
    assert_eq!(git(world).create_worktree(&spec, &[], &mut Vec::new()).unwrap(), spec.start);
    (spec.clone(), spec.worktree)
}

#[test]
fn a_repository_is_found_from_a_subfolder_and_a_linked_worktree() {
    let world = World::new();
    world.commit("src/a.rs", "");
    let linked = world.root.join("linked ü");
    world.git(&["worktree", "add", "-q", "-b", "side", linked.to_str().unwrap()]);
    let found = |folder: &Path| Repo::discover(folder).unwrap();
    assert_eq!(found(&world.repo.join("src")), Some(Repo { checkout: world.repo.clone(), main: world.repo.clone() }));
    assert_eq!(found(&linked.join("src")), Some(Repo { checkout: linked.clone(), main: world.repo.clone() }));
    assert_eq!(found(&world.home), None);

    world.git(&["tag", "v1"]);
    let repo = found(&linked).unwrap();
    let target = |base| repo.start_point(base).unwrap().target;
    assert_eq!([None, Some("main"), Some("v1")].map(target), [Some("side".into()), Some("main".into()), None]);
    for bad in ["--all", "nowhere", "^main", "main..side", "main:src", ""] {
        assert!(repo.start_point(Some(bad)).unwrap_err().to_string().contains("is not a branch"), "{bad}");
    }
}

#[test]
fn names_that_are_accepted_are_branches_to_git() {
    let world = World::new();
    for name in ["fix-login", "v1.2_x", "修正", "हिन्दी"] {
        assert!(is_fit_for_branch(name), "{name}");
        world.git(&["branch", &format!("worktend/{name}")]);
    }
    for name in ["", "-x", ".x", "a b", "a/b", "a..b", "a.", "a.lock", "a@{1}", "a\nb", "$(x)", "a\u{202e}"] {
        assert!(!is_fit_for_branch(name), "{name:?}");
    }
}

#[test]
fn the_commit_message_is_drawn_from_the_prompt() {
    assert_eq!(commit_message("\u{feff}# Fix login\r\n\r\nIt hangs.\r\n"), "Fix login\n\nIt hangs.\n");
    assert_eq!(commit_message("a\0\x1b"), "a\u{fffd}\u{fffd}\n");
    let long = "word ".repeat(30);
    assert_eq!(commit_message(&long), format!("{}\n\n{}\n", "word ".repeat(14).trim(), long.trim()));
    assert!(commit_message(&"語".repeat(1 << 20)).chars().count() < 4100);
}

#[test]
fn twenty_worktrees_made_at_once_are_all_whole() {
    let world = World::new();
    add_submodule(&world);
    std::thread::scope(|threads| {
        for number in 0..20 {
            let world = &world;
            threads.spawn(move || {
                let (_, worktree) = created(world, &format!("t{number}"));
                assert_eq!(read(worktree.join("vendor/lib/lib.txt")), "library\n");
                assert_eq!(git_in(world, &worktree, &["status", "--porcelain"]), "");
                let origin = git_in(world, &worktree.join("vendor/lib"), &["remote", "get-url", "origin"]);
                assert_eq!(Path::new(&origin), world.root.join("library"));
            });
        }
    });
    assert!(!world.git(&["worktree", "list"]).contains("locked"));
}

#[test]
fn creation_that_is_cut_short_before_any_step_can_be_repeated() {
    let world = World::new();
    add_secret(&world);
    for cut_at in 0.. {
        let (spec, calls, isolate) = (spec(&world, &format!("t{cut_at}")), AtomicUsize::new(0), isolate(&world));
        // Unwinding runs none of the clean-up that an error does, just as a kill runs none.
        let dying = Git::new(&world.repo).with(Arc::new(move |command| {
            isolate(command);
            if calls.fetch_add(1, Ordering::Relaxed) == cut_at {
                std::panic::resume_unwind(Box::new(()));
            }
        }));
        let first = std::thread::scope(|threads| {
            threads.spawn(|| dying.create_worktree(&spec, &[], &mut Vec::new()).unwrap()).join()
        });
        let (_, worktree) = created(&world, &format!("t{cut_at}"));
        assert_eq!(read(worktree.join("README.md")) + &read(worktree.join(".env")), "# Shop\nKEY=canary\n");
        assert_eq!(git_in(&world, &worktree, &["status", "--porcelain"]), "");
        if first.is_ok() {
            assert!(cut_at > 5);
            break;
        }
    }
}

#[test]
fn repeating_creation_never_resets_work() {
    let world = World::new();
    let (spec, worktree) = created(&world, "t");
    write(worktree.join("work.txt"), "work");
    created(&world, "t");
    git(&world).commit_result(&spec, &spec.start, "Work").unwrap();
    fs::remove_dir_all(worktree.parent().unwrap()).unwrap();
    created(&world, "t");
    assert_eq!(read(worktree.join("work.txt")), "work");
}

#[test]
fn failed_creation_leaves_nothing_and_takes_nothing() {
    let world = World::new();
    let fail =
        |name| format!("{:#}", git(&world).create_worktree(&spec(&world, name), &[], &mut Vec::new()).unwrap_err());
    write(spec(&world, "taken").worktree.join("mine.txt"), "mine");
    assert!(fail("taken").contains("not empty"));
    assert_eq!(read(spec(&world, "taken").worktree.join("mine.txt")), "mine");
    hook(&world, "post-checkout", "echo no way >&2; exit 1");
    assert!(fail("t").contains("no way"));
    assert!(!spec(&world, "t").worktree.exists());
    assert_eq!(world.git(&["branch", "--list", "worktend/*"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_copied_secret_is_not_committed_even_when_it_is_no_longer_ignored() {
    let world = World::new();
    add_secret(&world);
    write(world.repo.join("notes.txt"), "named, but not ignored");
    write(world.repo.join("build.log"), "ignored, but not named");
    let (spec, worktree) = created(&world, "t");
    assert!(!worktree.join("notes.txt").exists() && !worktree.join("build.log").exists());
    write(worktree.join(".gitignore"), "");
    git_in(&world, &worktree, &["add", "--all"]);
    let commit = git(&world).commit_result(&spec, &spec.start, "Work").unwrap().commit;
    assert_eq!(world.git(&["diff", "--name-only", "main", &commit]), ".gitignore");
    assert_eq!(read(worktree.join(".env")), "KEY=canary\n");
}

#[test]
fn every_kind_of_change_is_committed() {
    let world = World::new();
    for path in ["gone", "to-folder", "to-file/inner", "unstaged"] {
        world.commit(path, path);
    }
    let (spec, worktree) = created(&world, "t");
    assert!(!git(&world).commit_result(&spec, &spec.start, "Nothing").unwrap().changed);
    let script = r#"rm -r gone to-folder to-file; mkdir to-folder; echo > to-folder/a; echo > to-file; ln -s x link
        chmod +x README.md; git rm -q --cached unstaged; echo > ':(top)*'; echo > '-n'; echo > "$(printf 'a\nb')""#;
    assert!(world.program("sh").args(["-ec", script]).current_dir(&worktree).status().unwrap().success());
    assert!(git(&world).commit_result(&spec, &spec.start, "-Work").unwrap().changed);
    assert_eq!(git_in(&world, &worktree, &["status", "--porcelain"]), "");
}

#[test]
fn a_result_that_would_be_wrong_or_cannot_be_committed_is_held_with_the_reason() {
    let world = World::new();
    add_submodule(&world);
    executable(world.root.join("prompt"), "read answer < /dev/tty");
    let nested = "git init -q inner && git -C inner commit -q --allow-empty -m x";
    let sign = "git config commit.gpgSign true; git config gpg.program";
    let cases = [
        ("git switch -qc other".to_owned(), Hold::WrongBranch, "other"),
        ("git switch -q --detach".into(), Hold::WrongBranch, "detached"),
        ("git rebase -q --root --exec false; true".into(), Hold::GitOperation, "rebase"),
        (nested.into(), Hold::NestedRepository, "inner"),
        (format!("{nested} && git add inner && git commit -qm x"), Hold::NestedRepository, "inner"),
        ("echo > vendor/lib/new".into(), Hold::NestedRepository, "vendor/lib"),
        ("rm .git".into(), Hold::WorktreeMissing, "no longer"),
        ("touch \"$(git rev-parse --git-dir)/index.lock\"".into(), Hold::CommitFailed, "index.lock"),
        (format!("{sign} \"$HOME/../prompt\""), Hold::CommitFailed, "sign"),
        ("git config commit.gpgSign false; git config user.name ''".into(), Hold::CommitFailed, "ident"),
    ];
    for (number, (script, hold, reason)) in cases.into_iter().enumerate() {
        let (spec, worktree) = created(&world, &format!("t{number}"));
        let done = world.program("sh").args(["-c", &script]).current_dir(&worktree).output().unwrap();
        assert!(done.status.success(), "{script}: {}", text(&done.stderr));
        write(worktree.join("work.txt"), "work");
        let refusal = git(&world).commit_result(&spec, &spec.start, "Work").unwrap_err();
        assert!(refusal.hold == hold && refusal.detail.contains(reason), "{script}: {refusal:?}");
        assert_eq!(read(worktree.join("work.txt")), "work");
    }
}

#[test]
fn a_hook_that_hangs_is_stopped_and_one_that_leaves_a_daemon_is_not_waited_for() {
    let world = World::new();
    let (spec, worktree) = created(&world, "t");
    write(worktree.join("work.txt"), "work");
    hook(&world, "pre-commit", "sleep 600");
    let refusal = git(&world).patience(Duration::from_secs(1)).commit_result(&spec, &spec.start, "Work").unwrap_err();
    assert!(refusal.detail.contains("did not finish"), "{refusal}");
    // The daemon lives until the world is removed.
    hook(&world, "pre-commit", "while test -e \"$PWD/work.txt\"; do sleep 1; done &");
    assert!(git(&world).commit_result(&spec, &spec.start, "Work").unwrap().changed);
}

#[test]
fn reading_a_checkout_neither_needs_nor_changes_its_index() {
    let world = World::new();
    write(world.repo.join("staged.txt"), "staged");
    world.git(&["add", "staged.txt"]);
    write(world.repo.join("new.txt"), "new");
    write(world.repo.join("README.md"), "# Shop\n");
    let index = || fs::read(world.repo.join(".git/index")).unwrap();
    let (before, repo) = (index(), Repo::discover(&world.repo).unwrap().unwrap());
    assert!(repo.has_uncommitted_changes().unwrap());
    write(world.repo.join(".git/index.lock"), "");
    let snapshot = repo.snapshot_dirty(&repo.start_point(None).unwrap().commit).unwrap();
    assert_eq!(index(), before);
    assert_eq!(world.git(&["diff", "--name-only", "main", &snapshot]), "new.txt\nstaged.txt");
}

#[test]
fn variables_of_an_outer_git_do_not_redirect_a_task() {
    let mut world = World::new();
    let other = world.root.join("other");
    repository_at(&world, &other);
    world.env.push(("GIT_DIR".into(), other.join(".git").into()));
    world.env.push(("GIT_INDEX_FILE".into(), other.join(".git/index").into()));
    world.start("t", "write a.txt a", &[]);
    world.rest("t", 0);
    world.ok(&["merge", "t"]);
    assert!(world.repo.join("a.txt").exists());
    assert_eq!(git_in(&world, &other, &["ls-files"]), "lib.txt");
}
