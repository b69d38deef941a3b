//! The screen's transitions.
