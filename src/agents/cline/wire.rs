//! The fields that are copied out of the bridge's lines. Nothing here is `Debug`: it borrows private text.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::agents::json::field;
use crate::evidence::Tokens;

/// Any runtime event, or a line of the bridge's own.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub text: Option<&'a RawValue>,
    /// An object, except on a `status-notice`.
    pub message: Option<&'a RawValue>,
    pub metadata: Option<&'a RawValue>,
    pub finish_reason: Option<&'a str>,
    pub usage: Option<Usage>,
    pub tool_call: Option<Call<'a>>,
    pub update: Option<&'a RawValue>,
    pub result: Option<RunResult<'a>>,
    pub error: Option<&'a RawValue>,
    pub error_class: Option<&'a str>,
    pub id: Option<&'a str>,
    pub messages: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message<'a> {
    pub id: &'a str,
    pub role: &'a str,
    #[serde(default)]
    pub created_at: u64,
    pub content: Option<&'a RawValue>,
    pub metrics: Option<Usage>,
    pub model_info: Option<ModelInfo>,
}

impl<'a> Message<'a> {
    pub fn parts(&self) -> Vec<Part<'a>> {
        field(self.content).unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct ModelInfo {
    pub id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub text: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct Outcome {
    success: Option<bool>,
}

impl Part<'_> {
    /// A failed command is no error to Cline. Its output says so: one object, or one for each command.
    pub fn failed(&self) -> bool {
        let outcomes = field::<Vec<Outcome>>(self.output).or_else(|| field(self.output).map(|one| vec![one]));
        self.is_error == Some(true) || outcomes.iter().flatten().any(|outcome| outcome.success == Some(false))
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
    pub reasoning_token_count: u64,
    #[serde(alias = "totalCost")]
    pub cost: Option<f64>,
}

impl Usage {
    /// Cline's input includes the cache, and its output excludes reasoning.
    pub fn tokens(self) -> Tokens {
        let (cache_read, cache_write) = (self.cache_read_tokens, self.cache_write_tokens);
        let input = self.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Tokens { input, output: self.output_tokens.saturating_add(self.reasoning_token_count), cache_read, cache_write }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call<'a> {
    pub tool_call_id: String,
    pub tool_name: String,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
pub struct ToolInput<'a> {
    #[serde(borrow)]
    pub path: Option<&'a RawValue>,
    pub commands: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Update<'a> {
    #[serde(borrow)]
    pub chunk: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct NoticeKind<'a> {
    pub kind: &'a str,
}

#[derive(Deserialize)]
pub struct RunResult<'a> {
    pub status: &'a str,
}

#[derive(Deserialize)]
pub struct Error {
    pub message: String,
}
