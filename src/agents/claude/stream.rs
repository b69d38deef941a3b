//! Claude Code's stream-json output, whoever holds its stdin.

use super::billing::{Billing, Statement};
use super::calls::{Calls, writes};
use super::response::{Response, outcome};
use super::wire::{Head, RateLimitEvent, Row, StreamEvent, System, TurnResult};
use crate::agents::json::{field, has_text, parse};
use crate::agents::{AnswerPart, Outbox, TestCommands, failure, failure_or_limit};
use crate::evidence::{AgentEvent, CallId, ProviderWait, Reason, SafeText, Settlement};

/// The first refusal may be of an expired token, which the retry renews.
const REFUSALS_OF_A_BAD_KEY: u32 = 2;

/// What a line means to whoever holds Claude Code's stdin.
pub enum Signal<'a> {
    Nothing,
    TurnStarted(Box<System<'a>>),
    Requesting,
    ResponseEnded,
    /// Claude Code would go on retrying for minutes.
    BadKey,
    Settled(Settlement),
    /// A line that is addressed to the host.
    Control,
}

#[derive(Default)]
pub struct Stream {
    pub billing: Billing,
    /// Some response ran into the output limit, even if a later one carried on.
    pub was_truncated: bool,
    /// A subagent has worked since the last statement of usage.
    pub owes_subagent_usage: bool,
    calls: Calls,
    streaming: Option<Response>,
    /// The response whose text came as deltas, and which `assistant` lines only repeat.
    streamed: String,
    announces_idle: bool,
    key_refusals: u32,
    failure: Option<Reason>,
    limit_resets_at_secs: Option<i64>,
    outcome: Option<Settlement>,
}

impl Stream {
    pub fn new(tests: TestCommands) -> Self {
        Self { calls: Calls::new(tests), ..Self::default() }
    }

    /// Claude Code also idles while a background command runs, whose end starts another turn.
    pub fn waits_for_background(&self) -> bool {
        self.outcome == Some(Settlement::Completed) && self.calls.any_in_background()
    }

    /// `None` for a line that is malformed or of an unknown type.
    pub fn event<'a>(&mut self, head: &Head, line: &'a [u8], out: &mut Outbox) -> Option<Signal<'a>> {
        match head.kind {
            "stream_event" => return self.stream_event(field(head.event)?, head.abandoned_blocks.is_some(), out),
            "system" => return self.system(head.subtype?, line, out),
            "result" => return Some(self.result(&parse(line)?, out)),
            "assistant" => self.assistant(&parse(line)?, out),
            "user" => self.calls_in(&parse(line)?, out),
            "rate_limit_event" => {
                let limit = parse::<RateLimitEvent>(line)?.rate_limit_info;
                self.limit_resets_at_secs = limit.resets_at_secs.filter(|_| limit.status == "rejected");
            }
            "control_request" | "control_response" | "control_cancel_request" | "command_lifecycle" => {
                return Some(Signal::Control);
            }
            // `tool_progress` is a heartbeat.
            "tool_progress" | "keep_alive" | "tool_use_summary" | "auth_status" | "prompt_suggestion" => {}
            _ => return None,
        }
        Some(Signal::Nothing)
    }

    fn stream_event<'a>(&mut self, event: StreamEvent, abandoned: bool, out: &mut Outbox) -> Option<Signal<'a>> {
        match event.kind {
            "content_block_delta" => {
                let delta = event.delta?;
                out.text(&delta.text.unwrap_or_default());
                if has_text(delta.thinking) {
                    out.emit(AgentEvent::Reasoning);
                }
                if let Some(arguments) = delta.partial_json.filter(|arguments| !arguments.is_empty()) {
                    out.emit(AgentEvent::Arguments { chars: arguments.chars().count() as u64 });
                }
            }
            "content_block_start" => {
                let block = event.content_block?;
                match (block.id, block.name) {
                    (Some(id), Some(name)) if writes(&name) => {
                        out.emit(AgentEvent::WriteIntended { call: CallId::new(&id), name: SafeText::label(&name) });
                    }
                    // Reasoning that the provider keeps to itself has a start but no deltas.
                    _ if block.kind.ends_with("thinking") => out.emit(AgentEvent::Reasoning),
                    _ => {}
                }
            }
            "message_start" => {
                self.cut_off(out);
                let response = Response::of(&event.message?);
                self.streamed.clone_from(&response.id);
                self.streaming = Some(response);
                self.key_refusals = 0;
            }
            // An interrupt makes one up, with no stop reason.
            "message_delta" => {
                if let Some(stop_reason) = event.delta?.stop_reason
                    && let Some(response) = self.streaming.take()
                {
                    self.finish(&response.close(event.usage.unwrap_or_default()), stop_reason, out);
                }
            }
            "message_stop" if self.streaming.is_some() => self.cut_off(out),
            "message_stop" if abandoned => self.billing.cut_short(out),
            "message_stop" => return Some(Signal::ResponseEnded),
            _ => {}
        }
        Some(Signal::Nothing)
    }

    fn finish(&mut self, response: &Response, stop_reason: &str, out: &mut Outbox) {
        self.was_truncated |= stop_reason == "max_tokens";
        self.failure = None;
        out.answer.push(AnswerPart::End);
        out.emit(AgentEvent::ResponseEnded(response.end()));
        self.billing.count(response, out);
    }

    fn cut_off(&mut self, out: &mut Outbox) {
        if self.streaming.take().is_some() {
            out.cut_off();
            self.billing.cut_short(out);
        }
    }

    fn assistant(&mut self, row: &Row, out: &mut Outbox) {
        let message = &row.message;
        if row.parent_tool_use_id.is_some() {
            // Its output count is a placeholder; the real one comes with the next `result`.
            self.owes_subagent_usage = true;
        } else if message.is_synthetic() {
            self.failure = row.failure();
        } else if message.id.as_ref() != Some(&self.streamed) {
            // After a stream has failed, Claude Code asks again without streaming.
            self.cut_off(out);
            out.text(&message.text());
            if let Some(stop_reason) = message.stop_reason {
                self.finish(&Response::of(message), stop_reason, out);
            }
        }
        self.calls_in(row, out);
    }

    fn calls_in(&mut self, row: &Row, out: &mut Outbox) {
        if let Some(subagent) = row.parent_tool_use_id {
            out.emit(AgentEvent::ToolProgressed { call: CallId::new(subagent) });
        }
        self.calls.read(&row.message, out);
    }

    fn system<'a>(&mut self, subtype: &str, line: &'a [u8], out: &mut Outbox) -> Option<Signal<'a>> {
        match subtype {
            "init" => {
                self.outcome = None;
                return parse(line).map(Signal::TurnStarted);
            }
            "status" => match parse::<System>(line)?.status {
                Some("requesting") => {
                    out.request(ProviderWait::Request);
                    return Some(Signal::Requesting);
                }
                Some("compacting") => out.request(ProviderWait::Compaction),
                _ => {}
            },
            "api_retry" => {
                self.cut_off(out);
                out.emit(AgentEvent::Retrying);
                let refused = failure::reason(parse::<System>(line)?.error_status, "") == Reason::Auth;
                self.key_refusals = if refused { self.key_refusals.saturating_add(1) } else { 0 };
                if self.key_refusals == REFUSALS_OF_A_BAD_KEY {
                    return Some(Signal::BadKey);
                }
            }
            "task_started" | "task_updated" | "task_notification" => self.calls.read_task(&parse(line)?, out),
            "session_state_changed" => {
                self.announces_idle = true;
                if parse::<System>(line)?.state == Some("idle") && !self.waits_for_background() {
                    return Some(self.outcome.take().map_or(Signal::Nothing, Signal::Settled));
                }
            }
            // `thinking_tokens` is among the rest: its counts are guessed from the length of the text.
            _ => {}
        }
        Some(Signal::Nothing)
    }

    fn result<'a>(&mut self, result: &TurnResult, out: &mut Outbox) -> Signal<'a> {
        self.cut_off(out);
        if let Some(models) = &result.model_usage_since_last_result {
            self.owes_subagent_usage = false;
            self.billing.settle(result.uuid.unwrap_or_default(), Statement::of(models), out);
        }
        self.calls.end_turn(out);
        let settlement = self.settlement(result);
        (self.failure, self.key_refusals) = (None, 0);
        if !self.announces_idle {
            return Signal::Settled(settlement);
        }
        self.outcome = Some(settlement);
        Signal::Nothing
    }

    /// A failed turn has the subtype `success`, so only `is_error` tells.
    fn settlement(&self, result: &TurnResult) -> Settlement {
        let reason = match result.terminal_reason {
            _ if self.key_refusals >= REFUSALS_OF_A_BAD_KEY => Reason::Auth,
            Some("aborted_tools" | "aborted_streaming") => return Settlement::Aborted,
            Some("completed") | None if !result.is_error => return outcome(result.stop_reason),
            Some("prompt_too_long" | "blocking_limit") => Reason::Context,
            Some("api_error" | "model_error" | "completed") | None => self.failure.unwrap_or_else(|| {
                failure::reason(result.api_error_status, &field::<String>(result.result).unwrap_or_default())
            }),
            Some(_) => self.failure.unwrap_or(Reason::Refused),
        };
        failure_or_limit(reason, self.limit_resets_at_secs)
    }
}
