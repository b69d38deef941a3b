//! Our side of Pi's RPC mode: the handshake, prompts, dialogs and abort.

use std::path::Path;

use serde_json::json;

use super::stream::{Signal, Stream};
use super::wire::{Dialog, Head, Reply};
use crate::agents::deliveries::Deliveries;
use crate::agents::json::parse;
use crate::agents::{Adapter, Invocation, Launch, Notice, Outbox, Purpose, Reader};
use crate::evidence::{AgentEvent, Answer, MessageId, Reason, Settlement, WaitKind};

const HELLO: &str = "hello";
const PROMPT: &str = "prompt";
const PROBE: &str = "probe";
const SAY: &str = "say-";
const EDIT_FLAGS: &str = "--no-session --no-tools --no-extensions --no-skills --no-prompt-templates \
    --no-context-files --no-approve --thinking off";

pub struct Rpc {
    launch: Launch,
    stream: Stream,
    deliveries: Deliveries,
    /// Waits for the reply that names the session.
    prompt: Option<String>,
    dialogs: Vec<Dialog>,
}

impl Rpc {
    pub fn new(launch: Launch) -> Self {
        Self {
            stream: Stream::new(launch.tests.clone()),
            launch,
            deliveries: Deliveries::default(),
            prompt: None,
            dialogs: Vec::new(),
        }
    }

    fn reply(&mut self, reply: &Reply, out: &mut Outbox) {
        match reply.id.as_deref().unwrap_or_default() {
            HELLO => self.greeted(reply, out),
            PROBE => out.emit(AgentEvent::ProbeAnswered),
            PROMPT => match reply.refusal() {
                Some(reason) => self.deliveries.give_up(AgentEvent::Settled(Settlement::Failed(reason)), out),
                None => {
                    for (id, text) in self.deliveries.open() {
                        self.say(id, &text, out);
                    }
                }
            },
            id => self.deliveries.enqueue(|sent| id == format!("{SAY}{sent}"), reply.refusal().is_none(), out),
        }
    }

    fn greeted(&mut self, reply: &Reply, out: &mut Outbox) {
        let Some(prompt) = self.prompt.take() else { return };
        let Some((session, has_messages)) = reply.session() else {
            return self.deliveries.give_up(AgentEvent::Settled(Settlement::Failed(Reason::Launch)), out);
        };
        // Pi silently opens an empty session when it cannot read the one it was given.
        match self.launch.resumed() {
            Some(wanted) if *wanted == session && has_messages => out.emit(AgentEvent::Attested { same: true }),
            Some(_) => return self.deliveries.give_up(AgentEvent::Attested { same: false }, out),
            None => out.emit(AgentEvent::SessionIdentified(session)),
        }
        send_prompt(PROMPT, &prompt, out);
    }

    fn ask(&mut self, dialog: Dialog, out: &mut Outbox) {
        let kind = match dialog.method.as_str() {
            "confirm" => WaitKind::Approval,
            "select" | "input" | "editor" => WaitKind::Question,
            _ => return,
        };
        if self.deliveries.is_closed() {
            return cancel_dialog(&dialog, out);
        }
        let parts = [&dialog.title, &dialog.message, &dialog.prefill].into_iter().flatten().chain(&dialog.options);
        let text = parts.map(String::as_str).collect::<Vec<_>>().join("\n");
        out.notices.push(Notice::Asked { request: dialog.id.clone(), kind, text });
        self.dialogs.push(dialog);
    }

    fn withdraw_dialogs(&mut self, which: fn(&mut Dialog) -> bool, out: &mut Outbox) {
        for dialog in self.dialogs.extract_if(.., which) {
            cancel_dialog(&dialog, out);
            out.notices.push(Notice::Withdrawn { request: dialog.id });
        }
    }
}

/// `--append-system-prompt` would displace the user's own APPEND_SYSTEM.md.
fn briefing_extension(briefing: &str) -> String {
    let add = format!("event.systemPromptOptions.sections.worktend = {}", json!(briefing));
    format!("export default (pi) => pi.on('before_agent_start', (event) => {{ {add} }});\n")
}

/// Pi steers with the text while a run is active, and starts a run with it otherwise.
fn send_prompt(id: &str, text: &str, out: &mut Outbox) {
    // A leading slash would name a command, a skill or a template.
    let guard = if text.starts_with('/') { " " } else { "" };
    out.send(&json!({"id": id, "type": "prompt", "message": format!("{guard}{text}"), "streamingBehavior": "steer"}));
}

fn cancel_dialog(dialog: &Dialog, out: &mut Outbox) {
    out.send(&json!({"type": "extension_ui_response", "id": dialog.id, "cancelled": true}));
}

fn send_abort(out: &mut Outbox) {
    // Queued messages outlive an abort.
    out.send(&json!({"type": "clear_queue"}));
    out.send(&json!({"type": "abort"}));
}

impl Reader for Rpc {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        match parse::<Head>(line).and_then(|head| self.stream.event(&head, line, out)) {
            None => out.skip_line(),
            // An abort that arrives before the run has started reports success and is lost.
            Some(Signal::RunStarted) if self.deliveries.is_closed() => send_abort(out),
            Some(Signal::RunStarted | Signal::Nothing) => {}
            // Pi does not say when a dialog has timed out, but the turn could not end before it did.
            Some(Signal::TurnEnded) => self.withdraw_dialogs(|dialog| dialog.timeout.is_some(), out),
            Some(Signal::Settled(settlement)) => self.deliveries.settle(settlement, out),
            Some(Signal::PromptSaved) => self.deliveries.prompt_taken(out),
            Some(Signal::Reply(reply)) => self.reply(&reply, out),
            Some(Signal::Dialog(dialog)) => self.ask(dialog, out),
        }
    }
}

impl Adapter for Rpc {
    fn invocation(&self) -> Invocation {
        let Launch { purpose, model, folder, unique, .. } = &self.launch;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut args: Vec<String> = vec!["--offline".into(), "--mode".into(), "rpc".into()];
        args.extend(model.iter().flat_map(|model| ["--model".into(), model.clone()]));
        let file = match purpose {
            Purpose::Task { briefing, .. } => {
                let known = self.launch.resumed().and_then(|session| session.file.clone());
                let session = known.unwrap_or_else(|| folder.join(format!("{unique}.jsonl")));
                let extension = folder.join("briefing.mjs");
                args.extend(["--session".into(), text(&session), "--extension".into(), text(&extension)]);
                (extension, briefing_extension(briefing))
            }
            Purpose::Edit { system_prompt } => {
                // As an argument, text that happens to name a file would be replaced by that file.
                let file = folder.join(format!("{unique}.system.md"));
                args.extend(EDIT_FLAGS.split(' ').map(String::from).chain(["--system-prompt".into(), text(&file)]));
                // The user's APPEND_SYSTEM.md is meant for conversations, and would shape the replacement.
                args.extend(["--append-system-prompt".into(), String::new()]);
                (file, system_prompt.clone())
            }
        };
        Invocation { args, env: Vec::new(), files: vec![file] }
    }

    fn start(&mut self, prompt: &str, out: &mut Outbox) {
        if !self.deliveries.is_closed() {
            self.prompt = Some(prompt.to_owned());
            out.send(&json!({"id": HELLO, "type": "get_state"}));
        }
    }

    fn say(&mut self, id: MessageId, text: &str, out: &mut Outbox) {
        if self.deliveries.admit(id, text, out) {
            send_prompt(&format!("{SAY}{id}"), text, out);
        }
    }

    fn answer(&mut self, request: &str, answer: &Answer, out: &mut Outbox) {
        let Some(dialog) = self.dialogs.extract_if(.., |dialog| dialog.id == request).next() else { return };
        let (key, value) = match (dialog.method.as_str(), answer) {
            ("confirm", _) => ("confirmed", json!(matches!(answer, Answer::Allow | Answer::AllowAgain))),
            (_, Answer::Text(text)) => ("value", json!(text)),
            _ => return cancel_dialog(&dialog, out),
        };
        out.send(&json!({"type": "extension_ui_response", "id": request, key: value}));
    }

    fn probe(&mut self, out: &mut Outbox) {
        out.send(&json!({"id": PROBE, "type": "get_state"}));
    }

    fn abort(&mut self, out: &mut Outbox) {
        // An abort hangs while a dialog is open.
        self.withdraw_dialogs(|_| true, out);
        self.deliveries.close(out);
        match self.prompt.take() {
            Some(_) => out.emit(AgentEvent::Settled(Settlement::Aborted)),
            None => send_abort(out),
        }
    }
}
