//! The Diff, comments, merging and choosing what to edit.

use super::scenes::in_phase;
use super::snapshots::{at_three_widths, finish, one};
use super::*;
use crate::model::{Job, Outcome, Purpose, Survey, Surveyed};
use crate::progress::Phase;
use crate::progress::fixture::changed;
use crate::review::{
    Blocked, Diff, DiffLine, FileDiff, FileStatus, Hunk, Late, LineKind, Outlook, Overlap, Span, Strategy,
};

const TASK: TaskId = TaskId(1);

/// Words between `*` are the changed ones.
fn line(kind: LineKind, number: u32, text: &str) -> DiffLine {
    let spans =
        text.split('*').enumerate().map(|(index, text)| Span { text: SafeText::new(text), changed: index % 2 == 1 });
    let (old, new) = ((kind != LineKind::Added).then_some(number), (kind != LineKind::Removed).then_some(number));
    DiffLine { kind, old, new, spans: spans.collect() }
}

fn file(path: &str, status: FileStatus, lines: Vec<DiffLine>) -> FileDiff {
    let count = |kind| lines.iter().filter(|line| line.kind == kind).count() as u64;
    let (added, removed) = (count(LineKind::Added), count(LineKind::Removed));
    let hunks =
        Vec::from_iter((!lines.is_empty()).then(|| Hunk { header: SafeText::new("@@ -7,2 +7,2 @@ fn total"), lines }));
    FileDiff { path: SafeText::new(path), old_path: None, status, added, removed, note: None, hunks }
}

fn diff() -> Diff {
    let lines = vec![
        line(
            LineKind::Context,
            7,
            "// 合計 🛒 is worked out before tax, and rounded only once, at the very end of the order.",
        ),
        line(LineKind::Removed, 8, "let total = *price*;"),
        line(LineKind::Added, 8, "let total = *price + tax*;"),
    ];
    let binary =
        FileDiff { note: Some(SafeText::new("binary, 2.10 KiB")), ..file("logo.png", FileStatus::Added, Vec::new()) };
    let renamed =
        FileDiff { old_path: Some(SafeText::new("old.md")), ..file("新.md", FileStatus::Renamed, Vec::new()) };
    Diff { files: vec![file("src/購入.rs", FileStatus::Modified, lines), binary, renamed] }
}

fn deliver(bench: &mut Bench, surveyed: Surveyed) {
    bench.engine.announce(Msg::Surveyed(surveyed)).unwrap();
    bench.pass_ms(100);
}

fn reviewing(phase: Phase) -> Bench {
    let mut bench = one(phase);
    bench.keys("3\t");
    assert!(bench.surveys.contains(&Command::Survey(Survey::Diff(TASK))));
    deliver(&mut bench, Surveyed::Diff(TASK, Ok(diff())));
    bench
}

fn job(commands: Vec<Command>) -> Job {
    let [Command::Run(_, job)] = &commands[..] else { panic!("{commands:?}") };
    job.clone()
}

#[test]
fn comments_are_shown_under_their_lines_and_sent_as_one_message() {
    let mut bench = reviewing(Phase::Done);
    let word = bench.find("price + tax");
    let inverted = |x| view(bench.model()).cell(x, word.y).unwrap().text_style().unwrap().invert;
    assert_eq!([word.x - 1, word.x].map(inverted), [false, true]);
    bench.click(word);
    bench.keys("\rRound it 丸");
    at_three_widths("dialog_comment", &mut bench);
    bench.keys("\rk\rgone\r\r\x15\rk\rWhy?\r");
    at_three_widths("diff", &mut bench);
    assert_eq!(bench.keys("q"), []);
    at_three_widths("dialog_quit", &mut bench);
    bench.keys("nS");
    at_three_widths("dialog_send_comments", &mut bench);
    let Job::Say(TASK, message) = job(bench.keys("y")) else { panic!() };
    assert!(message.contains("src/購入.rs:8\n> let total = price + tax;\nRound it 丸") && message.contains("Why?"));
    assert!(!message.contains("gone"));
    finish(&mut bench, Ok(Outcome::Done(String::new())));
    assert_eq!(bench.keys("q"), [Command::Quit]);
}

#[test]
fn a_diff_that_was_just_opened_waits_for_no_live_frame_and_a_newer_one_does() {
    let mut bench = one(Phase::Writing);
    bench.keys("3");
    let frames_soon_after = [(); 2].map(|()| {
        bench.pass_ms(200);
        bench.change(1, |task| task.then(changed("a.txt", 1)));
        assert_eq!(bench.pass_ms(20).len(), 1);
        bench.engine.announce(Msg::Surveyed(Surveyed::Diff(TASK, Ok(diff())))).unwrap();
        bench.pass_ms(20).len()
    });
    assert_eq!(frames_soon_after, [1, 0]);
}

#[test]
fn a_diff_is_read_again_only_after_a_change_and_keeps_the_cursor() {
    let mut bench = reviewing(Phase::Writing);
    bench.keys("Jjjj");
    let diffs_asked = |bench: &mut Bench| {
        bench.pass_ms(5000);
        bench.commands();
        bench.surveys.drain(..).filter(|survey| *survey == Command::Survey(Survey::Diff(TASK))).count()
    };
    assert_eq!([diffs_asked(&mut bench), diffs_asked(&mut bench)], [1, 0]);
    for size in 0..50 {
        bench.change(1, |task| task.then(changed("a.txt", size)));
        bench.pass_ms(50);
    }
    assert_eq!(diffs_asked(&mut bench), 1);
    let mut grown = diff();
    grown.files.insert(0, file("a.txt", FileStatus::Added, vec![line(LineKind::Added, 1, "a")]));
    deliver(&mut bench, Surveyed::Diff(TASK, Ok(grown)));
    bench.find("›    8 - let total = price;");
}

#[test]
fn a_comment_and_the_cursor_follow_their_line_and_a_merge_says_that_it_drops_the_comment() {
    let mut bench = reviewing(Phase::Done);
    bench.click(bench.find("price + tax"));
    bench.keys("\rRound it\r");
    let mut moved = diff();
    let lines = &mut moved.files[0].hunks[0].lines;
    lines[2] = line(LineKind::Added, 9, "let total = price + tax; // exact");
    lines.insert(2, line(LineKind::Added, 8, "use tax;"));
    deliver(&mut bench, Surveyed::Diff(TASK, Ok(moved)));
    assert_eq!(bench.find("» Round it").y, bench.find("›    9 + let total").y + 1);
    bench.keys("S");
    bench.find("src/購入.rs:9");
    bench.keys("nm");
    bench.find("Merging drops 1 comment");
    finish(&mut bench, Ok(Outcome::Done(String::new())));
    assert_eq!(bench.keys("q"), [Command::Quit]);
}

#[test]
fn the_list_marks_conflicts_and_overlaps() {
    let tasks =
        [("clean", Phase::Done), ("stale", Phase::Done), ("busy", Phase::Writing), ("asks", Phase::WaitingUser)];
    let mut bench = Bench::new((1..).zip(tasks).map(|(id, (name, phase))| in_phase(id, name, phase)).collect(), WIDE);
    let files = vec![SafeText::new("src/a.rs")];
    let overlaps = vec![Overlap { with: SafeText::new("busy"), files: files.clone() }];
    let outlook = |id, overlaps: &[Overlap], conflicts| Outlook {
        task: TaskId(id),
        name: SafeText::default(),
        overlaps: overlaps.into(),
        conflicts,
        uncommitted: Vec::new(),
    };
    let outlooks = vec![
        outlook(1, &[], Some(Vec::new())),
        outlook(2, &overlaps, Some(files)),
        outlook(3, &overlaps, None),
        outlook(4, &overlaps, None),
    ];
    deliver(&mut bench, Surveyed::Outlook("/src/shop".into(), outlooks));
    bench.keys("jj3");
    at_three_widths("list_with_clashes", &mut bench);
    bench.resize(WIDE);
    bench.keys("\x1b/conflict\r");
    assert_eq!(bench.model().list.passing_rows().map(|row| row.name.as_str()).collect::<Vec<_>>(), ["stale"]);
    bench.keys("m");
    bench.find("It conflicts with its target in src/a.rs");
}

#[test]
fn a_blocked_merge_asks_what_to_do_and_keeps_the_message() {
    let mut bench = one(Phase::Done);
    assert_eq!(job(bench.keys("m")), Job::ReadMergeMessage(TASK));
    finish(&mut bench, Ok(Outcome::Draft("Fix the login".to_owned())));
    bench.keys("\t 🔑");
    at_three_widths("dialog_merge", &mut bench);
    let merge =
        |late| Job::Merge { task: TASK, strategy: Strategy::Merge, message: "Fix the login 🔑".to_owned(), late };
    assert_eq!(job(bench.keys("\r")), merge(Late::Stop));

    finish(&mut bench, Ok(Outcome::Blocked(TASK, Blocked::LateChanges(vec!["メモ.md".into()]))));
    at_three_widths("dialog_late_changes", &mut bench);
    assert_eq!(job(bench.keys("y")), merge(Late::Include));

    let conflict =
        Blocked::Conflict { target: "main".to_owned(), files: vec!["src/購入.rs".into()], set_up: Vec::new() };
    finish(&mut bench, Ok(Outcome::Blocked(TASK, conflict.clone())));
    at_three_widths("dialog_hand_over", &mut bench);
    assert_eq!(job(bench.keys("y")), Job::HandOver(TASK, conflict));

    bench.keys("\x1bm");
    finish(&mut bench, Ok(Outcome::Draft("Fix the login".to_owned())));
    bench.find("Fix the login 🔑");
}

#[test]
fn clean_shows_what_it_would_remove_before_it_takes_a_yes() {
    let mut bench = one(Phase::Done);
    assert_eq!(job(bench.keys("Cy")), Job::Clean { dry_run: true });
    finish(&mut bench, Ok(Outcome::Body("Would remove 古い (4.00 MiB)\nWould free 4.00 MiB.".to_owned())));
    at_three_widths("dialog_clean", &mut bench);
    assert_eq!(job(bench.keys("y")), Job::Clean { dry_run: false });
}

#[test]
fn an_edit_is_given_a_file_then_lines_then_an_instruction() {
    for (marking, lines) in [("j jj", Some((2, 4))), ("Gvk", Some((3, 4))), ("j j ", None)] {
        let mut bench = Bench::new(Vec::new(), WIDE);
        assert_eq!(job(bench.keys("e")), Job::ListFiles);
        finish(&mut bench, Ok(Outcome::Files(["README.md", "docs/手引き.md", "docs/a.md"].map(String::from).into())));
        bench.keys("DOC md\x0e\x10");
        if lines.is_none() {
            at_three_widths("dialog_choose_file", &mut bench);
        }
        let Job::ReadFile(path) = job(bench.keys("\r")) else { panic!() };
        let text = "\u{feff}# 手引き 📖\r\n\r\nOne\r\nTwo".to_owned();
        bench.send(Msg::Finished(Purpose::ChooseFile, Ok(Outcome::File { path, text })));
        bench.keys(marking);
        if lines == Some((2, 4)) {
            at_three_widths("dialog_choose_lines", &mut bench);
        }
        let wanted = Job::Edit {
            file: "docs/手引き.md".to_owned(),
            lines,
            instruction: "shorter".to_owned(),
            agent: Some("codex"),
        };
        assert_eq!(job(bench.keys("\rshorter\t\r")), wanted);
    }
}
