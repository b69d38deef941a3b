//! Reads and changes repositories through the user's own `git`, so that their hooks, signing and configuration hold.

mod call;
mod commit;
mod create;
mod objects;
mod private;
mod repo;
mod status;
mod submodules;

pub use call::{Call, Git, Output};
pub use commit::{Committed, NotCommitted, commit_message, operation_in};
pub use objects::{Merged, Snapshot};
pub use private::INCLUDE_FILE;
pub use repo::{BRANCH_PREFIX, Repo, StartPoint, is_fit_for_branch};
pub use status::{Change, Entry, list};
