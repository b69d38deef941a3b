//! The kernel: the only place that decides on tasks, generations, attempts and leases.

mod commands;
mod duty;
mod queue;

pub use commands::*;
pub use duty::*;
pub use queue::*;

#[cfg(test)]
mod tests;
