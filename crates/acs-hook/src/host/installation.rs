//! What `acs install` has done on this machine, for a hook that must tell a change of settings from an uninstall.

use std::path::{Path, PathBuf};

use acs_config::{Config, Layout, file, os};
use serde_json::Value;

/// The installer's own limit for a settings file.
const MAX_BYTES: u64 = 8 << 20;

/// The gate of which the running hook is a part.
#[derive(Debug)]
pub struct Installation {
    /// The user's home.
    pub home: PathBuf,
    journal: PathBuf,
    config: Option<PathBuf>,
}

impl Installation {
    /// `None` if no settings of the user's hold this hook in place: it is IT's, or `acs uninstall` has removed it.
    pub(crate) fn of(host: &str, layout: Layout, config: Option<&Config>) -> Option<Self> {
        if config.is_some_and(Config::is_managed) || layout.uninstall_mark(host).exists() {
            return None;
        }
        let config = config.and_then(Config::path).map(os::real_path);
        Some(Self { journal: layout.install_journal(), home: layout.home, config })
    }

    /// Whether `acs install` has put a hook in this file.
    #[must_use]
    pub fn has_wired(&self, settings_file: &Path) -> bool {
        wired_files(&self.journal).iter().any(|file| Path::new(file) == settings_file)
    }

    /// Whether a hook with `--config named` has the config that the running one has. In doubt, it has.
    #[must_use]
    pub fn has_config(&self, named: &Path) -> bool {
        match &self.config {
            Some(own) if named.is_absolute() => os::real_path(named) == *own,
            _ => true,
        }
    }
}

/// The files in which `acs install` has put a hook, for every agent.
pub(crate) fn wired_files(journal: &Path) -> Vec<String> {
    read_json(journal)["files"].as_object().into_iter().flat_map(|files| files.keys().cloned()).collect()
}

/// A JSON file's content. `Null` if it is absent or does not parse.
#[must_use]
pub fn read_json(path: &Path) -> Value {
    let text = file::read_text(path, MAX_BYTES).unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}
