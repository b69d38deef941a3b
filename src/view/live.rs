//! The six rows of the live block.

use std::time::Duration;

use super::fields::{Field, Subject};
use super::wording::{counted, duration, phase_tone, rate};
use crate::evidence::{Known, ToolCall};
use crate::model::Tone;
use crate::progress::{CallEnd, Observed, OpenCall, Phase, Proven, Response};
use crate::watchdog::{Process, WatchState};

/// The cells that a tool's name keeps in the live block. The whole of it is below the fold.
const NAME_COLUMNS: usize = 28;

pub fn live_block(subject: &Subject) -> [Field; 6] {
    let task = subject.task;
    [
        phase(subject),
        tokens(subject),
        proven(subject, task.proven),
        observed(subject, task.observation.newest.as_ref()).maybe(
            5,
            task.observation.changed_files.get().map(|files| counted(files, "file")),
            Tone::Plain,
        ),
        tool(subject),
        watchdog(subject),
    ]
}

pub fn phase(subject: &Subject) -> Field {
    let task = subject.task;
    let field = Field::new("Phase").toned(0, task.phase, phase_tone(task.phase).bold());
    let field = match (task.ending(), subject.running_for(task.phase_since)) {
        (_, Known::Unknown) => field,
        (Some(_), _) => field.word(1, subject.ago(task.phase_since)),
        (None, elapsed) => field.word(1, elapsed),
    };
    let cause = match (task.phase, task.activity.response, task.watch.process) {
        (Phase::WaitingProvider, ..) if task.watch.limited_until_ms.is_some() => Some("usage limit".to_owned()),
        (Phase::WaitingProvider, Some(Response::Awaited(reason)), _) => Some(format!("reason {reason}")),
        (Phase::WaitingUser, ..) => task.waits.first().map(|wait| wait.kind.to_string()),
        (Phase::Fencing, _, Process::Fencing(cause) | Process::Fenced(cause)) => Some(cause.to_string()),
        _ => task.reason().map(str::to_owned),
    };
    field
        .maybe(1, subject.orphaned().then_some("orphaned"), Tone::Bad)
        .maybe(2, cause, Tone::Plain)
        .maybe(2, task.standing(), Tone::Plain)
        .maybe(2, task.attached.then_some("attached"), Tone::Warn)
        .toned(3, task.phase.source(), Tone::Muted)
}

fn tokens(subject: &Subject) -> Field {
    let turn = &subject.task.activity.turn;
    let rolling = subject.now().map_or(Known::Unknown, |now| turn.rolling_per_sec(now));
    Field::of("Tokens", format!("output {}", turn.output))
        .fact(1, format!("thinking {}", turn.thinking))
        .fact(2, rate(rolling))
        .fact(3, format!("last output activity {}", turn.last_output_activity.map(|at| subject.ago(at))))
        .fact(4, counted(turn.chars, "char"))
}

pub fn proven(subject: &Subject, proven: Option<Proven>) -> Field {
    let field = Field::new(subject.progress_label()).toned(0, "receipt-proven", Tone::Good);
    match proven {
        Some(Proven { seq, kind, at }) => field.word(3, format!("seq={seq}")).word(2, kind).word(1, subject.ago(at)),
        None => field.word(1, "Unknown"),
    }
}

pub fn observed(subject: &Subject, observed: Option<&Observed>) -> Field {
    let field = Field::new("Worktree activity").toned(0, "observed/unproven", Tone::Observed);
    let Some(Observed { seq, at, change }) = observed else { return field.word(1, "Unknown") };
    field
        .word(4, format!("seq={seq}"))
        .path(2, &change.path)
        .word(3, byte_delta(change.byte_delta))
        .word(1, subject.ago(*at))
}

pub fn byte_delta(delta: Known<i64>) -> String {
    format!("{} B", delta.map(|delta| format!("{delta:+}")))
}

fn tool(subject: &Subject) -> Field {
    let activity = &subject.task.activity;
    let named = |tool: &ToolCall| {
        let field = Field::new("Tool/Test").toned(0, tool.name.clone().fit(NAME_COLUMNS), Tone::Plain.bold());
        let field = field.word(2, format!("({})", tool.class));
        tool.path.iter().fold(field, |field, path| field.path(2, path))
    };
    match (activity.leading_call().or(activity.calls.last()), &activity.last_call) {
        (Some(open), _) => {
            let others = activity.calls.len() - 1;
            let field = named(&open.tool).word(1, subject.running_for(open.since));
            let field = field.maybe(3, (others > 0).then(|| format!("{others} more open")), Tone::Plain);
            field
                .fact(3, format!("progress {}", open.progress))
                .fact(4, lease(subject, open))
                .fact(5, format!("processes {}", subject.processes))
                .fact(6, receipt(open))
        }
        (None, Some(last)) => Field::of("Tool/Test", "none open")
            .toned(
                1,
                format!("last {} {}", last.tool.name.clone().fit(NAME_COLUMNS), last.end),
                if last.end == CallEnd::Succeeded { Tone::Muted } else { Tone::Warn },
            )
            .toned(2, format!("took {}", duration(Duration::from_millis(last.elapsed_ms))), Tone::Muted),
        (None, None) => Field::of("Tool/Test", "none open"),
    }
}

pub fn lease(subject: &Subject, open: &OpenCall) -> String {
    match subject.task.watch.lease(&open.tool.call) {
        Some(lease) if subject.now().is_some_and(|now| now.has_reached(lease.until)) => "lease expired".to_owned(),
        Some(lease) => format!("lease ends {}", subject.due(lease.until)),
        None => "no lease".to_owned(),
    }
}

pub fn receipt(open: &OpenCall) -> &'static str {
    if open.started { "started, effect not yet known" } else { "intended, no effect yet" }
}

fn watchdog(subject: &Subject) -> Field {
    let (task, field) = (subject.task, Field::new("Watchdog/Resume"));
    let watch = &task.watch;
    let field = match watch.state {
        _ if subject.now().is_none() => return field.fact(0, "Unknown"),
        _ if task.ending().is_some() => field.toned(0, "ended", Tone::Muted),
        WatchState::Active => field.fact(0, watch.state),
        state => field.toned(0, state, phase_tone(task.phase).bold()),
    };
    let field = field.maybe(1, watch.hold, Tone::Bad);
    let field = match watch.deadlines {
        Some(deadlines) => {
            let next = match (watch.state, watch.leases.is_empty()) {
                (WatchState::Suspect, true) => Some(format!("fence {}", subject.due(deadlines.escalate))),
                (WatchState::Suspect, false) => Some(format!("hold {}", subject.due(deadlines.escalate))),
                (WatchState::Stalled | WatchState::Fencing, _) => None,
                _ => Some(format!("suspect {}", subject.due(deadlines.suspect))),
            };
            let cap = watch.policy.max_observed_only_extension_secs.get();
            let extension =
                (deadlines.extension_secs > 0).then(|| format!("extended {}s of {cap}s", deadlines.extension_secs));
            field
                .fact(2, format!("silent {}", subject.running_for(watch.quiet_since)))
                .maybe(3, next, Tone::Plain)
                .maybe(4, extension, Tone::Observed)
        }
        None if watch.state == WatchState::Active && task.ending().is_none() => field.toned(2, "resting", Tone::Muted),
        None => field,
    };
    let best_effort = watch.last_fence.as_ref().is_some_and(|fence| fence.best_effort);
    field
        .fact(4, format!("resumes {}/{}", watch.continuations, watch.budget()))
        .maybe(4, watch.attested.get().map(attestation), Tone::Plain)
        .maybe(4, best_effort.then_some("fence best effort"), Tone::Warn)
        .toned(5, format!("policy {}", policy(subject)), Tone::Muted)
}

pub fn attestation(same: bool) -> &'static str {
    if same { "same session" } else { "not the same session" }
}

/// Meaningful silence, the grace for observed activity, and the cap on that.
pub fn policy(subject: &Subject) -> String {
    let policy = &subject.task.watch.policy;
    let secs =
        [policy.meaningful_silence_secs, policy.observed_activity_grace_secs, policy.max_observed_only_extension_secs];
    secs.map(|secs| secs.get().to_string()).join("/")
}
