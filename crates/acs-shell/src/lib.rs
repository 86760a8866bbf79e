//! Turns a shell command into facts about what it would do.
