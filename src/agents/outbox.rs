use crate::evidence::{AgentEvent, Known, MessageId, ProviderWait, ResponseEnd, WaitKind};

/// What an adapter produced since its host last emptied this.
#[derive(Debug, Default)]
pub struct Outbox {
    pub events: Vec<AgentEvent>,
    /// The visible answer. It goes to Output and never into an event.
    pub answer: Vec<AnswerPart>,
    pub notices: Vec<Notice>,
    /// Bytes for the agent's stdin.
    pub stdin: Vec<u8>,
    /// The agent reads until its stdin closes.
    pub close_stdin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnswerPart {
    Text(String),
    /// The response's text is complete.
    End,
    /// The response failed: the text since the last `End` is void, and a retry starts again.
    Discard,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The agent is blocked on its user. `text` is the whole of what is asked or to be approved.
    Asked {
        request: String,
        kind: WaitKind,
        text: String,
    },
    Withdrawn {
        request: String,
    },
    Delivery {
        id: MessageId,
        delivered: bool,
    },
}

impl Outbox {
    /// Adds an event. A run of like deltas becomes one, so a batch stays small however fast they come.
    pub fn emit(&mut self, event: AgentEvent) {
        use AgentEvent::{Arguments, Reasoning, Skipped, Text, TokenSample};
        // A sample between two deltas does not end their run; only the newest sample matters.
        let sampled = matches!(self.events.last(), Some(TokenSample { .. }));
        let skip = usize::from(sampled && matches!(event, Text { .. } | Arguments { .. } | Reasoning));
        match (self.events.iter_mut().rev().nth(skip), &event) {
            (Some(Text { chars: sum }), Text { chars: more })
            | (Some(Arguments { chars: sum }), Arguments { chars: more })
            | (Some(Skipped { lines: sum }), Skipped { lines: more }) => *sum += more,
            (Some(Reasoning), Reasoning) => {}
            (Some(last @ TokenSample { .. }), TokenSample { .. }) => *last = event,
            _ => self.events.push(event),
        }
    }

    /// A delta of the visible answer.
    pub fn text(&mut self, delta: &str) {
        if delta.is_empty() {
            return;
        }
        self.emit(AgentEvent::Text { chars: delta.chars().count() as u64 });
        match self.answer.last_mut() {
            Some(AnswerPart::Text(text)) => text.push_str(delta),
            _ => self.answer.push(AnswerPart::Text(delta.to_owned())),
        }
    }

    /// A new provider request, as opposed to a retry.
    pub fn request(&mut self, reason: ProviderWait) {
        self.emit(AgentEvent::RequestStarted { reason: Known::Is(reason) });
    }

    /// Ends a response that failed or was aborted, and voids its text.
    pub fn cut_off(&mut self) {
        self.answer.push(AnswerPart::Discard);
        self.emit(AgentEvent::ResponseEnded(ResponseEnd { cut_off: true, ..ResponseEnd::default() }));
    }

    pub fn skip_line(&mut self) {
        self.emit(AgentEvent::Skipped { lines: 1 });
    }

    /// Queues one JSON line for the agent.
    pub fn send(&mut self, message: &serde_json::Value) {
        self.stdin.extend_from_slice(message.to_string().as_bytes());
        self.stdin.push(b'\n');
    }
}
