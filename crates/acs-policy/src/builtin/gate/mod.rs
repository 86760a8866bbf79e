//! Tampering with the gate: its files, its keys, its commands, and the hosts' hook settings.

mod acs_uses;
pub(super) mod agents;
mod commands;
mod files;
mod modes;
mod other_names;
mod settings;
mod settings_change;
mod settings_edit;
mod settings_text;

pub(super) use commands::on_command;
pub(super) use files::on_file;
