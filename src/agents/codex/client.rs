//! Our side of `codex app-server`: the handshake, turns, approvals and interrupts.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::approvals::Approval;
use super::stream::{Signal, Stream};
use super::thread;
use super::wire::{Head, Opened, Params, TurnError};
use crate::agents::deliveries::Deliveries;
use crate::agents::json::{field, parse};
use crate::agents::{Adapter, Invocation, Launch, Notice, Outbox, Reader};
use crate::evidence::{AgentEvent, Answer, MessageId, Reason, Settlement};

const HELLO: &str = "hello";
const OPEN: &str = "open";
const PROMPT: &str = "prompt";
const PROBE: &str = "probe";
const SAY: &str = "say-";
const METHOD_NOT_FOUND: i32 = -32601;

pub struct Client {
    launch: Launch,
    stream: Stream,
    deliveries: Deliveries,
    /// Waits for the reply that names the thread.
    prompt: Option<String>,
    /// The worktree as Codex spells it.
    cwd: Option<PathBuf>,
    approvals: Vec<Approval>,
}

impl Client {
    pub fn new(launch: Launch) -> Self {
        Self {
            stream: Stream::new(launch.tests.clone()),
            launch,
            deliveries: Deliveries::default(),
            prompt: None,
            cwd: None,
            approvals: Vec::new(),
        }
    }

    fn read(&mut self, line: &[u8], out: &mut Outbox) -> Option<()> {
        let head: Head = parse(line)?;
        match (head.method, head.id) {
            (Some(method), None) => self.notification(method, field(head.params)?, out)?,
            (Some(method), id) => self.request(field(id)?, method, field(head.params).unwrap_or_default(), out),
            (None, id) => self.reply(field(id)?, &head, out),
        }
        Some(())
    }

    fn notification(&mut self, method: &str, params: Params, out: &mut Outbox) -> Option<()> {
        if method == "serverRequest/resolved" {
            let request = self.take_approval(params.request_id?.get()).map(|approval| approval.id.to_string());
            out.notices.extend(request.map(|request| Notice::Withdrawn { request }));
            return Some(());
        }
        match self.stream.event(method, params, out)? {
            Signal::Nothing => {}
            // An abort that came before the turn had no id to name.
            Signal::TurnStarted if self.deliveries.is_closed() => self.interrupt(out),
            Signal::TurnStarted => {
                for (id, text) in self.deliveries.open() {
                    self.say(id, &text, out);
                }
            }
            Signal::PromptSaved => self.deliveries.prompt_taken(out),
            Signal::Settled(settlement) => {
                // Codex withdraws open requests only after the turn's end, when they would already count as waits.
                let open = self.approvals.drain(..);
                out.notices.extend(open.map(|approval| Notice::Withdrawn { request: approval.id.to_string() }));
                self.deliveries.settle(settlement, out);
            }
        }
        Some(())
    }

    fn reply(&mut self, id: &str, head: &Head, out: &mut Outbox) {
        match (id, field::<TurnError>(head.error)) {
            (PROBE, _) => out.emit(AgentEvent::ProbeAnswered),
            (HELLO | OPEN, _) if self.deliveries.is_closed() => {}
            (HELLO, None) => {
                out.send(&json!({"method": "initialized"}));
                let (method, params) = thread::opening(&self.launch);
                call(OPEN, method, params, out);
            }
            (OPEN, None) => self.opened(field(head.result), out),
            (OPEN, Some(_)) if self.launch.resumed().is_some() => {
                self.deliveries.give_up(AgentEvent::Attested { same: false }, out);
            }
            (HELLO | OPEN | PROMPT, Some(error)) => match error.reason() {
                Reason::Provider => self.fail(if id == PROMPT { Reason::Refused } else { Reason::Launch }, out),
                reason => self.fail(reason, out),
            },
            (_, error) => self.deliveries.enqueue(|sent| id == format!("{SAY}{sent}"), error.is_none(), out),
        }
    }

    fn opened(&mut self, opened: Option<Opened>, out: &mut Outbox) {
        let Some(opened) = opened.filter(|opened| opened.sandbox["type"] == thread::sandbox(&self.launch)) else {
            return self.fail(Reason::Launch, out);
        };
        let session = self.stream.open(&opened);
        self.cwd = opened.cwd;
        match self.launch.resumed() {
            Some(wanted) if wanted.id == session.id => out.emit(AgentEvent::Attested { same: true }),
            Some(_) => return self.deliveries.give_up(AgentEvent::Attested { same: false }, out),
            None => out.emit(AgentEvent::SessionIdentified(session)),
        }
        if let Some(prompt) = self.prompt.take() {
            self.send_prompt(PROMPT, &prompt, out);
        }
    }

    fn fail(&mut self, reason: Reason, out: &mut Outbox) {
        self.deliveries.give_up(AgentEvent::Settled(Settlement::Failed(reason)), out);
    }

    /// Codex steers with the text while a turn runs, and starts a turn with it otherwise.
    fn send_prompt(&self, id: &str, text: &str, out: &mut Outbox) {
        call(id, "turn/start", json!({"threadId": self.stream.root, "input": [{"type": "text", "text": text}]}), out);
    }

    fn request(&mut self, id: Value, method: &str, params: Value, out: &mut Outbox) {
        let Some(approval) = Approval::new(id.clone(), method, params) else {
            // Left without a reply, Codex would wait for ever.
            let error = json!({"code": METHOD_NOT_FOUND, "message": "Worktend does not support this."});
            return out.send(&json!({"id": id, "error": error}));
        };
        if self.deliveries.is_closed() || self.launch.is_edit() {
            return approval.reply(&Answer::Deny, out);
        }
        let in_worktree = approval.params["cwd"].as_str().map(Path::new) == self.cwd.as_deref();
        if in_worktree && approval.shell_line().is_some_and(|line| self.launch.allows(&line)) {
            return approval.reply(&Answer::Allow, out);
        }
        let patch = approval.params["itemId"].as_str().and_then(|item| self.stream.patches.get(item));
        let (kind, text) = approval.describe(patch.map_or(&[], Vec::as_slice));
        out.notices.push(Notice::Asked { request: id.to_string(), kind, text });
        self.approvals.push(approval);
    }

    fn take_approval(&mut self, request: &str) -> Option<Approval> {
        let id: Value = parse(request.as_bytes())?;
        self.approvals.extract_if(.., |approval| approval.id == id).next()
    }

    fn interrupt(&self, out: &mut Outbox) {
        let Stream { root, turn, .. } = &self.stream;
        call("interrupt", "turn/interrupt", json!({"threadId": root, "turnId": turn}), out);
        // An interrupt leaves the turn's commands running.
        call("clean", "thread/backgroundTerminals/clean", json!({"threadId": root}), out);
    }
}

fn call(id: &str, method: &str, params: Value, out: &mut Outbox) {
    out.send(&json!({"id": id, "method": method, "params": params}));
}

impl Reader for Client {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        if self.read(line, out).is_none() {
            out.skip_line();
        }
    }
}

impl Adapter for Client {
    fn invocation(&self) -> Invocation {
        Invocation { args: vec!["app-server".into()], ..Invocation::default() }
    }

    fn start(&mut self, prompt: &str, out: &mut Outbox) {
        self.prompt = Some(prompt.to_owned());
        let client = json!({"name": super::CLIENT_NAME, "version": env!("CARGO_PKG_VERSION")});
        // The turn's whole diff, which would come again after every patch.
        let capabilities = json!({"experimentalApi": true, "optOutNotificationMethods": ["turn/diff/updated"]});
        call(HELLO, "initialize", json!({"clientInfo": client, "capabilities": capabilities}), out);
    }

    fn say(&mut self, id: MessageId, text: &str, out: &mut Outbox) {
        if self.deliveries.admit(id, text, out) {
            self.send_prompt(&format!("{SAY}{id}"), text, out);
        }
    }

    fn answer(&mut self, request: &str, answer: &Answer, out: &mut Outbox) {
        if let Some(approval) = self.take_approval(request) {
            approval.reply(answer, out);
        }
    }

    fn probe(&mut self, out: &mut Outbox) {
        call(PROBE, "thread/loaded/list", json!({}), out);
    }

    fn abort(&mut self, out: &mut Outbox) {
        self.deliveries.close(out);
        match self.stream.turn {
            Some(_) => self.interrupt(out),
            None => out.emit(AgentEvent::Settled(Settlement::Aborted)),
        }
    }
}
