//! The binary needs nothing beside it, and no privilege. `scripts/smoke` runs this for each way of installing.

use crate::support::World;

#[test]
#[ignore = "run by scripts/smoke"]
fn an_ordinary_user_with_a_new_home_runs_the_demo_and_a_task() {
    let mut world = World::installed();
    world.become_an_ordinary_user();
    world.configure("verify = \"test -s greeting.txt\"");

    let demo = world.ok(&["demo"]);
    assert!(["Suspect", "Waiting user", "Done"].iter().all(|phase| demo.contains(phase)), "{demo}");
    let followed = world.ok(&["run", "--wait", "--name", "greet", "Greet\n#script\nbash id -u > greeting.txt"]);
    assert!(followed.contains("Done, verified"), "{followed}");
    let greeting = std::fs::read_to_string(world.worktree("greet").join("greeting.txt")).unwrap();
    assert!(greeting.trim().parse::<u32>().unwrap() > 0);
    world.until_no_process();
}
