//! The real binary, git and store, with the scripted Pi.

#[path = "../support/mod.rs"]
mod support;

mod demo;
mod edit;
mod git;
mod merge;
mod privacy;
mod queue;
mod recovery;
mod replay;
mod replay_agents;
mod run;
mod sessions;
