//! What a dialog lets the user choose, and how its body shows that.

use crate::model::{Action, Model, Paragraph, Purpose, Tone};
use crate::review::{Outlook, Strategy};
use crate::view::wording::counted;

const STRATEGIES: [(Strategy, &str); 3] = [
    (Strategy::Squash, "Squash: one commit with the whole change"),
    (Strategy::Merge, "Merge: the task's commits, and a merge commit"),
    (Strategy::Rebase, "Rebase: the task's commits, on top of the target"),
];

pub fn change(model: &mut Model, action: Action) {
    let choices = &mut model.choices;
    match action {
        Action::NextAgent => choices.agent = choices.agent.and_then(|agent| after(&model.setup.agents, agent)),
        Action::NextStrategy => {
            choices.strategy = after(&STRATEGIES.map(|(strategy, _)| strategy), choices.strategy).unwrap_or_default();
        }
        _ => choices.include_dirty ^= true,
    }
    show(model);
}

/// Writes the body of the open dialog, if that offers a choice.
pub fn show(model: &mut Model) {
    let (Some(dialog), choices) = (&mut model.dialog, model.choices) else { return };
    let agents = model.setup.agents.iter().map(|agent| marked(Some(*agent) == choices.agent, agent));
    let agent = Tone::Plain.says(format!("Agent: {}", agents.collect::<Vec<_>>().join("  ")));
    let dirty = Tone::Plain.says(marked(choices.include_dirty, "Start from the checkout's uncommitted changes"));
    let (about, rest) = match dialog.purpose {
        Purpose::NewTask => ("What should the agent do? It works in a worktree of its own.", vec![agent, dirty]),
        Purpose::TakeUp => {
            ("The session goes on as a task, in a new worktree. What should the agent do next?", vec![dirty])
        }
        Purpose::Instruct => ("How should it change? You accept or reject each change afterwards.", vec![agent]),
        Purpose::Merge(task) => {
            let warnings = warnings(model.outlooks.of(task), model.comments.get(&task).map_or(0, Vec::len));
            return dialog.set_body(warnings.chain(strategies(choices.strategy)).collect());
        }
        _ => return,
    };
    dialog.set_body([Tone::Muted.says(about)].into_iter().chain(rest).collect());
}

fn warnings(outlook: Option<&Outlook>, comments: usize) -> impl Iterator<Item = Paragraph> {
    let obstacle = outlook.and_then(|outlook| match (outlook.has_conflicts(), outlook.uncommitted.is_empty()) {
        (true, _) => Some(format!("It {}. Merging offers to hand that to the agent.", outlook.lines()[0])),
        (false, false) => Some(format!("It {}. Commit them first.", outlook.lines()[0])),
        (false, true) => None,
    });
    let unsent = (comments > 0)
        .then(|| format!("Merging drops {} that you have not sent.", counted(comments as u64, "comment")));
    [obstacle, unsent].into_iter().flatten().map(|warning| Tone::Warn.says(warning))
}

fn strategies(chosen: Strategy) -> Vec<Paragraph> {
    let choice = |(strategy, words)| {
        (if strategy == chosen { Tone::Accent } else { Tone::Muted }).says(marked(strategy == chosen, words))
    };
    let message = match chosen {
        Strategy::Rebase => "\nEach commit keeps its message. This one is used only if they must be squashed:",
        _ => "\nCommit message:",
    };
    STRATEGIES.map(choice).into_iter().chain([Tone::Plain.says(message)]).collect()
}

fn marked(chosen: bool, words: &str) -> String {
    format!("({}) {words}", if chosen { 'x' } else { ' ' })
}

fn after<T: Copy + PartialEq>(all: &[T], present: T) -> Option<T> {
    all.iter().skip_while(|one| **one != present).nth(1).or(all.first()).copied()
}
