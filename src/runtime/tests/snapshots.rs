use super::scenes::{PHASES, in_phase, many, wait};
use super::*;
use crate::agents::AnswerPart;
use crate::evidence::{Known, WaitKind};
use crate::model::{Outcome, Problem};
use crate::progress::{Origin, Phase};
use crate::view::plain::{task_status, task_table};

pub fn snapshot(name: &str, text: String) {
    insta::with_settings!({
        snapshot_path => "../../../tests/snapshots", prepend_module_to_snapshot => false, omit_expression => true,
    }, { insta::assert_snapshot!(name, text) });
}

pub fn at_three_widths(name: &str, bench: &mut Bench) {
    let at = |size| {
        bench.resize(size);
        bench.text()
    };
    snapshot(name, [WIDE, MEDIUM, NARROW].map(at).join("\n"));
}

pub fn one(phase: Phase) -> Bench {
    Bench::new(vec![in_phase(1, "fix-ログイン-🔑", phase)], WIDE)
}

pub fn finish(bench: &mut Bench, outcome: Result<Outcome, Problem>) -> Vec<Command> {
    let purpose = bench.model().dialog.as_ref().unwrap().purpose;
    bench.send(Msg::Finished(purpose, outcome))
}

#[test]
fn every_phase_and_ending() {
    for phase in PHASES {
        at_three_widths(&format!("phase_{}", phase.as_str().to_lowercase().replace(' ', "_")), &mut one(phase));
    }
}

#[test]
fn lists() {
    at_three_widths("list_empty", &mut Bench::new(Vec::new(), WIDE));
    let mut bench = Bench::new(many(17), WIDE);
    at_three_widths("list_of_every_phase", &mut bench);
    snapshot("plain_list", task_table(&bench.model().list, false, bench.now));
    bench.keys("A/翻訳");
    at_three_widths("list_filtered_in_all_repositories", &mut bench);
}

#[test]
fn output() {
    let mut bench = one(Phase::Generating);
    let text = |text: &str| Piece::Answer(AnswerPart::Text(text.to_owned()));
    bench.engine.source.output = vec![
        Piece::Instruction("Fix the login.\r\nKeep 日本語 working.".to_owned()),
        text("The session cookie was never renewed, so a user who stayed for more than an hour was signed out. "),
        text("ログインは直りました 🎉\n\n\tfn renew() {}\x1b[2J"),
        Piece::Answer(AnswerPart::End),
        Piece::Instruction("Add a test".to_owned()),
        text("Adding"),
    ];
    bench.keys("2");
    at_three_widths("output", &mut bench);
}

#[test]
fn dialogs() {
    for (name, phase, keys) in [
        ("help", Phase::Testing, "?"),
        ("new_task", Phase::Testing, "nFix the 購入 flow 🛒\nand test it"),
        ("say", Phase::Done, "sAlso the docs"),
        ("cancel", Phase::Testing, "c"),
        ("resume", Phase::Cancelled, "r"),
        ("retry", Phase::Failed, "R"),
        ("attach", Phase::Done, "t"),
        ("discard", Phase::Done, "D"),
    ] {
        let mut bench = one(phase);
        bench.keys(keys);
        at_three_widths(&format!("dialog_{name}"), &mut bench);
    }
    for (kind, request) in [(WaitKind::Approval, "bash\nrm -rf 古い/🗑\u{202e}"), (WaitKind::Question, "どちら? 🤔")]
    {
        let mut bench = one(Phase::Unknown);
        bench.change(1, |task| task.then(wait(1, kind)));
        bench.pass_ms(100);
        bench.keys("a");
        finish(&mut bench, Ok(Outcome::Body(request.to_owned())));
        at_three_widths(&format!("dialog_{kind}"), &mut bench);
    }
    let mut bench = one(Phase::Done);
    bench.keys("nFix it\r");
    finish(&mut bench, Err(crate::error::user_error("no agent is on PATH", "Install one.").into()));
    at_three_widths("dialog_refused", &mut bench);
}

#[test]
fn plain_status() {
    for phase in [Phase::Testing, Phase::Resuming, Phase::Done] {
        let Timeline { task, now, .. } = in_phase(1, "fix-login", phase);
        let status = task_status(&task, Origin::Supervised { now, orphaned: false }, Known::Unknown);
        snapshot(&format!("plain_{}", phase.as_str().to_lowercase()), status);
    }
    let recorded = in_phase(1, "", Phase::Failed).task;
    snapshot("plain_recording", task_status(&recorded, Origin::Recording, Known::Unknown));
}
