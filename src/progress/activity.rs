use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::turn::per_second;
use super::{Phase, Turn};
use crate::evidence::{
    AgentEvent, CallId, Known, Moment, ProviderWait, ResponseEnd, SafeText, ToolCall, ToolClass, codes,
};

/// Past this many open calls the oldest is forgotten, so that the projection stays small.
const MAX_OPEN_CALLS: usize = 64;

codes! {
    /// The kinds of meaningful progress.
    Progress {
        RequestStarted = "request-started",
        Reasoning = "reasoning",
        Text = "text",
        Arguments = "tool-arguments",
        ResponseEnded = "response-ended",
        WriteIntended = "write-intended",
        ToolStarted = "tool-started",
        ToolProgressed = "tool-progress",
        ToolFinished = "tool-finished",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Response {
    Awaited(Known<ProviderWait>),
    Thinking,
    Generating,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenCall {
    pub tool: ToolCall,
    pub since: Moment,
    /// False while the model is still producing the call's arguments.
    pub started: bool,
    pub progress: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClosedCall {
    pub tool: ToolCall,
    pub elapsed_ms: u64,
    pub progress: u64,
    pub end: CallEnd,
}

codes! {
    CallEnd {
        Succeeded = "succeeded",
        Failed = "failed",
        /// The call was closed with no receipt.
        EffectUnknown = "effect unknown",
    }
}

/// What the current agent process has open. Nothing of it is carried over an epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    pub response: Option<Response>,
    /// Oldest first.
    pub calls: Vec<OpenCall>,
    pub last_call: Option<ClosedCall>,
    pub turn: Turn,
    /// The last finished response's output count and duration in milliseconds.
    last_response: Option<(u64, u64)>,
    requested: Option<Moment>,
}

impl Activity {
    /// The call that gives the phase its label. A background job yields to everything else.
    pub fn leading_call(&self) -> Option<&OpenCall> {
        let foreground = self.calls.iter().rfind(|open| open.tool.class != ToolClass::Background);
        foreground.or_else(|| self.calls.last().filter(|_| self.response.is_none()))
    }

    pub fn phase(&self) -> Phase {
        match (self.leading_call().map(|open| open.tool.class), self.response) {
            (Some(ToolClass::Write), _) => Phase::Writing,
            (Some(ToolClass::Test), _) => Phase::Testing,
            (Some(_), _) => Phase::Tool,
            (None, Some(Response::Awaited(_))) => Phase::WaitingProvider,
            (None, Some(Response::Thinking)) => Phase::Thinking,
            (None, Some(Response::Generating)) => Phase::Generating,
            (None, None) => Phase::Unknown,
        }
    }

    /// The last finished response's reported output over its duration.
    pub fn last_average_per_sec(&self) -> Known<f64> {
        self.last_response.map_or(Known::Unknown, |(output, ms)| per_second(output, Duration::from_millis(ms)))
    }

    /// Returns the kind of meaningful progress that the event is, if it is any.
    pub(super) fn apply(&mut self, event: &AgentEvent, at: Moment) -> Option<Progress> {
        match event {
            AgentEvent::RequestStarted { reason } => {
                self.await_response(*reason, at);
                Some(Progress::RequestStarted)
            }
            AgentEvent::Retrying => {
                self.await_response(Known::Is(ProviderWait::Retry), at);
                None
            }
            AgentEvent::Reasoning => Some(self.stream(Response::Thinking, 0, at, Progress::Reasoning)),
            AgentEvent::Text { chars } => Some(self.stream(Response::Generating, *chars, at, Progress::Text)),
            AgentEvent::Arguments { chars } => Some(self.stream(Response::Generating, *chars, at, Progress::Arguments)),
            AgentEvent::TokenSample { output, thinking } if self.response.is_some() => {
                self.turn.output = output.or(self.turn.output);
                self.turn.thinking = thinking.or(self.turn.thinking);
                self.turn.sample(output.get()?, at);
                None
            }
            AgentEvent::ResponseEnded(end) => {
                self.end_response(end, at);
                Some(Progress::ResponseEnded)
            }
            AgentEvent::WriteIntended { call, name } => self.intend_write(call, name, at),
            AgentEvent::ToolStarted(tool) => self.start_call(tool, at),
            AgentEvent::ToolProgressed { call } => {
                self.calls.iter_mut().find(|open| open.tool.call == *call)?.progress += 1;
                Some(Progress::ToolProgressed)
            }
            AgentEvent::ToolFinished { call, failed } => {
                let index = self.position(call)?;
                self.close_call(index, if *failed { CallEnd::Failed } else { CallEnd::Succeeded }, at);
                Some(Progress::ToolFinished)
            }
            AgentEvent::TurnEnded => {
                self.close_all_but(|class| matches!(class, ToolClass::Subagent | ToolClass::Background), at);
                None
            }
            AgentEvent::Settled(_) => {
                self.close_all_but(|_| false, at);
                None
            }
            _ => None,
        }
    }

    /// Starts afresh for a new epoch, keeping only the record of a call that was cut off.
    pub(super) fn abandon(&mut self, at: Moment) {
        self.close_all_but(|_| false, at);
        *self = Self { last_call: self.last_call.take(), ..Self::default() };
    }

    fn await_response(&mut self, reason: Known<ProviderWait>, at: Moment) {
        self.calls.retain(|open| open.started);
        (self.response, self.requested, self.turn) = (Some(Response::Awaited(reason)), Some(at), Turn::default());
    }

    fn stream(&mut self, response: Response, chars: u64, at: Moment, kind: Progress) -> Progress {
        // Some agents mark no request, so first content begins the turn.
        if self.response.replace(response).is_none() {
            self.turn = Turn::default();
        }
        self.turn.chars = self.turn.chars.saturating_add(chars);
        self.turn.last_output_activity = Known::Is(at);
        kind
    }

    fn end_response(&mut self, end: &ResponseEnd, at: Moment) {
        self.response = None;
        self.turn.stop_sampling();
        self.turn.output = end.output.or(self.turn.output);
        self.turn.thinking = end.thinking.or(self.turn.thinking);
        let measured = self.requested.take().map(|requested| at.since(requested).as_millis() as u64);
        if end.cut_off {
            self.calls.retain(|open| open.started);
        } else {
            self.last_response = end.output.get().zip(end.duration_ms.get().or(measured));
        }
    }

    fn intend_write(&mut self, call: &CallId, name: &SafeText, at: Moment) -> Option<Progress> {
        if self.position(call).is_some() {
            return None;
        }
        let (call, name) = (call.clone(), name.clone());
        self.open_call(ToolCall { call, name, class: ToolClass::Write, path: None, timeout_secs: None }, false, at);
        Some(self.stream(Response::Generating, 0, at, Progress::WriteIntended))
    }

    fn start_call(&mut self, tool: &ToolCall, at: Moment) -> Option<Progress> {
        if let Some(index) = self.position(&tool.call) {
            if self.calls[index].started {
                // A repeat is no progress, but it may tell that the call has moved to the background.
                self.calls[index].tool.class = tool.class;
                return None;
            }
            self.calls.remove(index);
        }
        // A call is content: the provider has answered, even if nothing was streamed.
        self.response.take_if(|response| matches!(response, Response::Awaited(_)));
        self.open_call(tool.clone(), true, at);
        Some(Progress::ToolStarted)
    }

    fn open_call(&mut self, tool: ToolCall, started: bool, since: Moment) {
        if self.calls.len() == MAX_OPEN_CALLS {
            self.calls.remove(0);
        }
        self.calls.push(OpenCall { tool, since, started, progress: 0 });
    }

    fn close_call(&mut self, index: usize, end: CallEnd, at: Moment) {
        let OpenCall { tool, since, started, progress } = self.calls.remove(index);
        if started {
            self.last_call = Some(ClosedCall { tool, elapsed_ms: at.since(since).as_millis() as u64, progress, end });
        }
    }

    fn close_all_but(&mut self, stays: impl Fn(ToolClass) -> bool, at: Moment) {
        self.response = None;
        self.turn.stop_sampling();
        while let Some(index) = self.calls.iter().position(|open| !stays(open.tool.class)) {
            self.close_call(index, CallEnd::EffectUnknown, at);
        }
    }

    fn position(&self, call: &CallId) -> Option<usize> {
        self.calls.iter().position(|open| open.tool.call == *call)
    }
}
