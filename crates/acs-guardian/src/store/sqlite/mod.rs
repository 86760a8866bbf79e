//! The embedded store: one file in WAL mode, which several processes may share.

pub(super) mod files;
mod open;
pub(super) mod salvage;
mod table_list;
mod upkeep;
mod writer;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use acs_config::os;
use open::Open;
use writer::Writer;

use super::queued::Job;
use super::sql::{Access, Backend, Connection, Durability, Queue, Work};
use super::{StoreError, Thoroughness};

pub(super) struct Sqlite {
    /// `None` in memory.
    path: Option<PathBuf>,
    has_log: bool,
    writer: Writer,
}

impl Sqlite {
    pub(super) fn in_memory() -> Result<Self, StoreError> {
        Ok(Self { path: None, has_log: false, writer: Writer::new(Open::in_memory()?, None) })
    }

    /// Whether the file at `path` holds no store yet, or none any more.
    pub(super) fn is_blank(path: &Path) -> Result<bool, StoreError> {
        // On opening an empty file, SQLite would delete its log, which may hold every record.
        let length = fs::metadata(path).map_err(|error| StoreError::of_file(path, &error))?.len();
        Ok(length == 0 || Open::for_reading(path)?.format()? == 0)
    }

    /// Opens a store for a Guardian, which first brings it up to date.
    pub(super) fn for_writing(path: &Path) -> Result<Self, StoreError> {
        let mut open = Open::file(path)?;
        open.prepare_for_writing()?;
        Self::on(open, path)
    }

    /// Opens a store without migrating it or changing its journal mode.
    pub(super) fn as_it_is(path: &Path) -> Result<Self, StoreError> {
        let mut open = Open::for_reading(path)?;
        if open.needs_migration()? {
            return Err(StoreError::Unavailable("it has an older format; start a Guardian to migrate it".into()));
        }
        Self::on(open, path)
    }

    fn on(mut open: Open, path: &Path) -> Result<Self, StoreError> {
        let has_log = open.has_log()?;
        if !has_log {
            // With no log for us to sync, SQLite must sync each commit.
            open.script("PRAGMA synchronous = FULL")?;
        }
        let path = os::real_path(path);
        Ok(Self { writer: Writer::new(open, Some(path.clone())), path: Some(path), has_log })
    }
}

impl Backend for Sqlite {
    fn transact(&self, access: Access, work: Work<'_>) -> Result<(), StoreError> {
        match (access, &self.path) {
            // On a connection of its own, a long read keeps no step waiting. Closing it ends the snapshot.
            (Access::Survey, Some(path)) => {
                self.writer.check_current()?;
                let mut reader = Open::for_reading(path)?;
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

    fn check(&self, thoroughness: Thoroughness) -> Result<(), StoreError> {
        self.check_file(thoroughness)
    }

    fn shrink(&self) -> Result<(), StoreError> {
        self.writer.check_current()?;
        self.shrink_file()
    }

    /// Folds the log into the main file, which is then a whole copy by itself.
    fn settle(&self) {
        if let Some(path) = self.path.as_deref().filter(|_| self.is_current()) {
            // The log stays valid if this fails.
            let _ = Open::file(path).and_then(Open::fold_log);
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
        self.path.as_deref().filter(|_| self.has_log).map_or(Ok(()), sync_log)
    }
}

/// Syncs the write-ahead log, outside the writer's turn. SQLite keeps no lock on that file, so
/// closing our own handle to it releases none.
fn sync_log(path: &Path) -> Result<(), StoreError> {
    let log = files::with_suffix(path, "-wal");
    let synced = File::options().append(true).open(log).and_then(|log| log.sync_data());
    synced.map_err(|error| StoreError::Unavailable(format!("cannot sync it: {error}")))
}
