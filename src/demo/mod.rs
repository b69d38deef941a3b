//! A stand-in for Pi that needs no account, and the throw-away shop that the demo lets it work on.

pub mod scripted_pi;
mod stage;

pub use stage::Stage;
