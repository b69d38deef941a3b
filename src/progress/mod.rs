//! Events to projection: the one reducer behind live status, replay and restart.

mod accounting;
mod activity;
mod advice;
mod json;
mod observation;
mod phase;
mod reduce;
mod row;
mod summary;
mod task;
mod turn;

pub use accounting::*;
pub use activity::*;
pub use advice::*;
pub use json::*;
pub use observation::*;
pub use phase::*;
pub use reduce::*;
pub use row::*;
pub use summary::*;
pub use task::*;
pub use turn::*;

#[cfg(test)]
pub mod fixture;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
