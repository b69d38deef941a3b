//! Plays the host in the adapters' tests.

use serde_json::Value;

use super::{ASK_COMMAND, Adapter, Agent, AnswerPart, Launch, Lines, Notice, Outbox, Purpose, Reader};
use crate::evidence::{AgentEvent, Receipt, ReceiptKey, SafeText, Session, Settlement, Tokens};

pub const VERIFY: &str = "sh verify.sh";

macro_rules! recording {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/", $name, ".jsonl"))
    };
}
pub(super) use recording;

pub fn read(mut reader: Box<dyn Reader>, text: &str) -> Outbox {
    let mut out = Outbox::default();
    Lines::default().feed(format!("{text}\n").as_bytes(), &mut *reader, &mut out);
    out
}

pub fn session(id: &str) -> Option<Session> {
    Some(Session { id: SafeText::new(id), file: None })
}

impl Outbox {
    pub fn receipts(&self) -> impl Iterator<Item = &Receipt> {
        self.events.iter().filter_map(|event| if let AgentEvent::Receipt(it) = event { Some(it) } else { None })
    }

    pub fn keyed_tokens(&self) -> Vec<(ReceiptKey, Tokens)> {
        self.receipts().filter(|it| it.tokens.total() > 0).map(|it| (it.key, it.tokens)).collect()
    }

    pub fn settlements(&self) -> Vec<Settlement> {
        let settled = |event: &AgentEvent| if let AgentEvent::Settled(it) = event { Some(*it) } else { None };
        self.events.iter().filter_map(settled).collect()
    }

    /// The text that was not discarded.
    pub fn kept_text(&self) -> String {
        let (mut text, mut ended) = (String::new(), 0);
        for part in &self.answer {
            match part {
                AnswerPart::Text(more) => text.push_str(more),
                AnswerPart::End => ended = text.len(),
                AnswerPart::Discard => text.truncate(ended),
            }
        }
        text
    }

    pub fn asked(&self) -> Vec<&str> {
        self.notices
            .iter()
            .filter_map(|it| if let Notice::Asked { text, .. } = it { Some(&**text) } else { None })
            .collect()
    }
}

pub struct Host {
    pub adapter: Box<dyn Adapter>,
    pub out: Outbox,
}

impl Host {
    pub fn start(agent: &Agent, resume: Option<Session>) -> Self {
        Self::prompt(agent, resume, "the prompt")
    }

    /// Starts a task in the worktree `/repo`.
    pub fn prompt(agent: &Agent, resume: Option<Session>, prompt: &str) -> Self {
        let allowed_commands = vec![VERIFY.into(), ASK_COMMAND.into()];
        let purpose = Purpose::Task { resume, briefing: "briefing".into(), allowed_commands, mailbox: "/mail".into() };
        let (cwd, folder, unique) = ("/repo".into(), "/state".into(), "unique".into());
        let adapter = (agent.adapter)(Launch { purpose, model: None, cwd, folder, unique, tests: Default::default() });
        let mut host = Self { adapter, out: Outbox::default() };
        host.adapter.start(prompt, &mut host.out);
        host
    }

    pub fn hear(&mut self, line: Value) {
        self.play(&line.to_string());
    }

    pub fn play(&mut self, lines: &str) {
        for line in lines.lines() {
            self.adapter.line(line.as_bytes(), &mut self.out);
        }
    }

    /// The value at a JSON pointer in each line that has one, of those sent since the last call.
    pub fn sent(&mut self, pointer: &str) -> Vec<Value> {
        let stdin = std::mem::take(&mut self.out.stdin);
        let lines = serde_json::Deserializer::from_slice(&stdin).into_iter::<Value>();
        lines.filter_map(|line| line.unwrap().pointer(pointer).cloned()).collect()
    }
}
