use std::fmt;

use serde::{Deserialize, Serialize};

/// Reported token counts. `input` excludes the cache; `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.output, self.cache_read, self.cache_write].into_iter().fold(self.input, u64::saturating_add)
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    /// How far each count has grown since `earlier`.
    pub fn growth_since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    fn combine(self, other: Self, op: fn(u64, u64) -> u64) -> Self {
        Self {
            input: op(self.input, other.input),
            output: op(self.output, other.output),
            cache_read: op(self.cache_read, other.cache_read),
            cache_write: op(self.cache_write, other.cache_write),
        }
    }
}

/// US dollars in billionths, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub u64);

impl Money {
    pub fn from_usd(usd: f64) -> Self {
        Self((usd * 1e9).round() as u64)
    }

    pub fn usd(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if self.usd() < 1.0 { 4 } else { 2 };
        f.pad(&format!("${:.decimals$}", self.usd()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cost {
    Reported(Money),
    /// The agent has no price for this response.
    Unpriced,
    /// The agent prices whole turns: the next `Reported` receipt covers this one.
    Deferred,
}

impl Cost {
    /// Agents write 0 for a model that they have no price for.
    pub fn from_usd(usd: Option<f64>) -> Self {
        usd.filter(|usd| *usd > 0.0).map_or(Self::Unpriced, |usd| Self::Reported(Money::from_usd(usd)))
    }
}

/// The identity of a provider response: equal in the stream, in the session file and after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ReceiptKey(pub i64);

impl ReceiptKey {
    pub fn of(parts: &[&str]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part.as_bytes()).update(&[0xff]);
        }
        let mut key = [0; 8];
        hasher.finalize_xof().fill(&mut key);
        Self(i64::from_le_bytes(key))
    }
}

/// The final usage of one provider response. It counts once per key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub key: ReceiptKey,
    pub tokens: Tokens,
    pub cost: Cost,
    pub model: super::Known<super::SafeText>,
}
