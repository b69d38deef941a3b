//! Diff, merge, discard and clean.
