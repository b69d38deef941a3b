//! The loop, the terminal and the painter.

mod painter;
mod terminal;

pub use painter::*;
pub use terminal::*;
