//! One SQLite database. A transaction appends events and saves their fold, so the two never disagree.

mod doorbell;
mod liveness;
mod occasions;
mod output;
mod read;
mod schema;
mod texts;
mod trouble;
mod write;

pub use doorbell::*;
pub use liveness::*;
pub use output::*;
pub use read::*;
pub use texts::*;
pub use write::*;
