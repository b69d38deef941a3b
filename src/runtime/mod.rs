//! The loop, the terminal and the painter. It carries out what `update` asks for.

mod edit_turns;
pub mod editor;
mod engine;
mod jobs;
mod painter;
mod screen;
mod terminal;

pub use engine::*;
pub use painter::*;
pub use screen::*;
pub use terminal::*;

#[cfg(test)]
mod tests;
