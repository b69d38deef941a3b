use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::scenes::{in_phase, many, wait};
use super::snapshots::{finish, one};
use super::*;
use crate::evidence::{Answer, Disposal, Ending, LifecycleEvent, WaitId, WaitKind};
use crate::model::{BINDINGS, Job, Outcome, Purpose, Scope, bindings};
use crate::progress::Phase;
use crate::view::layout::layout;

fn selected(bench: &Bench) -> i64 {
    bench.model().list.selected().unwrap().0
}

#[test]
fn a_dialog_answers_the_request_it_was_opened_for_and_only_once_that_is_shown() {
    let mut bench = one(Phase::WaitingUser);
    let (task, first) = (TaskId(1), WaitId(1));
    assert_eq!(bench.keys("ay"), [Command::Run(Purpose::Approval(task, first), Job::ReadRequest(task, first))]);
    finish(&mut bench, Ok(Outcome::Body("ls".to_owned())));
    bench.change(1, |task| {
        task.then(LifecycleEvent::WaitClosed { id: first, answer: None }).then(wait(2, WaitKind::Approval))
    });
    bench.pass_ms(200);
    bench.find("no longer open");
    bench.commands();
    let answer = Job::Answer(task, first, Answer::AllowAgain);
    assert_eq!(bench.keys("Ayn"), [Command::Run(Purpose::Approval(task, first), answer)]);
}

#[test]
fn typed_text_is_kept_until_its_command_succeeds() {
    let mut bench = one(Phase::Done);
    let start = [Command::Run(Purpose::NewTask, Job::Start("one\ntwo".to_owned(), bench.model().choices))];
    assert_eq!(bench.keys("n \r\x15one\ntwo\x1bn\r\x1b"), start);
    bench.send(Msg::Finished(Purpose::NewTask, Err(anyhow::anyhow!("disk full").into())));
    bench.find("disk full");
    assert_eq!(bench.keys("\x1bn\r"), start);
    let new = Timeline::queued(2, "one-two");
    let started = Outcome::Started { row: new.task.row(), warnings: Vec::new(), left_changes: false };
    bench.engine.source.timelines.push(new);
    finish(&mut bench, Ok(started));
    assert_eq!(selected(&bench), 2);
    assert_eq!(bench.keys("n\r"), []);
}

#[test]
fn a_new_task_gets_the_agent_and_the_start_that_its_dialog_shows() {
    let mut bench = one(Phase::Done);
    for (keys, shown, agent, include_dirty) in [
        ("nGo\t\x14", ["( ) pi  (x) codex", "(x) Start from"], "codex", true),
        ("n", ["( ) pi  (x) codex", "( ) Start from"], "codex", false),
        ("n\t", ["(x) pi  ( ) codex", "( ) Start from"], "pi", false),
    ] {
        bench.keys(keys);
        shown.into_iter().for_each(|words| _ = bench.find(words));
        let choices = Choices { agent: Some(agent), include_dirty, ..Choices::default() };
        assert_eq!(bench.keys("\r\x1b"), [Command::Run(Purpose::NewTask, Job::Start("Go".to_owned(), choices))]);
    }
}

#[test]
fn the_logs_open_at_their_end() {
    let mut bench = one(Phase::Failed);
    assert_eq!(bench.keys("L"), [Command::Run(Purpose::Logs(TaskId(1)), Job::ReadLogs(TaskId(1)))]);
    finish(&mut bench, Ok(Outcome::Body(format!("first\n{}2 tests broke", "\n".repeat(99)))));
    assert!(bench.text().contains("2 tests broke") && !bench.text().contains("first"));
}

#[test]
fn a_paste_is_never_a_command() {
    let mut bench = one(Phase::Testing);
    let before = bench.model().clone();
    assert_eq!(bench.send(Msg::Terminal(Event::Paste("cyq".to_owned()))), []);
    assert_eq!(*bench.model(), before);
}

#[test]
fn each_wait_stall_and_ending_notifies_once() {
    let mut bench = Bench::new(vec![in_phase(1, "old", Phase::Done), in_phase(2, "new", Phase::Testing)], WIDE);
    let mut notified = |id, event: LifecycleEvent| {
        bench.change(id, |task| task.then(event));
        bench.pass_ms(3000);
        bench.commands()
    };
    let notice = |text| [Command::Notify(SafeText::new(text))];
    assert_eq!(notified(1, LifecycleEvent::Disposed(Disposal::Merged { commit: SafeText::new("ab") })), []);
    assert_eq!(notified(2, wait(1, WaitKind::Question)), notice("new: Waiting user"));
    assert_eq!(notified(2, LifecycleEvent::Supervised(false)), []);
    assert_eq!(notified(2, LifecycleEvent::Ended(Ending::Cancelled)), notice("new: Cancelled"));
}

#[test]
fn space_goes_round_the_tasks_that_need_the_user_within_the_filter() {
    let mut bench = Bench::new(many(17), MEDIUM);
    let mut after = |keys| {
        bench.keys(keys);
        bench.model().shown.as_ref().unwrap().task.phase
    };
    let round = [" "; 5].map(&mut after);
    assert_eq!(round, [Phase::Failed, Phase::Done, Phase::Stalled, Phase::WaitingUser, Phase::Failed]);
    assert_eq!(after("/PI answer\r "), Phase::WaitingUser);
    assert_eq!(after("\x1bj"), Phase::Unknown);
}

#[test]
fn the_mouse_selects_scrolls_splits_and_copies() {
    let mut bench = Bench::new(many(60), WIDE);
    bench.mouse(MouseEventKind::ScrollDown, Point { x: 5, y: 5 });
    assert_eq!((bench.model().list.top, selected(&bench)), (3, 60));
    bench.click(bench.find("fix-login-48"));
    assert_eq!(selected(&bench), 49);

    let edge = layout(bench.model()).pane.frame.x;
    bench.drag(Point { x: edge - 1, y: 9 }, Point { x: edge - 11, y: 9 });
    assert_eq!(layout(bench.model()).pane.frame.x, edge - 10);

    let path = bench.find("src/購入");
    assert_eq!(bench.drag(path, Point { x: path.x + 7, ..path }), [Command::Copy("src/購入".to_owned())]);
    bench.click(bench.find("s say"));
    assert_eq!(bench.model().dialog.as_ref().unwrap().purpose, Purpose::Say(TaskId(49)));
}

#[test]
fn a_new_task_moves_neither_the_selection_nor_a_scrolled_list() {
    let mut bench = Bench::new(many(60), WIDE);
    bench.keys("G");
    let before = bench.find("fix-login-8");
    bench.engine.source.timelines.push(Timeline::queued(61, "newest"));
    bench.change(61, |task| task);
    bench.pass_ms(200);
    assert_eq!((bench.model().list.total(), selected(&bench), bench.find("fix-login-8")), (61, 1, before));
}

#[test]
fn no_key_has_two_meanings_and_help_lists_every_key_of_the_screen() {
    let mut bench = Bench::new(Vec::new(), Size { width: 120, height: 200 });
    for keys in ["", "\t", "3", "\t/", "\x1bn", "\x1b?"] {
        bench.keys(keys);
        let mut keys: Vec<_> = bindings(bench.model().scopes()).flat_map(|binding| binding.keys.split(' ')).collect();
        keys.sort();
        assert!(keys.windows(2).all(|pair| pair[0] != pair[1]), "{keys:?}");
    }
    for binding in BINDINGS.iter().filter(|binding| matches!(binding.scope, Scope::Screen | Scope::Task | Scope::Move))
    {
        assert_eq!(bench.find(binding.help).y, bench.find(&format!("│ {}  ", binding.keys)).y);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_input_at_any_size_is_safe(
        steps in prop::collection::vec(
            (prop_oneof![0..20usize, 0..170usize], 0..26usize, "[?n/Az123+ascRtmDejkgGv \t\r\x1b日-]{1,3}", 0..170usize, 0..26usize),
            1..12,
        ),
    ) {
        let mut bench = Bench::new(many(15), WIDE);
        for (width, height, keys, x, y) in steps {
            bench.resize(Size { width, height });
            bench.keys(&keys);
            bench.drag(Point { x: x % (width + 1), y: y % (height + 1) }, Point { x, y });
            bench.mouse(MouseEventKind::ScrollDown, Point { x, y });
            let canvas = view(bench.model());
            prop_assert_eq!((canvas.width(), canvas.height()), (width, height));
        }
    }
}
