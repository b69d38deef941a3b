//! The vocabulary that every other part speaks: events, their source, Unknown and safe text.

mod agent_event;
mod event;
mod known;
mod lifecycle_event;
mod observed_event;
mod source;
mod text;
mod time;
mod usage;
mod watchdog_event;

pub use agent_event::*;
pub use event::*;
pub use known::*;
pub use lifecycle_event::*;
pub use observed_event::*;
pub use source::*;
pub use text::*;
pub use time::*;
pub use usage::*;
pub use watchdog_event::*;

/// Declares a set of reason codes whose stored, JSON and displayed spelling is one word.
macro_rules! codes {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant),+ }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use codes;
