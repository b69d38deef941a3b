use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::fixture::{REQUEST, Timeline, changed, finished, receipt, tool};
use super::*;
use crate::evidence::{
    AgentEvent, Ending, Event, FenceCause, FenceReport, Hold, Known, LifecycleEvent, MessageId, Policy, Reason,
    ResponseEnd, Settlement, Stamped, ToolClass, WaitId, WaitKind, WatchdogEvent,
};
use crate::home::Home;
use crate::store::Store;

/// An event, the seconds before it, and whether it comes under the first tuple rather than the current one.
fn steps() -> impl Strategy<Value = Vec<(Event, u64, bool)>> {
    let agent = [
        REQUEST,
        AgentEvent::Reasoning,
        AgentEvent::Text { chars: 7 },
        AgentEvent::TokenSample { output: Known::Is(9), thinking: Known::Unknown },
        AgentEvent::ResponseEnded(ResponseEnd::default()),
        AgentEvent::TurnEnded,
        AgentEvent::Settled(Settlement::Completed),
        tool("a", "bash", ToolClass::Test),
        finished("a"),
        receipt("x", 10, 1, 0.1),
        receipt("y", 20, 2, 0.2),
    ];
    let watchdog = [
        WatchdogEvent::Suspected,
        WatchdogEvent::FenceOpened(FenceCause::Silence),
        WatchdogEvent::Fenced(FenceReport::default()),
        WatchdogEvent::ResumeCharged,
        WatchdogEvent::RetryCharged,
        WatchdogEvent::Held(Hold::Continuations),
        WatchdogEvent::Granted,
    ];
    let lifecycle = [
        LifecycleEvent::ProcessStarted,
        LifecycleEvent::CancelRequested,
        LifecycleEvent::WaitOpened { id: WaitId(1), kind: WaitKind::Question },
        LifecycleEvent::WaitClosed { id: WaitId(1), answer: Some(MessageId(1)) },
        LifecycleEvent::Ended(Ending::Done),
        LifecycleEvent::Ended(Ending::Failed(Reason::Provider)),
        LifecycleEvent::GenerationOpened { same_session: true, policy: Policy::default() },
    ];
    let events: Vec<Event> = (agent.map(Event::from).into_iter())
        .chain(watchdog.map(Event::from))
        .chain(lifecycle.map(Event::from))
        .chain([changed("a.rs", 3).into()])
        .collect();
    prop::collection::vec((select(events), 0..400u64, prop::bool::weighted(0.2)), 0..80)
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_order_keeps_endings_frozen_and_sequences_rising(steps in steps()) {
        let mut timeline = Timeline::running(1, "a");
        let first = timeline.task.source;
        for (event, secs, stale) in steps {
            let before = timeline.task.clone();
            let verdict = timeline.after_secs(secs).from(if stale { first } else { before.source }, event);
            let task = &timeline.task;
            let summaries = |task: &Task| task.earlier.iter().chain(&task.summary).cloned().collect::<Vec<_>>();
            prop_assert!(summaries(task).starts_with(&summaries(&before)));
            prop_assert_eq!(task.seq > before.seq, verdict != Verdict::Repeat);
            prop_assert!(task.source.attempt_fence >= before.source.attempt_fence);
            prop_assert!(task.proven.zip(before.proven).is_none_or(|(new, old)| new.seq >= old.seq));
            if verdict == Verdict::Late {
                prop_assert_eq!((task.phase, &task.watch, task.proven), (before.phase, &before.watch, before.proven));
            }
            let open = task.summary.is_none().then_some(task.run.usage);
            let counted: u64 = summaries(task).iter().map(|summary| summary.usage).chain(open).map(|usage| usage.receipts).sum();
            prop_assert!(counted <= 2, "two receipts were counted {counted} times");
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_stored_projection_equals_a_fresh_fold(steps in steps()) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Home::at(folder.path().to_owned())).unwrap();
        let spec = Timeline::queued(1, "a").task.spec;
        let (mut fresh, ()) = store.create(|_| Ok((spec, Policy::default())), |_| Ok(())).unwrap();
        let (id, first, mut at) = (fresh.id, fresh.source, fresh.created);
        for batch in steps.chunks(5) {
            store.change(id, |change| batch.iter().try_for_each(|(event, secs, stale)| {
                at = at.plus_secs(*secs);
                let source = if *stale { first } else { change.task().source };
                change.report(&Stamped { source, at, event: event.clone() }).map(drop)
            })).unwrap();
        }
        let mut counted = Counted::new();
        for stamped in &store.events(id).unwrap()[1..] {
            fresh.apply(stamped, &mut counted);
        }
        prop_assert_eq!(store.rows(None, None, 9).unwrap(), [fresh.row()]);
        prop_assert_eq!(store.task(id).unwrap(), fresh);
    }
}
