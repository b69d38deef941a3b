//! The screen's state.
