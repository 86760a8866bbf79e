//! How much may be saved, and for how long.

use std::time::Duration;

use acs_config::GuardianConfig;

/// The `undo_*` keys of `[guardian]`, with their defaults filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes that one call may copy.
    pub call_bytes: u64,
    /// The most files and links that one call may copy. Folders do not count.
    pub call_files: usize,
    /// The most bytes in all saves together.
    pub total_bytes: u64,
    /// How long a save is kept.
    pub keep: Duration,
    /// The bytes that saving leaves free on the disk.
    pub min_free_bytes: u64,
}

impl Limits {
    pub(super) fn of(settings: &GuardianConfig) -> Self {
        Self {
            call_bytes: settings.undo_call_size.map_or(256 << 20, |size| size.0),
            call_files: settings.undo_call_files.unwrap_or(10_000),
            total_bytes: settings.undo_total_size.map_or(5 << 30, |size| size.0),
            keep: settings.undo_keep.map_or(Duration::from_hours(30 * 24), |span| span.0),
            min_free_bytes: settings.undo_min_free.map_or(1 << 30, |size| size.0),
        }
    }
}
