//! A protocol state machine per agent: lines in; events and lines to send out. No I/O, no clock.

mod adapter;
mod claude;
mod cline;
mod codex;
mod deliveries;
mod endings;
pub mod failure;
mod json;
mod lines;
mod on_disk;
mod outbox;
mod pi;
mod requests;
mod test_commands;
#[cfg(test)]
mod testing;

pub use adapter::*;
use endings::*;
pub use lines::*;
pub use on_disk::*;
pub use outbox::*;
pub use test_commands::*;

/// Every agent, in the order in which PATH is searched for a default.
pub const AGENTS: &[&Agent] = &[&pi::PI, &claude::CLAUDE, &codex::CODEX, &cline::CLINE];

pub fn find(name: &str) -> Option<&'static Agent> {
    AGENTS.iter().copied().find(|agent| agent.name == name)
}
