//! Claude Code, driven through two-way stream-json.

mod billing;
mod calls;
mod control;
mod invocation;
mod on_disk;
mod response;
mod stream;
#[cfg(test)]
mod tests;
mod transcript;
mod wire;

use super::{Agent, Pricing};

pub const CLAUDE: Agent = Agent {
    name: "claude",
    title: "Claude",
    command: &["claude"],
    chosen_by_default: true,
    version_args: &["--version"],
    tested_version: "2.1.358",
    install_hint: "Install it with `npm install -g @anthropic-ai/claude-code`.",
    sign_in_hint: "Run `claude` and type /login, or set ANTHROPIC_API_KEY.",
    pricing: Pricing::PerResponseWithKey("ANTHROPIC_API_KEY"),
    adapter: |launch| Box::new(control::Control::new(launch)),
    session_reader: || Box::new(transcript::Receipts),
    recording_reader: || Box::<transcript::Recording>::default(),
    on_disk: Some(on_disk::ON_DISK),
    attach_args: |session| Some(vec!["--resume".into(), session.id.to_string()]),
};
