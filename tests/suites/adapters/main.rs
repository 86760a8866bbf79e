//! The adapter binaries against a scripted Guardian on loopback, which can misbehave on demand.

mod added_folders;
mod bench;
mod check;
mod decisions;
mod failures;
mod lifetime;
mod local;
mod mock;
mod network;
mod payloads;
mod plugin;
mod properties;
mod relocation;
mod sessions;
mod variables;
