use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::evidence::TaskId;
use crate::home::Home;
use crate::progress::Task;

/// A task's keeper and supervisor are alive for as long as they hold this file's lock.
pub fn supervisor_lock(home: &Home, task: TaskId) -> PathBuf {
    home.run(&format!("{task}.lock"))
}

/// A read-only check.
pub fn is_supervisor_alive(home: &Home, task: TaskId) -> bool {
    File::open(supervisor_lock(home, task)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// Whether an unfinished task has lost both its supervisor and its keeper, as after a reboot.
pub fn is_orphaned(home: &Home, task: &Task) -> bool {
    task.supervised && task.summary.is_none() && !is_supervisor_alive(home, task.id)
}

/// Takes an exclusive lock, or gives up after `patience`: its holder may be a stopped process.
pub fn lock_within(file: &File, patience: Duration) -> Result<bool> {
    let (started, mut pause) = (Instant::now(), Duration::from_micros(500));
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        pause = (pause * 2).min(Duration::from_millis(8));
    }
}
