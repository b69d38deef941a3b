//! Cline, driven through its SDK by a Node bridge that the binary carries.

mod bridge;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

use super::Agent;

const BRIDGE: &str = include_str!("bridge.mjs");

pub const CLINE: Agent = Agent {
    name: "cline",
    title: "Cline",
    command: &["node"],
    chosen_by_default: false,
    version_args: &["--input-type=module", "--eval", BRIDGE, "--", "--version"],
    tested_version: "0.2.2",
    install_hint: "Install Node 22.19 or newer, then the SDK with `npm install -g @cline/sdk`.",
    sign_in_hint: "Set CLINE_PROVIDER (such as anthropic), CLINE_MODEL and CLINE_API_KEY, and CLINE_BASE_URL for an \
        endpoint of your own.",
    reports_cost: true,
    adapter: |launch| Box::new(bridge::Bridge::new(launch)),
    session_reader: || Box::<stream::Recording>::default(),
    recording_reader: || Box::<stream::Recording>::default(),
    on_disk: None,
    attach_args: |_| None,
};
