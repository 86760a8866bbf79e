//! What can keep the installer from doing its work.

use std::io;
use std::path::{Path, PathBuf};

use acs_config::ConfigError;
use acs_config::secret::SecretError;

use crate::document::Fault;

/// Why a host, or all of them, could not be wired or unwired.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A settings file is not one that its host would load.
    #[error("{}: {fault}. The file is unchanged; mend it and try again", path.display())]
    Settings {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        fault: Fault,
    },
    /// The system refused.
    #[error("cannot {verb} {}: {cause}", path.display())]
    Io {
        /// What was tried.
        verb: &'static str,
        /// On which file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Another program wrote to a file between our reading and our writing.
    #[error("{} changed while it was being edited; try again", .0.display())]
    ChangedMeanwhile(PathBuf),
    /// Someone else's file has the name that ours needs.
    #[error("{} is not ours; move it away and try again", .0.display())]
    NotOurs(PathBuf),
    /// A file of a managed tree would land outside it.
    #[error("{} leads out of {}; replace the symlink or the `..` on the way", path.display(), root.display())]
    OutsideTree {
        /// The file.
        path: PathBuf,
        /// The tree.
        root: PathBuf,
    },
    /// An adapter is not beside `acs`.
    #[error("{} is missing; install it beside acs (its package has the same name)", .0.display())]
    NoAdapter(PathBuf),
    /// Settings files are text, and this path is not.
    #[error("{} is not valid UTF-8, so no settings file can name it", .0.display())]
    NotText(PathBuf),
    /// A later release wrote the record of what was installed.
    #[error("a newer acs wrote {}; use that one", .0.display())]
    NewerJournal(PathBuf),
    /// IT's hooks use the files that a purge would delete.
    #[error("managed settings gate {0}, and that needs your record; run `acs uninstall` without --purge")]
    StillManaged(&'static str),
    /// No host was named and none was found.
    #[error("found no coding agent here; name one of: {0}")]
    NoHost(String),
    /// No wiring knows where its host's settings are here, or how a hook's command is quoted.
    #[error("acs cannot wire agents on this operating system")]
    UnsupportedSystem,
    /// The config file cannot be used.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The key cannot be used.
    #[error(transparent)]
    Key(#[from] SecretError),
}

impl Error {
    pub(crate) fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { verb, path: path.into(), cause }
    }

    pub(crate) fn settings(path: &Path) -> impl FnOnce(Fault) -> Self {
        move |fault| Self::Settings { path: path.into(), fault }
    }
}
