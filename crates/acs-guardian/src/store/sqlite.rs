//! The embedded store: one file in WAL mode, which several processes may share.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use acs_config::{file, os};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql};

use super::schema::{self, Dialect};
use super::sql::{Access, Backend, Cell, Connection, Durability, PATIENCE, Param, Row, Work};
use super::{IfMissing, StoreError};

/// A commit reaches the operating system, which outlives a killed process; `Durability::Disk` syncs.
/// Checkpoints are rare enough to stay out of the 99th percentile.
const TUNING: &str = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -4000;";

const DIALECT: Dialect = Dialect { serial: "INTEGER", id: "TEXT", clustered: "WITHOUT ROWID" };

pub(super) struct Sqlite {
    /// `None` in memory.
    path: Option<PathBuf>,
    writer: Mutex<Option<Open>>,
    /// Long reads must not keep steps waiting.
    reader: Mutex<Option<Open>>,
}

struct Open {
    db: rusqlite::Connection,
    /// Which file this is, to notice when the store is moved away or replaced.
    identity: Option<u64>,
}

impl Sqlite {
    pub(super) fn in_memory() -> Result<Self, StoreError> {
        let db = rusqlite::Connection::open_in_memory().map_err(unavailable)?;
        migrate(&db, Path::new(""))?;
        Ok(Self { path: None, writer: Mutex::new(Some(Open { db, identity: None })), reader: Mutex::default() })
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
        Ok(Self { writer: Mutex::new(Some(connect(&path)?)), path: Some(path), reader: Mutex::default() })
    }

    fn run(&self, slot: &mut Option<Open>, access: Access, work: Work<'_>) -> Result<Option<Durability>, StoreError> {
        let db = match (slot, &self.path) {
            (Some(open), Some(path)) if open.identity != identity(path) => {
                return Err(StoreError::Unavailable("its file was moved or replaced; restart the Guardian".into()));
            }
            (Some(open), _) => &open.db,
            (slot, Some(path)) => &slot.insert(connect(path)?).db,
            (None, None) => return Err(StoreError::Unavailable("it is closed".into())),
        };
        let mut connection = Borrowed(db);
        // A panic or a failed commit may have left a transaction open.
        if !db.is_autocommit() {
            connection.run("ROLLBACK", &[])?;
        }
        connection.run(if access.writes() { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[])?;
        let durability = work(&mut connection);
        let ended = connection.run(if durability.is_some() { "COMMIT" } else { "ROLLBACK" }, &[]);
        ended.map(|()| durability)
    }
}

impl Backend for Sqlite {
    fn transact(&self, access: Access, work: Work<'_>) -> Result<(), StoreError> {
        let began = Instant::now();
        let slot = if access == Access::Survey && self.path.is_some() { &self.reader } else { &self.writer };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if access.is_hurried() && began.elapsed() > PATIENCE {
            return Err(StoreError::Unavailable("it is busy".into()));
        }
        let durability = self.run(&mut slot, access, work);
        if let (Err(_) | Ok(None), Some(open)) = (&durability, &*slot) {
            // Frees the write lock, and lets a log that filled the disk start over. It may fail again.
            let _ = open.db.execute_batch("ROLLBACK");
            if durability.is_err() {
                let _ = open.db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
            }
        }
        drop(slot);
        match (durability?, &self.path) {
            (Some(Durability::Disk), Some(path)) => sync_log(path),
            _ => Ok(()),
        }
    }

    fn is_current(&self) -> bool {
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        writer.as_ref().zip(self.path.as_deref()).is_none_or(|(open, path)| open.identity == identity(path))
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

fn identity(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().as_ref().map(os::file_identity)
}

fn connect(path: &Path) -> Result<Open, StoreError> {
    let fault = |error| opening_fault(&error, path);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = rusqlite::Connection::open_with_flags(path, flags).map_err(fault)?;
    db.busy_timeout(PATIENCE).map_err(fault)?;
    db.set_prepared_statement_cache_capacity(64);
    db.execute_batch(TUNING).map_err(fault)?;
    migrate(&db, path)?;
    Ok(Open { db, identity: identity(path) })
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
        _ => StoreError::Unavailable(format!("{}: {error}", path.display())),
    }
}

fn unavailable(error: rusqlite::Error) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

struct Borrowed<'a>(&'a rusqlite::Connection);

impl Connection for Borrowed<'_> {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        let fault = |error| opening_fault(&error, Path::new(self.0.path().unwrap_or_default()));
        let mut statement = self.0.prepare_cached(statement).map_err(fault)?;
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row<'_>| {
            (0..columns).map(|index| row.get_ref(index).map(cell)).collect::<Result<_, _>>().map(Row::new)
        };
        statement.query_map(rusqlite::params_from_iter(params), read).and_then(Iterator::collect).map_err(fault)
    }

    /// A write transaction already has the whole file to itself.
    fn lock(&mut self, _: &str) -> Result<(), StoreError> {
        Ok(())
    }
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Text(String::from_utf8_lossy(bytes).into_owned()),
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
