//! Edit turns and their proposals.
