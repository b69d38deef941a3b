use super::*;
use crate::evidence::{
    AgentEvent, Answer, Ending, Event, FenceCause, FenceReport, Hold, LifecycleEvent, MessageId, Money, Policy, Reason,
    SafeText, Settlement, TaskId, WaitId, WaitKind, WatchdogEvent,
};
use crate::progress::Phase;
use crate::progress::fixture::{REQUEST, Timeline, receipt};

const COMPLETED: AgentEvent = AgentEvent::Settled(Settlement::Completed);
const DIED: WatchdogEvent = WatchdogEvent::FenceOpened(FenceCause::AgentDied);
const QUESTION: LifecycleEvent = LifecycleEvent::WaitOpened { id: WaitId(1), kind: WaitKind::Question };

/// Plays a supervisor whose fences succeed, up to the first duty that needs the outside world.
fn carry_on(timeline: &mut Timeline) -> Duty {
    let terms = Terms { verify: true, wait_for_usage_limit: true, policy: Policy::default() };
    loop {
        match duty(&timeline.task, terms, timeline.now) {
            Duty::Record(event) => timeline.then(event),
            Duty::Fence | Duty::Stop => timeline.then(WatchdogEvent::Fenced(FenceReport::default())),
            other => return other,
        };
    }
}

fn accept(timeline: &mut Timeline, decision: Decision) {
    for event in decision.unwrap() {
        timeline.then(event);
    }
}

fn committed() -> Event {
    LifecycleEvent::Committed { commit: SafeText::new("c0ffee"), changed: true }.into()
}

#[test]
fn done_needs_a_settling_a_commit_and_a_passing_verify() {
    let mut timeline = Timeline::running(1, "a");
    assert_eq!(carry_on(&mut timeline), Duty::Watch);
    assert_eq!(carry_on(timeline.then(COMPLETED)), Duty::Commit);
    assert_eq!(carry_on(timeline.then(committed())), Duty::Verify);
    timeline.then(LifecycleEvent::VerifyStarted).then(LifecycleEvent::VerifyFinished { passed: true });
    assert_eq!((carry_on(&mut timeline), timeline.task.phase), (Duty::Leave, Phase::Done));
}

#[test]
fn a_cancel_that_is_accepted_first_wins_over_a_finished_result() {
    let mut timeline = Timeline::running(1, "a");
    carry_on(timeline.then(COMPLETED));
    timeline.then(committed()).then(LifecycleEvent::VerifyFinished { passed: true });
    let decision = cancel(&timeline.task);
    accept(&mut timeline, decision);
    carry_on(&mut timeline);
    assert_eq!(timeline.task.ending(), Some(Ending::Cancelled));
    assert_eq!(cancel(&timeline.task), Err(Refusal::Ended));
}

#[test]
fn settling_with_a_wait_open_is_never_done_and_only_its_answer_wakes_it() {
    let mut timeline = Timeline::running(1, "a");
    assert_eq!(carry_on(timeline.then(QUESTION).then(COMPLETED).after_secs(86_400)), Duty::Watch);
    assert_eq!((carry_on(timeline.then(DIED)), timeline.task.phase), (Duty::Leave, Phase::WaitingUser));

    let (task, text) = (&timeline.task, Answer::Text("blue".into()));
    assert_eq!(answer(task, WaitId(2), &text, MessageId(1)), Err(Refusal::WaitClosed));
    assert_eq!(answer(task, WaitId(1), &Answer::Allow, MessageId(1)), Err(Refusal::WrongAnswer(WaitKind::Question)));
    let decision = answer(task, WaitId(1), &text, MessageId(1));
    accept(&mut timeline, decision);
    assert_eq!(carry_on(&mut timeline), Duty::Launch);
    assert_eq!((timeline.task.source.attempt.0, timeline.task.session_saved), (2, true));
}

#[test]
fn a_session_that_fails_attestation_is_held_and_never_replaced() {
    let mut timeline = Timeline::running(1, "a");
    assert_eq!(carry_on(timeline.then(DIED)), Duty::Launch);
    timeline.then(LifecycleEvent::ProcessStarted).then(AgentEvent::Attested { same: false });
    assert_eq!((carry_on(&mut timeline), timeline.task.watch.hold), (Duty::Leave, Some(Hold::Attestation)));
    assert!(timeline.task.session_saved);
}

#[test]
fn a_budget_holds_at_the_first_receipt_past_it_and_resume_allows_as_much_again() {
    let mut timeline = Timeline::running(1, "a");
    timeline.task.spec.max_cost = Some(Money::from_usd(1.0));
    for round in ["first", "second"] {
        assert_eq!(carry_on(timeline.then(receipt(round, 1, 1, 1.0))), Duty::Watch);
        assert_eq!(carry_on(timeline.then(receipt(&format!("{round}+"), 1, 1, 0.01))), Duty::Leave);
        assert_eq!(timeline.task.watch.hold, Some(Hold::CostBudget));
        let decision = resume(&timeline.task, false, Policy::default());
        accept(&mut timeline, decision);
        assert_eq!(carry_on(&mut timeline), Duty::Launch);
        timeline.then(LifecycleEvent::ProcessStarted).then(REQUEST);
    }
}

#[test]
fn a_usage_limit_is_waited_out_in_the_same_session_at_no_charge() {
    let mut timeline = Timeline::running(1, "a");
    let resets_at_ms = timeline.now.plus_secs(7200).wall_ms;
    timeline.then(AgentEvent::Settled(Settlement::Limited { resets_at_ms }));
    let mut impatient = timeline.clone();
    assert_eq!(carry_on(&mut timeline), Duty::Sleep(resets_at_ms));
    assert!(!holds_slot(&timeline.task));
    assert_eq!(carry_on(timeline.after_secs(7200)), Duty::Launch);
    assert_eq!((timeline.task.watch.continuations, timeline.task.source.continuation_epoch.0), (0, 1));

    impatient.then(WatchdogEvent::Fenced(FenceReport::default()));
    let failed = Duty::Record(LifecycleEvent::Ended(Ending::Failed(Reason::RateLimit)).into());
    assert_eq!(duty(&impatient.task, Terms::default(), impatient.now), failed);
}

#[test]
fn the_queue_is_first_in_first_out_and_dead_waiting_or_blocked_tasks_keep_no_slot() {
    let waiting = Timeline::running(2, "waiting").then(QUESTION).task.clone();
    let mut blocked = Timeline::queued(4, "blocked").task;
    blocked.spec.after = vec![TaskId(1)];
    let queue = Queue(vec![
        (Timeline::running(1, "running").task, true),
        (waiting, true),
        (Timeline::running(3, "dead").task, false),
        (blocked, true),
        (Timeline::queued(5, "next").task, true),
        (Timeline::queued(6, "last").task, true),
    ]);
    let admitted = |max_parallel| (4..=6).filter(|id| queue.admits(TaskId(*id), max_parallel)).collect::<Vec<_>>();
    assert_eq!((admitted(1), admitted(2), admitted(9)), (vec![], vec![5], vec![5]));
}
