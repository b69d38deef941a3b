use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::evidence::{Known, Moment};

pub const RATE_WINDOW: Duration = Duration::from_secs(10);
/// Older samples are kept this far apart, which bounds their number.
const SAMPLE_SPACING: Duration = Duration::from_secs(1);

/// The live numbers of the current provider response, or of the last one until the next begins.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub output: Known<u64>,
    pub thinking: Known<u64>,
    /// Characters of the visible answer and of tool arguments.
    pub chars: u64,
    pub last_output_activity: Known<Moment>,
    samples: Vec<(Moment, u64)>,
}

impl Turn {
    /// Output tokens per second, from two or more rising samples inside the window.
    pub fn rolling_per_sec(&self, now: Moment) -> Known<f64> {
        let mut recent = self.samples.iter().filter(|(at, _)| now.since(*at) <= RATE_WINDOW);
        let (Some((from, first)), Some((to, last))) = (recent.next(), recent.next_back()) else {
            return Known::Unknown;
        };
        per_second(last.saturating_sub(*first), to.since(*from))
    }

    pub(super) fn sample(&mut self, output: u64, at: Moment) {
        if self.samples.last().is_some_and(|(_, last)| output <= *last) {
            return;
        }
        if let [.., (before, _), (newest, _)] = self.samples[..]
            && newest.since(before) < SAMPLE_SPACING
        {
            self.samples.pop();
        }
        self.samples.retain(|(then, _)| at.since(*then) <= RATE_WINDOW);
        self.samples.push((at, output));
    }

    pub(super) fn stop_sampling(&mut self) {
        self.samples.clear();
    }
}

pub(super) fn per_second(tokens: u64, span: Duration) -> Known<f64> {
    (tokens > 0 && !span.is_zero()).then(|| tokens as f64 / span.as_secs_f64()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_count_is_no_sample() {
        let (mut turn, at) = (Turn::default(), |secs| Moment::default().plus_secs(secs));
        for (secs, output) in [(0, 10), (2, 30), (4, 30)] {
            turn.sample(output, at(secs));
        }
        assert_eq!(turn.rolling_per_sec(at(4)), Known::Is(10.0));
    }
}
