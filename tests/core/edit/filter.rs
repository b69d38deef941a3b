//! `edit -`, as an editor runs it.

use std::fs::File;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::eventually;

fn start(world: &World, input: &[u8], instruction: &str) -> Child {
    let mut command = world.command(&["edit", "-", instruction]);
    command.stdin(File::open(write(world, "input", input)).unwrap());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn the_replacement_is_all_that_is_printed() {
    let world = World::new();
    for (answer, printed) in [("New", "  New\r\n\r\n"), ("Old", "  Old\r\n\r\n")] {
        let output = start(&world, b"  Old\r\n\r\n", &answering(answer)).wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), text(&output.stdout), text(&output.stderr)),
            (Some(0), printed.into(), "".into())
        );
    }
    assert_eq!(world.ok(&["proposals"]), "");
}

#[test]
fn short_of_success_the_input_comes_back() {
    let world = World::new();
    let check = |input: &[u8], instruction: &str, cause: &str| {
        let output = start(&world, input, instruction).wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(1), input));
        assert!(text(&output.stderr).contains(cause), "{output:?}");
    };
    check(b"Old\n", &script("text half\nfail 500"), "provider");
    check(b"Old\n", &answering("```\n```"), "empty");
    check(b"caf\xe9", "shorter", "not UTF-8");
    world.write_settings("nonsense = 1");
    check(b"Old\n", "shorter", "bad setting");
}

#[test]
fn an_interrupt_cancels_and_gives_the_input_back() {
    let (world, input) = (World::new(), b"Old\n");
    let streaming = world.root.join("streaming");
    let filter = start(&world, input, &script(&format!("text half\ntouch {}\nhang", json!(streaming))));
    eventually(|| "the answer began".into(), || streaming.exists().then_some(()));
    kill_process(Pid::from_child(&filter), Signal::INT).unwrap();
    let output = filter.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(130), &input[..]));
    assert!(text(&output.stderr).starts_with("cancelled"));
    assert_eq!(world.processes(), []);
}

#[test]
fn no_message_enters_a_file_that_takes_both_streams_as_in_vim() {
    let world = World::new();
    let buffer = world.root.join("buffer");
    let both = File::create(&buffer).unwrap();
    let mut filter = world.command(&["edit", "-", &script("fail 401")]);
    filter.stdin(File::open(write(&world, "input", DRAFT)).unwrap()).stdout(both.try_clone().unwrap()).stderr(both);
    assert_eq!((filter.status().unwrap().code(), read(&buffer).as_str()), (Some(1), DRAFT));
}

#[test]
fn wrong_usage_gives_the_input_back_too() {
    let world = World::new();
    let mut command = world.command(&["edit", "-", "make", "it", "shorter"]);
    let output = command.stdin(File::open(write(&world, "input", b"Old\n")).unwrap()).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(2), "Old\n".into()));
    assert!(text(&output.stderr).contains("unexpected argument"), "{output:?}");
}
