//! The mark by which a task's processes are known, even after everyone who started them has died.

use std::process::Command;

use super::system;

pub(super) const VARIABLE: &str = "WORKTEND_MARK";
/// The top byte of every token. No limit that a person sets comes near it.
const TAG: u64 = 0x57 << 56;
const IDENTITY_BITS: u64 = (1 << 56) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker(pub(super) u64);

impl Marker {
    /// `identity` must be unique on the machine: two stores both have a task 1.
    pub fn new(identity: &str) -> Self {
        let [a, b, c, d, e, f, g, ..] = *blake3::hash(identity.as_bytes()).as_bytes();
        Self(TAG | u64::from_le_bytes([a, b, c, d, e, f, g, 0]))
    }

    /// Marks the command's process and everything that it starts.
    pub fn apply(&self, command: &mut Command) {
        command.env(VARIABLE, self.0.to_string());
        system::mark(command, *self);
    }

    /// Keeps a keeper out of the fence of any task from whose shell it was started.
    pub fn disown(command: &mut Command) {
        command.env_remove(VARIABLE);
        system::mark(command, Self(TAG));
    }

    /// Whether this process runs inside a task. It stops accidents; it is no proof.
    pub fn current_is_marked() -> bool {
        std::env::var_os(VARIABLE).is_some()
    }

    pub(super) fn from_token(token: u64) -> Option<Self> {
        (token & !IDENTITY_BITS == TAG).then_some(Self(token))
    }

    /// Reads one `NAME=value` entry of an environment.
    pub(super) fn from_entry(entry: &str) -> Option<Self> {
        Self::from_token(entry.strip_prefix(VARIABLE)?.strip_prefix('=')?.parse().ok()?)
    }
}
