//! Help, drawn from the key table.

use super::text::Line;
use crate::model::{Scope, Tone, bindings};

const KEY_COLUMNS: usize = 20;

const GROUPS: [(&str, &[Scope]); 6] = [
    ("The selected task", &[Scope::Task]),
    ("Anywhere", &[Scope::Screen]),
    ("Moving", &[Scope::Move, Scope::List, Scope::Pane]),
    ("In the Diff", &[Scope::Diff]),
    ("Typing", &[Scope::Typing, Scope::ChoosingAgent, Scope::ChoosingStart]),
    ("Approving", &[Scope::Approving]),
];

const MOUSE: [(&str, &str); 5] = [
    ("click", "Select a task, a tab or a button"),
    ("wheel", "Scroll what is under the pointer"),
    ("drag a border", "Move the split"),
    ("drag over text", "Select it and copy it"),
    ("ctrl-z", "Suspend the screen"),
];

const WORDS: [(&str, &str); 10] = [
    ("receipt-proven", "The agent's own protocol reported it"),
    ("observed/unproven", "Seen in the worktree; it proves nothing about the agent"),
    ("Unknown", "Nothing reported it, and Worktend does not guess"),
    ("Suspect", "Silent past its deadline; it has been probed"),
    ("Fencing", "The old process is being stopped"),
    ("Resuming", "A new process is taking up the same session"),
    ("Stalled", "On hold until you act; Detail says why"),
    ("orphaned", "Its supervisor is gone, as after a reboot; resume it"),
    ("overlap", "Another unmerged task changes the same files"),
    ("conflict", "It no longer merges cleanly into its target"),
];

pub fn lines(width: usize) -> Vec<Line> {
    let keys = GROUPS.map(|(title, scopes)| (title, bindings(scopes).map(|key| (key.keys, key.help)).collect()));
    let mut lines = Vec::new();
    for (title, entries) in keys.into_iter().chain([("Mouse and terminal", MOUSE.to_vec()), ("Words", WORDS.to_vec())])
    {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(Line::new(title, Tone::Plain.bold()));
        for (keys, help) in entries {
            let (keys, column) = (Line::new(keys, Tone::Accent), KEY_COLUMNS.min(width / 3));
            let beside = keys.cells() < column;
            lines.extend((!beside).then(|| keys.clone()));
            for (index, row) in Line::plain(help).wrap(width - column).into_iter().enumerate() {
                lines.push(if index == 0 && beside { keys.clone().pad(column) } else { Line::gap(column) }.then(row));
            }
        }
    }
    lines
}
