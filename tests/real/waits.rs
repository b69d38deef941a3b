//! An agent that needs its user.

use serde_json::json;

use crate::provider::Part::{Call, Text};
use crate::provider::{Step, reply};
use crate::rig::{Rig, TASK};

pub fn worktend_ask_parks_the_task_until_it_is_answered(rig: Rig) {
    rig.run([rig.shell("worktend ask 'Which colour (red or blue)?'"), reply([Text("I have asked.")])]);
    rig.until(TASK, |task| task["phase"] == "Waiting user" && rig.ok(&["output", TASK]).contains("I have asked."));
    assert!(rig.provider.record().requests[0].to_string().contains("worktend ask"), "the agent is told of it");
    let waiting = rig.rest(TASK, 4);
    assert_eq!(waiting["waits"][0]["kind"], "question");
    assert!(rig.ok(&["answer", TASK]).contains("Which colour (red or blue)?"));

    rig.ok(&["answer", TASK, "ultramarine"]);
    assert_eq!(rig.end(0)["session_id"], waiting["session_id"]);
    assert!(rig.provider.last_request().contains("ultramarine"));
}

/// Pi itself never asks. People give it an extension that does.
const PI_GUARD: &str = r#"export default (pi) => pi.on("tool_call", async ({ input: { command } }, { ui }) => {
  if (command.includes("note.sh") && !(await ui.confirm("Run it?", command))) return { block: true, reason: "Denied." };
});"#;

/// A reply that runs a command for which the agent asks first.
fn guarded(rig: &Rig, command: &str) -> Step {
    match rig.subject.agent {
        "codex" => reply([Call(
            "exec_command",
            json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It must."}),
        )]),
        "pi" => {
            let extensions = rig.root.join("user/.pi/agent/extensions");
            std::fs::create_dir_all(&extensions).unwrap();
            std::fs::write(extensions.join("guard.js"), PI_GUARD).unwrap();
            rig.shell(command)
        }
        _ => rig.shell(command),
    }
}

pub fn a_command_is_allowed_denied_and_allowed_again(rig: Rig) {
    rig.commit("note.sh", "echo \"$1\" >>notes.txt\n");
    let commands = ["sh note.sh once", "sh note.sh never", "sh note.sh again", "sh note.sh again", crate::rig::TEST];
    rig.run(commands.map(|command| guarded(&rig, command)));
    for (command, answer) in commands.into_iter().zip(["--allow", "--deny", "--allow-again"]) {
        assert_eq!(rig.rest(TASK, 4)["waits"][0]["kind"], "approval");
        let shown = rig.ok(&["answer", TASK]);
        assert!(shown.contains(command), "{shown}");
        assert!(!rig.ok(&["status", TASK, "--json"]).contains("note.sh"));
        rig.ok(&["answer", TASK, answer]);
    }
    let task = rig.end(0);
    assert_eq!([&task["tools"]["started"], &task["tools"]["failed"]], [5, 1]);
    assert_eq!(rig.git(&["show", "worktend/job:notes.txt"]), "once\nagain\nagain");
}

pub fn cancel_with_a_request_open_leaves_no_process(rig: Rig) {
    rig.commit("note.sh", "touch ran\n");
    rig.provider.always(Step::Silence);
    rig.run([guarded(&rig, "sh note.sh")]);
    rig.rest(TASK, 4);
    rig.ok(&["cancel", TASK]);
    rig.end(130);
    assert!(!rig.worktree(TASK).join("ran").exists());
}
