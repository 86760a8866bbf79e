//! `acs-mcp` between a client and a server, with the real Guardian.

#![cfg(target_os = "linux")]

mod access;
mod broker;
mod calls;
mod client;
mod effects;
mod example;
mod hooks;
mod inventory;
mod peers;
mod rig;
mod traps;
