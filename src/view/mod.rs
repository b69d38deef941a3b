//! Model to elements, a file per pane.

pub mod elements;
pub mod text;
