//! The screen's loop, terminal and painter.
