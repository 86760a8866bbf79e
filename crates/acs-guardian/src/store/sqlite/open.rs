//! One connection to a SQLite file, tuned and migrated.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use acs_config::os;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql};

use crate::store::StoreError;
use crate::store::schema::{self, Dialect};
use crate::store::sql::{Cell, Connection, PATIENCE, Param, Row};

/// A commit reaches the operating system, which outlives a killed process; `Durability::Disk` syncs.
/// Checkpoints are rare enough to stay out of the 99th percentile.
const TUNING: &str = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -4000; PRAGMA temp_store = MEMORY;";

/// A checkpoint stops the writer, and copies a page once however often it changed. So for many steps
/// a second, a log of 128 MiB is much cheaper than four of 32.
const LONG_LOG: &str = "PRAGMA wal_autocheckpoint = 32000; PRAGMA journal_size_limit = 167772160;";

const DIALECT: Dialect = Dialect { serial: "INTEGER", id: "TEXT", clustered: "WITHOUT ROWID" };

pub(super) struct Open {
    db: rusqlite::Connection,
}

impl Open {
    pub(super) fn file(path: &Path) -> Result<Self, StoreError> {
        connect(path).map(|db| Self { db })
    }

    pub(super) fn in_memory() -> Result<Self, StoreError> {
        let db = rusqlite::Connection::open_in_memory().map_err(|error| opening_fault(&error, Path::new("")))?;
        migrate(&db, Path::new("")).map(|()| Self { db })
    }

    pub(super) fn lengthen_log(&self) -> Result<(), StoreError> {
        self.db.execute_batch(LONG_LOG).map_err(|error| opening_fault(&error, self.path()))
    }

    fn path(&self) -> &Path {
        Path::new(self.db.path().unwrap_or_default())
    }

    /// Runs `work` with the file locked for writing, and commits if it gives something.
    pub(super) fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Result<Option<T>, StoreError> {
        self.run("BEGIN IMMEDIATE", &[])?;
        let begun = RollBack(self);
        let Some(done) = work(begun.0) else { return Ok(None) };
        let committed = begun.0.run("COMMIT", &[]);
        drop(begun);
        if committed.is_err() {
            // Lets a log that has filled the disk start over. It may well fail too.
            let _ = self.run("PRAGMA wal_checkpoint(PASSIVE)", &[]);
        }
        committed.map(|()| Some(done))
    }
}

/// Ends a transaction that is still open, even on a panic, and with it the lock on the file.
struct RollBack<'a>(&'a mut Open);

impl Drop for RollBack<'_> {
    fn drop(&mut self) {
        if !self.0.db.is_autocommit() {
            // If it fails, so does the next BEGIN.
            let _ = self.0.run("ROLLBACK", &[]);
        }
    }
}

pub(super) fn identity(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().as_ref().map(os::file_identity)
}

fn connect(path: &Path) -> Result<rusqlite::Connection, StoreError> {
    let fault = |error| opening_fault(&error, path);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = rusqlite::Connection::open_with_flags(path, flags).map_err(fault)?;
    db.busy_timeout(PATIENCE).map_err(fault)?;
    db.set_prepared_statement_cache_capacity(64);
    db.execute_batch(TUNING).map_err(fault)?;
    migrate(&db, path)?;
    Ok(db)
}

fn migrate(db: &rusqlite::Connection, path: &Path) -> Result<(), StoreError> {
    let fault = |error| opening_fault(&error, path);
    let pending = || {
        let state = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
        match db.query_row(state, [], |row| Ok((row.get(0)?, row.get::<_, i64>(1)?))).map_err(fault)? {
            (0, 1..) => {
                Err(StoreError::Damaged { path: path.into(), cause: "it is another program's database".into() })
            }
            (format, _) => schema::migration(format, &DIALECT),
        }
    };
    if pending()?.is_empty() {
        return Ok(());
    }
    // Changing the journal mode ignores the busy timeout when two processes do it at once.
    let began = Instant::now();
    while let Err(error) = db.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > PATIENCE {
            return Err(fault(error));
        }
        thread::sleep(Duration::from_millis(5));
    }
    db.execute_batch("BEGIN IMMEDIATE").map_err(fault)?;
    db.execute_batch(&format!("{} PRAGMA user_version = {}; COMMIT", pending()?, schema::FORMAT)).map_err(fault)
}

fn opening_fault(error: &rusqlite::Error, path: &Path) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StoreError::Damaged { path: path.into(), cause: error.to_string() }
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => StoreError::Unavailable(format!(
            "{}: {error}. Even a reader must be able to write in its folder: mend that, or copy the store with its \
             -wal file and receipt.key, and name the copy with --store",
            path.display()
        )),
        _ => StoreError::Unavailable(format!("{}: {error}", path.display())),
    }
}

impl Connection for Open {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        let fault = |error| opening_fault(&error, self.path());
        let mut statement = self.db.prepare_cached(statement).map_err(fault)?;
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row<'_>| {
            (0..columns).map(|index| row.get_ref(index).map(cell)).collect::<Result<_, _>>().map(Row::new)
        };
        statement.query_map(rusqlite::params_from_iter(params), read).and_then(Iterator::collect).map_err(fault)
    }

    /// `RETURNING` would cost a temporary table.
    fn insert(&mut self, statement: &str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        self.run(statement, params).map(|()| self.db.changes() == 1)
    }

    /// A write transaction already has the whole file to itself.
    fn lock(&mut self, _: &str) -> Result<(), StoreError> {
        Ok(())
    }
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Text(
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), str::to_owned),
        ),
        ValueRef::Real(number) => Cell::Text(number.to_string()),
        ValueRef::Null => Cell::Null,
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Int(number) => number.to_sql(target),
            Self::Text(text) => text.to_sql(target),
        }
    }
}
