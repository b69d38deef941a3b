//! Turns store changes and time into messages, and is the one place that limits how often.

mod feed;
mod pace;

pub use feed::*;
pub use pace::*;
