//! Turns a provider's error into a reason code, so that its words need not leave the adapter.

use crate::evidence::Reason;

const CONTEXT: &str = "prompt is too long,context length,context_length,context window,context size,\
    maximum prompt length,too many tokens,input is too long,input token count,request_too_large";
const AUTH: &str = "authentication,unauthorized,api key,api_key,api-key,permission_error,not logged in,/login,\
    missing environment variable";
const RATE_LIMIT: &str = "rate limit,rate_limit,too many requests,usage limit,quota";

/// Without a `status`, one that opens the message is used, as in `401 {...}`.
pub fn reason(status: Option<u16>, message: &str) -> Reason {
    let leading_status = || message.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let message = message.to_lowercase();
    let mentions = |phrases: &str| phrases.split(',').any(|phrase| message.contains(phrase));
    match status.or_else(leading_status) {
        Some(401 | 403) => Reason::Auth,
        Some(429) => Reason::RateLimit,
        Some(413) => Reason::Context,
        Some(500..=599) => Reason::Provider,
        _ if mentions(RATE_LIMIT) => Reason::RateLimit,
        _ if mentions(CONTEXT) => Reason::Context,
        _ if mentions(AUTH) => Reason::Auth,
        _ => Reason::Provider,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_decides_before_the_words() {
        for (status, message, expected) in [
            (Some(403), "", Reason::Auth),
            (None, "401 {}", Reason::Auth),
            (None, "429: too many tokens for this API key", Reason::RateLimit),
            (None, "503 authentication service is down", Reason::Provider),
            (None, "400 Prompt is too long: 401 tokens > 400 maximum", Reason::Context),
            (None, "No API key found for anthropic", Reason::Auth),
            (None, "Missing environment variable: `KEY`.", Reason::Auth),
            (None, r#"{"type":"rate_limit_error"}"#, Reason::RateLimit),
            (None, "socket closed after 401 bytes", Reason::Provider),
        ] {
            assert_eq!(reason(status, message), expected, "{message}");
        }
    }
}
