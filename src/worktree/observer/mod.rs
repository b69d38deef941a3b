//! Reports content changes in one worktree.
