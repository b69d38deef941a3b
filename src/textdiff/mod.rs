//! Where two texts differ, by lines and by words. Edits and diffs share it.

pub mod regions;
pub mod words;
