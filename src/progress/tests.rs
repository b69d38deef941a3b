use super::fixture::{REQUEST, Timeline, changed, finished, receipt, tool};
use super::*;
use crate::evidence::{
    AgentEvent, CallId, Ending, Event, FenceCause, FenceReport, Hold, Known, LifecycleEvent, Moment, Policy,
    ProviderWait, Reason, ResponseEnd, SafeText, Settlement, ToolClass, WaitId, WaitKind, WatchdogEvent,
};
use crate::watchdog;

const TEXT: AgentEvent = AgentEvent::Text { chars: 5 };
const FENCE: WatchdogEvent = WatchdogEvent::FenceOpened(FenceCause::Silence);

fn ended(cut_off: bool) -> AgentEvent {
    AgentEvent::ResponseEnded(ResponseEnd { cut_off, ..ResponseEnd::default() })
}

fn intent(id: &str) -> AgentEvent {
    AgentEvent::WriteIntended { call: CallId::new(id), name: SafeText::new("write") }
}

#[track_caller]
fn expect(timeline: &mut Timeline, event: impl Into<Event>, phase: Phase) {
    assert_eq!(timeline.after_secs(1).then(event).task.phase, phase);
}

#[test]
fn live_progress_phase_reducer_precedence() {
    let t = &mut Timeline::queued(1, "a");
    expect(t, changed("a.rs", 1), Phase::Queued);
    expect(t, LifecycleEvent::Admitted, Phase::Preparing);
    expect(t, LifecycleEvent::Prepared { base: SafeText::new("base") }, Phase::Preparing);
    expect(t, LifecycleEvent::ProcessStarted, Phase::Unknown);

    // Each opening rule, and what closes it.
    for opener in
        [REQUEST, AgentEvent::Retrying, AgentEvent::RequestStarted { reason: Known::Is(ProviderWait::Compaction) }]
    {
        expect(t, opener, Phase::WaitingProvider);
        expect(t, AgentEvent::ProbeAnswered, Phase::WaitingProvider);
        expect(t, ended(false), Phase::Unknown);
    }
    expect(t, REQUEST, Phase::WaitingProvider);
    expect(t, AgentEvent::Reasoning, Phase::Thinking);
    expect(t, TEXT, Phase::Generating);
    expect(t, AgentEvent::Reasoning, Phase::Thinking);
    expect(t, AgentEvent::Arguments { chars: 3 }, Phase::Generating);
    expect(t, intent("w"), Phase::Writing);
    expect(t, AgentEvent::Arguments { chars: 3 }, Phase::Writing);
    expect(t, ended(false), Phase::Writing);
    expect(t, tool("w", "write", ToolClass::Write), Phase::Writing);

    // The newest open call gives the label, and neither text nor an observed change displaces it.
    expect(t, tool("t", "bash", ToolClass::Test), Phase::Testing);
    expect(t, tool("r", "read", ToolClass::Other), Phase::Tool);
    expect(t, TEXT, Phase::Tool);
    expect(t, changed("test.rs", 9), Phase::Tool);
    expect(t, finished("t"), Phase::Tool);
    expect(t, finished("r"), Phase::Writing);
    expect(t, finished("w"), Phase::Generating);
    expect(t, tool("lost", "bash", ToolClass::Other), Phase::Tool);
    expect(t, AgentEvent::TurnEnded, Phase::Unknown);
    expect(t, changed("b.rs", 2), Phase::Unknown);
    expect(t, intent("never"), Phase::Writing);
    expect(t, ended(true), Phase::Unknown);
    expect(t, tool("sub", "Agent", ToolClass::Subagent), Phase::Tool);
    expect(t, AgentEvent::TurnEnded, Phase::Tool);
    expect(t, AgentEvent::Settled(Settlement::Completed), Phase::Unknown);
    expect(t, LifecycleEvent::VerifyStarted, Phase::Testing);
    expect(t, LifecycleEvent::VerifyFinished { passed: false }, Phase::Unknown);

    // A wait outranks the agent, and the watchdog outranks a wait.
    expect(t, REQUEST, Phase::WaitingProvider);
    expect(t, LifecycleEvent::WaitOpened { id: WaitId(1), kind: WaitKind::Approval }, Phase::WaitingUser);
    expect(t, TEXT, Phase::WaitingUser);
    expect(t, LifecycleEvent::WaitClosed { id: WaitId(7), answer: None }, Phase::WaitingUser);
    expect(&mut t.clone(), FENCE, Phase::Fencing);
    expect(t, LifecycleEvent::WaitClosed { id: WaitId(1), answer: None }, Phase::Generating);

    // Age alone makes no Suspect; only meaningful progress lifts one.
    expect(t.after_secs(9999), AgentEvent::ProbeAnswered, Phase::Generating);
    expect(t, WatchdogEvent::Suspected, Phase::Suspect);
    for noise in [
        AgentEvent::ProbeAnswered.into(),
        AgentEvent::Retrying.into(),
        finished("w").into(),
        Event::from(changed("c", 1)),
    ] {
        expect(t, noise, Phase::Suspect);
    }
    expect(t, AgentEvent::Reasoning, Phase::Thinking);
    expect(t, WatchdogEvent::Suspected, Phase::Suspect);
    let old = t.task.source;
    expect(t, FENCE, Phase::Fencing);
    assert_eq!((t.from(old, TEXT), t.task.phase), (Verdict::Late, Phase::Fencing));
    expect(t, WatchdogEvent::Fenced(FenceReport::default()), Phase::Fencing);
    expect(t.clone().then(WatchdogEvent::Held(Hold::Continuations)), TEXT, Phase::Stalled);
    expect(t, WatchdogEvent::ResumeCharged, Phase::Resuming);
    expect(t, LifecycleEvent::ProcessStarted, Phase::Resuming);
    assert_eq!((t.from(old, REQUEST), t.task.phase), (Verdict::Late, Phase::Resuming));
    expect(t, changed("d.rs", 1), Phase::Resuming);
    expect(t, REQUEST, Phase::WaitingProvider);

    // The first ending is frozen.
    let endings = [
        (Ending::Done, Phase::Done),
        (Ending::Failed(Reason::Auth), Phase::Failed),
        (Ending::Cancelled, Phase::Cancelled),
    ];
    for (ending, phase) in endings {
        let t = &mut t.clone();
        expect(t.then(WatchdogEvent::Held(Hold::ToolLease)), LifecycleEvent::Ended(ending), phase);
        for (other, _) in endings {
            expect(t, LifecycleEvent::Ended(other), phase);
        }
        expect(t.then(TEXT).then(FENCE), changed("e.rs", 1), phase);
    }
}

/// What a new process would read from the store.
fn restarted(task: &Task) -> Task {
    serde_json::from_str(&serde_json::to_string(task).unwrap()).unwrap()
}

#[test]
fn live_progress_restart_and_late_fence_are_monotonic() {
    let t = &mut Timeline::running(1, "a");
    t.then(REQUEST).then(receipt("one", 100, 10, 0.5));
    let (proven, start) = (t.task.proven, t.now);

    // Endless rewriting, with a restart after each write and the wall clock going back an hour each time.
    let mut rewrites = 0;
    while watchdog::due(&t.task.watch, t.now).is_none() {
        t.now = Moment { wall_ms: t.now.wall_ms - 3_600_000, ..t.now };
        t.then(changed("a.rs", 1)).after_secs(60);
        assert_eq!(restarted(&t.task), t.task);
        t.task = restarted(&t.task);
        rewrites += 1;
        assert!(rewrites < 100, "rewriting held the watchdog off");
    }
    let deadlines = t.task.watch.deadlines.unwrap();
    assert_eq!((t.now.since(start).as_secs(), deadlines.extension_secs), (900, 600));
    assert_eq!((deadlines.proof, t.task.proven), (start.plus_secs(300), proven));
    assert_eq!(t.task.observation.newest.as_ref().map(|observed| observed.seq.0), Some(rewrites));
    let rebooted = Moment { boot: 2, awake_ms: 0, ..t.now };
    assert_eq!(watchdog::due(&t.task.watch, rebooted), Some(WatchdogEvent::Suspected));

    // Reading, however often and whenever, changes nothing.
    let before = t.task.clone();
    let read = |now| serde_json::to_value(task_json(&t.task, Origin::Supervised { now, orphaned: false })).unwrap();
    assert_eq!(read(t.now)["watchdog"], read(t.now.plus_secs(5000))["watchdog"]);
    assert_eq!(t.task, before);

    // A write after the fence is quarantined: it neither resumes nor ends the task.
    let old = t.task.source;
    t.then(WatchdogEvent::Suspected).after_secs(60).then(FENCE).then(WatchdogEvent::Fenced(FenceReport::default()));
    assert_eq!(t.from(t.task.source, changed("late.rs", 4)), Verdict::Late);
    assert_eq!(t.from(old, AgentEvent::Settled(Settlement::Completed)), Verdict::Late);
    assert_eq!((t.task.phase, t.task.run.settled, t.task.observation.late_writes), (Phase::Fencing, None, 1));
    assert_eq!(t.task.observation.newest, before.observation.newest);

    // A late receipt counts once, and a restart refills no budget.
    assert_eq!([(); 2].map(|()| t.from(old, receipt("two", 50, 5, 0.25))), [Verdict::Late, Verdict::Repeat]);
    t.then(WatchdogEvent::ResumeCharged).then(LifecycleEvent::ProcessStarted).then(receipt("one", 100, 10, 0.5));
    t.task = restarted(&t.task);
    assert_eq!((t.task.watch.continuations, t.task.row().tokens), (1, Known::Is(165)));

    // The summary survives later evidence, a restart and the next generation.
    let summary = t.then(REQUEST).then(LifecycleEvent::Ended(Ending::Cancelled)).task.summary.clone().unwrap();
    assert_eq!((summary.phase_at_end, summary.late_writes, summary.continuations), (Phase::WaitingProvider, 1, 1));
    t.after_secs(1).then(changed("later.rs", 1)).then(receipt("three", 1, 1, 0.1));
    t.task = restarted(&t.task);
    assert_eq!((t.task.summary.as_ref(), t.task.observation.late_writes), (Some(&summary), 2));
    assert_eq!(t.task.run.usage, summary.usage);
    t.then(LifecycleEvent::GenerationOpened { same_session: true, policy: Policy::default() });
    assert_eq!((&t.task.earlier[..], t.task.run.usage.tokens), (&[summary][..], Known::Unknown));
}
