//! What is particular to Linux or macOS.

mod clock;
mod daemons;
mod fence;
mod marker;
#[cfg_attr(target_os = "linux", path = "others_linux.rs")]
#[cfg_attr(target_os = "macos", path = "others_macos.rs")]
mod others;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
#[cfg_attr(target_os = "linux", path = "watch_linux.rs")]
#[cfg_attr(target_os = "macos", path = "watch_macos.rs")]
mod watch;

pub use clock::now;
pub use fence::{FenceReport, Listed, Unkillable, fence, own_processes};
pub use marker::Marker;
pub use others::Locks;
pub use system::{adopt_orphans, die_with_parent, own_executable, release_memory};
pub use watch::FolderWatcher;

/// What a `FolderWatcher` saw. Paths are relative to its root.
#[derive(Debug)]
pub enum Notice {
    File(std::path::PathBuf, Touch),
    /// A folder was made, removed or renamed.
    Folder(std::path::PathBuf),
    /// Notices were lost.
    Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    /// The writer may have more to write.
    Written,
    Closed,
    /// The name was made, removed or renamed.
    Named,
}

/// A live process. Zombies are never listed.
#[derive(Clone, Copy, Debug)]
struct Process {
    pid: i32,
    parent: i32,
    /// The pid of the session's leader, where the system tells it.
    session: Option<i32>,
    /// Tells this process from a later one with the same pid.
    started: u64,
    marker: Option<Marker>,
}

/// A process that Worktend did not start. It can be looked at, and never signalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OtherProcess {
    pub pid: i32,
    /// In ticks since boot, where the system tells it.
    pub started: Option<u64>,
}

impl OtherProcess {
    pub fn is_alive(self) -> bool {
        Self::find(self.pid) == Some(self)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
