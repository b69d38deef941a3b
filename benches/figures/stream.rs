//! One agent's stream, parsed and stored.

use crate::measure::{Target, cpu, figure, memory};
use crate::support::World;

pub fn run() {
    for deltas in [100_000, 1_000_000] {
        let world = World::new();
        world.start("flood", &format!("stream {deltas}\nconfirm Enough?"), &[]);
        world.rest("flood", 4);
        let supervisor = world.pids("worktend supervisor");
        let rate = f64::from(deltas) / cpu(&supervisor).as_secs_f64();
        figure(&format!("Stream of {deltas} deltas, parsed and stored"), rate, "per CPU s", Target::AtLeast(200_000.0));
        figure("… the supervisor's peak memory", memory(supervisor[0], "status", "VmHWM"), "MiB", Target::None);
    }
}
