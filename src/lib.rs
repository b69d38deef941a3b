//! Runs coding agents in their own git worktrees and shows what each is provably doing.

pub mod agent_process;
pub mod agents;
pub mod cli;
pub mod config;
pub mod demo;
pub mod edit;
pub mod error;
pub mod evidence;
pub mod home;
pub mod lifecycle;
pub mod model;
mod parallel;
pub mod platform;
pub mod progress;
pub mod recording;
pub mod review;
pub mod runtime;
pub mod sessions;
pub mod store;
pub mod subscriptions;
pub mod supervisor;
pub mod tasks;
mod textdiff;
pub mod update;
pub mod view;
pub mod watchdog;
pub mod worktree;
