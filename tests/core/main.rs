//! The real binary, git and store, with the scripted Pi.

#[path = "../support/mod.rs"]
mod support;

#[path = "../support/namespace.rs"]
mod namespace;

mod demo;
mod edit;
mod faults;
mod fuzz;
mod git;
mod limits;
mod mending;
mod merge;
mod privacy;
mod queue;
mod recovery;
mod replay;
mod replay_agents;
mod run;
mod sessions;
