use super::*;
use crate::evidence::{CallId, FenceCause, Hold, Known, Moment, Policy, WatchdogEvent};

fn at(secs: u64) -> Moment {
    Moment { wall_ms: 0, awake_ms: 0, boot: 1 }.plus_secs(secs)
}

fn running() -> Watch {
    let mut watch = Watch::new(Policy::default(), at(0));
    watch.process_started(at(0));
    watch
}

fn with_tool(declared_secs: Option<u64>) -> (Watch, CallId) {
    let (mut watch, call) = (running(), CallId::new("call"));
    watch.open_lease(call.clone(), declared_secs, at(0));
    (watch, call)
}

/// Jumps from deadline to deadline while nothing else happens.
fn left_alone(mut watch: Watch) -> Vec<(u64, WatchdogEvent)> {
    std::iter::from_fn(|| {
        watch.settle_deadlines();
        let (when, event) = next_step(&watch)?;
        assert_eq!(due(&watch, Moment { awake_ms: when.awake_ms - 1, ..when }), None);
        watch.apply(&due(&watch, when)?, when);
        Some((when.awake_ms / 1000, event))
    })
    .collect()
}

const SUSPECT: WatchdogEvent = WatchdogEvent::Suspected;
const FENCE: WatchdogEvent = WatchdogEvent::FenceOpened(FenceCause::Silence);
const HOLD: WatchdogEvent = WatchdogEvent::Held(Hold::ToolLease);

#[test]
fn silence_is_suspected_and_then_fenced() {
    assert_eq!(left_alone(running()), [(300, SUSPECT), (900, FENCE)]);
}

#[test]
fn observed_changes_defer_suspicion_only_up_to_the_cap() {
    for (last_change, suspect, fence) in [(10, 300, 900), (290, 410, 900), (899, 900, 960)] {
        let mut watch = running();
        watch.observed(at(last_change));
        assert_eq!(left_alone(watch), [(suspect, SUSPECT), (fence, FENCE)]);
    }
}

#[test]
fn a_quiet_tool_is_suspected_past_its_lease_and_held_at_the_cap() {
    assert_eq!(left_alone(with_tool(None).0), [(600, SUSPECT), (3600, HOLD)]);
    assert_eq!(left_alone(with_tool(Some(1200)).0), [(1200, SUSPECT), (3600, HOLD)]);
    assert_eq!(left_alone(with_tool(Some(u64::MAX)).0), [(3600, SUSPECT), (3600, HOLD)]);
}

#[test]
fn progress_renews_a_lease_but_not_past_the_cap() {
    let (mut watch, call) = with_tool(None);
    watch.tool_progressed(&call, at(500));
    assert_eq!(left_alone(watch.clone()), [(800, SUSPECT), (3600, HOLD)]);
    watch.tool_progressed(&call, at(3500));
    assert_eq!(left_alone(watch.clone()), [(3600, SUSPECT), (3600, HOLD)]);
    watch.apply(&HOLD, at(3600));
    watch.tool_progressed(&call, at(3601));
    assert_eq!(watch.state, WatchState::Stalled);
    watch.proven(at(3602));
    assert_eq!(watch.state, WatchState::Active);
}

#[test]
fn time_spent_waiting_for_the_user_counts_against_nothing() {
    let (mut watch, _) = with_tool(None);
    watch.set_resting(true, at(100));
    assert_eq!(left_alone(watch.clone()), []);
    watch.set_resting(false, at(10_100));
    assert_eq!(left_alone(watch), [(10_600, SUSPECT), (13_600, HOLD)]);
}

#[test]
fn progress_does_not_lift_a_hold_on_a_budget() {
    let mut watch = running();
    watch.apply(&WatchdogEvent::Held(Hold::CostBudget), at(1));
    watch.proven(at(2));
    assert_eq!(watch.state, WatchState::Stalled);
}

#[test]
fn three_continuations_are_allowed_and_a_grant_adds_one() {
    let mut watch = running();
    for event in [WatchdogEvent::RetryCharged, WatchdogEvent::ResumeCharged, WatchdogEvent::ResumeCharged] {
        assert_eq!(recovery(&watch, event == WatchdogEvent::ResumeCharged), event);
        watch.apply(&event, at(1));
    }
    assert_eq!(recovery(&watch, true), WatchdogEvent::Held(Hold::Continuations));
    watch.apply(&WatchdogEvent::Granted, at(2));
    assert_eq!(recovery(&watch, true), WatchdogEvent::ResumeCharged);
    watch.attested = Known::Is(false);
    assert_eq!(recovery(&watch, true), WatchdogEvent::Held(Hold::Attestation));
}
