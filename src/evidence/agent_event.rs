use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Known, Receipt, SafeText, codes};

/// What an agent's own protocol proves. No variant can hold reasoning, prompts or tool output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentEvent {
    SessionIdentified(Session),
    /// The session now holds the prompt, so a later process can resume it.
    SessionSaved,
    /// Whether a resumed process holds the session that was asked for.
    Attested {
        same: bool,
    },
    /// A new provider request or a compaction. A retry is `Retrying`.
    RequestStarted {
        reason: Known<ProviderWait>,
    },
    Retrying,
    /// A non-empty reasoning delta.
    Reasoning,
    /// Non-empty deltas of the visible answer.
    Text {
        chars: u64,
    },
    /// Non-empty deltas of a tool call's arguments.
    Arguments {
        chars: u64,
    },
    /// A real running count within the streaming response: never a placeholder or an estimate.
    TokenSample {
        output: Known<u64>,
        thinking: Known<u64>,
    },
    ResponseEnded(ResponseEnd),
    Receipt(Receipt),
    /// A response was cut off or reported no usage, so the totals may be too low.
    Unattributed,
    /// The model began a call to a write or edit tool.
    WriteIntended {
        call: CallId,
        name: SafeText,
    },
    ToolStarted(ToolCall),
    /// New output from a call. A heartbeat is not progress.
    ToolProgressed {
        call: CallId,
    },
    ToolFinished {
        call: CallId,
        failed: bool,
    },
    /// Closes the response and every call but subagents and background jobs.
    TurnEnded,
    ProbeAnswered,
    /// The run is over, and the agent will do nothing more unless prompted.
    Settled(Settlement),
    /// Malformed, overlong or unknown lines.
    Skipped {
        lines: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: SafeText,
    /// The agent's own record, from which usage is reconciled.
    pub file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResponseEnd {
    /// The response failed or was aborted: the calls it announced will never start.
    pub cut_off: bool,
    pub output: Known<u64>,
    pub thinking: Known<u64>,
    /// As the agent measured it. When Unknown, the time since the request is used.
    pub duration_ms: Known<u64>,
}

/// The agent's id of a tool call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallId(SafeText);

impl CallId {
    /// Long ids can differ only at their end, so they are hashed rather than cut.
    pub fn new(raw: &str) -> Self {
        match raw.len() {
            ..=64 => Self(SafeText::new(raw)),
            _ => Self(SafeText::new(&blake3::hash(raw.as_bytes()).to_hex())),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub call: CallId,
    pub name: SafeText,
    pub class: ToolClass,
    /// The file that a read, write or edit names.
    pub path: Option<SafeText>,
    pub timeout_secs: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Settlement {
    Completed,
    Aborted,
    Failed(Reason),
    /// The account's usage limit, with the Unix time in milliseconds at which it resets.
    Limited {
        resets_at_ms: i64,
    },
}

codes! {
    ToolClass {
        Write = "write",
        Test = "test",
        Other = "tool",
        Subagent = "subagent",
        Background = "background",
    }
}

codes! {
    ProviderWait {
        Request = "request",
        Retry = "retry",
        Compaction = "compaction",
    }
}

codes! {
    /// Why a task failed. The provider's own words never leave the adapter.
    Reason {
        Auth = "auth",
        RateLimit = "rate-limit",
        Provider = "provider",
        Context = "context",
        Truncated = "truncated",
        /// The agent did not accept the prompt, or stopped by itself.
        Refused = "refused",
        /// A recording stops before the run settles.
        Interrupted = "interrupted",
        Launch = "launch",
        Worktree = "worktree",
        Setup = "setup",
        Verify = "verify",
        Dependency = "dependency",
    }
}
