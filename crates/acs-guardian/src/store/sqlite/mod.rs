//! The embedded store: one file in WAL mode, which several processes may share.

mod open;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};

use acs_config::{file, os};
use open::Open;
use writer::Writer;

use super::queued::Job;
use super::sql::{Access, Backend, Connection, Durability, Queue, Work};
use super::{IfMissing, StoreError};

pub(super) struct Sqlite {
    /// `None` in memory.
    path: Option<PathBuf>,
    writer: Writer,
}

impl Sqlite {
    pub(super) fn in_memory() -> Result<Self, StoreError> {
        Ok(Self { path: None, writer: Writer::new(Open::in_memory()?, None) })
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
        Ok(Self { writer: Writer::new(Open::file(&path)?, Some(path.clone())), path: Some(path) })
    }
}

impl Backend for Sqlite {
    fn transact(&self, access: Access, work: Work<'_>) -> Result<(), StoreError> {
        match (access, &self.path) {
            // On a connection of its own, a long read keeps no step waiting. Closing it ends the snapshot.
            (Access::Survey, Some(path)) => {
                self.writer.check_current()?;
                let mut reader = Open::file(path)?;
                reader.run("BEGIN", &[]).map(|()| _ = work(&mut reader))
            }
            _ => match self.writer.transact(access, work)? {
                Some(Durability::Disk) => self.sync(),
                Some(Durability::Process) | None => Ok(()),
            },
        }
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(self)
    }

    fn is_current(&self) -> bool {
        self.writer.check_current().is_ok()
    }

    /// Folds the log into the main file, which is then a whole copy by itself.
    fn settle(&self) {
        if let Some(path) = self.path.as_deref().filter(|_| self.is_current()) {
            // While others use the store it does what it can, and the log stays valid either way.
            let _ = Open::file(path).and_then(|mut open| open.run("PRAGMA wal_checkpoint(PASSIVE)", &[]));
        }
    }
}

impl Queue for Sqlite {
    fn expect_load(&self) -> Result<(), StoreError> {
        self.writer.lengthen_log()
    }

    fn is_idle(&self) -> bool {
        self.writer.is_idle()
    }

    fn enqueue(&self, job: Job) {
        self.writer.enqueue(job);
    }

    fn sync(&self) -> Result<(), StoreError> {
        self.path.as_deref().map_or(Ok(()), sync_log)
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
