//! The binary needs nothing beside it, and no privilege. `scripts/smoke` runs this for each way of installing.

use std::os::unix::process::CommandExt;

use crate::installed_world;
use crate::support::text;

const NOBODY: u32 = 65534;

#[test]
#[ignore = "run by scripts/smoke"]
fn an_ordinary_user_with_a_new_home_runs_the_demo_and_a_task() {
    let mut world = installed_world();
    let copy = world.root.join("worktend");
    assert!(world.program("install").args([&world.binary, &copy]).status().unwrap().success());
    world.binary = copy;
    world.configure("verify = \"test -s greeting.txt\"");
    let is_root = rustix::process::geteuid().is_root();
    if is_root {
        let mut give = world.program("chown");
        assert!(give.args(["-R", &format!("{NOBODY}:{NOBODY}")]).arg(&world.root).status().unwrap().success());
    }
    let worktend = |args: &[&str]| {
        let mut command = world.command(args);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{args:?}: {}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stdout)
    };

    let demo = worktend(&["demo"]);
    assert!(["Suspect", "Waiting user", "Done"].iter().all(|phase| demo.contains(phase)), "{demo}");
    let followed = worktend(&["run", "--wait", "--name", "greet", "Greet\n#script\nbash id -u > greeting.txt"]);
    assert!(followed.contains("Done, verified"), "{followed}");
    let greeting = std::path::Path::new(worktend(&["path", "greet"]).trim_end()).join("greeting.txt");
    assert!(std::fs::read_to_string(greeting).unwrap().trim().parse::<u32>().unwrap() > 0);
    world.until_no_process();
}
