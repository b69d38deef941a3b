//! Looks at other people's processes through `/proc`.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::OtherProcess;
use super::system::{read, read_stat};

/// Linux reports times in these to every program, whatever its own timer runs at.
const TICK: Duration = Duration::from_millis(10);

impl OtherProcess {
    /// `None` if it is gone or a zombie.
    pub fn find(pid: i32) -> Option<Self> {
        read_stat(pid).map(|process| Self { pid, started: Some(process.started) })
    }

    /// The processes with this name; `None` if the system does not list them.
    pub fn named(name: &str) -> Option<Vec<Self>> {
        let pid = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
        let pids = fs::read_dir("/proc").ok()?.flatten().filter_map(pid);
        Some(pids.filter(|pid| read(*pid, "comm").trim_end() == name).filter_map(Self::find).collect())
    }

    pub fn folder(self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()
    }

    pub fn started_at(self) -> Option<SystemTime> {
        let uptime: f64 = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
        let age = Duration::try_from_secs_f64(uptime).ok()?.saturating_sub(TICK.mul_f64(self.started? as f64));
        SystemTime::now().checked_sub(age)
    }
}

/// Who holds which file's lock. Reading this list disturbs no lock, as trying one would.
pub struct Locks(HashMap<u64, Vec<i32>>);

impl Locks {
    pub fn read() -> Option<Self> {
        let mut holders: HashMap<u64, Vec<i32>> = HashMap::new();
        // `1: FLOCK ADVISORY WRITE pid major:minor:inode 0 EOF`
        for line in fs::read_to_string("/proc/locks").ok()?.lines() {
            let mut words = line.split_whitespace().skip(4);
            let pid = words.next().and_then(|pid| pid.parse().ok());
            let inode = words.next().and_then(|file| file.rsplit(':').next()?.parse().ok());
            pid.zip(inode).into_iter().for_each(|(pid, inode)| holders.entry(inode).or_default().push(pid));
        }
        Some(Self(holders))
    }

    /// The device is not compared: btrfs and overlays give `stat` another one than they give this list.
    pub fn holder(&self, file: &Metadata) -> Option<OtherProcess> {
        self.0.get(&file.ino())?.iter().find_map(|pid| OtherProcess::find(*pid))
    }
}
