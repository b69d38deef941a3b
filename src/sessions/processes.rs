//! Looks at other people's processes through `/proc`. Where there is none, most answers are Unknown.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, getpgid};

/// Linux reports times in these to every program, whatever its own timer runs at.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: i32,
    /// In ticks since boot, where the system tells it.
    pub started: Option<u64>,
}

fn has_proc() -> bool {
    Path::new("/proc/self/stat").exists()
}

impl Process {
    /// `None` if it is gone or a zombie.
    pub fn find(pid: i32) -> Option<Self> {
        getpgid(Some(Pid::from_raw(pid.max(0))?)).ok()?;
        let Ok(stat) = fs::read(format!("/proc/{pid}/stat")) else {
            return (!has_proc()).then_some(Self { pid, started: None });
        };
        let stat = String::from_utf8_lossy(&stat);
        // The name before the fields may hold spaces and brackets.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        Some(Self { pid, started: fields.nth(18)?.parse().ok() })
    }

    pub fn is_alive(self) -> bool {
        Self::find(self.pid) == Some(self)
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

/// The processes with this name; `None` if the system does not list them.
pub fn named(name: &str) -> Option<Vec<Process>> {
    let process = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        Process::find(Some(pid).filter(|_| {
            fs::read(entry.path().join("comm")).is_ok_and(|comm| comm.trim_ascii_end() == name.as_bytes())
        })?)
    };
    Some(fs::read_dir("/proc").ok()?.flatten().filter_map(process).collect())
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
    pub fn holder(&self, file: &Metadata) -> Option<Process> {
        self.0.get(&file.ino())?.iter().find_map(|pid| Process::find(*pid))
    }
}
