//! Why the store could not do something.

use std::io;
use std::path::{Path, PathBuf};

use acs_config::secret::SecretError;

use super::schema::{self, UnknownFormat};

/// Why the store could not do something.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is none yet, and this command does not make one.
    #[error("there is no store at {}: no call has been gated yet, or --store is wrong", .0.display())]
    Missing(PathBuf),
    /// There was one, and it is gone.
    #[error("the store {} was removed. Put it back, or the next call starts a new one and records the loss", .0.display())]
    Removed(PathBuf),
    /// A later release wrote it.
    #[error("the store has format {0}, and this release reads format {format}: upgrade acs", format = schema::FORMAT)]
    Newer(i64),
    /// Its file is no usable store.
    #[error(
        "the store {path:?} is damaged ({cause}). Run `acs store repair --store {path:?}` in a terminal, which keeps \
         the damaged file and copies all that can be read to a new store. Move it away only to start with an empty one"
    )]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A row does not hold what it should.
    #[error("the store holds an unreadable or altered {0}; run `acs verify`")]
    Altered(&'static str),
    /// The receipt key is not the one that sealed this store.
    #[error(
        "the receipt key is missing or is not this store's. Restore it, name it with --receipt-key-file, or move the store aside to start a new one"
    )]
    WrongKey,
    /// The receipt key cannot be read or made.
    #[error(transparent)]
    Key(#[from] SecretError),
    /// The `store` setting names neither a file nor a database. It is not quoted, since it may hold a password.
    #[error(
        "the store must be a file, a postgres:// URL or `host=… dbname=…`; write a file with an unusual name as ./NAME"
    )]
    UnclearAddress,
    /// A new PostgreSQL store has nowhere to keep its receipt key.
    #[error(
        "a new PostgreSQL store needs receipt_key_file (--receipt-key-file), the same for every replica: a key that \
         lay beside the records would let whoever can edit them forge them. A file that does not exist yet is made"
    )]
    NoKeyFile,
    /// Its disk has no room.
    #[error("the disk of the store {} is full; free some space", .0.display())]
    Full(PathBuf),
    /// The database is unreachable, read-only or busy.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
}

impl StoreError {
    pub(super) fn busy() -> Self {
        Self::Unavailable("it is busy".into())
    }

    pub(crate) fn no_randomness(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }

    pub(super) fn not_run() -> Self {
        Self::Unavailable("the transaction did not run".into())
    }

    pub(super) fn emptied(path: &Path) -> Self {
        Self::Damaged { path: path.into(), cause: "it was emptied".into() }
    }

    pub(super) fn of_file(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full(path.into()),
            _ => Self::Unavailable(format!("{}: {error}", path.display())),
        }
    }

    /// The same failure, for another of the transactions that shared a commit.
    pub(super) fn duplicate(&self) -> Self {
        match self {
            Self::Damaged { path, cause } => Self::Damaged { path: path.clone(), cause: cause.clone() },
            Self::Full(path) => Self::Full(path.clone()),
            Self::Unavailable(cause) => Self::Unavailable(cause.clone()),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

impl From<UnknownFormat> for StoreError {
    fn from(UnknownFormat(found): UnknownFormat) -> Self {
        Self::Newer(found)
    }
}
