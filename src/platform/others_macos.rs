//! Of other people's processes, macOS is asked only whether one exists. The rest is Unknown.

use std::fs::Metadata;
use std::path::PathBuf;
use std::time::SystemTime;

use rustix::process::{Pid, getpgid};

use super::OtherProcess;

impl OtherProcess {
    pub fn find(pid: i32) -> Option<Self> {
        getpgid(Some(Pid::from_raw(pid.max(0))?)).ok().map(|_| Self { pid, started: None })
    }

    pub fn named(_: &str) -> Option<Vec<Self>> {
        None
    }

    pub fn folder(self) -> Option<PathBuf> {
        None
    }

    pub fn started_at(self) -> Option<SystemTime> {
        None
    }
}

pub enum Locks {}

impl Locks {
    pub fn read() -> Option<Self> {
        None
    }

    pub fn holder(&self, _: &Metadata) -> Option<OtherProcess> {
        match *self {}
    }
}
