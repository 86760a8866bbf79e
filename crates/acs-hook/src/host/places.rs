//! The folders and files that matter to one of a host's sessions.

use std::path::PathBuf;

/// Where a session works, and where its host keeps the wiring.
#[derive(Debug, Default)]
pub struct Places {
    /// The folders that the user opened. With none, the first `cwd` is the project.
    pub projects: Vec<String>,
    /// Folders that the host sets aside for the agent, such as for plans and memory.
    pub workspaces: Vec<PathBuf>,
    /// The files and folders that hold the hook's wiring. Relative ones are in the project.
    pub settings: Vec<PathBuf>,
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
