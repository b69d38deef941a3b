//! Sessions started by hand, and usage reports.
