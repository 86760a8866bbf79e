//! The real agents, run offline on scripted calls and judged by what those calls left behind.
#![cfg(unix)]

mod added_folders;
mod agents;
mod claude_code;
mod codex;
mod copilot;
mod doctor;
mod opencode;
mod proxy;
mod scenarios;
mod table;
mod undo;
