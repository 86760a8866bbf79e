//! The embedded store: one file in WAL mode, which several processes may share.

mod batch;
mod open;

use std::fs::File;
use std::path::{Path, PathBuf};

use acs_config::{file, os};
use batch::Writer;
use open::{Open, identity};

use super::sql::{Access, Backend, Connection, Durability, Work};
use super::{IfMissing, StoreError};

pub(super) struct Sqlite {
    /// `None` in memory.
    path: Option<PathBuf>,
    /// Which file was opened, to notice when the store is moved away or replaced.
    identity: Option<u64>,
    writer: Writer,
}

impl Sqlite {
    pub(super) fn in_memory() -> Result<Self, StoreError> {
        Ok(Self { path: None, identity: None, writer: Writer::new(Open::in_memory()?) })
    }

    pub(super) fn open(path: &Path, missing: IfMissing) -> Result<Self, StoreError> {
        if !path.exists() {
            if missing == IfMissing::Fail {
                return Err(StoreError::Missing(path.into()));
            }
            // SQLite gives its other files the mode of this one.
            let created = file::open_private(path, File::options().append(true));
            created.map_err(|error| StoreError::Unavailable(format!("{}: {error}", path.display())))?;
        }
        let path = os::real_path(path);
        Ok(Self { writer: Writer::new(Open::file(&path)?), identity: identity(&path), path: Some(path) })
    }
}

impl Backend for Sqlite {
    fn transact(&self, access: Access, work: Work<'_>) -> Result<(), StoreError> {
        if !self.is_current() {
            return Err(StoreError::Unavailable("its file was moved or replaced; restart the Guardian".into()));
        }
        match (access, &self.path) {
            // On a connection of its own, a long read keeps no step waiting. Closing it ends the snapshot.
            (Access::Survey, Some(path)) => {
                let mut reader = Open::file(path)?;
                reader.run("BEGIN", &[]).map(|()| _ = work(&mut reader))
            }
            (_, path) => match (self.writer.transact(access, work)?, path) {
                (Some(Durability::Disk), Some(path)) => sync_log(path),
                _ => Ok(()),
            },
        }
    }

    fn is_current(&self) -> bool {
        self.path.as_deref().and_then(identity) == self.identity
    }

    /// Folds the log into the main file, which is then a whole copy by itself.
    fn settle(&self) {
        if let Some(path) = self.path.as_deref().filter(|_| self.is_current()) {
            // While others use the store it does what it can, and the log stays valid either way.
            let _ = Open::file(path).and_then(|mut open| open.run("PRAGMA wal_checkpoint(PASSIVE)", &[]));
        }
    }
}

/// Syncs the write-ahead log, outside the writer's turn. SQLite keeps no lock on that file, so
/// closing our own handle to it releases none.
fn sync_log(path: &Path) -> Result<(), StoreError> {
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    let synced = File::options().append(true).open(log).and_then(|log| log.sync_data());
    synced.map_err(|error| StoreError::Unavailable(format!("cannot sync it: {error}")))
}
