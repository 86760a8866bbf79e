//! Checks the tables in `tables/`, and writes their rows out as Rust. `tables/README.md` explains them.

// Only this crate's own code is kept from the disk.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod agents;
mod arguments;
mod cmdlets;
#[path = "../src/programs/pattern.rs"]
mod pattern;
mod programs;
mod subcommands;
#[path = "../src/wildcard.rs"]
#[allow(dead_code, unreachable_pub, reason = "the patterns need only some of it")]
mod wildcard;

use acs_build::{export_source_hash, write_generated};

fn main() {
    export_source_hash(&["src", "tables"]);
    let mut subcommands = String::new();
    write_generated("programs.rs", &format!("[{}]", programs::code(&mut subcommands)));
    write_generated("agents.rs", &format!("[{}]", agents::code(&mut subcommands)));
    write_generated("subcommands.rs", &format!("[{subcommands}]"));
    write_generated("cmdlets.rs", &format!("[{}]", cmdlets::code()));
    let (text, synonyms) = arguments::code();
    write_generated("text.rs", &format!("[{text}]"));
    write_generated("synonyms.rs", &format!("[{synonyms}]"));
}
