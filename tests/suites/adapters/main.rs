//! The adapter binaries against a scripted Guardian on loopback, which can misbehave on demand.

mod bench;
mod decisions;
mod failures;
mod local;
mod mock;
mod network;
mod payloads;
mod properties;
mod sessions;
mod variables;
