//! Model to elements, a file per pane.
