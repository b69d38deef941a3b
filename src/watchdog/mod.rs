//! Decides what is meaningful progress, and when to suspect, fence, resume and hold.

mod decide;
mod lease;
mod watch;

pub use decide::*;
pub use lease::*;
pub use watch::*;

#[cfg(test)]
mod tests;
