//! Saving and restoring, in scratch folders and with the real `git`.
#![cfg(unix)]

mod files;
mod git;
mod history;
mod moves;
mod properties;
mod scratch;
mod store;
