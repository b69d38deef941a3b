//! The command line over a long history.

use worktend::evidence::{SafeText, TaskSpec};
use worktend::home::Home;
use worktend::store::Store;

use crate::measure::{Target, figure, median_of, time};
use crate::support::World;

pub const HISTORY: usize = 10_000;

pub fn with_history(tasks: usize) -> World {
    let world = World::new();
    add_history(&world, tasks, &["wait", "sample"]);
    world
}

/// Runs one real task and then `last_command`, and stores its events again under as many other names.
pub fn add_history(world: &World, tasks: usize, last_command: &[&str]) {
    world.start("sample", "think\nwrite src/a.rs fn a() {}\nbash true\ntext Added the function.", &[]);
    world.rest("sample", 0);
    world.ok(last_command);
    world.until_no_process();
    let store = Store::open(&Home::at(world.home.clone())).unwrap();
    let sample = store.find(None, "sample").unwrap();
    let events = store.events(sample.id).unwrap();
    for number in 1..tasks {
        let spec = TaskSpec { name: SafeText::new(&format!("earlier-task-{number}")), ..sample.spec.clone() };
        let plan = |_: &_| Ok((spec, sample.watch.policy));
        store.create(plan, |change| events[1..].iter().try_for_each(|event| change.report(event).map(drop))).unwrap();
    }
}

pub fn run() {
    let world = with_history(HISTORY);
    let measure = |args: &[&str], target| {
        let took = median_of(9, |_| time(&mut world.command(args)));
        figure(&format!("`{}`, {HISTORY} ended tasks", args.join(" ")), took, "ms", Target::AtMost(target));
    };
    for args in
        [&["status", "sample"][..], &["status", "sample", "--json"], &["tui-dump", "sample"], &["output", "sample"]]
    {
        measure(args, 20.0);
    }
    measure(&["status"], 100.0);
    measure(&["status", "--json"], 100.0);
    for (verb, flags) in [("cancel", &[][..]), ("answer", &["--allow"])] {
        let took = median_of(9, |round| {
            let name = format!("{verb}-{round}");
            world.start(&name, "confirm Go?\nhang always", &[]);
            world.rest(&name, 4);
            time(world.command(&[verb, &name]).args(flags))
        });
        figure(&format!("`{verb}`, {HISTORY} ended tasks"), took, "ms", Target::AtMost(20.0));
    }
}
