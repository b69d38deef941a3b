use rustix::process::Signal;

use crate::open;
use crate::support::{World, text};
use crate::terminal::Terminal;

#[test]
fn the_terminal_is_restored_after_a_signal() {
    let world = World::new();
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let mut screen = open(&world, &[]);
        assert!(!screen.is_restored());
        screen.signal(signal);
        assert_eq!(screen.exit_code(), Some(0), "{signal:?}");
        assert!(screen.is_restored(), "{signal:?}");
    }
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_takes_it_back() {
    let world = World::new();
    let mut shell = world.program("sh");
    shell.args(["-mc", "\"$0\"; echo stopped; read go; fg"]).arg(&world.binary);
    let mut screen = Terminal::spawn(shell, 80, 24);
    screen.see("No tasks");
    screen.send("\x1a");
    screen.see("stopped");
    assert!(screen.is_restored());
    screen.send("\r");
    screen.see("No tasks");
    screen.send("q");
    assert_eq!(screen.exit_code(), Some(0));
}

#[test]
fn the_screen_survives_one_cell() {
    let world = World::new();
    let mut screen = open(&world, &[]);
    screen.resize(1, 1);
    screen.send("?");
    screen.until("a frame of one cell", |text| text.chars().count() <= 1);
    screen.resize(80, 24);
    screen.see("The selected task");
}

#[test]
fn without_a_terminal_the_screen_names_the_plain_command() {
    let refused = World::new().output(&[]);
    assert_eq!(refused.status.code(), Some(1));
    assert!(text(&refused.stderr).contains("worktend status"), "{refused:?}");
}

/// In a session of its own it gets no SIGHUP.
#[cfg(target_os = "linux")]
#[test]
fn a_closed_terminal_ends_the_screen_even_without_a_signal() {
    let world = World::new();
    let mut detached = world.program("setsid");
    detached.arg("--wait").arg(&world.binary);
    let mut screen = Terminal::spawn(detached, 80, 24);
    screen.see("No tasks");
    drop(screen);
    world.until_no_process();
}

/// The test program runs this same test again, in a terminal, where it panics.
#[test]
fn a_panic_is_printed_on_a_restored_terminal() {
    if std::env::var_os("PANIC_ON_SCREEN").is_some() {
        let _ = worktend::runtime::block_on::<()>(async {
            std::mem::forget(worktend::runtime::Terminal::enter()?);
            panic!("a bug in a view")
        });
    }
    let world = World::new();
    let mut again = world.program(std::env::current_exe().unwrap());
    again.args(["--nocapture", "a_panic_is_printed"]).env("PANIC_ON_SCREEN", "1");
    let mut screen = Terminal::spawn(again, 120, 40);
    assert_eq!(screen.exit_code(), Some(101));
    assert_eq!(screen.times_written("\x1b[?1049h"), 1);
    assert!(screen.is_restored() && screen.text().contains("a bug in a view"), "{}", screen.text());
}
