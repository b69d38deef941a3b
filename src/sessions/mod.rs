//! Sessions that people start by hand, and usage over them and the tasks.
//!
//! Agents' folders are only read, and no text from them is kept. All that is kept lies in a cache of its own,
//! which can be deleted at any time.

mod cache;
mod entries;
mod glance;
mod index;
mod indexer;
mod ledger;
mod listing;
mod new_lines;
mod places;
mod presence;
mod report;
mod take_up;
mod watched;
mod watcher;

pub use index::Progress;
pub use indexer::{INDEXER, serve};
pub use listing::{Listed, MOST_LISTED, list, list_up_to};
pub use report::{Group, Grouping, Report, report};
pub use take_up::{release, take_up};
pub use watched::{Presence, Sum, Turn, Watched};
pub use watcher::Watcher;

/// The folder of the cache and of its locks.
fn folder(home: &crate::home::Home) -> std::path::PathBuf {
    home.root.join("watched")
}
