//! Whose settings a command changes: the user's, or those of a managed tree.

use std::path::{Path, PathBuf};

use acs_config::os::Access;
use acs_wiring::Scope;

use crate::error::Error;
use crate::paths::resolve;

/// Whose settings are meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// This user's.
    User,
    /// Every user's.
    Managed {
        /// The folder that stands for `/`.
        root: PathBuf,
        /// Whether hosts are told to run managed hooks only.
        exclusive: bool,
    },
}

impl Target {
    /// The managed settings that are in force here, whichever way `exclusive` was chosen.
    pub(crate) fn this_machine() -> Self {
        Self::Managed { root: "/".into(), exclusive: false }
    }

    /// Whether hosts on this machine read what is written.
    pub(crate) fn is_live(&self) -> bool {
        resolve(&self.locate(Path::new("/"))).parent().is_none()
    }

    /// Where the file that a host will know as `path` is now.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        match self {
            Self::User => path.to_owned(),
            Self::Managed { root, .. } => root.join(path.strip_prefix("/").unwrap_or(path)),
        }
    }

    /// Refuses a path that a symlink or `..` takes out of the tree, and so to this machine's own files.
    pub(crate) fn confine(&self, path: &Path) -> Result<(), Error> {
        let Self::Managed { root, .. } = self else { return Ok(()) };
        match resolve(path).strip_prefix(resolve(root)) {
            Ok(inside) if inside.iter().all(|part| part != "..") => Ok(()),
            _ => Err(Error::OutsideTree { path: path.into(), root: root.clone() }),
        }
    }

    pub(crate) fn scope(&self) -> Scope {
        match self {
            Self::User => Scope::User,
            Self::Managed { .. } => Scope::Managed,
        }
    }

    pub(crate) fn access(&self) -> Access {
        match self {
            Self::User => Access::Private,
            Self::Managed { .. } => Access::Public,
        }
    }
}
