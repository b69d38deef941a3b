//! Pi, driven through its RPC mode.

mod on_disk;
mod response;
mod rpc;
mod session_file;
mod stream;
#[cfg(test)]
mod tests;
mod tools;
mod wire;

use super::{Agent, Pricing};

pub const PI: Agent = Agent {
    name: "pi",
    title: "Pi",
    command: &["pi"],
    chosen_by_default: true,
    version_args: &["--version"],
    tested_version: "1.11.0",
    install_hint: "Install it with `npm install -g @earendil-works/pi-coding-agent`.",
    sign_in_hint: "Run `pi` and type /login, or set your provider's API key.",
    pricing: Pricing::PerResponse,
    adapter: |launch| Box::new(rpc::Rpc::new(launch)),
    session_reader: || Box::<session_file::SessionFile>::default(),
    recording_reader: || Box::<stream::Recording>::default(),
    on_disk: Some(on_disk::ON_DISK),
    attach_args: |session| Some(vec!["--session".into(), session.file.as_ref()?.to_str()?.into()]),
};
