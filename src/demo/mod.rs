//! A stand-in for Pi that needs no account, for the demo, the tests and the benchmark.

pub mod scripted_pi;
