use rusqlite::ErrorCode;
use rustix::fs::{Access, access, statvfs};

use crate::error::user_error;
use crate::home::Home;

/// Less than SQLite needs for its shared memory and a transaction.
const FULL_BYTES: u64 = 256 << 10;

/// Names the cause of a failure of SQLite or the disk. SQLite calls most of them an I/O error, and a sound store
/// must never be taken for a damaged one. Other errors pass through.
pub(super) fn explain(home: &Home, error: anyhow::Error) -> anyhow::Error {
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    if code.is_none() && !error.is::<std::io::Error>() {
        return error;
    }
    let is_full = || statvfs(&home.root).is_ok_and(|disk| disk.f_bavail * disk.f_frsize < FULL_BYTES);
    let is_read_only = |path| access(path, Access::WRITE_OK).is_err_and(|errno| errno != rustix::io::Errno::NOENT);
    let store = home.store();
    let (problem, hint) = match code {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => (
            "is damaged and cannot be read",
            "It was left untouched. Restore it, or move it aside: worktrees and branches do not depend on it.",
        ),
        _ if is_read_only(&home.root) || is_read_only(&store) => {
            ("is read-only", "Nothing was lost. Make it and its folder writable, or set WORKTEND_HOME.")
        }
        _ if code == Some(ErrorCode::DiskFull) || is_full() => {
            ("is on a full disk", "Nothing was lost. Free some space, then run `worktend resume --all`.")
        }
        _ => ("cannot be used", "It was left as it is. `worktend doctor` checks it."),
    };
    user_error(format!("the store {} {problem}: {}", store.display(), error.root_cause()), hint)
}
