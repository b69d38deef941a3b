//! Runs coding agents in their own git worktrees and shows what each is provably doing.

pub mod agents;
pub mod demo;
pub mod edit;
pub mod error;
pub mod evidence;
pub mod platform;
pub mod sessions;
pub mod worktree;
