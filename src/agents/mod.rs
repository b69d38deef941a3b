//! A protocol state machine per agent: lines in; events and lines to send out. No I/O, no clock.

mod adapter;
pub mod failure;
mod lines;
mod outbox;
mod pi;
mod test_commands;

pub use adapter::*;
pub use lines::*;
pub use outbox::*;
pub use test_commands::*;

/// Every agent, in the order in which PATH is searched for a default.
pub const AGENTS: &[&Agent] = &[&pi::PI];

pub fn find(name: &str) -> Option<&'static Agent> {
    AGENTS.iter().copied().find(|agent| agent.name == name)
}
