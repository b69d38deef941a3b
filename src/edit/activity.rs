//! The activity line: a formatting of the projection that tasks use.

use std::fmt;

use crate::evidence::{AgentEvent, SafeText};
use crate::progress::Task;
use crate::view::wording::{counted, rounded};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ActivityLine {
    doing: Doing,
    tokens: u64,
    /// The length of the answer so far.
    chars: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Doing {
    #[default]
    Thinking,
    Writing {
        chars: u64,
    },
    Running(SafeText),
}

impl ActivityLine {
    /// Takes in an event that `task` has just folded. Returns whether the line changed.
    pub fn follow(&mut self, task: &Task, event: &AgentEvent) -> bool {
        let before = (self.doing.clone(), self.tokens);
        self.tokens = task.run.usage.tokens.get().unwrap_or_default().total();
        match event {
            AgentEvent::Text { chars } => self.chars += chars,
            AgentEvent::Retrying => self.chars = 0,
            AgentEvent::Reasoning
            | AgentEvent::WriteIntended { .. }
            | AgentEvent::ToolStarted(_)
            | AgentEvent::ToolFinished { .. } => {}
            _ => return before.1 != self.tokens,
        }
        self.doing = match task.activity.calls.last() {
            Some(newest) => Doing::Running(newest.tool.name.clone()),
            None if self.chars == 0 || *event == AgentEvent::Reasoning => Doing::Thinking,
            None => Doing::Writing { chars: self.chars },
        };
        before != (self.doing.clone(), self.tokens)
    }

    /// The end of the line: nothing until a total above zero is known.
    pub fn usage(&self) -> String {
        if self.tokens == 0 { String::new() } else { format!(" · {} tokens", rounded(self.tokens)) }
    }

    /// Whether the two differ in no more than a count of characters.
    pub fn is_like(&self, other: &Self) -> bool {
        let both_write = matches!((&self.doing, &other.doing), (Doing::Writing { .. }, Doing::Writing { .. }));
        self.tokens == other.tokens && (both_write || self.doing == other.doing)
    }
}

impl fmt::Display for ActivityLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.doing {
            Doing::Thinking => write!(f, "thinking…"),
            Doing::Writing { chars } => write!(f, "writing… ({})", counted(*chars, "char")),
            Doing::Running(tool) => write!(f, "running {tool}…"),
        }?;
        f.write_str(&self.usage())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::{
        CallId, Cost, Known, Moment, Policy, Receipt, ReceiptKey, Settlement, TaskSpec, Tokens, ToolCall, ToolClass,
    };
    use crate::progress::Counted;

    fn started(name: &str) -> AgentEvent {
        let (call, name) = (CallId::new(name), SafeText::new(name));
        AgentEvent::ToolStarted(ToolCall { call, name, class: ToolClass::Other, path: None, timeout_secs: None })
    }

    fn finished(name: &str) -> AgentEvent {
        AgentEvent::ToolFinished { call: CallId::new(name), failed: false }
    }

    fn receipt(key: i64, input: u64, cache_read: u64, output: u64) -> AgentEvent {
        let tokens = Tokens { input, output, cache_read, cache_write: 0 };
        AgentEvent::Receipt(Receipt { key: ReceiptKey(key), tokens, cost: Cost::Unpriced, model: Known::Unknown })
    }

    #[test]
    fn each_form_of_the_line() {
        let at = Moment::default();
        let (mut task, mut counted) = (Task::unsupervised(TaskSpec::default(), Policy::default(), at), Counted::new());
        let mut line = ActivityLine::default();
        for (event, expected) in [
            (AgentEvent::RequestStarted { reason: Known::Unknown }, "thinking…"),
            (started("grep"), "running grep…"),
            (finished("grep"), "thinking…"),
            (AgentEvent::Text { chars: 9 }, "writing… (9 chars)"),
            (AgentEvent::Retrying, "thinking…"),
            (AgentEvent::Text { chars: 400 }, "writing… (400 chars)"),
            (AgentEvent::Reasoning, "thinking…"),
            (AgentEvent::TurnEnded, "thinking…"),
            (AgentEvent::Text { chars: 12 }, "writing… (412 chars)"),
            (started("ls"), "running ls…"),
            (started("find"), "running find…"),
            (started("read_file"), "running read_file…"),
            (finished("find"), "running read_file…"),
            (finished("read_file"), "running ls…"),
            (finished("ls"), "writing… (412 chars)"),
            (receipt(1, 0, 0, 0), "writing… (412 chars)"),
            (receipt(2, 800, 100, 50), "writing… (412 chars) · 950 tokens"),
            (receipt(2, 800, 100, 50), "writing… (412 chars) · 950 tokens"),
            (receipt(3, 200, 0, 50), "writing… (412 chars) · 1.2k tokens"),
            (AgentEvent::Settled(Settlement::Completed), "writing… (412 chars) · 1.2k tokens"),
        ] {
            task.apply_current(event.clone(), at, &mut counted);
            let before = line.to_string();
            let changed = line.follow(&task, &event);
            assert_eq!((line.to_string().as_str(), changed), (expected, before != expected), "{event:?}");
        }
    }
}
