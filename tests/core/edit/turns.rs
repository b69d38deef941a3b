//! The turn runner: progress, cancel and failure.

use worktend::agents::{self, AnswerPart};
use worktend::config::InstalledAgent;
use worktend::edit::{Cancel, Editor, Outcome, Progress, Proposal, Request};
use worktend::evidence::Policy;
use worktend::home::Home;

use super::*;

/// Runs a turn in this process. The agent gets the world's environment.
fn run(world: &World, instruction: &str, cancel: &Cancel, mut watch: impl FnMut(Progress)) -> Outcome {
    let variables = world.env.iter().map(|(name, value)| format!("{name}={}", value.display()));
    let leading_args = variables.chain([world.binary.display().to_string(), "scripted-pi".into()]).collect();
    let (agent, program) = (agents::find("pi").unwrap(), "/usr/bin/env".into());
    let installed = InstalledAgent { agent, program, leading_args, trailing_args: Vec::new(), model: None };
    let editor = Editor { home: Home::at(world.home.clone()), installed, policy: Policy::default() };
    let request = Request::new("draft.md".into(), DRAFT.into(), None, instruction.into()).unwrap();
    editor.run(request, cancel, &mut watch).unwrap()
}

fn proposals(outcome: Outcome) -> Vec<Proposal> {
    let Outcome::Proposed(edit) = outcome else { panic!("{outcome:?}") };
    assert_eq!(edit.replacement(), TIGHT);
    edit.proposals
}

#[test]
fn watching_changes_no_proposal_and_shows_neither_reasoning_nor_a_retried_text_twice() {
    let (world, cancel) = (World::new(), Cancel::new().unwrap());
    let instruction = script(&format!("think SECRET\ntext One.\nretry 500\nthink SECRET\ntext {}", json!(TIGHT)));
    let mut seen = Vec::new();
    let watched = run(&world, &instruction, &cancel, |progress| seen.push(progress));
    assert_eq!(proposals(watched), proposals(run(&world, &instruction, &cancel, drop)));

    assert!(
        seen.contains(&Progress::Answer(AnswerPart::Discard)) && !format!("{seen:?}").contains("SECRET"),
        "{seen:?}"
    );
    let last_line = seen.iter().rev().find_map(|progress| match progress {
        Progress::Activity(line) => Some(line.to_string()),
        Progress::Answer(_) => None,
    });
    assert!(last_line.unwrap().starts_with("writing… (25 chars) · "), "{seen:?}");
}

#[test]
fn a_cancel_at_any_moment_proposes_nothing_and_leaves_no_process() {
    let world = World::new();
    let called = world.root.join("called");
    let cancel = Cancel::new().unwrap();
    cancel.raise();
    assert_eq!(run(&world, &script(&format!("touch {}", json!(called))), &cancel, drop), Outcome::Cancelled);
    assert!(!called.exists());

    type Moment = fn(&Progress) -> bool;
    let moments: [(String, Moment); 3] = [
        (script("hang"), |_| true),
        (script("text One.\nhang"), |progress| matches!(progress, Progress::Answer(_))),
        (answering(TIGHT), |progress| *progress == Progress::Answer(AnswerPart::End)),
    ];
    for (instruction, has_come) in moments {
        let cancel = Cancel::new().unwrap();
        let outcome = run(&world, &instruction, &cancel, |progress| {
            if has_come(&progress) {
                cancel.raise();
            }
        });
        assert_eq!((outcome, world.processes()), (Outcome::Cancelled, Vec::new()), "{instruction}");
    }
}

#[test]
fn a_turn_that_fails_or_changes_nothing_proposes_nothing_and_says_why() {
    let world = World::new();
    let file = write(&world, "draft.md", DRAFT);
    let check = |instruction: String, code, words: &str| {
        let output = world.output(&["edit", "draft.md", "--yes", &instruction]);
        assert!(output.status.code() == Some(code) && text(&output.stderr).contains(words), "{output:?}");
        assert!(!text(&output.stderr).contains("PROVIDER"), "{output:?}");
        assert_eq!((read(&file).as_str(), world.ok(&["proposals"]).as_str()), (DRAFT, ""));
        assert_eq!(world.processes(), []);
    };
    check(answering(DRAFT), 0, "unchanged");
    check(answering(" \n"), 1, "warning: the replacement is empty");
    check(script("text One.\ntruncate"), 1, "truncated");
    check(script("fail 401 PROVIDER"), 1, "not signed in");
    check(script("text One.\ndie"), 1, "stopped before it had answered");
    check(script("confirm May I?"), 1, "asked a question");
    world.configure("[watchdog]\nmeaningful_silence_secs = 1");
    check(script("text One.\nhang"), 1, "silent for 1 s");
    world.write_settings("agent = \"pi\"\n[agents.pi]\ncommand = [\"/nowhere/pi\"]");
    check(answering(TIGHT), 1, "the agent pi is missing");
}
