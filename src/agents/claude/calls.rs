//! The open tool calls. One that goes to the background stays open past its `tool_result`.

use std::collections::HashMap;

use super::wire::{Block, Message, System, ToolInput};
use crate::agents::json::field;
use crate::agents::{Outbox, TestCommands};
use crate::evidence::{AgentEvent, CallId, SafeText, ToolCall, ToolClass};

#[derive(Default)]
pub struct Calls {
    tests: TestCommands,
    open: HashMap<CallId, Call>,
}

struct Call {
    tool: ToolCall,
    task: Option<String>,
    in_background: bool,
}

pub fn writes(name: &str) -> bool {
    matches!(name, "Write" | "Edit" | "MultiEdit" | "NotebookEdit")
}

impl Calls {
    pub fn new(tests: TestCommands) -> Self {
        Self { tests, open: HashMap::new() }
    }

    /// Opens the calls that an `assistant` message makes, and closes those that a `user` message answers.
    pub fn read(&mut self, message: &Message, out: &mut Outbox) {
        for block in message.blocks() {
            let Some(call) = block.id.as_deref().map(CallId::new) else { continue };
            match (block.kind, self.open.get(&call)) {
                ("tool_use", None) => {
                    let tool = self.describe(call.clone(), &block);
                    out.emit(AgentEvent::ToolStarted(tool.clone()));
                    self.open.insert(call, Call { tool, task: None, in_background: false });
                }
                ("tool_result", Some(Call { in_background: false, .. })) => {
                    self.finish(call, block.is_error == Some(true), out);
                }
                _ => {}
            }
        }
    }

    /// Follows a `task_*` line, which tells of a subagent or a long command.
    pub fn read_task(&mut self, line: &System, out: &mut Outbox) {
        let named = line.tool_use_id.as_deref().map(CallId::new);
        let is_meant = |call: &&mut Call| {
            named.as_ref() == Some(&call.tool.call) || (call.task.is_some() && call.task == line.task_id)
        };
        let Some(call) = self.open.values_mut().find(is_meant) else { return };
        call.task.clone_from(&line.task_id);
        let patch = line.patch.as_ref();
        if line.is_backgrounded.or(patch.and_then(|patch| patch.is_backgrounded)) == Some(true) && !call.in_background {
            call.in_background = true;
            if call.tool.class != ToolClass::Subagent {
                call.tool.class = ToolClass::Background;
                out.emit(AgentEvent::ToolStarted(call.tool.clone()));
            }
        }
        let status = line.status.or(patch.and_then(|patch| patch.status.as_deref()));
        if let Some(status @ ("completed" | "failed" | "stopped" | "killed")) = status
            && call.in_background
        {
            let call = call.tool.call.clone();
            self.finish(call, status != "completed", out);
        }
    }

    pub fn end_turn(&mut self, out: &mut Outbox) {
        self.open.retain(|_, call| call.in_background || call.tool.class == ToolClass::Subagent);
        out.emit(AgentEvent::TurnEnded);
    }

    pub fn any_in_background(&self) -> bool {
        self.open.values().any(|call| call.in_background)
    }

    fn finish(&mut self, call: CallId, failed: bool, out: &mut Outbox) {
        self.open.remove(&call);
        out.emit(AgentEvent::ToolFinished { call, failed });
    }

    /// Keeps a call's name, class, path and timeout, and nothing else of its input.
    fn describe(&self, call: CallId, block: &Block) -> ToolCall {
        let name = block.name.as_deref().unwrap_or("tool");
        let input: ToolInput = field(block.input).unwrap_or_default();
        let class = match name {
            _ if writes(name) => ToolClass::Write,
            "Bash" => self.tests.classify(&field::<String>(input.command).unwrap_or_default()),
            "Agent" | "Task" => ToolClass::Subagent,
            _ => ToolClass::Other,
        };
        let path = field::<String>(input.file_path).filter(|_| writes(name) || name == "Read");
        let timeout_ms = field::<u64>(input.timeout).filter(|_| name == "Bash");
        ToolCall {
            call,
            name: SafeText::label(name),
            class,
            path: path.as_deref().map(SafeText::label),
            timeout_secs: timeout_ms.map(|ms| ms.div_ceil(1000)),
        }
    }
}
