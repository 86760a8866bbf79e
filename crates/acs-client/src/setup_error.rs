//! Why the way to a server cannot be set up.

use std::path::{Path, PathBuf};

/// A network setting that cannot be used. It never quotes a proxy's URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A file of certificates or a private key is unusable.
    #[error("{} is unusable: {why}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// The file in question is the config's `ca_file`.
    #[error("the ca_file {0}")]
    CaFile(Box<Self>),
    /// The named setting or variable does not hold the address of an HTTP proxy.
    #[error("{0} is not an http:// or https:// address")]
    Proxy(&'static str),
}

impl SetupError {
    pub(crate) fn file(path: &Path, why: impl ToString) -> Self {
        Self::File { path: path.into(), why: why.to_string() }
    }
}
