//! The installed binary, as its users meet it. `scripts/smoke` and `scripts/soak` run these ignored tests.

#[path = "../support/namespace.rs"]
mod namespace;
mod owners;
mod scenarios {
    mod expose_live_worktree;
    mod run_as_installed;
}
mod screen;
mod soak;
#[path = "../support/mod.rs"]
mod support;
#[path = "../pty/terminal.rs"]
mod terminal;
