//! Our side of Claude Code's stdin: prompts, attestation, approvals and interrupts.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::billing::Statement;
use super::invocation::invocation;
use super::stream::{Signal, Stream};
use super::wire::{ControlRequest, ControlResponse, Head, Lifecycle, RunningTotals, System};
use crate::agents::deliveries::Deliveries;
use crate::agents::json::parse;
use crate::agents::{Adapter, Invocation, Launch, Notice, Outbox, Reader, named_session, requests};
use crate::evidence::{AgentEvent, Answer, MessageId, Reason, Settlement, WaitKind};

const PROBE: &str = "probe";
const COST: &str = "cost";
const QUESTION_TOOL: &str = "AskUserQuestion";

pub struct Control {
    launch: Launch,
    stream: Stream,
    deliveries: Deliveries,
    prompted: bool,
    identified: bool,
    /// Only with an API key is the running cost real money, and asking for it free of network requests.
    asks_for_cost: bool,
    /// The session's totals when this process began.
    inherited: Option<Statement>,
    approvals: Vec<ControlRequest>,
}

impl Control {
    pub fn new(launch: Launch) -> Self {
        Self {
            stream: Stream::new(launch.tests.clone()),
            launch,
            deliveries: Deliveries::default(),
            prompted: false,
            identified: false,
            asks_for_cost: false,
            inherited: None,
            approvals: Vec::new(),
        }
    }

    fn read(&mut self, line: &[u8], out: &mut Outbox) -> Option<()> {
        let head: Head = parse(line)?;
        match self.stream.event(&head, line, out)? {
            Signal::Nothing => {}
            Signal::TurnStarted(init) => self.turn_started(&init, out),
            // An interrupt that overtakes its prompt is lost.
            Signal::Requesting if self.deliveries.is_closed() => interrupt(out),
            Signal::Requesting => self.deliveries.prompt_saved(out),
            Signal::ResponseEnded => self.ask_for_cost(out),
            Signal::BadKey => interrupt(out),
            Signal::Settled(settlement) => self.settled(settlement, out),
            Signal::Control => self.control(head.kind, line, out)?,
        }
        Some(())
    }

    fn control(&mut self, kind: &str, line: &[u8], out: &mut Outbox) -> Option<()> {
        match kind {
            "control_request" => self.request(parse(line)?, out),
            "control_response" => self.reply(&parse::<ControlResponse>(line)?.response, out),
            "control_cancel_request" => {
                let request = self.take_approval(&parse::<ControlRequest>(line)?.request_id).map(|it| it.request_id);
                out.notices.extend(request.map(|request| Notice::Withdrawn { request }));
            }
            _ => {
                let Lifecycle { command_uuid, state } = parse(line)?;
                if state != "queued" {
                    let is_meant = |id| message_uuid(&self.launch, id) == command_uuid;
                    self.deliveries.confirm(is_meant, matches!(state, "started" | "completed"), out);
                }
            }
        }
        Some(())
    }

    /// Names or attests the session, once. False if the prompt must not go on to the model.
    fn identify(&mut self, id: &str, cwd: &Path, file: Option<PathBuf>, out: &mut Outbox) -> bool {
        if !std::mem::replace(&mut self.identified, true) {
            // A resume works from any folder. The last name tells worktrees apart, with links resolved or not.
            let in_place = cwd.file_name() == self.launch.cwd.file_name();
            match self.launch.resumed() {
                Some(wanted) if wanted.id.as_str() == id && in_place => out.emit(AgentEvent::Attested { same: true }),
                Some(_) => self.deliveries.give_up(AgentEvent::Attested { same: false }, out),
                None => out.emit(AgentEvent::SessionIdentified(named_session(id, file))),
            }
        }
        !self.deliveries.is_closed()
    }

    fn turn_started(&mut self, init: &System, out: &mut Outbox) {
        // Without the prompt hook, as in an edit turn, this is the first word of the session.
        self.identify(init.session_id.unwrap_or_default(), init.cwd.as_deref().unwrap_or(Path::new("")), None, out);
        for (id, text) in self.deliveries.open() {
            self.say(id, &text, out);
        }
        if self.inherited.is_none() {
            let has_key = init.api_key_source.as_ref().is_some_and(|source| source != "none");
            self.asks_for_cost = has_key && !self.launch.is_edit();
            self.ask_for_cost(out);
        }
    }

    fn ask_for_cost(&self, out: &mut Outbox) {
        if self.asks_for_cost {
            send_request(COST, json!({"subtype": "get_usage", "skip_behaviors": true}), out);
        }
    }

    fn reply(&mut self, reply: &Value, out: &mut Outbox) {
        if reply["request_id"] == PROBE {
            out.emit(AgentEvent::ProbeAnswered);
        } else if reply["request_id"] == COST
            && let Ok(totals) = RunningTotals::deserialize(&reply["response"]["session"])
        {
            let totals = Statement::of(&totals.model_usage);
            let so_far = totals.since(self.inherited.get_or_insert_with(|| totals.clone()));
            self.stream.billing.interim(&so_far, out);
        }
    }

    fn settled(&mut self, settlement: Settlement, out: &mut Outbox) {
        // An unknown session gets an error `result` that echoes the id, and no `init`.
        if !self.identified && !self.deliveries.is_closed() && self.launch.resumed().is_some() {
            return self.deliveries.give_up(AgentEvent::Attested { same: false }, out);
        }
        // Claude Code carries a cut-off answer on in a second response, and an edit cannot trust that seam.
        let pieced = self.launch.is_edit() && self.stream.was_truncated && settlement != Settlement::Aborted;
        self.deliveries.settle(if pieced { Settlement::Failed(Reason::Truncated) } else { settlement }, out);
    }

    fn request(&mut self, asked: ControlRequest, out: &mut Outbox) {
        let input = &asked.request["input"];
        match asked.request["subtype"].as_str() {
            Some("can_use_tool") => self.ask(asked, out),
            Some("hook_callback") => {
                let text = |name| input[name].as_str();
                let (id, cwd) = (text("session_id").unwrap_or_default(), text("cwd").unwrap_or_default());
                let goes_on = self.identify(id, Path::new(cwd), text("transcript_path").map(PathBuf::from), out);
                let verdict = if goes_on { json!({}) } else { json!({"decision": "block", "reason": "Stopped."}) };
                send_response(&asked.request_id, verdict, out);
            }
            // Left without a reply, Claude Code would wait for ever.
            _ => out.send(&json!({"type": "control_response", "response":
                {"subtype": "error", "request_id": asked.request_id, "error": "Worktend does not support this."}})),
        }
    }

    fn ask(&mut self, asked: ControlRequest, out: &mut Outbox) {
        let (tool, input) = (asked.request["tool_name"].as_str().unwrap_or("tool"), &asked.request["input"]);
        if self.deliveries.is_closed() {
            return send_verdict(&asked, &Answer::Deny, out);
        }
        if tool == "Bash" && input["command"].as_str().is_some_and(|command| self.launch.allows(command)) {
            return send_verdict(&asked, &Answer::Allow, out);
        }
        let (kind, text) = match tool {
            QUESTION_TOOL => (WaitKind::Question, requests::describe_questions(&requests::questions(input))),
            // The model words a command's description anew each time, and it changes nothing.
            "Bash" => (WaitKind::Approval, requests::describe(tool, input, &["description"])),
            _ => (WaitKind::Approval, requests::describe(tool, input, &[])),
        };
        out.notices.push(Notice::Asked { request: asked.request_id.clone(), kind, text });
        self.approvals.push(asked);
    }

    fn take_approval(&mut self, request: &str) -> Option<ControlRequest> {
        self.approvals.extract_if(.., |asked| asked.request_id == request).next()
    }

    fn send_prompt(&self, uuid: &str, text: &str, out: &mut Outbox) {
        // Text marked as composed names no command and attaches no file.
        let verbatim = self.launch.is_edit() || text.trim_start().starts_with('/');
        let message = json!({"role": "user", "content": text});
        out.send(&json!({"type": "user", "uuid": uuid, "message": message, "client_composed": verbatim}));
    }
}

/// Claude Code drops a prompt whose UUID the session has seen, so each process makes its own.
fn message_uuid(launch: &Launch, id: MessageId) -> String {
    format!("{:08x}{}", id.0, launch.unique.get(8..).unwrap_or_default())
}

fn send_request(id: &str, request: Value, out: &mut Outbox) {
    out.send(&json!({"type": "control_request", "request_id": id, "request": request}));
}

fn send_response(id: &str, response: Value, out: &mut Outbox) {
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    out.send(&json!({"type": "control_response", "response": response}));
}

fn interrupt(out: &mut Outbox) {
    send_request("interrupt", json!({"subtype": "interrupt", "cancel_queued": true}), out);
}

fn send_verdict(asked: &ControlRequest, answer: &Answer, out: &mut Outbox) {
    let mut input = asked.request["input"].clone();
    let verdict = match (answer, input.as_object_mut()) {
        (Answer::Allow | Answer::AllowAgain, _) => json!({"behavior": "allow", "updatedInput": input}),
        (Answer::Text(reply), Some(fields)) if asked.request["tool_name"] == QUESTION_TOOL => {
            let questions = requests::questions(&asked.request["input"]);
            let answers = requests::answers(&questions, reply).map(|(asked, answer)| (&asked.question, answer));
            fields.insert("answers".into(), answers.collect());
            json!({"behavior": "allow", "updatedInput": input})
        }
        (Answer::Text(reply), _) => json!({"behavior": "deny", "message": reply}),
        (Answer::Deny, _) => json!({"behavior": "deny", "message": "The user denied this."}),
    };
    send_response(&asked.request_id, verdict, out);
}

impl Reader for Control {
    fn line(&mut self, line: &[u8], out: &mut Outbox) {
        if self.read(line, out).is_none() {
            out.skip_line();
        }
    }
}

impl Adapter for Control {
    fn invocation(&self) -> Invocation {
        invocation(&self.launch)
    }

    fn start(&mut self, prompt: &str, out: &mut Outbox) {
        if self.deliveries.is_closed() {
            return;
        }
        if !self.launch.is_edit() {
            // This hook names the session and its transcript, and holds the prompt back until we reply.
            let hooks = json!({"UserPromptSubmit": [{"hookCallbackIds": ["attest"]}]});
            send_request("hello", json!({"subtype": "initialize", "hooks": hooks}), out);
        }
        self.prompted = true;
        self.send_prompt(&self.launch.unique, prompt, out);
    }

    fn say(&mut self, id: MessageId, text: &str, out: &mut Outbox) {
        if self.deliveries.admit(id, text, out) {
            self.send_prompt(&message_uuid(&self.launch, id), text, out);
        }
    }

    fn answer(&mut self, request: &str, answer: &Answer, out: &mut Outbox) {
        if let Some(asked) = self.take_approval(request) {
            send_verdict(&asked, answer, out);
        }
    }

    fn probe(&mut self, out: &mut Outbox) {
        send_request(PROBE, json!({"subtype": "mcp_status"}), out);
    }

    fn abort(&mut self, out: &mut Outbox) {
        self.deliveries.close(out);
        if self.stream.owes_subagent_usage {
            out.emit(AgentEvent::Unattributed);
        }
        if self.prompted {
            interrupt(out);
        }
        // Before its first turn, or idle over a background command, Claude Code has no turn to end.
        if !self.identified || self.stream.waits_for_background() {
            out.emit(AgentEvent::Settled(Settlement::Aborted));
        }
    }
}
