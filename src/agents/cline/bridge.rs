//! Our side of `bridge.mjs`: opening the session, prompts and abort.

use std::path::PathBuf;

use serde_json::json;

use super::BRIDGE;
use super::stream::{Signal, Stream};
use super::wire::Line;
use crate::agents::deliveries::Deliveries;
use crate::agents::json::parse;
use crate::agents::{Adapter, Invocation, Launch, Outbox, Purpose, Reader};
use crate::evidence::{AgentEvent, Answer, MessageId, Reason, SafeText, Session, Settlement};

const PROMPT: &str = "prompt";

pub struct Bridge {
    launch: Launch,
    stream: Stream,
    deliveries: Deliveries,
    /// Waits for the line that names the session.
    prompt: Option<String>,
    running: bool,
}

impl Bridge {
    pub fn new(launch: Launch) -> Self {
        let stream = Stream::new(launch.tests.clone());
        Self { launch, stream, deliveries: Deliveries::default(), prompt: None, running: false }
    }

    fn session_file(&self) -> PathBuf {
        let known = self.launch.resumed().and_then(|session| session.file.clone());
        known.unwrap_or_else(|| self.launch.folder.join(format!("{}.jsonl", self.launch.unique)))
    }

    fn read(&mut self, line: &[u8], out: &mut Outbox) -> Option<()> {
        let line: Line = parse(line)?;
        match self.stream.event(&line, out)? {
            Signal::Nothing => {}
            Signal::PromptSaved => self.deliveries.prompt_saved(out),
            Signal::Settled(settlement) => {
                self.running = false;
                self.deliveries.settle(settlement, out);
            }
            Signal::Bridge => self.own_line(&line, out),
        }
        Some(())
    }

    fn own_line(&mut self, line: &Line, out: &mut Outbox) {
        match line.kind {
            "alive" => out.emit(AgentEvent::ProbeAnswered),
            "accepted" | "dropped" => {
                let accepted = line.kind == "accepted";
                self.running |= accepted;
                self.deliveries.confirm(|sent| line.id == Some(&sent.to_string()), accepted, out);
            }
            _ if self.deliveries.is_closed() => {}
            "session" => self.opened(line, out),
            _ => self.deliveries.give_up(AgentEvent::Settled(Settlement::Failed(Reason::Launch)), out),
        }
    }

    /// The SDK takes any id that it is given, so the proof is the file's own header and its messages.
    fn opened(&mut self, line: &Line, out: &mut Outbox) {
        match self.launch.resumed() {
            Some(wanted) if line.id == Some(wanted.id.as_str()) && line.messages > Some(0) => {
                out.emit(AgentEvent::Attested { same: true });
            }
            Some(_) => return self.deliveries.give_up(AgentEvent::Attested { same: false }, out),
            None => {
                let file = (!self.launch.is_edit()).then(|| self.session_file());
                out.emit(AgentEvent::SessionIdentified(Session { id: SafeText::label(&self.launch.unique), file }));
            }
        }
        if let Some(prompt) = self.prompt.take() {
            self.running = true;
            send_prompt(PROMPT, &prompt, out);
        }
        for (id, text) in self.deliveries.open() {
            self.say(id, &text, out);
        }
    }
}

/// The bridge steers with the text while a run is active, and starts a run with it otherwise.
fn send_prompt(id: &str, text: &str, out: &mut Outbox) {
    out.send(&json!({"type": "prompt", "id": id, "text": text}));
}

impl Reader for Bridge {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        if self.read(line, out).is_none() {
            out.skip_line();
        }
    }
}

impl Adapter for Bridge {
    fn invocation(&self) -> Invocation {
        let script = self.launch.folder.join(format!("{}.bridge.mjs", self.launch.unique));
        Invocation {
            args: vec![script.to_string_lossy().into_owned()],
            env: vec![("CLINE_TELEMETRY_DISABLED".into(), "1".into())],
            files: vec![(script, BRIDGE.to_owned())],
        }
    }

    fn start(&mut self, prompt: &str, out: &mut Outbox) {
        self.prompt = Some(prompt.to_owned());
        let Launch { purpose, model, unique, .. } = &self.launch;
        out.send(&match purpose {
            Purpose::Task { resume, briefing, .. } => {
                let file = self.session_file();
                let session = json!({"id": unique, "file": file.to_string_lossy(), "resume": resume.is_some()});
                json!({"type": "open", "model": model, "session": session, "briefing": briefing})
            }
            Purpose::Edit { system_prompt } => json!({"type": "open", "model": model, "systemPrompt": system_prompt}),
        });
    }

    fn say(&mut self, id: MessageId, text: &str, out: &mut Outbox) {
        if self.deliveries.admit(id, text, out) {
            send_prompt(&id.to_string(), text, out);
        }
    }

    /// Cline's tools run without asking, so no request is ever open.
    fn answer(&mut self, _: &str, _: &Answer, _: &mut Outbox) {}

    fn probe(&mut self, out: &mut Outbox) {
        out.send(&json!({"type": "probe"}));
    }

    fn abort(&mut self, out: &mut Outbox) {
        self.deliveries.close(out);
        out.send(&json!({"type": "abort"}));
        if !self.running {
            out.emit(AgentEvent::Settled(Settlement::Aborted));
        }
    }
}
