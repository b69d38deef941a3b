//! The fields that are copied out of Codex's lines. Nothing here is `Debug`: it borrows private text.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::agents::failure;
use crate::evidence::{Reason, Tokens};

/// A request has `method` and `id`, a notification only `method`, a reply only `id`, a rollout row `type`.
#[derive(Deserialize)]
pub struct Head<'a> {
    pub method: Option<&'a str>,
    pub id: Option<&'a RawValue>,
    pub params: Option<&'a RawValue>,
    pub result: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
    #[serde(rename = "type")]
    pub row: Option<&'a str>,
    pub payload: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params<'a> {
    #[serde(default)]
    pub thread_id: &'a str,
    #[serde(default)]
    pub turn_id: &'a str,
    #[serde(default, borrow)]
    pub item_id: Cow<'a, str>,
    pub delta: Option<&'a RawValue>,
    pub item: Option<Item<'a>>,
    pub changes: Option<Vec<Change>>,
    pub turn: Option<Turn<'a>>,
    pub token_usage: Option<TokenUsage>,
    pub will_retry: Option<bool>,
    pub rate_limits: Option<RateLimits>,
    pub request_id: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub id: String,
    pub status: Option<&'a str>,
    pub text: Option<&'a RawValue>,
    pub command: Option<&'a RawValue>,
    pub changes: Option<&'a RawValue>,
    pub tool: Option<String>,
    #[serde(rename = "kind")]
    pub activity: Option<&'a str>,
    pub agent_thread_id: Option<&'a str>,
}

impl Item<'_> {
    pub fn failed(&self) -> bool {
        matches!(self.status, Some("failed" | "declined"))
    }
}

#[derive(Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: Value,
    pub diff: String,
}

#[derive(Deserialize)]
pub struct Turn<'a> {
    pub id: &'a str,
    pub status: &'a str,
    pub error: Option<TurnError>,
}

#[derive(Deserialize)]
pub struct TurnError {
    message: Option<String>,
    #[serde(default, rename = "codexErrorInfo", alias = "codex_error_info")]
    info: Value,
}

impl TurnError {
    /// The class is a word, or an object whose one value may hold the HTTP status.
    pub fn reason(&self) -> Reason {
        let detail = self.info.as_object().and_then(|info| info.values().next());
        let status =
            detail.and_then(|detail| detail["httpStatusCode"].as_u64().or(detail["http_status_code"].as_u64()));
        let message = self.message.as_deref().unwrap_or_default();
        match self.info.as_str().unwrap_or_default().replace('_', "").to_lowercase().as_str() {
            "contextwindowexceeded" => Reason::Context,
            "unauthorized" => Reason::Auth,
            class if class.ends_with("limitexceeded") => Reason::RateLimit,
            _ if message.ends_with("max_output_tokens") => Reason::Truncated,
            _ => {
                let status = status.and_then(|status| u16::try_from(status).ok());
                failure::reason(status, message)
            }
        }
    }
}

#[derive(Deserialize)]
pub struct TokenUsage {
    pub total: Usage,
    pub last: Usage,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(alias = "inputTokens")]
    input_tokens: u64,
    #[serde(alias = "cachedInputTokens")]
    cached_input_tokens: u64,
    #[serde(alias = "cacheWriteInputTokens")]
    cache_write_input_tokens: u64,
    #[serde(alias = "outputTokens")]
    pub output_tokens: u64,
    #[serde(alias = "reasoningOutputTokens")]
    pub reasoning_output_tokens: u64,
}

impl Usage {
    /// Codex's input includes the cache.
    pub fn tokens(self) -> Tokens {
        let (cache_read, cache_write) = (self.cached_input_tokens, self.cache_write_input_tokens);
        let input = self.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Tokens { input, output: self.output_tokens, cache_read, cache_write }
    }
}

#[derive(Deserialize)]
pub struct RateLimits {
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Window {
    used_percent: f64,
    resets_at: Option<i64>,
}

impl RateLimits {
    /// When every window that is used up will have reset, in Unix seconds.
    pub fn resets_at_secs(&self) -> Option<i64> {
        let windows = [&self.primary, &self.secondary].into_iter().flatten();
        windows.filter(|window| window.used_percent >= 100.0).filter_map(|window| window.resets_at).max()
    }
}

/// The reply to `thread/start` or `thread/resume`.
#[derive(Deserialize)]
pub struct Opened {
    pub thread: Thread,
    pub model: Option<String>,
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub sandbox: Value,
}

#[derive(Deserialize)]
pub struct Thread {
    pub id: String,
    pub path: Option<PathBuf>,
}

/// What a rollout row holds, whatever its type.
#[derive(Deserialize)]
pub struct Payload<'a> {
    #[serde(default, rename = "type")]
    pub kind: &'a str,
    pub id: Option<String>,
    pub turn_id: Option<&'a str>,
    pub response_id: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub error: Option<TurnError>,
    pub item: Option<&'a RawValue>,
    pub call_id: Option<String>,
    pub name: Option<String>,
    pub arguments: Option<&'a RawValue>,
    pub role: Option<&'a str>,
    pub content: Option<&'a RawValue>,
}
