//! The ends of responses and runs, as several protocols report them.

use crate::evidence::{Known, Reason, ResponseEnd, Settlement};

/// A zero is what agents fill in for a count that they were not given.
pub fn reported(count: Option<u64>) -> Known<u64> {
    count.filter(|count| *count > 0).into()
}

/// The end of a whole response, with its final counts.
pub fn counted_end(output: Option<u64>, thinking: Option<u64>) -> ResponseEnd {
    ResponseEnd { output: reported(output), thinking: reported(thinking), ..ResponseEnd::default() }
}

/// A rate limit with a known reset time is worth waiting for.
pub fn failure_or_limit(reason: Reason, resets_at_secs: Option<i64>) -> Settlement {
    match (reason, resets_at_secs) {
        (Reason::RateLimit, Some(secs)) => Settlement::Limited { resets_at_ms: secs.saturating_mul(1000) },
        _ => Settlement::Failed(reason),
    }
}
