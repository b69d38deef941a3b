//! Edit turns: an agent rewrites a text, and its answer becomes proposals to accept or reject.

mod activity;
mod answer;
mod cancel;
mod conversation;
mod document;
mod locate;
mod patch;
mod proposal;
pub mod screen;
mod shelf;
mod turn;

pub use activity::*;
pub use cancel::*;
pub use conversation::*;
pub use document::*;
pub use patch::*;
pub use proposal::*;
pub use shelf::*;
pub use turn::*;
