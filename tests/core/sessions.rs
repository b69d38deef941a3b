//! Sessions that were started by hand, and usage reports.

mod bad_input;
mod files;
#[cfg(target_os = "linux")]
mod listing;
#[cfg(target_os = "linux")]
mod take_up;
mod usage;

use serde_json::Value;

use crate::support::World;

fn report(world: &World, flags: &[&str]) -> Value {
    serde_json::from_str(&world.ok(&[&["usage", "--json"], flags].concat())).unwrap()
}

/// The input and the output over everything.
fn totals(world: &World) -> [u64; 2] {
    let totals = &report(world, &[])["totals"];
    ["input", "output"].map(|key| totals[key].as_u64().unwrap())
}

fn sessions(world: &World) -> Vec<Value> {
    serde_json::from_str(&world.ok(&["sessions", "--json"])).unwrap()
}
