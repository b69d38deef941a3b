//! Git and the observer.

pub mod git;
pub mod observer;
