//! Whose settings a command changes: the user's, or those of a managed tree.

use std::path::{Path, PathBuf};

use acs_config::os::{self, Access, Family};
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
        /// The folder that stands for `/`, or for `C:\`.
        root: PathBuf,
        /// The system that the tree is for.
        family: Family,
        /// Whether hosts are told to run managed hooks only.
        exclusive: bool,
    },
}

impl Target {
    /// The managed settings that are in force here, whichever way `exclusive` was chosen.
    pub(crate) fn this_machine() -> Self {
        Self::Managed { root: os::FAMILY.top_folder().into(), family: os::FAMILY, exclusive: false }
    }

    /// The system whose hosts will read what is written.
    pub(crate) fn family(&self) -> Family {
        match self {
            Self::User => os::FAMILY,
            Self::Managed { family, .. } => *family,
        }
    }

    /// Whether hosts on this machine read what is written.
    pub(crate) fn is_live(&self) -> bool {
        let top = Path::new(os::FAMILY.top_folder());
        self.family() == os::FAMILY && resolve(&self.locate(top)) == top
    }

    /// Where the file that a host will know as `path` is now.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        let Self::Managed { root, family, .. } = self else { return path.to_owned() };
        let below_top = family.below_top(&path.to_string_lossy());
        root.join(below_top.as_deref().map_or(path, Path::new)).components().collect()
    }

    /// One of IT's own files, such as `config.toml`, as the hooks will know it.
    pub(crate) fn managed_file(&self, name: &str) -> PathBuf {
        let family = self.family();
        family.join(family.managed_dir(), name).into()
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
