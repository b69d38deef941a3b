//! Our side of Pi's RPC mode: the handshake, prompts, dialogs and abort.

use std::path::Path;

use serde_json::json;

use super::stream::{Signal, Stream};
use super::wire::{Dialog, Head, Reply, parse};
use crate::agents::{Adapter, Invocation, Launch, Notice, Outbox, Purpose, Reader};
use crate::evidence::{AgentEvent, Answer, MessageId, Reason, Session, Settlement, WaitKind};

const HELLO: &str = "hello";
const PROMPT: &str = "prompt";
const PROBE: &str = "probe";
const SAY: &str = "say-";
const EDIT_FLAGS: &str = "--no-session --no-tools --no-extensions --no-skills --no-prompt-templates \
    --no-context-files --no-approve --thinking off";

pub struct Rpc {
    launch: Launch,
    stream: Stream,
    stage: Stage,
    /// Held back until the first prompt is accepted, which they could otherwise overtake.
    unsent: Vec<(MessageId, String)>,
    unconfirmed: Vec<MessageId>,
    /// A run that settles while a message is on its way is not over unless Pi refuses the message.
    withheld: Option<Settlement>,
    dialogs: Vec<Dialog>,
}

enum Stage {
    /// The prompt waits for the reply that names the session.
    Greeting(String),
    Prompting,
    Prompted,
    /// Aborted, refused or not attested: no prompt goes out any more.
    Closed,
}

impl Rpc {
    pub fn new(launch: Launch) -> Self {
        Self {
            stream: Stream::new(launch.tests.clone()),
            launch,
            stage: Stage::Greeting(String::new()),
            unsent: Vec::new(),
            unconfirmed: Vec::new(),
            withheld: None,
            dialogs: Vec::new(),
        }
    }

    fn resumed(&self) -> Option<&Session> {
        match &self.launch.purpose {
            Purpose::Task { resume, .. } => resume.as_ref(),
            Purpose::Edit { .. } => None,
        }
    }

    fn reply(&mut self, reply: &Reply, out: &mut Outbox) {
        match reply.id.as_deref().unwrap_or_default() {
            HELLO => self.greeted(reply, out),
            PROBE => out.emit(AgentEvent::ProbeAnswered),
            PROMPT => match reply.refusal() {
                Some(reason) => self.close(AgentEvent::Settled(Settlement::Failed(reason)), out),
                None if matches!(self.stage, Stage::Prompting) => {
                    self.stage = Stage::Prompted;
                    for (id, text) in std::mem::take(&mut self.unsent) {
                        self.say(id, &text, out);
                    }
                }
                None => {}
            },
            id => {
                if let Some(at) = self.unconfirmed.iter().position(|sent| id == format!("{SAY}{sent}")) {
                    let delivered = reply.refusal().is_none();
                    out.notices.push(Notice::Delivery { id: self.unconfirmed.remove(at), delivered });
                    if let Some(settlement) = self.withheld.take().filter(|_| !delivered) {
                        self.settle(settlement, out);
                    }
                }
            }
        }
    }

    fn greeted(&mut self, reply: &Reply, out: &mut Outbox) {
        let Stage::Greeting(prompt) = &self.stage else { return };
        let Some((session, has_messages)) = reply.session() else {
            return self.close(AgentEvent::Settled(Settlement::Failed(Reason::Launch)), out);
        };
        // Pi silently opens an empty session when it cannot read the one it was given.
        match self.resumed() {
            Some(wanted) if *wanted == session && has_messages => out.emit(AgentEvent::Attested { same: true }),
            Some(_) => return self.close(AgentEvent::Attested { same: false }, out),
            None => out.emit(AgentEvent::SessionIdentified(session)),
        }
        send_prompt(PROMPT, prompt, out);
        self.stage = Stage::Prompting;
    }

    fn close(&mut self, why: AgentEvent, out: &mut Outbox) {
        self.stop_prompting(out);
        out.emit(why);
    }

    fn stop_prompting(&mut self, out: &mut Outbox) {
        self.stage = Stage::Closed;
        out.notices.extend(self.unsent.drain(..).map(|(id, _)| Notice::Delivery { id, delivered: false }));
    }

    fn settle(&mut self, settlement: Settlement, out: &mut Outbox) {
        if self.unconfirmed.is_empty() {
            out.emit(AgentEvent::Settled(settlement));
        } else {
            self.withheld = Some(settlement);
        }
    }

    fn ask(&mut self, dialog: Dialog, out: &mut Outbox) {
        let kind = match dialog.method.as_str() {
            "confirm" => WaitKind::Approval,
            "select" | "input" | "editor" => WaitKind::Question,
            _ => return,
        };
        if matches!(self.stage, Stage::Closed) {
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
            Some(Signal::RunStarted) if matches!(self.stage, Stage::Closed) => send_abort(out),
            Some(Signal::RunStarted | Signal::Nothing) => {}
            // Pi does not say when a dialog has timed out, but the turn could not end before it did.
            Some(Signal::TurnEnded) => self.withdraw_dialogs(|dialog| dialog.timeout.is_some(), out),
            Some(Signal::Settled(settlement)) => self.settle(settlement, out),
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
                let known = self.resumed().and_then(|session| session.file.clone());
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
        if let Stage::Greeting(waiting) = &mut self.stage {
            prompt.clone_into(waiting);
            out.send(&json!({"id": HELLO, "type": "get_state"}));
        }
    }

    fn say(&mut self, id: MessageId, text: &str, out: &mut Outbox) {
        match self.stage {
            Stage::Greeting(_) | Stage::Prompting => self.unsent.push((id, text.to_owned())),
            Stage::Prompted => {
                self.unconfirmed.push(id);
                send_prompt(&format!("{SAY}{id}"), text, out);
            }
            Stage::Closed => out.notices.push(Notice::Delivery { id, delivered: false }),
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
        if matches!(self.stage, Stage::Greeting(_)) {
            return self.close(AgentEvent::Settled(Settlement::Aborted), out);
        }
        self.stop_prompting(out);
        send_abort(out);
    }
}
