//! Cline, driven through its SDK by a Node bridge that the binary carries.

mod bridge;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

use super::{Agent, Pricing};

const BRIDGE: &str = include_str!("bridge.mjs");

pub const CLINE: Agent = Agent {
    name: "cline",
    title: "Cline",
    command: &["node"],
    chosen_by_default: false,
    version_args: &["--input-type=module", "--eval", BRIDGE, "--", "--version"],
    tested_version: "0.2.2",
    install_hint: "Install Node 22.19 or newer, run `npm install -g @cline/sdk`, and set CLINE_PROVIDER, \
        CLINE_MODEL and CLINE_API_KEY.",
    sign_in_hint: "Set CLINE_PROVIDER (such as anthropic), CLINE_MODEL and CLINE_API_KEY, and CLINE_BASE_URL for an \
        endpoint of your own.",
    pricing: Pricing::PerResponse,
    adapter: |launch| Box::new(bridge::Bridge::new(launch)),
    session_reader: || Box::<stream::Recording>::default(),
    recording_reader: || Box::<stream::Recording>::default(),
    on_disk: None,
    attach_args: |_| None,
};
