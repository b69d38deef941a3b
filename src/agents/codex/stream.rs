//! The notifications of `codex app-server`, whoever holds its stdin.

use std::collections::{HashMap, HashSet};

use super::usage::Receipts;
use super::wire::{Change, Item, Opened, Params, TokenUsage, Turn};
use crate::agents::json::{field, has_text};
use crate::agents::{AnswerPart, Outbox, TestCommands, counted_end, failure_or_limit, named_session};
use crate::evidence::{
    AgentEvent, CallId, Known, ProviderWait, Reason, ResponseEnd, SafeText, Session, Settlement, Tokens, ToolCall,
    ToolClass,
};

const PATCH: &str = "fileChange";

/// What a notification means to whoever holds Codex's stdin.
pub enum Signal {
    Nothing,
    TurnStarted,
    PromptSaved,
    Settled(Settlement),
}

#[derive(Default)]
pub struct Stream {
    /// The thread that was prompted. Any other is a subagent.
    pub root: Option<String>,
    /// The root's turn, while it runs.
    pub turn: Option<String>,
    /// The patches being applied, which their approval requests only point to.
    pub patches: HashMap<String, Vec<Change>>,
    tests: TestCommands,
    model: Option<String>,
    threads: HashMap<String, Counter>,
    subagents: HashSet<String>,
    response: Response,
    limit_resets_at_secs: Option<i64>,
    /// How the root's turn ended, kept until its subagents have ended too.
    outcome: Option<Settlement>,
}

#[derive(Default)]
struct Counter {
    total: Option<Tokens>,
    receipts: Receipts,
}

/// The root's response since its last report of usage.
#[derive(Default)]
struct Response {
    begun: bool,
    /// Only a turn's first request is announced, and usage comes after the tools: little can be timed.
    timed: bool,
    streamed_text: bool,
    /// The patch being generated, and its length so far.
    patch: Option<(String, u64)>,
}

impl Stream {
    pub fn new(tests: TestCommands) -> Self {
        Self { tests, ..Self::default() }
    }

    pub fn open(&mut self, opened: &Opened) -> Session {
        self.root = Some(opened.thread.id.clone());
        self.model.clone_from(&opened.model);
        named_session(&opened.thread.id, opened.thread.path.clone())
    }

    /// `None` for a notification that lacks what its method promises. One of an unknown method is ignored.
    pub fn event(&mut self, method: &str, params: Params, out: &mut Outbox) -> Option<Signal> {
        if method == "turn/started" {
            self.root.get_or_insert_with(|| params.thread_id.to_owned());
        }
        let is_root = self.root.as_deref() == Some(params.thread_id);
        match method {
            "item/agentMessage/delta" if is_root => {
                self.response.streamed_text |= has_text(params.delta);
                out.text(&field::<String>(params.delta)?);
            }
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" if is_root && has_text(params.delta) => {
                out.emit(AgentEvent::Reasoning);
            }
            "item/commandExecution/outputDelta" | "item/mcpToolCall/progress" => {
                out.emit(AgentEvent::ToolProgressed { call: CallId::new(&params.item_id) });
            }
            "item/fileChange/patchUpdated" if is_root => self.patch_grew(&params.item_id, &params.changes?, out),
            "item/started" => self.item_started(&params.item?, is_root, out),
            "item/completed" => return Some(self.item_completed(&params.item?, is_root, out)),
            "thread/tokenUsage/updated" => self.usage(params.thread_id, params.turn_id, &params.token_usage?, out),
            "account/rateLimits/updated" => self.limit_resets_at_secs = params.rate_limits?.resets_at_secs(),
            "error" if is_root && params.will_retry? => {
                self.cut_off(out);
                out.emit(AgentEvent::Retrying);
            }
            "turn/started" if is_root => {
                self.turn = Some(params.turn?.id.to_owned());
                (self.response, self.outcome) = (Response { timed: true, ..Response::default() }, None);
                out.request(ProviderWait::Request);
                return Some(Signal::TurnStarted);
            }
            "turn/completed" if is_root => return Some(self.turn_completed(&params.turn?, out)),
            "turn/started" => self.subagent_started(params.thread_id, out),
            "turn/completed" => {
                return Some(self.subagent_ended(params.thread_id, params.turn?.status != "completed", out));
            }
            _ => {}
        }
        if !is_root && method.starts_with("item/") && self.subagents.contains(params.thread_id) {
            out.emit(AgentEvent::ToolProgressed { call: CallId::new(params.thread_id) });
        }
        Some(Signal::Nothing)
    }

    fn patch_grew(&mut self, id: &str, changes: &[Change], out: &mut Outbox) {
        self.response.begun = true;
        let before = self.response.patch.take().filter(|(known, _)| known == id).map(|(_, chars)| chars);
        if before.is_none() {
            out.emit(AgentEvent::WriteIntended { call: CallId::new(id), name: SafeText::new(PATCH) });
        }
        let now = changes.iter().map(|change| change.diff.chars().count() as u64).sum();
        if now > before.unwrap_or(0) {
            out.emit(AgentEvent::Arguments { chars: now - before.unwrap_or(0) });
        }
        self.response.patch = Some((id.to_owned(), now));
    }

    fn item_started(&mut self, item: &Item, is_root: bool, out: &mut Outbox) {
        match item.kind {
            "agentMessage" if is_root => (self.response.begun, self.response.streamed_text) = (true, false),
            // Reasoning that the provider keeps to itself has a start but no deltas.
            "reasoning" if is_root => {
                self.response.begun = true;
                out.emit(AgentEvent::Reasoning);
            }
            "contextCompaction" if is_root => out.request(ProviderWait::Compaction),
            kind if is_tool(kind) => {
                if is_root {
                    (self.response.begun, self.response.timed) = (true, false);
                }
                let changes: Vec<Change> = field(item.changes).unwrap_or_default();
                let class = match field::<String>(item.command) {
                    Some(command) => self.tests.classify(&command),
                    None if kind == PATCH => ToolClass::Write,
                    None => ToolClass::Other,
                };
                out.emit(AgentEvent::ToolStarted(ToolCall {
                    call: CallId::new(&item.id),
                    name: SafeText::label(item.tool.as_deref().unwrap_or(kind)),
                    class,
                    path: changes.first().map(|change| SafeText::label(&change.path)),
                    timeout_secs: None,
                }));
                if kind == PATCH {
                    self.patches.insert(item.id.clone(), changes);
                }
            }
            _ => {}
        }
    }

    fn item_completed(&mut self, item: &Item, is_root: bool, out: &mut Outbox) -> Signal {
        match (item.kind, item.activity, item.agent_thread_id) {
            ("userMessage", ..) if is_root => return Signal::PromptSaved,
            ("agentMessage", ..) if is_root => {
                if !std::mem::take(&mut self.response.streamed_text) {
                    out.text(&field::<String>(item.text).unwrap_or_default());
                }
                out.answer.push(AnswerPart::End);
            }
            // A quick subagent can have run its whole turn before it is announced.
            (_, Some("started"), Some(thread)) if !self.threads.contains_key(thread) => {
                self.subagent_started(thread, out)
            }
            (_, Some(ending @ ("completed" | "interrupted")), Some(thread)) => {
                return self.subagent_ended(thread, ending != "completed", out);
            }
            (kind, ..) if is_tool(kind) => {
                self.patches.remove(&item.id);
                out.emit(AgentEvent::ToolFinished { call: CallId::new(&item.id), failed: item.failed() });
            }
            _ => {}
        }
        Signal::Nothing
    }

    /// Counts the growth of a thread's total. `last` alone would not do: an interrupt repeats it.
    fn usage(&mut self, thread: &str, turn: &str, usage: &TokenUsage, out: &mut Outbox) {
        let is_root = self.root.as_deref() == Some(thread);
        let counter = self.threads.entry(thread.to_owned()).or_default();
        let (total, last) = (usage.total.tokens(), usage.last.tokens());
        let growth = match counter.total.replace(total) {
            Some(before) => total.growth_since(before),
            // A resume replays the old total under an old turn.
            None if is_root && self.turn.as_deref() != Some(turn) => return,
            None => last,
        };
        if growth.total() == 0 {
            return;
        }
        if is_root {
            let end = counted_end(Some(usage.last.output_tokens), Some(usage.last.reasoning_output_tokens));
            // A span of zero gives no average, where an Unknown one would be measured from the request.
            let duration_ms = if std::mem::take(&mut self.response).timed { Known::Unknown } else { Known::Is(0) };
            out.emit(AgentEvent::ResponseEnded(ResponseEnd { duration_ms, ..end }));
        }
        // If the total grew by more than the last response, the rest is the response before it.
        let earlier = growth.growth_since(last);
        let model = self.model.as_deref().filter(|_| is_root);
        counter.receipts.emit(turn, earlier, model, out);
        counter.receipts.emit(turn, growth.growth_since(earlier), model, out);
    }

    fn cut_off(&mut self, out: &mut Outbox) {
        if std::mem::take(&mut self.response).begun {
            out.cut_off();
            out.emit(AgentEvent::Unattributed);
        }
    }

    fn turn_completed(&mut self, turn: &Turn, out: &mut Outbox) -> Signal {
        self.cut_off(out);
        self.turn = None;
        out.emit(AgentEvent::TurnEnded);
        let reason = turn.error.as_ref().map_or(Reason::Provider, |error| error.reason());
        match turn.status {
            "completed" => self.outcome = Some(Settlement::Completed),
            "interrupted" => return Signal::Settled(Settlement::Aborted),
            _ => return Signal::Settled(failure_or_limit(reason, self.limit_resets_at_secs)),
        }
        self.settle_if_all_ended()
    }

    fn subagent_started(&mut self, thread: &str, out: &mut Outbox) {
        self.threads.entry(thread.to_owned()).or_default();
        if self.subagents.insert(thread.to_owned()) {
            let (call, name) = (CallId::new(thread), SafeText::new("subagent"));
            let class = ToolClass::Subagent;
            out.emit(AgentEvent::ToolStarted(ToolCall { call, name, class, path: None, timeout_secs: None }));
        }
    }

    fn subagent_ended(&mut self, thread: &str, failed: bool, out: &mut Outbox) -> Signal {
        if self.subagents.remove(thread) {
            out.emit(AgentEvent::ToolFinished { call: CallId::new(thread), failed });
        }
        self.settle_if_all_ended()
    }

    fn settle_if_all_ended(&mut self) -> Signal {
        self.outcome.take_if(|_| self.subagents.is_empty()).map_or(Signal::Nothing, Signal::Settled)
    }
}

fn is_tool(item_kind: &str) -> bool {
    matches!(item_kind, PATCH | "commandExecution" | "webSearch" | "imageView" | "imageGeneration" | "sleep")
        || item_kind.ends_with("ToolCall")
}
