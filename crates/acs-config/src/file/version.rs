//! Tells that a file has changed, without reading it.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use crate::os;

/// What changes when a file is edited or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    length: u64,
    modified: Option<SystemTime>,
    identity: u64,
}

impl Version {
    /// The version of `path` now, or `None` if it is gone.
    #[must_use]
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            identity: os::file_identity(&metadata),
        })
    }
}
