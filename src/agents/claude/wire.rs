//! The fields that are copied out of Claude Code's lines. Nothing here is `Debug`: it borrows private text.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::agents::json::field;
use crate::evidence::Tokens;

/// Enough of any line to tell its type, and all that is needed of a delta.
#[derive(Deserialize)]
pub struct Head<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub subtype: Option<&'a str>,
    pub event: Option<&'a RawValue>,
    pub abandoned_blocks: Option<&'a RawValue>,
    /// Only the rows of a transcript spell it this way.
    #[serde(rename = "sessionId")]
    pub transcript_of: Option<&'a str>,
}

#[derive(Deserialize)]
pub struct StreamEvent<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub message: Option<Message<'a>>,
    pub content_block: Option<Block<'a>>,
    pub delta: Option<Delta<'a>>,
    pub usage: Option<Usage>,
}

#[derive(Deserialize)]
pub struct Delta<'a> {
    pub text: Option<String>,
    pub thinking: Option<&'a RawValue>,
    pub partial_json: Option<String>,
    pub stop_reason: Option<&'a str>,
}

/// An `assistant` or `user` line, of the stream or of a transcript.
#[derive(Deserialize)]
pub struct Row<'a> {
    #[serde(borrow)]
    pub message: Message<'a>,
    pub parent_tool_use_id: Option<&'a str>,
    #[serde(default, rename = "isSidechain")]
    pub is_sidechain: bool,
    #[serde(default, rename = "isMeta")]
    pub is_meta: bool,
    #[serde(default, alias = "isApiErrorMessage")]
    pub is_api_error_message: bool,
    #[serde(alias = "apiErrorStatus")]
    pub api_error_status: Option<u16>,
    pub error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Message<'a> {
    pub id: Option<String>,
    pub model: Option<String>,
    pub content: Option<&'a RawValue>,
    pub stop_reason: Option<&'a str>,
    pub usage: Option<Usage>,
}

impl<'a> Message<'a> {
    pub fn blocks(&self) -> Vec<Block<'a>> {
        field(self.content).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        self.blocks().iter().filter_map(|block| field::<String>(block.text)).collect()
    }

    /// Made by Claude Code itself: an error or a notice dressed as an answer.
    pub fn is_synthetic(&self) -> bool {
        self.model.as_deref() == Some("<synthetic>")
    }
}

#[derive(Deserialize)]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub text: Option<&'a RawValue>,
    #[serde(alias = "tool_use_id")]
    pub id: Option<String>,
    pub name: Option<String>,
    pub input: Option<&'a RawValue>,
    pub is_error: Option<bool>,
}

#[derive(Default, Deserialize)]
pub struct ToolInput<'a> {
    #[serde(borrow, alias = "notebook_path")]
    pub file_path: Option<&'a RawValue>,
    pub command: Option<&'a RawValue>,
    pub timeout: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Usage {
    #[serde(alias = "inputTokens")]
    pub input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    pub output_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    pub cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    pub cache_creation_input_tokens: Option<u64>,
    pub output_tokens_details: Option<OutputDetails>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct OutputDetails {
    pub thinking_tokens: Option<u64>,
}

impl Usage {
    pub fn tokens(self) -> Tokens {
        Tokens {
            input: self.input_tokens.unwrap_or(0),
            output: self.output_tokens.unwrap_or(0),
            cache_read: self.cache_read_input_tokens.unwrap_or(0),
            cache_write: self.cache_creation_input_tokens.unwrap_or(0),
        }
    }
}

#[derive(Deserialize)]
pub struct ModelUsage {
    #[serde(flatten)]
    pub usage: Usage,
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
    #[serde(rename = "costBasis")]
    pub cost_basis: Option<String>,
}

pub type UsageByModel = BTreeMap<String, ModelUsage>;

/// The session's running totals: a transcript's `cost-state`, or the reply to `get_usage`.
#[derive(Deserialize)]
pub struct RunningTotals {
    #[serde(alias = "modelUsage")]
    pub model_usage: UsageByModel,
    #[serde(default, rename = "hasUnknownModelCost")]
    pub has_unknown_model_cost: bool,
}

#[derive(Deserialize)]
pub struct System<'a> {
    pub session_id: Option<&'a str>,
    pub cwd: Option<PathBuf>,
    #[serde(rename = "apiKeySource")]
    pub api_key_source: Option<String>,
    pub status: Option<&'a str>,
    pub state: Option<&'a str>,
    pub error_status: Option<u16>,
    pub task_id: Option<String>,
    pub tool_use_id: Option<String>,
    pub is_backgrounded: Option<bool>,
    pub patch: Option<TaskPatch>,
}

#[derive(Deserialize)]
pub struct TaskPatch {
    pub status: Option<String>,
    pub is_backgrounded: Option<bool>,
}

#[derive(Deserialize)]
pub struct TurnResult<'a> {
    pub uuid: Option<&'a str>,
    pub is_error: bool,
    pub terminal_reason: Option<&'a str>,
    pub stop_reason: Option<&'a str>,
    pub api_error_status: Option<u16>,
    pub result: Option<&'a RawValue>,
    pub model_usage_since_last_result: Option<UsageByModel>,
}

#[derive(Deserialize)]
pub struct RateLimitEvent {
    pub rate_limit_info: RateLimit,
}

#[derive(Deserialize)]
pub struct RateLimit {
    pub status: String,
    #[serde(rename = "resetsAt")]
    pub resets_at_secs: Option<i64>,
}

/// How far a prompt that carried a UUID has come.
#[derive(Deserialize)]
pub struct Lifecycle<'a> {
    pub command_uuid: &'a str,
    pub state: &'a str,
}

#[derive(Deserialize)]
pub struct ControlRequest {
    pub request_id: String,
    #[serde(default)]
    pub request: Value,
}

#[derive(Deserialize)]
pub struct ControlResponse {
    pub response: Value,
}
