use super::{Watch, WatchState};
use crate::evidence::{FenceCause, Hold, Known, Moment, WatchdogEvent};

/// What happens next unless there is progress, and when.
pub fn next_step(watch: &Watch) -> Option<(Moment, WatchdogEvent)> {
    let deadlines = watch.deadlines?;
    match watch.state {
        WatchState::Active | WatchState::Resuming => Some((deadlines.suspect, WatchdogEvent::Suspected)),
        WatchState::Suspect if watch.leases.is_empty() => {
            Some((deadlines.escalate, WatchdogEvent::FenceOpened(FenceCause::Silence)))
        }
        // The tool's effects are unknown, so its process is left alive.
        WatchState::Suspect => Some((deadlines.escalate, WatchdogEvent::Held(Hold::ToolLease))),
        WatchState::Fencing | WatchState::Stalled => None,
    }
}

pub fn due(watch: &Watch, now: Moment) -> Option<WatchdogEvent> {
    next_step(watch).filter(|(at, _)| now.has_reached(*at)).map(|(_, event)| event)
}

/// What follows a fence. It never falls back from a saved session to a fresh one.
pub fn recovery(watch: &Watch, session_saved: bool) -> WatchdogEvent {
    if watch.attested == Known::Is(false) {
        WatchdogEvent::Held(Hold::Attestation)
    } else if !watch.may_continue() {
        WatchdogEvent::Held(Hold::Continuations)
    } else if session_saved {
        WatchdogEvent::ResumeCharged
    } else {
        WatchdogEvent::RetryCharged
    }
}
