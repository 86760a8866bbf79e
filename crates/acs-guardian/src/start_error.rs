//! Why a Guardian did not start.

use std::io;
use std::path::PathBuf;

use acs_config::local::LocalError;

use crate::keys::KeysError;
use crate::store::StoreError;

/// Why a Guardian did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting is wrong, or needs another.
    #[error("{0}")]
    Setting(String),
    /// The rules or the manifest cannot be used.
    #[error("{0}")]
    Policy(String),
    /// The settings of the trace export are wrong.
    #[error(transparent)]
    Trace(#[from] acs_trace::StartError),
    /// A key cannot be used.
    #[error(transparent)]
    Keys(#[from] KeysError),
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The local Guardian's state file cannot be used.
    #[error(transparent)]
    Local(#[from] LocalError),
    /// The address cannot be bound.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A log file cannot be opened.
    #[error("cannot open {}: {cause}", path.display())]
    Log {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}
