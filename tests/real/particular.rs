//! What only one agent can do, or get wrong.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;
use worktend::agents::{Launch, Outbox, Purpose};
use worktend::evidence::{AgentEvent, Settlement};

use crate::provider::Part::{Call, Text};
use crate::provider::{FINISHED, PROMPT, Step, reply};
use crate::rig::{Rig, TASK, TEST};
use crate::subjects::CODEX_CONFIG;
use crate::support::text;

const REPORT: &str = "The subagent's report.";

pub fn claude_asks_a_question(rig: Rig) {
    let options = json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]);
    let question = json!({"question": "Which colour?", "header": "Colour", "multiSelect": false, "options": options});
    rig.run([reply([Call("AskUserQuestion", json!({"questions": [question]}))])]);
    assert_eq!(rig.rest(TASK, 4)["waits"][0]["kind"], "question");
    assert!(rig.ok(&["answer", TASK]).contains("Blue: cold"));
    rig.ok(&["answer", TASK, "ultramarine"]);
    rig.end(0);
    assert!(rig.provider.last_request().contains("ultramarine"));
}

pub fn claude_counts_a_subagent_once(rig: Rig) {
    let input = json!({"description": "Run the test", "prompt": "Run the test", "subagent_type": "general-purpose"});
    outlives_its_parents_turn(&rig, reply([Call("Agent", input)]));
}

pub fn codex_counts_a_subagent_once(rig: Rig) {
    outlives_its_parents_turn(&rig, reply([Call("multi_agent_v1.spawn_agent", json!({"message": "Run the test"}))]));
}

fn outlives_its_parents_turn(rig: &Rig, spawn: Step) {
    rig.hold_tests();
    rig.provider.script_subagent([rig.shell(TEST), reply([Text(REPORT)])]);
    rig.run([spawn]);
    let has_subagent = |task: &serde_json::Value| task["tools"]["open"].to_string().contains(r#""class":"subagent""#);
    rig.until(TASK, |task| {
        has_subagent(task) && !rig.pids("stray").is_empty() && rig.ok(&["output", TASK]).contains(FINISHED)
    });
    rig.release_tests();
    assert_eq!(rig.end(0)["usage"]["possibly_unattributed"], false);
    assert!(rig.provider.record().requests.len() >= 4);
    assert!(!rig.ok(&["output", TASK]).contains(REPORT));
}

pub fn claude_finishes_only_after_its_background_command(rig: Rig) {
    rig.hold_tests();
    rig.run([
        reply([Call("Bash", json!({"command": TEST, "run_in_background": true}))]),
        reply([Text("I will wait.")]),
    ]);
    rig.until(TASK, |task| task["phase"] == "Tool" && rig.ok(&["output", TASK]).contains("I will wait."));
    assert_eq!(rig.status(TASK)["tools"]["open"][0]["class"], "background");
    rig.release_tests();
    assert_eq!(rig.end(0)["tools"]["started"], 1);
    assert!(rig.ok(&["output", TASK]).contains(FINISHED));
}

pub fn claude_meets_a_cost_limit_within_a_turn(rig: Rig) {
    rig.hold_tests();
    rig.provider.script([rig.shell(TEST)]);
    rig.ok(&["run", "--name", TASK, "--max-cost", "0.0001", PROMPT]);
    assert_eq!(rig.rest(TASK, 3)["watchdog"]["hold_reason"], "cost-budget");
}

pub fn codex_is_sandboxed_and_keeps_its_settings(rig: Rig) {
    let (config, outside) = (rig.root.join("user").join(CODEX_CONFIG), rig.root.join("outside"));
    let before = std::fs::read_to_string(&config).unwrap();
    rig.run([rig.shell(&format!("touch inside '{}'", outside.display()))]);
    rig.end(0);
    assert_eq!(rig.git(&["diff", "--name-only", "main", "worktend/job"]), "inside");
    assert!(!outside.exists());
    assert_eq!(std::fs::read_to_string(&config).unwrap(), before);
}

pub fn cline_without_its_sdk_says_how_to_install_it(rig: Rig) {
    let without_sdk = |args: &[&str]| rig.command(args).env_remove("NODE_PATH").output().unwrap();
    let report = text(&without_sdk(&["doctor"]).stdout);
    assert!(report.contains("npm install -g @cline/sdk") && report.contains("CLINE_PROVIDER"), "{report}");
    without_sdk(&["run", "--name", TASK, PROMPT]);
    assert_eq!(rig.end(1)["reason"], "launch");
    assert!(rig.ok(&["logs", TASK]).contains("npm install -g @cline/sdk"));
}

/// No command can be timed into that gap, so this drives the adapter and its bridge directly.
pub fn cline_heeds_an_abort_that_comes_with_the_prompt(rig: Rig) {
    let mut adapter = (worktend::agents::find("cline").unwrap().adapter)(Launch {
        purpose: Purpose::Edit { system_prompt: "Rewrite.".into() },
        model: Some(rig.subject.model.into()),
        cwd: rig.repo.clone(),
        folder: rig.root.clone(),
        unique: "edit".into(),
        tests: Default::default(),
    });
    let invocation = adapter.invocation();
    invocation.files.iter().for_each(|(path, content)| std::fs::write(path, content).unwrap());
    let mut command = rig.program("node");
    command.args(invocation.args).envs(invocation.env).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut bridge = command.spawn().unwrap();
    let (mut stdin, mut lines) = (bridge.stdin.take().unwrap(), BufReader::new(bridge.stdout.take().unwrap()).lines());
    let mut out = Outbox::default();
    adapter.start(PROMPT, &mut out);
    while !matches!(out.events.last(), Some(AgentEvent::Settled(_))) {
        if text(&out.stdin).contains(PROMPT) {
            adapter.abort(&mut out);
        }
        stdin.write_all(&std::mem::take(&mut out.stdin)).unwrap();
        adapter.line(lines.next().unwrap().unwrap().as_bytes(), &mut out);
    }
    drop(stdin);
    assert!(bridge.wait().unwrap().success());
    assert_eq!(out.events.last(), Some(&AgentEvent::Settled(Settlement::Aborted)));
    assert_eq!(rig.provider.record().requests.len(), 0);
}
