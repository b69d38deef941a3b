//! The request that opens a thread. Its settings last for this process and never reach `config.toml`.

use serde_json::{Value, json};

use crate::agents::{Launch, Purpose};

const EDIT_FEATURES_OFF: &str = "shell_tool unified_exec view_image multi_agent goals sleep_tool image_generation \
    tool_suggest apps plugins hooks";

/// The method and its parameters. A start holds no `cwd`: with one, Codex records the repository as trusted.
pub fn opening(launch: &Launch) -> (&'static str, Value) {
    match &launch.purpose {
        Purpose::Task { resume, briefing, mailbox, .. } => {
            // A resume needs the sandbox again, or it falls back to read-only.
            let mut params = json!({
                "model": launch.model,
                "sandbox": "workspace-write",
                "approvalPolicy": "on-request",
                "developerInstructions": briefing,
                // Unlike `writable_roots`, this adds to the user's own list.
                "runtimeWorkspaceRoots": [launch.cwd.to_string_lossy(), mailbox.to_string_lossy()],
                "config": {
                    // A login shell resets PATH, and `worktend ask` with it. Ours is the user's already.
                    "allow_login_shell": false,
                    // Otherwise nothing is printed while a patch is generated, and a long one looks like a hang.
                    "features.apply_patch_streaming_events": true,
                    // Otherwise a message cuts off the response in flight, whose usage is then never reported.
                    "features.instant_interrupt": false,
                },
            });
            let Some(session) = resume else { return ("thread/start", params) };
            params["threadId"] = json!(session.id);
            // Otherwise the thread stays in the folder that it began in.
            params["cwd"] = json!(launch.cwd.to_string_lossy());
            params["excludeTurns"] = json!(true);
            ("thread/resume", params)
        }
        Purpose::Edit { system_prompt } => {
            // No setting removes the patch tool; the sandbox refuses it.
            let mut config = json!({"project_doc_max_bytes": 0, "web_search": "disabled"});
            for feature in EDIT_FEATURES_OFF.split(' ') {
                config[format!("features.{feature}")] = json!(false);
            }
            let params = json!({
                "model": launch.model,
                "ephemeral": true,
                "sandbox": "read-only",
                "approvalPolicy": "never",
                "baseInstructions": system_prompt,
                "config": config,
            });
            ("thread/start", params)
        }
    }
}

/// The sandbox that the reply must report.
pub fn sandbox(launch: &Launch) -> &'static str {
    if launch.is_edit() { "readOnly" } else { "workspaceWrite" }
}
