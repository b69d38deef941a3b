//! A task in each phase.

use crate::evidence::{
    AgentEvent, CallId, Ending, FenceCause, FenceReport, Hold, Known, LifecycleEvent, ObservedEvent, ObserverHealth,
    Reason, SafeText, Settlement, ToolClass, WaitId, WaitKind, WatchdogEvent,
};
use crate::progress::Phase;
use crate::progress::fixture::{REQUEST, Timeline, changed, finished, receipt, tool};

pub const PHASES: [Phase; 17] = {
    use Phase::*;
    [
        Queued,
        Preparing,
        WaitingProvider,
        Thinking,
        Generating,
        Writing,
        Tool,
        Testing,
        Unknown,
        WaitingUser,
        Suspect,
        Fencing,
        Resuming,
        Stalled,
        Done,
        Failed,
        Cancelled,
    ]
};

pub fn sample(output: u64) -> AgentEvent {
    AgentEvent::TokenSample { output: Known::Is(output), thinking: Known::Is(96) }
}

pub fn wait(id: u32, kind: WaitKind) -> LifecycleEvent {
    LifecycleEvent::WaitOpened { id: WaitId(id), kind }
}

pub fn in_phase(id: i64, name: &str, phase: Phase) -> Timeline {
    let mut timeline = match phase {
        Phase::Queued | Phase::Preparing => Timeline::queued(id, name),
        _ => after_one_turn(id, name),
    };
    reach(&mut timeline, phase).after_secs(3);
    assert_eq!(timeline.task.phase, phase);
    timeline
}

fn after_one_turn(id: i64, name: &str) -> Timeline {
    let mut timeline = Timeline::running(id, name);
    timeline
        .then(ObservedEvent::Health(ObserverHealth::Watching))
        .then(REQUEST)
        .then(tool("w", "write", ToolClass::Write))
        .then(receipt("r1", 1825, 239, 0.0139))
        .then(changed("src/購入/🛒.rs", 214))
        .then(finished("w"))
        .then(AgentEvent::TurnEnded)
        .after_secs(2);
    timeline
}

fn reach(timeline: &mut Timeline, phase: Phase) -> &mut Timeline {
    let fenced =
        WatchdogEvent::Fenced(FenceReport { stopped: 2, spared: vec![SafeText::new("tmux")], best_effort: false });
    match phase {
        Phase::Queued | Phase::Unknown => timeline,
        Phase::Preparing => timeline.then(LifecycleEvent::Admitted),
        Phase::WaitingProvider => timeline.then(REQUEST),
        Phase::Thinking => timeline.then(REQUEST).then(AgentEvent::Reasoning),
        Phase::Generating => timeline
            .then(REQUEST)
            .then(sample(120))
            .after_secs(2)
            .then(AgentEvent::Text { chars: 412 })
            .then(sample(204)),
        Phase::Writing => {
            timeline.then(AgentEvent::WriteIntended { call: CallId::new("e"), name: SafeText::new("edit") })
        }
        Phase::Tool => timeline.then(tool("s", "検索🔍", ToolClass::Other)),
        Phase::Testing => timeline
            .then(tool("t", "bash", ToolClass::Test))
            .then(AgentEvent::ToolProgressed { call: CallId::new("t") }),
        Phase::WaitingUser => timeline.then(wait(1, WaitKind::Approval)),
        Phase::Suspect => timeline
            .then(REQUEST)
            .after_secs(250)
            .then(changed("notes.md", -9))
            .after_secs(120)
            .then(WatchdogEvent::Suspected),
        Phase::Fencing => {
            reach(timeline, Phase::Suspect).after_secs(530).then(WatchdogEvent::FenceOpened(FenceCause::Silence))
        }
        Phase::Resuming => {
            reach(timeline, Phase::Fencing).then(changed("late.txt", 5)).then(fenced).then(WatchdogEvent::ResumeCharged)
        }
        Phase::Stalled => reach(timeline, Phase::Fencing).then(fenced).then(WatchdogEvent::Held(Hold::Attestation)),
        Phase::Done => timeline
            .then(AgentEvent::Settled(Settlement::Completed))
            .then(LifecycleEvent::Committed { commit: SafeText::new("c0ffee1234567890"), changed: true })
            .then(LifecycleEvent::VerifyStarted)
            .then(LifecycleEvent::VerifyFinished { passed: true })
            .then(LifecycleEvent::Ended(Ending::Done)),
        Phase::Failed => timeline.then(REQUEST).then(LifecycleEvent::Ended(Ending::Failed(Reason::Auth))),
        Phase::Cancelled => reach(timeline, Phase::Thinking).then(LifecycleEvent::Ended(Ending::Cancelled)),
    }
}

/// A task in each phase, round and round.
pub fn many(count: usize) -> Vec<Timeline> {
    let names = ["fix-login", "翻訳を直す", "ship-🚀-faster", "a-task-whose-name-goes-on-and-on-for-far-too-long"];
    let task = |index: usize| {
        in_phase(index as i64 + 1, &format!("{}-{index}", names[index % 4]), PHASES[index % PHASES.len()])
    };
    (0..count).map(task).collect()
}
