//! What is particular to Linux or macOS.

mod clock;

pub use clock::now;
