//! What a save keeps of a file's metadata.

use std::fs::{File, Metadata};
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use acs_config::os;
use serde::{Deserialize, Serialize};

/// A time, as nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Nanos(i64);

impl From<SystemTime> for Nanos {
    fn from(time: SystemTime) -> Self {
        let count = |length: Duration| i64::try_from(length.as_nanos()).unwrap_or(i64::MAX);
        Self(time.duration_since(UNIX_EPOCH).map_or_else(|before| -count(before.duration()), count))
    }
}

impl From<Nanos> for SystemTime {
    fn from(Nanos(count): Nanos) -> Self {
        let length = Duration::from_nanos(count.unsigned_abs());
        if count < 0 { UNIX_EPOCH - length } else { UNIX_EPOCH + length }
    }
}

/// Stays with a file that is renamed or edited in place. The time of birth is needed because `rm a; touch a` often
/// gets the same inode again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Identity(u64, Option<Nanos>);

impl Identity {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self(os::file_identity(metadata), metadata.created().ok().map(Nanos::from))
    }
}

/// One state of one file: it changes with each write, and not with a rename.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Revision(Identity, u64, Option<SystemTime>);

impl Revision {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self(Identity::of(metadata), metadata.len(), metadata.modified().ok())
    }
}

/// What a restored file or folder gets besides its contents.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Attributes {
    pub(super) mode: u32,
    pub(super) owner: Option<(u32, u32)>,
    pub(super) modified: Option<Nanos>,
}

impl Attributes {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            mode: os::mode(metadata),
            owner: os::owner(metadata),
            modified: metadata.modified().ok().map(Nanos::from),
        }
    }

    pub(super) fn give_to(&self, file: &File) -> io::Result<()> {
        if let Some(modified) = self.modified {
            file.set_modified(modified.into())?;
        }
        os::set_mode_and_owner(file, self.mode, self.owner)
    }
}
