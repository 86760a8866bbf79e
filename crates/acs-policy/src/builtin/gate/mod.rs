//! Tampering with the gate: its files, its keys, its commands, and the hosts' hook settings.

mod acs_uses;
mod commands;
mod files;
mod settings_edit;

pub(super) use commands::on_command;
pub(super) use files::on_file;
