//! Why a device could not do something with its company's Guardian.

use std::io;
use std::path::Path;

use crate::StoreError;

/// Why a device could not enrol, fetch or upload.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FleetError {
    /// A setting, a token or a file on this machine cannot be used.
    #[error("{0}")]
    Setup(String),
    /// No replica gave an answer.
    #[error("{0}")]
    Unreachable(String),
    /// An answer is not that Guardian's, or its bundle cannot be taken.
    #[error("{0}")]
    Untrusted(String),
    /// The company's Guardian said no.
    #[error("the company's Guardian refused: {0}")]
    Refused(String),
    /// It has no record of this device.
    #[error("the company's Guardian does not know this device; enrol it again")]
    Unknown,
    /// An admin has revoked this device.
    #[error("this device has been revoked. It stays gated by the last rules that it got; ask IT for a new token")]
    Revoked,
    /// This machine's own store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl FleetError {
    pub(super) fn of_file(path: &Path, error: &io::Error) -> Self {
        Self::Setup(format!("{}: {error}", path.display()))
    }
}
