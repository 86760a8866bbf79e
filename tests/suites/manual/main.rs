//! The manual stays true: its links resolve, its references are complete, and its tutorial's output is real.
#![cfg(unix)]

mod links;
mod references;
mod tutorial;

use std::fs;

use acs_tests::repo;

/// The text of a file in this repository.
fn page(path: &str) -> String {
    fs::read_to_string(repo(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}
