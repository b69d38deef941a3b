//! The fields that are copied out of Pi's lines. Nothing here is `Debug`: it borrows private text.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::agents::json::field;

/// Enough of any line to tell its type, and all that is needed of a delta.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    pub usage: Option<RunningUsage>,
    #[serde(borrow)]
    pub assistant_message_event: Option<Update<'a>>,
}

#[derive(Deserialize)]
pub struct RunningUsage {
    pub output: Option<u64>,
    pub reasoning: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Update<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    /// Left encoded, so that reasoning is never even copied.
    pub delta: Option<&'a RawValue>,
    pub id: Option<String>,
    pub tool_name: Option<String>,
}

#[derive(Deserialize)]
pub struct WithMessage<'a> {
    #[serde(borrow)]
    pub message: Message<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message<'a> {
    pub role: &'a str,
    pub content: Option<&'a RawValue>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub stop_reason: Option<&'a str>,
    pub error_message: Option<&'a RawValue>,
    pub timestamp: Option<&'a RawValue>,
    pub response_id: Option<String>,
    pub duration_ms: Option<f64>,
    pub tool_call_id: Option<String>,
    pub is_error: Option<bool>,
}

impl<'a> Message<'a> {
    pub fn blocks(&self) -> Vec<Block<'a>> {
        field(self.content).unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub text: Option<&'a RawValue>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub reasoning: Option<u64>,
    pub cost: Option<Price>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Price {
    pub total: Option<f64>,
}

/// A session entry other than a message, or the result of a compaction.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: Option<String>,
    pub timestamp: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub first_kept_entry_id: Option<String>,
    pub tokens_before: Option<u64>,
}

#[derive(Deserialize)]
pub struct WithEntry {
    #[serde(alias = "result")]
    pub entry: Option<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolEvent<'a> {
    pub tool_call_id: String,
    pub tool_name: Option<String>,
    #[serde(borrow)]
    pub args: Option<&'a RawValue>,
    pub partial_result: Option<&'a RawValue>,
    pub is_error: Option<bool>,
}

#[derive(Default, Deserialize)]
pub struct ToolArguments<'a> {
    #[serde(borrow)]
    pub path: Option<&'a RawValue>,
    pub command: Option<&'a RawValue>,
    pub timeout: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Settled {
    pub aborted: Option<bool>,
}

#[derive(Deserialize)]
pub struct Reply<'a> {
    pub id: Option<String>,
    pub command: &'a str,
    pub success: bool,
    pub data: Option<&'a RawValue>,
    pub error: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub session_id: String,
    pub session_file: Option<PathBuf>,
    pub message_count: Option<u64>,
}

#[derive(Deserialize)]
pub struct Accepted<'a> {
    pub disposition: &'a str,
}

#[derive(Deserialize)]
pub struct Dialog {
    pub id: String,
    pub method: String,
    pub title: Option<String>,
    pub message: Option<String>,
    pub prefill: Option<String>,
    #[serde(default)]
    pub options: Vec<String>,
    pub timeout: Option<f64>,
}
