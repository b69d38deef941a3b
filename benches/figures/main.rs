//! Measures the release binary as users meet it, and prints each figure beside its target.
//!
//! `cargo bench` runs every group; `cargo bench -- NAME...` runs those named. It needs Linux.

#[path = "../../tests/core/sessions/files.rs"]
mod session_files;
#[path = "../../tests/support/mod.rs"]
mod support;
#[path = "../../tests/pty/terminal.rs"]
mod terminal;

mod commands;
mod edit;
mod measure;
mod repository;
mod scaling;
mod screen;
mod stream;
mod usage;
mod watched;

const GROUPS: &[(&str, fn())] = &[
    ("screen", screen::latency),
    ("idle", screen::idle),
    ("load", screen::load),
    ("stream", stream::run),
    ("commands", commands::run),
    ("edit", edit::run),
    ("git", repository::run),
    ("usage", usage::run),
    ("watched", watched::run),
    ("scaling", scaling::run),
];

/// Each group has a process of its own, because a child's peak memory starts at its parent's.
const ALONE: &str = "BENCH_GROUP";

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|wanted| GROUPS.iter().all(|(name, _)| name != wanted)) {
        panic!(
            "there is no group {unknown}; the groups are {:?}",
            GROUPS.iter().map(|group| group.0).collect::<Vec<_>>()
        );
    }
    if let Ok(alone) = std::env::var(ALONE) {
        return GROUPS.iter().filter(|(name, _)| *name == alone).for_each(|(_, run)| run());
    }
    println!("| Work | Measured | Target | |\n|---|---|---|---|");
    for (name, _) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            let group = std::process::Command::new(std::env::current_exe().unwrap()).env(ALONE, name).status();
            assert!(group.unwrap().success(), "the group {name} failed");
        }
    }
}
