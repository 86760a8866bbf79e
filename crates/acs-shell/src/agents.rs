//! What we know of each coding agent. The rows are in `tables/agents.toml`, which explains their keys.
//!
//! Every session is held to all the rows: one agent must not switch off another's hooks.

use crate::location::{Anchor, Location};

/// One coding agent.
#[derive(Debug)]
pub struct Agent {
    /// Its name in `acs install`. Our adapter for it is the program `acs-ID`.
    pub id: &'static str,
    /// Its own command.
    pub program: &'static str,
    /// Its package on npm, by which `npx` starts it.
    pub(crate) package: Option<&'static str>,
    /// The option by which its user gives it another folder to work in.
    pub folder_option: Option<&'static str>,
    /// Its subcommands that start no session, such as the `login` of `codex login`.
    pub without_session: &'static [&'static str],
    /// Those of its settings in which `acs install` puts the gate, or without which the gate does not run.
    pub gate_files: &'static [Location],
    /// The name of the folder that it keeps in a home or a project.
    pub folder: &'static str,
    /// Folders that hold some of its settings, but are mostly about other things.
    pub shared_folders: &'static [&'static str],
    /// The files and folders that can hold its hooks.
    pub settings: &'static [Location],
    /// The names that mark one of those files wherever a variable has moved it.
    pub settings_names: &'static [&'static str],
    /// Where people keep the scripts of their other hooks.
    pub hook_scripts: &'static [Location],
    /// Other files that say what it runs later.
    pub startup_files: &'static [Location],
    /// Where it keeps its user's token.
    pub tokens: &'static [Location],
    /// The variable that moves that folder out of the home.
    pub folder_variable: Option<&'static str>,
    pub(crate) project_variable: Option<&'static str>,
}

/// Every agent that we have an adapter for.
pub static AGENTS: &[Agent] = &include!(concat!(env!("OUT_DIR"), "/agents.rs"));

/// The gate's own name on npm, in Homebrew, and as a deb or an rpm.
pub const PACKAGE: &str = "acs-gate";
