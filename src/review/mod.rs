//! What the user does with a task's work: look at it, land it, drop it. The command line and the screen both call
//! these; they print nothing.

mod diff;
mod hand_over;
mod init;
mod merge;
pub mod model;
mod outlook;
mod patch;
mod pull_request;
mod remove;
mod subject;
mod trial;

pub use diff::{diff, exact_patch};
pub use hand_over::hand_over;
pub use init::{Proposal, propose};
pub use merge::{Blocked, Landed, Late, MergeOptions, Outcome, Step, Strategy, merge, merge_message, mergeable};
pub use model::*;
pub use outlook::outlook;
pub use pull_request::pull_request;
pub use remove::{Cleaned, Saved, clean, clean_report, discard};
