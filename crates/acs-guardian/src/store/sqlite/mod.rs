//! The embedded store: one file in WAL mode, which several processes may share.

mod database;
pub(super) mod files;
pub(super) mod salvage;
mod table_list;
mod tables;
mod upkeep;
mod writer;

use std::fs;
use std::path::{Path, PathBuf};

use acs_config::os;
use database::Database;
use writer::Writer;

use super::backend::{Backend, Durability, Queue, TxKind, Work};
use super::queued::Job;
use super::sql::Connection;
use super::{StoreError, Thoroughness, schema};

pub(super) struct Sqlite {
    /// `None` in memory.
    path: Option<PathBuf>,
    has_log: bool,
    format: i64,
    writer: Writer,
}

impl Sqlite {
    pub(super) fn in_memory() -> Result<Self, StoreError> {
        Ok(Self {
            path: None,
            has_log: false,
            format: schema::FORMAT,
            writer: Writer::new(Database::in_memory()?, None),
        })
    }

    /// Whether the file at `path` holds no store yet, or none any more.
    pub(super) fn is_blank(path: &Path) -> Result<bool, StoreError> {
        // On opening an empty file, SQLite would delete its log, which may hold every record.
        let length = fs::metadata(path).map_err(|error| StoreError::of_file(path, &error))?.len();
        Ok(length == 0 || Database::for_reading(path)?.format()? == 0)
    }

    /// Opens a store for a Guardian, which first brings it up to date.
    pub(super) fn for_writing(path: &Path) -> Result<Self, StoreError> {
        let mut database = Database::open(path)?;
        database.prepare_for_writing()?;
        Self::new(database, path)
    }

    /// Opens a store without migrating it or changing its journal mode.
    pub(super) fn as_it_is(path: &Path) -> Result<Self, StoreError> {
        let mut database = Database::for_reading(path)?;
        schema::check_readable(database.format()?)?;
        Self::new(database, path)
    }

    fn new(mut database: Database, path: &Path) -> Result<Self, StoreError> {
        let format = database.format()?;
        let has_log = database.has_log()?;
        if !has_log {
            // With no log for us to sync, SQLite must sync each commit.
            database.script("PRAGMA synchronous = FULL")?;
        }
        let path = os::real_path(path);
        Ok(Self { writer: Writer::new(database, Some(path.clone())), path: Some(path), has_log, format })
    }
}

impl Backend for Sqlite {
    fn transact(&self, kind: TxKind, work: Work<'_>) -> Result<(), StoreError> {
        match (kind, &self.path) {
            // On a connection of its own, a long read keeps no step waiting. Closing it ends the snapshot.
            (TxKind::LongRead, Some(path)) => {
                self.writer.check_current()?;
                let mut reader = Database::for_reading(path)?;
                reader.run("BEGIN", &[])?;
                work(&mut reader);
                Ok(())
            }
            _ => match self.writer.transact(kind, work)? {
                Some(Durability::Disk) => self.sync(),
                Some(Durability::Process) | None => Ok(()),
            },
        }
    }

    fn format(&self) -> i64 {
        self.format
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

    /// Moves the log into the main file, which is then a whole copy by itself.
    fn on_shutdown(&self) {
        if let Some(path) = &self.path
            && self.is_current()
        {
            // The log stays valid if this fails.
            let _ = Database::open(path).and_then(Database::checkpoint);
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
        match &self.path {
            Some(path) if self.has_log => files::sync_log(path),
            _ => Ok(()),
        }
    }
}
