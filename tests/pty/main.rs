//! The real binary in a pseudo-terminal, with the scripted Pi.

mod commands;
mod edit;
mod restore;
mod review;
#[path = "../core/sessions/files.rs"]
mod session_files;
mod sessions;
mod status;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
#[cfg(target_os = "linux")]
mod watched;

use support::World;
use terminal::Terminal;

fn open(world: &World, args: &[&str]) -> Terminal {
    let mut screen = Terminal::spawn(world.command(args), 120, 40);
    screen.until("the screen at its size", |text| text.lines().nth(39).is_some_and(|bar| bar.contains("? help")));
    screen
}

/// A script step that holds the agent until `release` is called with the same name.
fn gate(world: &World, name: &str) -> String {
    format!("until {}", serde_json::json!(world.root.join(name)))
}

fn release(world: &World, name: &str) {
    std::fs::write(world.root.join(name), "").unwrap();
}
