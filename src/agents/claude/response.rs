//! What a finished response proves. The stream and the transcript share this, and so their keys.

use super::wire::{Message, Row, Usage};
use crate::agents::json::field;
use crate::agents::{counted_end, failure};
use crate::evidence::{Cost, Reason, Receipt, ReceiptKey, ResponseEnd, SafeText, Settlement};

/// A response's identity and its counts so far.
pub struct Response {
    pub id: String,
    model: Option<String>,
    usage: Usage,
}

impl Response {
    pub fn of(message: &Message) -> Self {
        Self {
            id: message.id.clone().unwrap_or_default(),
            model: message.model.clone(),
            usage: message.usage.unwrap_or_default(),
        }
    }

    /// The closing counts may leave out the input, which the opening ones had. Their output was a placeholder.
    pub fn close(self, closing: Usage) -> Self {
        let opening = self.usage;
        let usage = Usage {
            input_tokens: closing.input_tokens.filter(|count| *count > 0).or(opening.input_tokens),
            cache_read_input_tokens: closing.cache_read_input_tokens.or(opening.cache_read_input_tokens),
            cache_creation_input_tokens: closing.cache_creation_input_tokens.or(opening.cache_creation_input_tokens),
            ..closing
        };
        Self { usage, ..self }
    }

    pub fn receipt(&self, cost: Cost) -> Option<Receipt> {
        let tokens = self.usage.tokens();
        let model = self.model.as_deref().map(SafeText::label).into();
        (tokens.total() > 0).then(|| Receipt { key: key(&self.id), tokens, cost, model })
    }

    pub fn end(&self) -> ResponseEnd {
        let thinking = self.usage.output_tokens_details.and_then(|details| details.thinking_tokens);
        counted_end(self.usage.output_tokens, thinking)
    }
}

pub fn key(response_id: &str) -> ReceiptKey {
    ReceiptKey::of(&["claude", response_id])
}

/// How the run ends if a response that stopped for this reason is its last.
pub fn outcome(stop_reason: Option<&str>) -> Settlement {
    match stop_reason {
        Some("max_tokens") => Settlement::Failed(Reason::Truncated),
        Some("model_context_window_exceeded") => Settlement::Failed(Reason::Context),
        Some("refusal") => Settlement::Failed(Reason::Refused),
        _ => Settlement::Completed,
    }
}

impl Row<'_> {
    /// The reason behind an error that is dressed as an answer.
    pub fn failure(&self) -> Option<Reason> {
        self.is_api_error_message.then(|| match field::<&str>(self.error).unwrap_or_default() {
            "max_output_tokens" => Reason::Truncated,
            class => failure::reason(self.api_error_status, &format!("{class} {}", self.message.text())),
        })
    }
}
