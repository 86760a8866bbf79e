//! The facts of commands. Every command here is data: none is ever run.

// Only this crate's own code is kept from the disk.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod disk;
mod paths;
mod scripts;
mod snapshots;
mod tables;

use acs_core::call::{Dialect, Platform};
use acs_shell::{Analyzer, Facts, Place};

fn linux() -> Place {
    Place::new(Platform::Linux, "/home/dev/project", "/home/dev", &[])
}

/// Such as `delete /home/dev/project/out (recursive)`.
fn lines(facts: &Facts) -> Vec<String> {
    facts.lines().into_iter().map(|(label, text)| format!("{label} {text}")).collect()
}

fn facts_of(command: &str) -> Vec<String> {
    lines(&Analyzer::new(&linux()).line(Dialect::Posix, command))
}
