//! A task as JSON. The names are a public contract: add to them, but never rename one.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Accounting, Observed, Proven, Response, Summary, Task};
use crate::evidence::{Disposal, Ending, Known, Moment, SafeText};

/// An object that is written straight to the serializer, in the order given.
macro_rules! object {
    ($($key:literal: $value:expr),+ $(,)?) => { object!(@ $($key: $value),+) };
    (@ $key:literal: $value:expr) => { Object($key, $value, ()) };
    (@ $key:literal: $value:expr, $($rest:tt)+) => { Object($key, $value, object!(@ $($rest)+)) };
}

struct Object<V, Rest>(&'static str, V, Rest);

trait Entries {
    fn write<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error>;
}

impl Entries for () {
    fn write<M: SerializeMap>(&self, _: &mut M) -> Result<(), M::Error> {
        Ok(())
    }
}

impl<V: Serialize, Rest: Entries> Entries for Object<V, Rest> {
    fn write<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry(self.0, &self.1)?;
        self.2.write(map)
    }
}

impl<V: Serialize, Rest: Entries> Serialize for Object<V, Rest> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.write(&mut map)?;
        map.end()
    }
}

/// Where a projection came from, which decides what it can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Supervised {
        now: Moment,
        orphaned: bool,
    },
    /// A recording has no name, place, times or watchdog.
    Recording,
}

pub fn task_json(task: &Task, origin: Origin) -> impl Serialize {
    let (now, orphaned) = match origin {
        Origin::Supervised { now, orphaned } => (Some(now), orphaned),
        Origin::Recording => (None, false),
    };
    let time = move |at: Moment| now.map(|_| at.rfc3339());
    let spec = now.map(|_| &task.spec);
    let advice = task.advice(orphaned);
    object! {
        "schema": 1,
        "name": spec.map(|spec| &spec.name),
        "agent": &task.spec.agent,
        "model": &task.model,
        "session_id": task.session.as_ref().map(|session| &session.id),
        "repo": spec.map(|spec| SafeText::path(&spec.repo)),
        "worktree": spec.map(|spec| SafeText::path(&spec.worktree)),
        "branch": spec.map(|spec| &spec.branch),
        "base": &task.base,
        "target": spec.and_then(|spec| spec.target.as_deref().map(SafeText::new)),
        "created_at": time(task.created),
        "state": task.state(),
        "reason": task.reason(),
        "phase": task.phase,
        "phase_source": task.phase.source(),
        "phase_since": time(task.phase_since),
        "provider_wait": match task.activity.response {
            Some(Response::Awaited(reason)) => reason,
            _ => Known::Unknown,
        },
        "attention": task.attention(),
        "standing": task.standing(),
        "orphaned": now.map(|_| orphaned),
        "attached": task.attached,
        "why": advice.why,
        "safe_command": now.and(advice.command),
        "seq": task.seq,
        "source": now.map(|_| task.source),
        "tokens": tokens_json(task, now),
        "usage": usage_json(&task.run.usage),
        "proven": proven_json(task.proven, time),
        "observed": observation_json(task, now.is_some()),
        "tools": tools_json(task, time),
        "watchdog": watchdog_json(task, now.is_some()),
        "waits": (task.waits.iter())
            .map(|wait| object! { "id": wait.id, "kind": wait.kind, "since": time(wait.since) })
            .collect::<Vec<_>>(),
        "messages": object! { "queued": task.inbox.len(), "undelivered": task.run.undelivered.len() },
        "skipped_lines": task.run.skipped_lines,
        "late_events": task.run.late_events,
        "result": &task.run.work,
        "merged_commit": match &task.disposal {
            Some(Disposal::Merged { commit }) => Some(commit),
            _ => None,
        },
        "summary": task.summary.as_ref().map(|summary| summary_json(summary, now.is_some())),
        "earlier_summaries": task.earlier.iter().map(|summary| summary_json(summary, true)).collect::<Vec<_>>(),
    }
}

fn tokens_json(task: &Task, now: Option<Moment>) -> impl Serialize {
    let turn = &task.activity.turn;
    object! {
        "output": turn.output,
        "thinking": turn.thinking,
        "rolling_per_sec": now.and_then(|now| turn.rolling_per_sec(now).get()),
        "chars": turn.chars,
        "last_response_per_sec": task.activity.last_average_per_sec(),
        "last_output_activity": now.and(turn.last_output_activity.get()).map(Moment::rfc3339),
    }
}

fn usage_json(usage: &Accounting) -> impl Serialize {
    object! {
        "input": usage.tokens.map(|tokens| tokens.input),
        "output": usage.tokens.map(|tokens| tokens.output),
        "cache_read": usage.tokens.map(|tokens| tokens.cache_read),
        "cache_write": usage.tokens.map(|tokens| tokens.cache_write),
        "total": usage.tokens.map(|tokens| tokens.total()),
        "cost_usd": usage.cost.map(|cost| cost.usd()),
        "possibly_unattributed": usage.possibly_unattributed(),
    }
}

fn proven_json(proven: Option<Proven>, time: impl Fn(Moment) -> Option<String>) -> impl Serialize {
    object! {
        "seq": proven.map(|proven| proven.seq),
        "kind": proven.map(|proven| proven.kind),
        "at": proven.and_then(|proven| time(proven.at)),
    }
}

fn change_json(observed: &Observed) -> impl Serialize {
    let Observed { seq, at, change } = observed;
    object! {
        "seq": seq, "path": &change.path, "at": at.rfc3339(), "byte_delta": change.byte_delta, "digest": &change.digest,
    }
}

fn observation_json(task: &Task, watched: bool) -> impl Serialize {
    let observation = &task.observation;
    let newest = observation.newest.as_ref();
    object! {
        "seq": newest.map(|newest| newest.seq),
        "path": newest.map(|newest| &newest.change.path),
        "at": newest.map(|newest| newest.at.rfc3339()),
        "byte_delta": newest.map(|newest| newest.change.byte_delta),
        "digest": newest.map(|newest| &newest.change.digest),
        "changed_files": observation.changed_files,
        "late_writes": watched.then_some(observation.late_writes),
        "newest_late_write": observation.newest_late.as_ref().map(change_json),
        "health": observation.health,
        "overflows": observation.overflows,
        "churn": &observation.churn,
    }
}

fn tools_json(task: &Task, time: impl Fn(Moment) -> Option<String>) -> impl Serialize {
    let open = task.activity.calls.iter().map(|open| {
        let lease = task.watch.lease(&open.tool.call);
        object! {
            "name": &open.tool.name,
            "class": open.tool.class,
            "path": &open.tool.path,
            "started": open.started,
            "since": time(open.since),
            "progress": open.progress,
            "lease_until": lease.and_then(|lease| time(lease.until)),
            "lease_cap": lease.and_then(|lease| time(lease.cap)),
        }
    });
    object! {
        "started": task.run.tools_started,
        "failed": task.run.tools_failed,
        "open": open.collect::<Vec<_>>(),
        "last": task.activity.last_call.as_ref().map(|last| {
            object! { "name": &last.tool.name, "class": last.tool.class, "path": &last.tool.path, "end": last.end }
        }),
    }
}

fn watchdog_json(task: &Task, watched: bool) -> impl Serialize {
    let watch = watched.then_some(&task.watch);
    let deadlines = watch.and_then(|watch| watch.deadlines);
    object! {
        "state": watch.map(|watch| watch.state),
        "quiet_since": deadlines.map(|_| task.watch.quiet_since.rfc3339()),
        "proof_deadline": deadlines.map(|deadlines| deadlines.proof.rfc3339()),
        "observed_deadline": deadlines.and_then(|deadlines| deadlines.observed).map(Moment::rfc3339),
        "extension_used_secs": deadlines.map(|deadlines| deadlines.extension_secs),
        "suspect_at": deadlines.map(|deadlines| deadlines.suspect.rfc3339()),
        "escalate_at": deadlines.map(|deadlines| deadlines.escalate.rfc3339()),
        "probe_answered_at": task.watch.probe_answered.filter(|_| watched).map(Moment::rfc3339),
        "continuations": watch.map(|watch| watch.continuations),
        "continuation_budget": watch.map(|watch| watch.budget()),
        "attested": task.watch.attested,
        "hold_reason": task.watch.hold,
        "limited_until": task.watch.limited_until_ms.map(|ms| Moment::recorded(ms).rfc3339()),
        "last_fence": &task.watch.last_fence,
        "policy": watch.map(|watch| watch.policy),
    }
}

fn summary_json(summary: &Summary, timed: bool) -> impl Serialize {
    let (outcome, reason) = match summary.ending {
        Ending::Done => ("done", None),
        Ending::Failed(reason) => ("failed", Some(reason)),
        Ending::Cancelled => ("cancelled", None),
    };
    let time = move |at: Moment| timed.then(|| at.rfc3339());
    object! {
        "generation": summary.generation,
        "outcome": outcome,
        "reason": reason,
        "at": time(summary.at),
        "duration_ms": timed.then_some(summary.duration_ms),
        "phase_at_end": summary.phase_at_end,
        "proven": proven_json(summary.proven, time),
        "observed": summary.observed.as_ref().map(change_json),
        "usage": usage_json(&summary.usage),
        "result": &summary.work,
        "continuations": summary.continuations,
        "holds": summary.holds,
        "late_writes": summary.late_writes,
    }
}
