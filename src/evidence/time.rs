use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A reading of both clocks. Deadlines use the awake clock, which stops in sleep and cannot be set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(i64, u64, u32)", into = "(i64, u64, u32)")]
pub struct Moment {
    /// Unix time in milliseconds. For display only.
    pub wall_ms: i64,
    pub awake_ms: u64,
    /// Awake readings compare only within one boot.
    pub boot: u32,
}

impl Moment {
    /// A time that a file recorded, which has no awake reading of this machine.
    pub fn recorded(wall_ms: i64) -> Self {
        Self { wall_ms, awake_ms: wall_ms.max(0).unsigned_abs(), boot: 0 }
    }

    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(if self.boot == earlier.boot {
            self.awake_ms.saturating_sub(earlier.awake_ms)
        } else {
            self.wall_ms.saturating_sub(earlier.wall_ms).max(0).unsigned_abs()
        })
    }

    pub fn plus(self, span: Duration) -> Self {
        let ms = u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
        Self {
            wall_ms: self.wall_ms.saturating_add_unsigned(ms),
            awake_ms: self.awake_ms.saturating_add(ms),
            boot: self.boot,
        }
    }

    pub fn plus_secs(self, secs: u64) -> Self {
        self.plus(Duration::from_secs(secs))
    }

    /// A deadline from an earlier boot has passed: a reboot extends nothing.
    pub fn has_reached(self, deadline: Self) -> bool {
        self.boot != deadline.boot || self.awake_ms >= deadline.awake_ms
    }

    pub fn later(self, other: Self) -> Self {
        if other.since(self).is_zero() { self } else { other }
    }

    pub fn earlier(self, other: Self) -> Self {
        if self.since(other).is_zero() { self } else { other }
    }

    /// RFC 3339 in UTC with milliseconds.
    pub fn rfc3339(self) -> String {
        let time = jiff::Timestamp::from_millisecond(self.wall_ms).unwrap_or(jiff::Timestamp::MAX);
        format!("{time:.3}")
    }
}

impl From<(i64, u64, u32)> for Moment {
    fn from((wall_ms, awake_ms, boot): (i64, u64, u32)) -> Self {
        Self { wall_ms, awake_ms, boot }
    }
}

impl From<Moment> for (i64, u64, u32) {
    fn from(moment: Moment) -> Self {
        (moment.wall_ms, moment.awake_ms, moment.boot)
    }
}
