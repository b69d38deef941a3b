//! How values are spelled, on the screen and in plain text alike.

use std::time::Duration;

use crate::evidence::Known;
use crate::model::Tone;
use crate::progress::{Phase, Row};
use crate::sessions::{Presence, Watched};

/// In its largest unit, for how long ago something was: `12s`, `5m`, `3h`, `2d`.
pub fn age(span: Duration) -> String {
    match span.as_secs() {
        secs @ ..60 => format!("{secs}s"),
        secs @ ..3600 => format!("{}m", secs / 60),
        secs @ ..86_400 => format!("{}h", secs / 3600),
        secs => format!("{}d", secs / 86_400),
    }
}

/// In two units, for a running clock: `12s`, `4m07s`, `1h05m`.
pub fn duration(span: Duration) -> String {
    match span.as_secs() {
        secs @ ..60 => format!("{secs}s"),
        secs @ ..3600 => format!("{}m{:02}s", secs / 60, secs % 60),
        secs => format!("{}h{:02}m", secs / 3600, secs / 60 % 60),
    }
}

/// `950`, `1.2k`, `3.4M`.
pub fn rounded(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn rate(per_sec: Known<f64>) -> String {
    format!("{} tok/s", per_sec.map(|rate| format!("{rate:.1}")))
}

/// `Testing`, or `Done, verified`.
pub fn phase_and_standing(row: &Row) -> String {
    row.standing.map_or_else(|| row.phase.to_string(), |standing| format!("{}, {standing}", row.phase))
}

pub fn phase_tone(phase: Phase) -> Tone {
    use Phase::*;
    match phase {
        Done => Tone::Good,
        Failed | Stalled => Tone::Bad,
        WaitingUser | Suspect | Fencing | Resuming => Tone::Warn,
        Cancelled | Queued | Preparing | Unknown => Tone::Muted,
        WaitingProvider | Thinking | Generating | Writing | Testing | Tool => Tone::Accent,
    }
}

pub fn session_tone(session: &Watched) -> Tone {
    match (session.presence.get(), session.phase) {
        (Some(Presence::Died), _) => Tone::Bad,
        (Some(Presence::Live), Phase::Unknown) => Tone::Plain,
        (Some(Presence::Live), phase) => phase_tone(phase),
        (Some(Presence::Ended) | None, _) => Tone::Muted,
    }
}
