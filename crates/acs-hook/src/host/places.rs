//! The folders and files that matter to one of a host's sessions.

use std::path::PathBuf;

/// Where a session works, and where its host keeps the wiring.
#[derive(Debug, Default)]
pub struct Places {
    /// The folders that the user opened. With none, the first `cwd` is the project.
    pub projects: Vec<String>,
    /// Folders that the host sets aside for the agent, such as for plans and memory.
    pub workspaces: Vec<PathBuf>,
    /// More folders that the user gave the agent, as with `--add-dir`. Relative ones start at the project.
    pub added: Vec<AddedFolders>,
    /// The files and folders that hold the hook's wiring. Relative ones are in the project.
    pub settings: Vec<PathBuf>,
}

/// Where a host's user names more folders for the agent to work in.
#[derive(Debug)]
pub enum AddedFolders {
    /// After this option on the host's command line, with commas between them.
    Option(&'static str),
    /// The same for an option that takes every word up to the next option.
    ListOption(&'static str),
    /// In a file of JSON or TOML, at this JSON pointer. A relative file is in the project.
    Setting(PathBuf, &'static str),
}

/// The folder that `variable` names, or else `fallback`.
pub fn folder(variable: &str, fallback: PathBuf) -> PathBuf {
    named_path(variable).unwrap_or(fallback)
}

/// The file or folder that `variable` names. In [`Places::settings`], a relative one is in the project.
#[must_use]
pub fn named_path(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
