//! Which machine a path is on.

use std::fmt;
use std::sync::Arc;

/// Whose files a path names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    /// The one on which the call starts.
    Local,
    /// Another, with its name if the command gives one: `prod` in `ssh prod rm -r /srv/data`.
    Remote(Option<Arc<str>>),
    /// A running container or pod, as in `docker exec db rm -r /data`.
    Container,
    /// A running container's working folder, as in `docker compose exec app rm -r tmp`. The text does not say which
    /// folder that is. Most often it is a mount or a copy of the call's own, so it goes by that folder's path.
    ContainerWorkdir,
}

impl Machine {
    /// Whether this is a container, in its working folder or not.
    pub fn is_container(&self) -> bool {
        matches!(self, Self::Container | Self::ContainerWorkdir)
    }

    /// Whether a path here is taken for the same file as that path on `other`.
    pub fn shares_files_with(&self, other: &Self) -> bool {
        let is_callers = |machine: &Self| matches!(machine, Self::Local | Self::ContainerWorkdir);
        self == other || (is_callers(self) && is_callers(other))
    }

    /// The machine of an absolute path that is named here.
    pub(crate) fn of_absolute_path(&self) -> Self {
        if *self == Self::ContainerWorkdir { Self::Container } else { self.clone() }
    }

    /// `local`, `remote` or `container`.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Remote(_) => "remote",
            Self::Container | Self::ContainerWorkdir => "container",
        }
    }
}

impl fmt::Display for Machine {
    /// Follows a path in a message: `/srv/data on prod`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => f.write_str("on this machine"),
            Self::Remote(Some(host)) => write!(f, "on {host}"),
            Self::Remote(None) => f.write_str("on another machine"),
            Self::Container | Self::ContainerWorkdir => f.write_str("in a container"),
        }
    }
}
