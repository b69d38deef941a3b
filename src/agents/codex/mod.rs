//! Codex, driven through `codex app-server`.

mod approvals;
mod client;
mod on_disk;
mod rollout;
mod stream;
#[cfg(test)]
mod tests;
mod thread;
mod usage;
mod wire;

use super::{Agent, Pricing};

/// How we introduce ourselves, which a rollout records as its `originator`.
const CLIENT_NAME: &str = "worktend";

pub const CODEX: Agent = Agent {
    name: "codex",
    title: "Codex",
    command: &["codex"],
    chosen_by_default: true,
    version_args: &["--version"],
    tested_version: "0.177.4",
    install_hint: "Install it with `npm install -g @openai/codex`.",
    sign_in_hint: "Run `codex login`.",
    pricing: Pricing::Never,
    adapter: |launch| Box::new(client::Client::new(launch)),
    session_reader: || Box::<rollout::Recording>::default(),
    recording_reader: || Box::<rollout::Recording>::default(),
    on_disk: Some(on_disk::ON_DISK),
    attach_args: |session| Some(vec!["resume".into(), session.id.to_string()]),
};
