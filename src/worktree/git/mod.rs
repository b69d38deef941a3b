//! Reads and changes repositories through the user's own `git`, so that their hooks, signing and configuration hold.

mod call;
mod changes;
mod commit;
mod create;
mod land;
mod objects;
mod private;
mod repo;
mod save;
mod stack;
mod status;
mod submodules;

pub use call::{Call, Git, Output};
pub use changes::{Side, TreeChange};
pub use commit::{Committed, NotCommitted, commit_message, operation_in};
pub use objects::{Merged, Snapshot};
pub use private::INCLUDE_FILE;
pub use repo::{BRANCH_PREFIX, Repo, StartPoint, is_fit_for_branch};
pub use save::{Kept, trash_of};
pub use stack::Parent;
pub use status::{Change, Entry, list, name_some};
