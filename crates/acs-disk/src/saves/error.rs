//! Why a save cannot be made or read.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use acs_config::Size;

/// Why a call cannot be saved. It reads as a clause, to follow "it cannot be saved:".
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// The call would copy too many bytes.
    #[error("it is {size}, over the {limit} that one call may save (undo_call_size)")]
    TooLarge {
        /// What it would copy.
        size: Size,
        /// What it may.
        limit: Size,
    },
    /// The call would copy too many files.
    #[error("it is {count} files, over the {limit} that one call may save (undo_call_files)")]
    TooMany {
        /// What it would copy.
        count: usize,
        /// What it may.
        limit: usize,
    },
    /// Saves of the user's work leave no room.
    #[error("its {size} would take the saves past their {limit} (undo_total_size); `acs undo --drop` frees space")]
    StoreFull {
        /// What it would add.
        size: Size,
        /// The most for all saves.
        limit: Size,
    },
    /// The disk is nearly full.
    #[error("its {size} would leave less than {limit} free on the disk (undo_min_free); `acs undo --drop` frees space")]
    DiskFull {
        /// What it would add.
        size: Size,
        /// What must stay free.
        limit: Size,
    },
    /// A file or a repository cannot be read.
    #[error("{} cannot be read: {why}", path.display())]
    Unreadable {
        /// Which.
        path: PathBuf,
        /// What the system or Git says.
        why: String,
    },
    /// The deadline passed.
    #[error("saving it would take too long")]
    OutOfTime,
    /// The folder of saves cannot be written.
    #[error("the copy cannot be written: {0}")]
    Unwritable(#[from] io::Error),
}

impl SaveError {
    pub(super) fn unreadable(path: &Path, why: impl ToString) -> Self {
        Self::Unreadable { path: path.into(), why: why.to_string() }
    }

    /// Whether a smaller save might succeed.
    pub(super) fn is_over_limit(&self) -> bool {
        match self {
            Self::TooLarge { .. } | Self::TooMany { .. } | Self::StoreFull { .. } | Self::DiskFull { .. } => true,
            Self::Unreadable { .. } | Self::OutOfTime | Self::Unwritable(_) => false,
        }
    }
}

/// Why a save cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// No save has this id.
    #[error("there is no save {0}; `acs undo --list` shows what is saved")]
    Missing(String),
    /// A later release wrote it.
    #[error("{id} has format {format}, which is newer than this release reads; upgrade acs")]
    Newer {
        /// Which save.
        id: String,
        /// Its format.
        format: u32,
    },
    /// Its manifest is not what was written.
    #[error("{id} is damaged: {why}")]
    Damaged {
        /// Which save.
        id: String,
        /// What is wrong.
        why: String,
    },
}

pub(super) fn in_time(deadline: Instant) -> Result<(), SaveError> {
    if Instant::now() < deadline { Ok(()) } else { Err(SaveError::OutOfTime) }
}

/// Whether an error means that nothing has this path, as with `a/b` when `a` is a file.
pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
