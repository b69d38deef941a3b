use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use proptest::prelude::*;

use super::*;
use crate::evidence::{Change, Churn, Known};

const DEADLINE: Duration = Duration::from_secs(60);

struct Repo {
    _parent: tempfile::TempDir,
    root: PathBuf,
    base: String,
}

impl Repo {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::with_format("sha1", files)
    }

    fn with_format(format: &str, files: &[(&str, &str)]) -> Self {
        let parent = tempfile::tempdir().unwrap();
        let mut repo = Self { root: parent.path().join("work tree"), _parent: parent, base: String::new() };
        fs::create_dir(&repo.root).unwrap();
        repo.git(&["init", "-q", "--object-format", format]);
        for (path, text) in files {
            repo.write(path, text);
        }
        repo.git(&["add", "--force", "."]);
        repo.git(&["commit", "-qm", "base", "--allow-empty"]);
        repo.base = repo.git(&["rev-parse", "HEAD"]).trim().into();
        repo
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.root);
        let output = git.args(["-c", "user.name=T", "-c", "user.email=t@example.com"]).args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    fn start(&self, open_watcher: OpenWatcher) -> Watch {
        let (sender, batches) = channel();
        let gate = Arc::new(Mutex::new(()));
        let report_gate = gate.clone();
        let outbox = Outbox::new(move |batch| {
            let is_shut = report_gate.try_lock().is_err();
            let _ = sender.send(batch);
            if is_shut {
                drop(report_gate.lock());
            }
        });
        let observer = Observer::start_with(open_watcher, self.root.clone(), self.base.clone(), outbox);
        Watch { observer, batches, gate }
    }

    /// Past its start, with nothing left to report.
    fn watch(&self) -> Watch {
        let watch = self.start(FolderWatcher::new);
        watch.until_health(ObserverHealth::Watching);
        watch
    }
}

struct Watch {
    observer: Observer,
    batches: Receiver<Vec<ObservedEvent>>,
    /// Holding it stalls the observer after its next report.
    gate: Arc<Mutex<()>>,
}

impl Watch {
    fn flush(&self) -> Seen {
        self.observer.flush();
        Seen(self.batches.try_iter().flatten().collect())
    }

    fn until(&self, is_enough: impl Fn(&Seen) -> bool) -> Seen {
        let (mut seen, end) = (Seen(Vec::new()), Instant::now() + DEADLINE);
        while !is_enough(&seen) {
            let batch = self.batches.recv_timeout(end.saturating_duration_since(Instant::now()));
            seen.0.extend(batch.unwrap_or_else(|error| panic!("{error} after {seen:?}")));
        }
        seen
    }

    fn until_health(&self, health: ObserverHealth) -> Seen {
        self.until(|seen| seen.0.contains(&ObservedEvent::Health(health)))
    }
}

#[derive(Debug)]
struct Seen(Vec<ObservedEvent>);

impl Seen {
    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.0.iter().filter_map(|event| if let ObservedEvent::Changed(change) = event { Some(change) } else { None })
    }

    fn writes(&self) -> u64 {
        self.changes().map(|change| change.writes).sum()
    }

    /// Path, byte delta and changed files of the newest change.
    fn newest(&self) -> (&str, Option<i64>, u64) {
        let change = self.changes().last().unwrap_or_else(|| panic!("no change in {self:?}"));
        (change.path.as_str(), change.byte_delta.get(), change.changed_files)
    }

    fn changed_files(&self) -> Option<u64> {
        self.0.iter().rev().find_map(|event| match event {
            ObservedEvent::Changed(Change { changed_files, .. }) | ObservedEvent::Reconciled { changed_files } => {
                Some(*changed_files)
            }
            _ => None,
        })
    }

    fn churn(&self, wanted: Churn) -> u64 {
        let count = |event: &ObservedEvent| match event {
            ObservedEvent::Churned { reason, count } if *reason == wanted => *count,
            _ => 0,
        };
        self.0.iter().map(count).sum()
    }

    #[track_caller]
    fn assert_only_churn(&self, reason: Churn) {
        assert!(self.writes() == 0 && self.churn(reason) > 0, "{self:?}");
    }
}

/// Runs `write` without pause for as long as `check` takes.
fn while_rewriting<T>(write: impl Fn(u64) + Sync, check: impl FnOnce() -> T) -> T {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..).take_while(|_| !is_over.load(Ordering::Relaxed)).for_each(&write));
        let _stop = StopOnDrop(&is_over);
        check()
    })
}

#[test]
fn a_write_is_reported_unasked_with_its_delta_and_digest() {
    let repo = Repo::new(&[("src/lib.rs", "one\n")]);
    let watch = repo.watch();
    repo.write("src/lib.rs", "one two\n");
    let first = watch.until(|seen| seen.writes() > 0);
    assert_eq!(first.newest(), ("src/lib.rs", Some(4), 1));
    repo.write("src/lib.rs", "one\n");
    let second = watch.until(|seen| seen.writes() > 0);
    assert_eq!(second.newest(), ("src/lib.rs", Some(-4), 0));
    assert_ne!(first.changes().last().unwrap().digest, second.changes().last().unwrap().digest);
}

#[test]
fn what_differed_before_the_start_is_counted_and_is_no_activity() {
    let repo = Repo::new(&[("committed", "a"), ("deleted", "a"), ("edited", "a"), ("same", "a"), ("untouched", "a")]);
    repo.write("committed", "b");
    repo.git(&["commit", "-qam", "work"]);
    fs::remove_file(repo.at("deleted")).unwrap();
    repo.write("same", "a");
    repo.write("new/file", "a");
    repo.write("edited", "bb");
    // Some kernels stamp files by the tick, and a tie with the start counts as new.
    let edited = Stamp::of(&fs::metadata(repo.at("edited")).unwrap());
    while scratch_beside(&repo.root).unwrap().1 <= edited {}
    let index = fs::read(repo.at(".git/index")).unwrap();
    let watch = repo.start(FolderWatcher::new);
    let expected = [
        ObservedEvent::Health(ObserverHealth::Reconciling),
        ObservedEvent::Reconciled { changed_files: 4 },
        ObservedEvent::Health(ObserverHealth::Watching),
    ];
    assert_eq!(watch.flush().0, expected);
    assert_eq!(fs::read(repo.at(".git/index")).unwrap(), index);
    repo.write("edited", "ccc");
    assert_eq!(watch.flush().newest(), ("edited", Some(1), 4));
}

#[test]
fn writes_made_as_soon_as_start_returns_are_changes() {
    let repo = Repo::new(&[("a/edited", "a"), ("b/deleted", "a")]);
    let watch = repo.start(FolderWatcher::new);
    repo.write("a/edited", "b");
    repo.write("new/deep/file", "b");
    fs::remove_file(repo.at("b/deleted")).unwrap();
    let seen = watch.flush();
    assert_eq!((seen.writes(), seen.changed_files()), (3, Some(3)), "{seen:?}");
}

#[test]
fn the_first_rewrite_with_the_same_content_is_churn_in_both_object_formats() {
    for format in ["sha1", "sha256"] {
        let repo = Repo::with_format(format, &[("file", "same\n")]);
        let watch = repo.watch();
        repo.write("file", "same\n");
        watch.flush().assert_only_churn(Churn::SameContent);
        repo.write("file", "SAME\n");
        assert_eq!(watch.flush().newest(), ("file", Some(0), 1));
    }
}

#[test]
fn a_crlf_checkout_is_compared_as_it_was_checked_out() {
    let files = [(".gitattributes", "*.bat eol=crlf\n"), ("a.bat", "a\r\n"), ("b.bat", "b\r\n"), ("lf", "a\n")];
    let repo = Repo::new(&files);
    let watch = repo.watch();
    repo.write("a.bat", "a\r\n");
    watch.flush().assert_only_churn(Churn::SameContent);
    repo.write("b.bat", "b\r\nc\r\n");
    assert_eq!(watch.flush().newest(), ("b.bat", Some(3), 1));
    repo.write("lf", "a\r\n");
    assert_eq!(watch.flush().newest(), ("lf", Some(1), 2));
}

#[test]
fn an_atomic_save_is_one_change_to_its_target() {
    let repo = Repo::new(&[("file", "old")]);
    let watch = repo.watch();
    repo.write("file.tmp.4711", "newer");
    fs::rename(repo.at("file.tmp.4711"), repo.at("file")).unwrap();
    let seen = watch.flush();
    assert_eq!((seen.writes(), seen.newest()), (1, ("file", Some(2), 1)));
}

#[test]
fn a_deleted_file_has_no_digest() {
    let repo = Repo::new(&[("file", "abc")]);
    let watch = repo.watch();
    fs::remove_file(repo.at("file")).unwrap();
    let seen = watch.flush();
    assert_eq!(seen.newest(), ("file", Some(-3), 1));
    assert_eq!(seen.changes().last().unwrap().digest, Known::Unknown);
}

#[test]
fn a_folder_is_followed_through_a_rename_and_not_out_of_the_worktree() {
    let repo = Repo::new(&[("old/a", "a"), ("old/deep/b", "b")]);
    let watch = repo.watch();
    fs::rename(repo.at("old"), repo.at("new")).unwrap();
    assert_eq!(watch.flush().changed_files(), Some(4));
    repo.write("new/deep/b", "bb");
    assert_eq!(watch.flush().newest(), ("new/deep/b", Some(1), 4));
    fs::rename(repo.at("new"), repo.at("../outside")).unwrap();
    assert_eq!(watch.flush().changed_files(), Some(2));
    repo.write("../outside/deep/b", "bbb");
    assert_eq!(watch.flush().0, []);
}

#[test]
fn a_commit_by_the_agent_is_no_activity_and_keeps_the_count() {
    let repo = Repo::new(&[("a", "a"), ("b", "b")]);
    let watch = repo.watch();
    repo.write("a", "aa");
    watch.flush();
    repo.git(&["commit", "-qam", "work"]);
    assert_eq!(watch.flush().0, []);
    repo.write("b", "bb");
    assert_eq!(watch.flush().newest(), ("b", Some(1), 2));
}

#[test]
fn churn_is_counted_by_its_reason() {
    let repo = Repo::new(&[(".gitignore", "\u{feff}*.log\r\n!keep.log\r\n"), ("sub/.gitignore", "/local")]);
    repo.write(".git/info/exclude", "excluded\n");
    let watch = repo.watch();
    for (path, reason) in [
        ("sub/run.log", Churn::Ignored),
        ("sub/local", Churn::Ignored),
        ("excluded", Churn::Ignored),
        ("node_modules/x/index.js", Churn::Build),
        ("target/out", Churn::Build),
        ("sub/.git/HEAD", Churn::Git),
        (".file.swp", Churn::Temporary),
        (".worktend/note", Churn::Own),
    ] {
        repo.write(path, "x");
        watch.flush().assert_only_churn(reason);
    }
    for path in ["keep.log", "local", "src/build/mod.rs", ".worktend.toml"] {
        repo.write(path, "x");
        assert_eq!(watch.flush().newest().0, path);
    }
}

#[test]
fn a_tracked_file_is_never_churn_by_its_name() {
    let paths = ["build/script", "ignored/deep/kept", "notes.tmp"];
    let repo = Repo::new(&[(".gitignore", "ignored/"), (paths[0], ""), (paths[1], ""), (paths[2], "")]);
    let watch = repo.watch();
    for path in paths {
        repo.write(path, "x");
        assert_eq!(watch.flush().newest().0, path);
    }
    repo.write("ignored/deep/other", "x");
    watch.flush().assert_only_churn(Churn::Ignored);
}

#[test]
fn an_edited_ignore_file_moves_the_watches_and_the_count() {
    let repo = Repo::new(&[(".gitignore", "")]);
    let watch = repo.watch();
    repo.write("out/deep/a", "a");
    repo.write("out/deep/b", "b");
    assert_eq!(watch.flush().changed_files(), Some(2));
    repo.write(".gitignore", "out/\n");
    assert_eq!(watch.flush().changed_files(), Some(1));
    repo.write("out/deep/a", "aa");
    // Not even churn is counted where there is no watch.
    #[cfg(target_os = "linux")]
    assert_eq!(watch.flush().0, []);
    let written = Stamp::of(&fs::metadata(repo.at("out/deep/a")).unwrap());
    while scratch_beside(&repo.root).unwrap().1 <= written {}
    repo.write(".gitignore", "other/\n");
    let seen = watch.flush();
    assert_eq!((seen.writes(), seen.changed_files()), (1, Some(3)), "{seen:?}");
    repo.write("out/deep/a", "aaa");
    assert_eq!(watch.flush().newest(), ("out/deep/a", Some(1), 3));
}

#[test]
fn no_link_is_followed() {
    let repo = Repo::new(&[("folder/file", "a")]);
    repo.write("../outside/file", "a");
    let watch = repo.watch();
    fs::remove_dir_all(repo.at("folder")).unwrap();
    symlink("../outside", repo.at("folder")).unwrap();
    symlink("../outside/file", repo.at("link")).unwrap();
    assert_eq!(watch.flush().changed_files(), Some(3));
    repo.write("../outside/file", "changed");
    assert_eq!(watch.flush().0, []);
}

#[test]
#[cfg(target_os = "linux")]
fn fifos_and_odd_names_do_no_harm() {
    let repo = Repo::new(&[("tab\tand\nnewline", "a"), (" space", "a")]);
    let watch = repo.watch();
    for fifo in ["fifo", ".gitignore"] {
        rustix::fs::mkfifoat(rustix::fs::CWD, repo.at(fifo), 0o600.into()).unwrap();
    }
    repo.write("tab\tand\nnewline", "a");
    watch.flush().assert_only_churn(Churn::SameContent);
    fs::write(repo.root.join(OsStr::from_bytes(b"caf\xe9\x1b[2J")), "ab").unwrap();
    assert_eq!(watch.flush().newest(), ("caf\u{fffd}\u{fffd}[2J", Some(2), 1));
}

#[test]
fn a_huge_file_is_sampled() {
    let repo = Repo::new(&[]);
    let watch = repo.watch();
    // Sparse, and too large to hash before a flush gives up.
    let huge = File::create(repo.at("huge")).unwrap();
    huge.set_len(1 << 40).unwrap();
    assert_eq!(watch.flush().newest(), ("huge", Some(1 << 40), 1));
    (&huge).write_all(b"head").unwrap();
    assert_eq!(watch.flush().newest(), ("huge", Some(0), 1));
}

#[test]
fn a_file_rewritten_without_pause_is_unstable_activity_that_hides_no_other() {
    let repo = Repo::new(&[("hot", "a text longer than any that follows")]);
    let watch = repo.watch();
    while_rewriting(
        |round| fs::write(repo.at("hot"), round.to_string()).unwrap(),
        || {
            watch.until(|seen| seen.writes() >= 3 && seen.0.contains(&ObservedEvent::Health(ObserverHealth::Unstable)));
            repo.write("other", "x");
            watch.until(|seen| seen.changed_files() == Some(2));
        },
    );
    watch.until_health(ObserverHealth::Watching);
}

#[test]
fn the_same_content_rewritten_without_pause_is_never_activity() {
    let repo = Repo::new(&[("in-place", "same"), ("renamed", "same")]);
    let watch = repo.watch();
    let rewrite = |_| {
        fs::write(repo.at("in-place"), "same").unwrap();
        fs::write(repo.at("renamed.tmp"), "same").unwrap();
        fs::rename(repo.at("renamed.tmp"), repo.at("renamed")).unwrap();
    };
    let seen = while_rewriting(rewrite, || watch.until(|seen| seen.churn(Churn::SameContent) >= 20));
    seen.assert_only_churn(Churn::SameContent);
}

#[test]
fn what_may_be_the_middle_of_a_save_is_believed_only_when_it_stays() {
    use crate::platform::Touch::{Closed, Named, Written};
    for (name, now, notices, believed) in [
        ("file", Some("longer"), &[Written][..], true),
        ("file", Some("sa"), &[Closed], false),
        ("file", Some("sa"), &[Closed, Closed], true),
        ("file", Some("sa"), &[Written, Written], false),
        ("file", Some(""), &[Closed, Closed], false),
        ("file", None, &[Named], false),
        ("file", None, &[Named, Named], false),
        ("file", None, &[Named, Closed], true),
        ("sedA1b2C3", Some("same"), &[Closed], false),
        ("sedA1b2C3", Some("same"), &[Closed, Written], true),
    ] {
        let repo = Repo::new(&[("file", "same")]);
        let tree = Tree::open(&repo.root, &repo.base, tempfile::tempfile().unwrap()).unwrap();
        now.map_or_else(|| fs::remove_file(repo.at(name)), |text| fs::write(repo.at(name), text)).unwrap();
        let tree::Look::Read(reading) = tree.look(name.as_ref(), Duration::ZERO) else { panic!("{name} was not read") };
        let (mut queue, mut verdict) = (queue::Queue::default(), None);
        for touch in notices {
            queue.touch(name.into(), *touch);
            let (path, mut pending) = queue.take_all().remove(0);
            verdict = Some(pending.believes(&reading));
            queue.put_back(path, pending, &reading);
        }
        assert_eq!(verdict, Some(believed), "{name} {now:?} {notices:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn changes_lost_in_an_overflow_are_found_by_content() {
    let repo = Repo::new(&[("deleted", "a"), ("edited", "a"), ("same", "a"), (".gitignore", "*.log")]);
    let watch = repo.watch();
    let stall = watch.gate.lock().unwrap();
    repo.write("first", "x");
    watch.until(|seen| seen.writes() > 0);
    let room: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    // Two files in turn, since the kernel merges a repeated event.
    let logs = ["a.log", "b.log"].map(|name| File::create(repo.at(name)).unwrap());
    logs.iter().cycle().take(room).for_each(|mut log| log.write_all(b"x").unwrap());
    fs::remove_file(repo.at("deleted")).unwrap();
    fs::remove_file(repo.at("first")).unwrap();
    repo.write("edited", "b");
    repo.write("same", "a");
    repo.write("new/file", "a");
    drop(stall);
    let seen = watch.until_health(ObserverHealth::Watching);
    assert!(seen.0.contains(&ObservedEvent::Health(ObserverHealth::Overflowed)), "{seen:?}");
    assert!(seen.0.contains(&ObservedEvent::Reconciled { changed_files: 3 }), "{seen:?}");
    repo.write("new/file", "ab");
    assert_eq!(watch.flush().newest(), ("new/file", Some(1), 3));
}

fn no_watches(_: &Path) -> io::Result<FolderWatcher> {
    Err(rustix::io::Errno::MFILE.into())
}

#[test]
fn without_watches_it_polls() {
    let repo = Repo::new(&[("file", "a")]);
    let watch = repo.start(no_watches);
    watch.until_health(ObserverHealth::Polling);
    repo.write("file", "abc");
    assert_eq!(watch.until(|seen| seen.writes() > 0).newest(), ("file", Some(2), 1));
}

#[test]
fn it_stops_when_the_worktree_is_deleted_or_the_base_is_unknown() {
    let mut repo = Repo::new(&[("folder/file", "a")]);
    let watch = repo.watch();
    repo.base = "--not-a-commit".into();
    repo.start(FolderWatcher::new).until_health(ObserverHealth::Stopped);
    // Held as by an agent whose working directory it is, which keeps the kernel from saying that it is gone.
    let _held = File::open(&repo.root).unwrap();
    fs::remove_dir_all(&repo.root).unwrap();
    watch.until_health(ObserverHealth::Stopped);
    assert_eq!(watch.flush().0, []);
}

#[test]
fn dropping_it_ends_its_thread() {
    let repo = Repo::new(&[]);
    let Watch { observer, batches, .. } = repo.watch();
    drop(observer);
    assert_eq!(batches.recv_timeout(DEADLINE), Err(RecvTimeoutError::Disconnected));
}

/// Names that sort differently as files and as folders, and that take each other's place.
const PATHS: [&str; 10] = ["a", "a/b", "a.b", "a-b/c", "a/b/c", "a0", "d/e", "d", "d/x.log", "d/e/f"];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: proptest::test_runner::RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_count_agrees_with_git_after_any_edits(
        steps in prop::collection::vec((0..6, 0..PATHS.len(), 0..PATHS.len()), 1..30),
    ) {
        let repo = Repo::new(&[("a/b", "0"), ("a.b", "0"), ("a0", "0"), ("d/e", "0"), (".gitignore", "*.log")]);
        let watches = [repo.watch(), repo.start(no_watches)];
        for (kind, first, second) in steps {
            let (path, other) = (repo.at(PATHS[first]), repo.at(PATHS[second]));
            // A step that the tree's shape does not allow changes nothing.
            let _ = match kind {
                0 | 1 => fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, kind.to_string())),
                2 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
                3 | 4 => fs::rename(path, other),
                _ => {
                    watches.iter().for_each(|watch| watch.observer.flush());
                    Ok(())
                }
            };
        }
        let restarted = repo.start(FolderWatcher::new);
        let counts: Vec<_> = watches.iter().chain([&restarted]).map(|watch| watch.flush().changed_files().unwrap_or(0)).collect();
        repo.git(&["add", "--all"]);
        let by_git = repo.git(&["diff", "--cached", "--name-only", "--no-renames"]).lines().count() as u64;
        prop_assert_eq!(counts, [by_git; 3]);
    }
}
