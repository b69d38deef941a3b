//! Changes repositories through the user's own `git`.
