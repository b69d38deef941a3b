//! The screen's state.

mod geometry;
mod input;
mod theme;
mod wrap;

pub use geometry::*;
pub use input::*;
pub use theme::*;
pub use wrap::*;
