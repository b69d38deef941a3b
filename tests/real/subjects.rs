//! All that the suite knows about each agent: how to point it at the provider, and its tools' names.

use std::path::Path;

use serde_json::{Value, json};

use crate::provider::Part;

pub struct Subject {
    pub agent: &'static str,
    pub model: &'static str,
    /// Takes the provider's URL and the installed agents' folder.
    pub set_up: fn(&str, &Path) -> SetUp,
    /// Takes a new file's absolute path and its one line.
    pub write: fn(&Path, &str) -> Part,
    pub shell: fn(&str) -> Part,
    /// Prices tokens at 3, 15, 0.30 and 3.75 dollars a million.
    pub priced: bool,
    /// Reports the opening usage of a response that was cut off.
    pub counts_cut_off: bool,
    /// The tools that no setting takes out of an edit turn.
    pub edit_tools: &'static [&'static str],
}

#[derive(Default)]
pub struct SetUp {
    pub env: Vec<(&'static str, String)>,
    /// Relative to HOME.
    pub files: Vec<(&'static str, String)>,
}

pub const PI: Subject = Subject {
    agent: "pi",
    model: "scripted/m",
    set_up: |url, _| pi_set_up(url, "anthropic-messages"),
    write: |path, line| Part::Call("write", json!({"path": path, "content": format!("{line}\n")})),
    shell: |command| Part::Call("bash", json!({"command": command})),
    edit_tools: &[],
    priced: true,
    counts_cut_off: true,
};

pub const PI_ON_CHAT: Subject =
    Subject { set_up: |url, _| pi_set_up(&format!("{url}/v1"), "openai-completions"), ..PI };

fn pi_set_up(url: &str, api: &str) -> SetUp {
    let model =
        json!({"id": "m", "reasoning": true, "cost": {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}});
    let models = json!({"providers": {"scripted": {"baseUrl": url, "api": api, "apiKey": "dummy", "models": [model]}}});
    let settings = json!({"retry": {"baseDelayMs": 100}});
    let files = vec![(".pi/agent/models.json", models.to_string()), (".pi/agent/settings.json", settings.to_string())];
    SetUp { files, ..SetUp::default() }
}

pub const CLAUDE: Subject = Subject {
    agent: "claude",
    model: "claude-sonnet-4-6",
    set_up: |url, _| SetUp {
        env: vec![
            ("ANTHROPIC_BASE_URL", url.into()),
            ("ANTHROPIC_API_KEY", "dummy".into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            // The provider only streams.
            ("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1".into()),
        ],
        ..SetUp::default()
    },
    write: |path, line| Part::Call("Write", json!({"file_path": path, "content": format!("{line}\n")})),
    shell: |command| Part::Call("Bash", json!({"command": command})),
    edit_tools: &[],
    priced: true,
    counts_cut_off: false,
};

pub const CODEX_CONFIG: &str = ".codex/config.toml";

pub const CODEX: Subject = Subject {
    agent: "codex",
    model: "gpt-5.5",
    set_up: |url, _| {
        // The suite's folders lie in /tmp, which the sandbox would otherwise leave open.
        let config = format!(
            r#"model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", metrics_exporter = "none" }}
features = {{ apps = false, plugins = false, remote_plugin = false, daemon_auto_start = false, api_key_model_discovery = false }}
sandbox_workspace_write.exclude_slash_tmp = true
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", env_key = "SCRIPTED_KEY", stream_max_retries = 1 }}
"#
        );
        SetUp { env: vec![("SCRIPTED_KEY", "dummy".into())], files: vec![(CODEX_CONFIG, config)] }
    },
    write: |path, line| {
        let patch = format!("*** Begin Patch\n*** Add File: {}\n+{line}\n*** End Patch\n", path.display());
        Part::Call("apply_patch", Value::String(patch))
    },
    shell: |command| Part::Call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
    edit_tools: &["apply_patch", "tool_search"],
    priced: false,
    counts_cut_off: false,
};

/// Codex's default models call one tool, with JavaScript that calls the others.
pub const CODEX_IN_CODE_MODE: Subject = Subject {
    model: "gpt-6.3-astra",
    write: |path, line| in_code_mode((CODEX.write)(path, line)),
    shell: |command| in_code_mode((CODEX.shell)(command)),
    ..CODEX
};

fn in_code_mode(call: Part) -> Part {
    let Part::Call(name, input) = call else { return call };
    Part::Call("exec", Value::String(format!("text(await tools.{name}({input}))")))
}

pub const CLINE: Subject = Subject {
    agent: "cline",
    model: "claude-sonnet-4-6",
    set_up: |url, agents| cline_set_up(url, agents, "anthropic"),
    write: |path, line| Part::Call("editor", json!({"path": path, "new_text": format!("{line}\n")})),
    shell: |command| Part::Call("run_commands", json!({"commands": [command]})),
    edit_tools: &[],
    priced: true,
    counts_cut_off: false,
};

pub const CLINE_ON_CHAT: Subject = Subject {
    model: "unpriced",
    set_up: |url, agents| cline_set_up(url, agents, "openai-compatible"),
    priced: false,
    ..CLINE
};

fn cline_set_up(url: &str, agents: &Path, provider: &str) -> SetUp {
    let env = vec![
        ("NODE_PATH", agents.join("node_modules").display().to_string()),
        ("CLINE_PROVIDER", provider.into()),
        ("CLINE_BASE_URL", format!("{url}/v1")),
        ("CLINE_API_KEY", "dummy".into()),
    ];
    SetUp { env, ..SetUp::default() }
}
