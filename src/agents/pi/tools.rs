use serde_json::value::RawValue;

use super::wire::ToolArguments;
use crate::agents::TestCommands;
use crate::agents::json::field;
use crate::evidence::{CallId, SafeText, ToolCall, ToolClass};

pub fn writes(name: &str) -> bool {
    matches!(name, "write" | "edit")
}

/// Keeps a call's name, class, path and timeout, and nothing else of its arguments.
pub fn describe(id: &str, name: &str, arguments: Option<&RawValue>, tests: &TestCommands) -> ToolCall {
    let arguments: ToolArguments = field(arguments).unwrap_or_default();
    let runs_commands = matches!(name, "bash" | "powershell");
    let class = match name {
        _ if writes(name) => ToolClass::Write,
        _ if runs_commands => tests.classify(&field::<String>(arguments.command).unwrap_or_default()),
        "test" | "run_test" | "run_tests" => ToolClass::Test,
        _ => ToolClass::Other,
    };
    let path = field::<String>(arguments.path).filter(|_| writes(name) || name == "read");
    let timeout = field::<f64>(arguments.timeout).filter(|secs| runs_commands && *secs > 0.0);
    ToolCall {
        call: CallId::new(id),
        name: SafeText::label(name),
        class,
        path: path.as_deref().map(SafeText::label),
        timeout_secs: timeout.map(|secs| secs.ceil() as u64),
    }
}
