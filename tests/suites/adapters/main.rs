//! The adapter binaries against a scripted Guardian on loopback, which can misbehave on demand.
#![cfg(unix)]

mod added_folders;
mod bench;
mod check;
mod decisions;
mod failures;
mod lifetime;
mod local;
mod local_rules;
mod mock;
mod network;
mod payloads;
mod plugin;
mod properties;
mod relocation;
mod rules;
mod sessions;
mod socket;
mod variables;
