//! The fields below the live block. A required field is always there, if only as `Unknown`.

use std::time::Duration;

use super::fields::{Field, Subject};
use super::live;
use super::wording::{counted, duration, rate};
use crate::evidence::{Disposal, Ending, Known, Moment, SafeText, Tokens};
use crate::model::Tone;
use crate::progress::{Accounting, Observed, RATE_WINDOW, Summary, Work};

pub fn sections(subject: &Subject) -> Vec<(String, Vec<Field>)> {
    let task = subject.task;
    let summary = |title: String, frozen| (title, summary(subject, frozen));
    let ending = task.summary.iter().map(|frozen| summary("Summary".to_owned(), frozen));
    let earlier = task.earlier.iter().rev().map(|frozen| summary(format!("Generation {}", frozen.generation), frozen));
    let standing = [
        ("Task", identity(subject)),
        ("Usage", usage(subject)),
        ("Tools", tools(subject)),
        ("Observer", observer(subject)),
        ("Watchdog", watchdog(subject)),
        ("Source", source(subject)),
    ];
    ending.chain(standing.map(|(title, fields)| (title.to_owned(), fields))).chain(earlier).collect()
}

fn identity(subject: &Subject) -> Vec<Field> {
    let (task, spec) = (subject.task, &subject.task.spec);
    let command = task.advice(subject.orphaned()).command.filter(|_| subject.now().is_some());
    let disposal = task.disposal.as_ref().and_then(|disposal| match disposal {
        Disposal::Merged { commit } => Some(format!("merged as {}", short(commit))),
        Disposal::Discarded { saved_as } => Some(format!("discarded, saved as {saved_as}")),
        Disposal::Cleaned => None,
    });
    let undelivered = task.run.undelivered.len();
    vec![
        match command {
            Some(command) => Field::new("Safe command").toned(0, command, Tone::Accent),
            None => Field::of("Safe command", "none needed"),
        },
        Field::of("Agent", &spec.agent_title).fact(0, format!("model {}", task.model)),
        Field::of("Branch", subject.live(&spec.branch))
            .fact(0, format!("base {}", Known::from(task.base.as_ref().map(short))))
            .maybe(0, spec.target.as_ref().map(|target| format!("merges into {target}")), Tone::Plain)
            .maybe(0, disposal, Tone::Good),
        Field::of("Worktree", subject.live(SafeText::path(&spec.worktree))).maybe(
            0,
            task.worktree_removed.then_some("removed"),
            Tone::Muted,
        ),
        Field::of("Repository", subject.live(SafeText::path(&spec.repo))),
        Field::of("Messages", format!("{} queued", task.inbox.len())).toned(
            0,
            format!("{undelivered} undelivered"),
            if undelivered > 0 { Tone::Bad } else { Tone::Plain },
        ),
    ]
}

fn usage(subject: &Subject) -> Vec<Field> {
    let (task, turn) = (subject.task, &subject.task.activity.turn);
    let rolling = subject.now().map_or(Known::Unknown, |now| turn.rolling_per_sec(now));
    let limits =
        [task.spec.max_cost.map(|cost| cost.to_string()), task.spec.max_tokens.map(|limit| counted(limit, "token"))];
    let limits = limits.into_iter().flatten().reduce(|cost, tokens| format!("{cost} and {tokens}"));
    vec![
        accounting(&task.run.usage),
        Field::of("This turn", format!("output {}", turn.output))
            .fact(0, format!("thinking {}", turn.thinking))
            .fact(0, format!("last output activity {}", turn.last_output_activity.map(|at| subject.ago(at)))),
        Field::of("Streamed so far", counted(turn.chars, "character")),
        Field::of("Rolling rate", rate(rolling)).toned(0, format!("{} s window", RATE_WINDOW.as_secs()), Tone::Muted),
        Field::of("Last response", rate(task.activity.last_average_per_sec())).toned(0, "average", Tone::Muted),
        Field::of("Limits", limits.as_deref().unwrap_or("none")),
    ]
}

fn accounting(usage: &Accounting) -> Field {
    accounting_of(usage.tokens, &usage.cost.to_string(), usage.possibly_unattributed())
}

pub fn accounting_of(tokens: Known<Tokens>, cost: &str, possibly_unattributed: bool) -> Field {
    Field::of("Accounting", format!("input (uncached) {}", tokens.map(|tokens| tokens.input)))
        .fact(0, format!("output {}", tokens.map(|tokens| tokens.output)))
        .fact(0, format!("cache read {}", tokens.map(|tokens| tokens.cache_read)))
        .fact(0, format!("cache write {}", tokens.map(|tokens| tokens.cache_write)))
        .fact(0, format!("total {}", tokens.map(|tokens| tokens.total())))
        .fact(0, format!("cost {cost}"))
        .maybe(0, possibly_unattributed.then_some("possible unattributed cost"), Tone::Warn)
}

fn tools(subject: &Subject) -> Vec<Field> {
    let (task, activity) = (subject.task, &subject.task.activity);
    let open = activity.calls.iter().rev().map(|open| {
        let cap = task.watch.lease(&open.tool.call).map(|lease| format!("cap {}", subject.due(lease.cap)));
        Field::of("Open", format!("{} ({})", open.tool.name, open.tool.class))
            .maybe(0, open.tool.path.as_ref(), Tone::Plain)
            .fact(0, format!("elapsed {}", subject.running_for(open.since)))
            .fact(0, format!("progress {}", open.progress))
            .fact(0, live::receipt(open))
            .fact(0, live::lease(subject, open))
            .maybe(0, cap, Tone::Plain)
    });
    let last = activity.last_call.as_ref().map_or(Field::of("Last finished", "none"), |last| {
        Field::of("Last finished", format!("{} ({})", last.tool.name, last.tool.class))
            .maybe(0, last.tool.path.as_ref(), Tone::Plain)
            .fact(0, last.end)
    });
    let calls = Field::of("Calls", format!("{} started", task.run.tools_started))
        .fact(0, format!("{} failed", task.run.tools_failed))
        .fact(0, format!("{} open", activity.calls.len()));
    let processes =
        Field::of("Child processes", subject.processes.map(|count| format!("{count} alive, the agent included")));
    [calls, last, processes].into_iter().chain(open).collect()
}

fn observer(subject: &Subject) -> Vec<Field> {
    let seen = &subject.task.observation;
    let churn = seen
        .churn
        .iter()
        .fold(Field::new("Ignored churn"), |field, (why, count)| field.fact(0, format!("{why} {count}")));
    let overflows =
        (seen.overflows > 0).then(|| format!("{}, reconciled by content", counted(seen.overflows, "overflow")));
    let late = match &seen.newest_late {
        Some(newest) => {
            let field = Field::new("Late writes").toned(0, format!("{} quarantined", seen.late_writes), Tone::Warn);
            change(subject, field, newest)
        }
        None => Field::of("Late writes", subject.live(seen.late_writes)),
    };
    vec![
        Field::of("Health", seen.health).maybe(0, overflows, Tone::Plain),
        Field::of("Changed files", seen.changed_files),
        match &seen.newest {
            Some(newest) => change(subject, Field::new("Newest change"), newest),
            None => Field::of("Newest change", "Unknown"),
        },
        if seen.churn.is_empty() { churn.fact(0, subject.live("none")) } else { churn },
        late,
    ]
}

fn change(subject: &Subject, field: Field, Observed { seq, at, change }: &Observed) -> Field {
    field
        .fact(0, &change.path)
        .fact(0, live::byte_delta(change.byte_delta))
        .fact(0, format!("digest {}", change.digest.as_ref().map(short)))
        .fact(0, format!("seq={seq} {}", subject.ago(*at)))
}

fn watchdog(subject: &Subject) -> Vec<Field> {
    let (task, watch) = (subject.task, &subject.task.watch);
    if subject.now().is_none() {
        return vec![Field::of("Policy", "Unknown").toned(0, "no watchdog saw this run", Tone::Muted)];
    }
    let (policy, deadlines) = (&watch.policy, watch.deadlines);
    let deadline = |label: &str, at: Option<Moment>, rule: String| match at {
        Some(at) => Field::of(label, subject.due(at)).fact(0, clock(at)).toned(0, rule, Tone::Muted),
        None => Field::of(label, if deadlines.is_some() { "none" } else { "none while the watchdog rests" }),
    };
    let (silence, grace) = (policy.meaningful_silence_secs.get(), policy.observed_activity_grace_secs.get());
    let (cap, probe) = (policy.max_observed_only_extension_secs.get(), policy.probe_grace_secs.get());
    let used = deadlines.map_or(0, |deadlines| deadlines.extension_secs);
    let (escalation, rule) = match watch.leases.is_empty() {
        true => ("Fence at", format!("last proven + {}s, or Suspect + {probe}s", policy.fence_after_secs.get())),
        false => ("Hold at", "the cap of the open lease".to_owned()),
    };
    let answered = watch.probe_answered.map(|at| format!("probe answered {}: alive, not progress", subject.ago(at)));
    let fence = watch.last_fence.as_ref().map_or(Field::of("Last fence", "none"), |fence| {
        let spared = fence.spared.iter().map(|name| format!("spared {name}"));
        let field = Field::of("Last fence", format!("{} stopped", fence.stopped));
        let field = field.fact(0, if fence.best_effort { "best effort" } else { "proven gone" });
        spared.fold(field, |field, name| field.fact(0, name))
    });
    let limited =
        watch.limited_until_ms.map(|ms| Field::of("Usage limit", format!("resets {}", Moment::recorded(ms).rfc3339())));
    let fields = [
        Field::of("Policy", live::policy(subject)).toned(0, "seconds of silence / observed grace / cap", Tone::Muted),
        Field::of(
            "Silence",
            deadlines.map_or("not counted".to_owned(), |_| subject.running_for(watch.quiet_since).to_string()),
        ),
        deadline("Proof deadline", deadlines.map(|all| all.proof), format!("last proven + {silence}s")),
        deadline(
            "Observed deadline",
            deadlines.and_then(|all| all.observed),
            format!("last observed + {grace}s, capped"),
        ),
        Field::of("Extension", format!("{used}s of {cap}s used")).maybe(
            0,
            (used >= cap).then_some("cap reached"),
            Tone::Warn,
        ),
        deadline("Suspect at", deadlines.map(|all| all.suspect), "the latest deadline or lease".to_owned()),
        deadline(escalation, deadlines.map(|all| all.escalate), rule),
        Field::of("Probe grace", format!("{probe}s")).maybe(0, answered, Tone::Plain),
        Field::of("Continuations", format!("{} of {}", watch.continuations, watch.budget()))
            .fact(0, format!("epoch {}", task.source.continuation_epoch))
            .maybe(0, watch.hold.map(|hold| format!("held: {hold}")), Tone::Bad),
        Field::of("Attestation", watch.attested.map(live::attestation)),
        Field::of("Resume", task.advice(subject.orphaned()).why),
        fence,
    ];
    fields.into_iter().chain(limited).collect()
}

fn source(subject: &Subject) -> Vec<Field> {
    let (task, source) = (subject.task, subject.task.source);
    let tuple = match subject.now() {
        Some(_) => Field::of("Source tuple", format!("task {}", task.id))
            .fact(0, format!("generation {}", source.generation))
            .fact(0, format!("attempt {}", source.attempt))
            .fact(0, format!("attempt fence {}", source.attempt_fence))
            .fact(0, format!("lease epoch {}", source.lease_epoch))
            .fact(0, format!("process epoch {}", source.process_epoch))
            .fact(0, format!("continuation epoch {}", source.continuation_epoch)),
        None => Field::of("Source tuple", "Unknown"),
    };
    vec![
        tuple,
        Field::of("Session", Known::from(task.session.as_ref().map(|session| &session.id))),
        Field::of("Phase source", task.phase.source()),
        Field { label: "Newest proven".to_owned(), ..live::proven(subject, task.proven) },
        Field::of("Events", task.seq)
            .fact(0, format!("{} late", task.run.late_events))
            .fact(0, format!("{} skipped", counted(task.run.skipped_lines, "line"))),
    ]
}

fn summary(subject: &Subject, summary: &Summary) -> Vec<Field> {
    let outcome = match summary.ending {
        Ending::Done => "Done".to_owned(),
        Ending::Failed(reason) => format!("Failed ({reason})"),
        Ending::Cancelled => "Cancelled".to_owned(),
    };
    let result = match &summary.work {
        None => Field::of("Result", "no commit"),
        Some(Work { changed: false, .. }) => Field::new("Result").toned(0, "no change", Tone::Warn),
        Some(Work { commit, verified, .. }) => Field::of("Result", format!("commit {}", short(commit)))
            .fact(0, if *verified { "verified" } else { "unverified" }),
    };
    vec![
        Field::of("Outcome", outcome)
            .fact(0, format!("took {}", subject.live(duration(Duration::from_millis(summary.duration_ms)))))
            .fact(0, format!("last phase {}", summary.phase_at_end))
            .fact(0, format!("at {}", subject.live(summary.at.rfc3339()))),
        result,
        accounting(&summary.usage),
        Field { label: "Last proven".to_owned(), ..live::proven(subject, summary.proven) },
        Field { label: "Last observed".to_owned(), ..live::observed(subject, summary.observed.as_ref()) },
        Field::of("Recovery", counted(summary.continuations.into(), "continuation"))
            .fact(0, counted(summary.holds.into(), "hold"))
            .fact(0, counted(summary.late_writes, "late write")),
    ]
}

/// The start of a commit id or a digest.
fn short(hex: &SafeText) -> String {
    hex.as_str().chars().take(12).collect()
}

/// The time of day in UTC.
fn clock(at: Moment) -> String {
    let stamp = at.rfc3339();
    format!("{}Z", stamp.split(['T', '.']).nth(1).unwrap_or(&stamp))
}
