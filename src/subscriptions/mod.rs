//! Turns input, store changes and time into messages, and limits repaints.
