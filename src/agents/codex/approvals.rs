//! The requests that Codex makes of its user: what each says, and the reply that an answer becomes.

use serde_json::{Value, json};

use super::wire::Change;
use crate::agents::{Outbox, requests};
use crate::evidence::{Answer, WaitKind};

/// What differs between two requests for the same thing, or only repeats another field.
const INCIDENTAL: &str = "threadId turnId itemId approvalId elicitationId environmentId startedAtMs commandActions \
    proposedExecpolicyAmendment proposedNetworkPolicyAmendments availableDecisions";

pub struct Approval {
    /// Codex numbers its requests by itself, so these ids overlap ours.
    pub id: Value,
    pub params: Value,
    about: About,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum About {
    Command,
    Patch,
    Permissions,
    McpServer,
    Questions,
}

impl Approval {
    pub fn new(id: Value, method: &str, params: Value) -> Option<Self> {
        let about = match method {
            "item/commandExecution/requestApproval" => About::Command,
            "item/fileChange/requestApproval" => About::Patch,
            "item/permissions/requestApproval" => About::Permissions,
            "mcpServer/elicitation/request" => About::McpServer,
            "item/tool/requestUserInput" => About::Questions,
            _ => return None,
        };
        Some(Self { id, params, about })
    }

    /// The line that a command hands to its shell.
    pub fn shell_line(&self) -> Option<String> {
        let command = self.params["command"].as_str().filter(|_| self.runs_a_command())?;
        let [shell, flag, line] = <[String; 3]>::try_from(shell_words::split(command).ok()?).ok()?;
        let is_shell = ["/bin/", "/usr/bin/"]
            .iter()
            .any(|folder| shell.strip_prefix(folder).is_some_and(|name| matches!(name, "sh" | "bash" | "zsh")));
        (is_shell && matches!(flag.as_str(), "-c" | "-lc")).then_some(line)
    }

    /// As opposed to typing into one that is running.
    fn runs_a_command(&self) -> bool {
        self.about == About::Command && self.params["kind"] == "command" && self.params["command"].is_string()
    }

    pub fn describe(&self, patch: &[Change]) -> (WaitKind, String) {
        let mut left_out: Vec<&str> = INCIDENTAL.split(' ').collect();
        if self.runs_a_command() {
            // The model words its reason anew each time, and it changes nothing.
            left_out.extend(["kind", "reason"]);
        }
        let title = match self.about {
            About::Command => "Run a command beyond the sandbox's limits",
            About::Patch => "Apply a patch beyond the sandbox's limits",
            About::Permissions => "Widen the sandbox for this turn",
            About::McpServer => "An MCP server asks",
            About::Questions => {
                return (WaitKind::Question, requests::describe_questions(&requests::questions(&self.params)));
            }
        };
        let mut parts = vec![requests::describe(title, &self.params, &left_out)];
        parts.extend(patch.iter().map(|change| {
            let fields = json!({"change": change.kind, "diff": change.diff});
            requests::describe(&format!("file: {:?}", change.path), &fields, &[])
        }));
        (WaitKind::Approval, parts.join("\n"))
    }

    pub fn reply(&self, answer: &Answer, out: &mut Outbox) {
        let allowed = matches!(answer, Answer::Allow | Answer::AllowAgain);
        let verdict = if allowed { "accept" } else { "decline" };
        let result = match (self.about, answer) {
            (About::Command | About::Patch, _) => json!({"decision": verdict}),
            (About::McpServer, _) => json!({"action": verdict, "content": allowed.then(|| json!({}))}),
            (About::Permissions, _) => {
                json!({"permissions": if allowed { self.params["permissions"].clone() } else { json!({}) }, "scope": "turn"})
            }
            (About::Questions, Answer::Text(reply)) => {
                let questions = requests::questions(&self.params);
                let answers = requests::answers(&questions, reply)
                    .map(|(question, answer)| (question.id.clone().unwrap_or_default(), json!({"answers": [answer]})));
                json!({"answers": answers.collect::<Value>()})
            }
            (About::Questions, _) => json!({"answers": {}}),
        };
        out.send(&json!({"id": self.id, "result": result}));
    }
}
