//! One connection to a SQLite file.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use acs_config::os;
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql};

use super::files;
use crate::store::StoreError;
use crate::store::schema::{self, Dialect};
use crate::store::sql::{Cell, Connection, Param, Row, STORE_TIMEOUT};

/// A commit reaches the operating system, which outlives a killed process; `Durability::Disk` syncs.
/// Checkpoints are rare enough to stay out of the 99th percentile.
const TUNING: &str = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -4000; PRAGMA temp_store = MEMORY;";

/// A checkpoint stops the writer, and copies a page once however often it changed. So for many steps
/// a second, a log of 128 MiB is much cheaper than four of 32.
const LONG_LOG: &str = "PRAGMA wal_autocheckpoint = 32000; PRAGMA journal_size_limit = 167772160;";

const DIALECT: Dialect = Dialect { serial: "INTEGER", id: "TEXT", clustered: "WITHOUT ROWID" };

pub(super) struct Database {
    connection: rusqlite::Connection,
}

impl Database {
    /// Connects, and changes nothing in the file.
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let database = Self { connection: connect(path)? };
        database.script(TUNING)?;
        Ok(database)
    }

    /// The same, and it leaves a log that a crash left behind as it is. The two files may be evidence.
    pub(super) fn for_reading(path: &Path) -> Result<Self, StoreError> {
        let had_log = files::has_log(&os::real_path(path));
        let database = Self { connection: connect(path)? };
        let kept = database.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log);
        kept.map_err(|error| store_error(&error, path))?;
        database.script(TUNING)?;
        Ok(database)
    }

    /// Connects to a damaged file. `writable_schema` lets SQLite read one that was cut short.
    pub(super) fn open_damaged(path: &Path) -> Result<Self, StoreError> {
        let database = Self { connection: connect(path)? };
        database
            .script("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON; SELECT count(*) FROM sqlite_schema")?;
        Ok(database)
    }

    pub(super) fn in_memory() -> Result<Self, StoreError> {
        let db = rusqlite::Connection::open_in_memory().map_err(|error| store_error(&error, Path::new("")))?;
        let mut database = Self { connection: db };
        database.prepare_for_writing()?;
        Ok(database)
    }

    /// The store's format, which is 0 before it has any table.
    pub(super) fn format(&mut self) -> Result<i64, StoreError> {
        let state = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
        let mut row = self.rows(state, &[])?.pop().ok_or(StoreError::Altered("format"))?;
        let format = row.int();
        if format == 0 && row.int() > 0 {
            let path = self.path().display();
            return Err(StoreError::Unavailable(format!("{path} is another program's database; name another file")));
        }
        Ok(format)
    }

    /// Whether this release would have to change the store in order to use it.
    fn needs_migration(&mut self) -> Result<bool, StoreError> {
        Ok(!schema::migration(self.format()?, &DIALECT)?.is_empty())
    }

    /// Gives the file a write-ahead log, which a backup from `VACUUM INTO` lacks, and brings its tables up to date.
    pub(super) fn prepare_for_writing(&mut self) -> Result<(), StoreError> {
        let needs_migration = self.needs_migration()?;
        if self.pragma("page_count")? == 0 {
            // It can only be set before the first page is written.
            self.script("PRAGMA auto_vacuum = INCREMENTAL")?;
        }
        // Changing the journal mode ignores the busy timeout when two processes do it at once.
        let began = Instant::now();
        while let Err(error) = self.connection.execute_batch("PRAGMA journal_mode = WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > STORE_TIMEOUT {
                return Err(store_error(&error, self.path()));
            }
            thread::sleep(Duration::from_millis(5));
        }
        if needs_migration {
            self.script("BEGIN IMMEDIATE")?;
            // Another process may have done it meanwhile.
            let pending = schema::migration(self.format()?, &DIALECT)?;
            self.script(&format!("{pending} PRAGMA user_version = {}; COMMIT", schema::FORMAT))?;
        }
        Ok(())
    }

    pub(super) fn has_log(&mut self) -> Result<bool, StoreError> {
        Ok(self.text("PRAGMA journal_mode", &[])?.as_deref() == Some("wal"))
    }

    pub(super) fn lengthen_log(&self) -> Result<(), StoreError> {
        self.script(LONG_LOG)
    }

    /// Moves the log into the main file and empties it. While others use the store, it does what it can at once.
    pub(super) fn checkpoint(mut self) -> Result<(), StoreError> {
        self.script("PRAGMA busy_timeout = 50")?;
        self.run("PRAGMA wal_checkpoint(TRUNCATE)", &[])
    }

    /// Writes the file anew with no free page, in the mode that lets it shrink from then on.
    pub(super) fn rewrite(&mut self) -> Result<(), StoreError> {
        self.script("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    }

    /// The number that `PRAGMA name` gives.
    pub(super) fn pragma(&mut self, name: &str) -> Result<i64, StoreError> {
        Ok(self.rows(&format!("PRAGMA {name}"), &[])?.pop().map_or(0, |mut row| row.int()))
    }

    pub(super) fn script(&self, statements: &str) -> Result<(), StoreError> {
        self.connection.execute_batch(statements).map_err(|error| store_error(&error, self.path()))
    }

    fn path(&self) -> &Path {
        Path::new(self.connection.path().unwrap_or_default())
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
        committed?;
        Ok(Some(done))
    }
}

/// Ends a transaction that is still open, even on a panic, and with it the lock on the file.
struct RollBack<'a>(&'a mut Database);

impl Drop for RollBack<'_> {
    fn drop(&mut self) {
        if !self.0.connection.is_autocommit() {
            // If it fails, so does the next BEGIN.
            let _ = self.0.run("ROLLBACK", &[]);
        }
    }
}

pub(super) fn identity(path: &Path) -> Option<u64> {
    os::file_id(path, &fs::metadata(path).ok()?)
}

fn connect(path: &Path) -> Result<rusqlite::Connection, StoreError> {
    let fault = |error| store_error(&error, path);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = rusqlite::Connection::open_with_flags(path, flags).map_err(fault)?;
    db.busy_timeout(STORE_TIMEOUT).map_err(fault)?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

fn store_error(error: &rusqlite::Error, path: &Path) -> StoreError {
    let message = error.to_string();
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StoreError::Damaged { path: path.into(), cause: message }
        }
        Some(ErrorCode::DiskFull) => StoreError::Full(path.into()),
        // What SQLite says when the header or the list of tables is damaged.
        _ if ["unsupported file format", "no such table", "no such column"]
            .iter()
            .any(|words| message.contains(words)) =>
        {
            StoreError::Damaged { path: path.into(), cause: message }
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => StoreError::Unavailable(format!(
            "{}: {error}. Even a reader must be able to write in its folder: mend that, or copy the store with its \
             -wal file and receipt.key, and name the copy with --store",
            path.display()
        )),
        _ => StoreError::Unavailable(format!("{}: {error}", path.display())),
    }
}

impl Connection for Database {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        let fault = |error| store_error(&error, self.path());
        let mut statement = self.connection.prepare_cached(statement).map_err(fault)?;
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row<'_>| {
            (0..columns).map(|index| row.get_ref(index).map(cell)).collect::<Result<_, _>>().map(Row::new)
        };
        statement.query_map(rusqlite::params_from_iter(params), read).and_then(Iterator::collect).map_err(fault)
    }

    /// `RETURNING` would cost a temporary table.
    fn insert(&mut self, statement: &str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        self.run(statement, params)?;
        Ok(self.connection.changes() == 1)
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
