//! Sessions that the real agents write when they are run by hand: listed, counted and taken up.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use worktend::evidence::Tokens;

use crate::provider::Part::{Call, Text};
use crate::provider::{PROMPT, Step, reply};
use crate::rig::{Rig, TASK};
use crate::subjects::{CLAUDE, CODEX, CODEX_CONFIG, PI, Subject};
use crate::support::{eventually, kill, text};

/// How an agent is run once from a shell. The session's id follows `resume` and `fork`.
struct ByHand {
    subject: &'static Subject,
    start: &'static str,
    resume: &'static str,
    fork: &'static str,
    subagent: Option<fn() -> Step>,
}

const PI_BY_HAND: ByHand =
    ByHand { subject: &PI, start: "--offline -p", resume: "--session", fork: "--fork", subagent: None };

const CLAUDE_BY_HAND: ByHand = ByHand {
    subject: &CLAUDE,
    start: "-p",
    resume: "--resume",
    fork: "--fork-session --resume",
    subagent: Some(|| {
        reply([Call("Agent", json!({"description": "Look", "prompt": "Look", "subagent_type": "general-purpose"}))])
    }),
};

const CODEX_BY_HAND: ByHand = ByHand {
    subject: &CODEX,
    start: "exec",
    resume: "resume",
    fork: "fork",
    subagent: Some(|| reply([Call("multi_agent_v1.spawn_agent", json!({"message": "Look"}))])),
};

impl ByHand {
    fn command(&self, rig: &Rig, words: &str) -> Command {
        let mut command = rig.program(self.subject.agent);
        command
            .args(self.start.split(' '))
            .args(["--model", self.subject.model])
            .args(words.split_whitespace())
            .arg(PROMPT);
        command
    }

    fn run(&self, rig: &Rig, words: &str) {
        let output = self.command(rig, words).output().unwrap();
        assert!(output.status.success(), "{words}: {}{}", text(&output.stdout), text(&output.stderr));
    }

    /// Runs a first session, and returns its id.
    fn first(&self, rig: &Rig) -> String {
        let steps = [reply([Text("I will look."), (self.subject.shell)("ls")])];
        // The pause lets the subagent finish, since not every agent waits for one.
        rig.provider.script(steps.into_iter().chain(self.subagent.map(|spawn| spawn())).chain([rig.shell("sleep 2")]));
        rig.provider.script_subagent([reply([Text("Looked.")])]);
        self.run(rig, "");
        let listed = sessions(rig);
        assert_eq!((listed.len(), &listed[0]["process"], &listed[0]["repo"]), (1, &json!("ended"), &json!(rig.repo)));
        listed[0]["session_id"].as_str().unwrap().to_owned()
    }
}

fn sessions(rig: &Rig) -> Vec<Value> {
    serde_json::from_str(&rig.ok(&["sessions", "--json"])).unwrap()
}

/// Checks the report against what the provider sent.
#[track_caller]
fn assert_exact(rig: &Rig) {
    let report: Value = serde_json::from_str(&rig.ok(&["usage", "--json"])).unwrap();
    let Tokens { input, output, cache_read, cache_write } = rig.provider.record().finished;
    let totals = &report["totals"];
    let counted = ["input", "output", "cache_read", "cache_write"].map(|key| totals[key].as_u64().unwrap());
    assert_eq!(counted, [input, output, cache_read, cache_write], "{report:#}");
    let price = (input as f64 * 3.0 + output as f64 * 15.0 + cache_read as f64 * 0.3 + cache_write as f64 * 3.75) / 1e6;
    let is_right = totals["cost_usd"].as_f64().map(|cost| (cost - price).abs() < 1e-8);
    assert_eq!(is_right, rig.subject.priced.then_some(true), "{price}: {report:#}");
    assert_eq!((&totals["cost_partial"], &report["skipped_lines"]), (&json!(!rig.subject.priced), &json!(0)));
}

fn subagents_resumes_and_forks_count_once(agent: &ByHand) {
    let rig = Rig::new(agent.subject);
    let id = agent.first(&rig);
    assert_eq!(rig.provider.record().requests.len() >= 5, agent.subagent.is_some());
    assert_exact(&rig);
    for words in [agent.resume, agent.fork, agent.resume] {
        agent.run(&rig, &format!("{words} {id}"));
        assert_exact(&rig);
    }
    assert_eq!(sessions(&rig).len(), 2);
}

fn a_killed_session_goes_from_live_to_died(agent: &ByHand) {
    let rig = Rig::new(agent.subject);
    rig.provider.script([rig.shell("ls"), Step::Silence]);
    let mut process = agent.command(&rig, "").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let until = |presence: &str| {
        eventually(|| format!("{:#?}", sessions(&rig)), || sessions(&rig).pop().filter(|it| it["process"] == presence))
    };
    eventually(|| "a hang".into(), || (rig.provider.record().hangs > 0).then_some(()));
    // Claude Code writes its file a moment late, and a session that never had one is not listed once it has died.
    eventually(|| "a written response".into(), || sessions(&rig).pop()?["usage"]["total"].as_u64());
    let live = until("live");
    assert!(rig.refused(&["sessions", "take", live["session_id"].as_str().unwrap(), PROMPT]).contains("still open"));
    let pid = live["pid"].as_i64().unwrap() as i32;
    assert!(rig.processes().iter().any(|(own, _)| *own == pid));
    kill(pid);
    process.wait().unwrap();
    assert_eq!(until("died")["phase"], "Unknown");
}

fn a_session_is_taken_up_in_its_new_worktree(agent: &ByHand) {
    let rig = Rig::new(agent.subject);
    let id = agent.first(&rig);
    let earlier = rig.provider.record().finished;
    let settings = || std::fs::read_to_string(rig.root.join("user").join(CODEX_CONFIG)).ok();
    let settings_before = settings();
    rig.provider
        .script(agent.subagent.map(|spawn| spawn()).into_iter().chain([rig.shell("touch here"), rig.shell("sleep 2")]));
    rig.ok(&["sessions", "take", &id, "Go on", "--name", TASK]);
    let task = rig.rest(TASK, 0);
    assert_eq!(task["session_id"], id);
    assert!(
        rig.provider
            .record()
            .requests
            .iter()
            .map(Value::to_string)
            .any(|it| it.contains("Go on") && it.contains("I will look."))
    );
    assert_eq!(rig.git(&["diff", "--name-only", "main", "worktend/job"]), "here");
    assert_eq!((rig.git(&["status", "--porcelain"]), settings()), (String::new(), settings_before));
    assert_eq!(task["usage"]["total"], rig.provider.record().finished.growth_since(earlier).total());
    assert_exact(&rig);
    assert!(sessions(&rig).is_empty());
}

fn a_tasks_session_counts_once_and_is_not_watched(agent: &ByHand) {
    let rig = Rig::new(agent.subject);
    rig.run(agent.subagent.map(|spawn| spawn()).into_iter().chain([rig.shell("sleep 2")]));
    rig.end(0);
    assert_exact(&rig);
    assert!(sessions(&rig).is_empty());
}

macro_rules! by_hand {
    ($($module:ident: $agent:ident),+) => {$(
        mod $module {
            by_hand! { $agent =>
                subagents_resumes_and_forks_count_once,
                a_killed_session_goes_from_live_to_died,
                a_session_is_taken_up_in_its_new_worktree,
                a_tasks_session_counts_once_and_is_not_watched
            }
        }
    )+};
    ($agent:ident => $($case:ident),+) => {$(
        #[test]
        #[ignore = "needs the real agents: run scripts/real-agents"]
        fn $case() {
            super::$case(&super::$agent);
        }
    )+};
}

by_hand!(pi: PI_BY_HAND, claude: CLAUDE_BY_HAND, codex: CODEX_BY_HAND);
