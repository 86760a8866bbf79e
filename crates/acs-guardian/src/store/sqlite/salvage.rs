//! Reads a damaged file row by row, and steps over the pages that cannot be read.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use acs_config::file;

use super::database::Database;
use super::table_list;
use super::tables::{BY_SESSION, DOCUMENTS, LATER_NUMBERED, NUMBERED};
use crate::store::Group;
use crate::store::StoreError;
use crate::store::sql::{Connection, Param, Row};

/// After this many failures in a row, the stride through the row numbers doubles.
const FAILURES_PER_STRIDE: u32 = 2000;

/// Makes a store at `new` with the rows of `damaged`, which must be a copy: it is written to.
pub(in crate::store) fn copy_readable(damaged: &Path, new: &Path) -> Result<(), StoreError> {
    file::open_private(new, File::options().append(true)).map_err(|error| StoreError::of_file(new, &error))?;
    let mut new = Database::open(new)?;
    new.prepare_for_writing()?;
    write_sound_header(damaged).map_err(|error| StoreError::of_file(damaged, &error))?;
    let mut old = match open_tables(damaged, &mut new) {
        Ok(old) => old,
        // Nothing is left of it.
        Err(StoreError::Damaged { .. }) => return Ok(()),
        Err(other) => return Err(other),
    };
    new.run("BEGIN", &[])?;
    for table in NUMBERED.into_iter().chain([LATER_NUMBERED]) {
        copy_numbered(&mut old, &mut new, table)?;
    }
    let mut sessions = session_ids(&mut old, &mut new)?;
    sessions.extend([Group::Inventory, Group::Proxies].map(|group| group.id().to_owned()));
    for (table, column) in BY_SESSION {
        let statement = format!("SELECT * FROM {table} WHERE {column} = ?1");
        for id in &sessions {
            for row in readable(old.rows(&statement, &[id.into()]))?.unwrap_or_default() {
                insert(&mut new, table, row)?;
            }
        }
    }
    for document in &DOCUMENTS {
        for rowid in document.unreadable(&mut new)? {
            new.run(&format!("DELETE FROM {} WHERE rowid = ?1", document.table), &[rowid.into()])?;
        }
    }
    new.run("COMMIT", &[])
}

/// Opens `damaged`, with its list of tables made anew if that is lost.
fn open_tables(damaged: &Path, model: &mut Database) -> Result<Database, StoreError> {
    match Database::open_damaged(damaged) {
        Ok(mut database) => {
            if database.rows("SELECT * FROM records LIMIT 0", &[]).is_ok() {
                return Ok(database);
            }
        }
        Err(StoreError::Damaged { .. }) => {}
        Err(other) => return Err(other),
    }
    table_list::rebuild(damaged, model)
}

/// With its header overwritten or cut off, SQLite would read nothing of a file, nor of its log.
/// The fields are those of <https://sqlite.org/fileformat2.html#the_database_header>; the others may be 0.
fn write_sound_header(path: &Path) -> io::Result<()> {
    let mut header = [0; 100];
    header[..16].copy_from_slice(b"SQLite format 3\0");
    // Pages of 4096 bytes, a write-ahead log, no reserved bytes, and three constants.
    header[16..24].copy_from_slice(&[16, 0, 2, 2, 0, 64, 32, 32]);
    // Schema format 4, and UTF-8.
    header[47] = 4;
    header[59] = 1;
    File::options().write(true).open(path)?.write_all(&header)
}

fn copy_numbered(old: &mut Database, new: &mut Database, table: &str) -> Result<(), StoreError> {
    // A damaged entry in the list of tables shows as "no such table".
    if old.rows(&format!("SELECT * FROM {table} LIMIT 0"), &[]).is_err() {
        return Ok(());
    }
    let statement = format!("SELECT rowid, * FROM {table} WHERE rowid >= ?1 ORDER BY rowid LIMIT 1");
    let mut from = Some(0_i64);
    let mut failures = 0;
    while let Some(wanted) = from {
        let mut found = None;
        if let Some(mut rows) = readable(old.rows(&statement, &[wanted.into()]))? {
            let Some(mut row) = rows.pop() else { break };
            let rowid = row.int();
            // Garbage may have any number. A real row is found again under its own.
            if rowid == wanted || (rowid > wanted && is_at(old, &statement, rowid)?) {
                found = Some((rowid, row));
            }
        }
        if let Some((rowid, row)) = found {
            insert(new, table, row)?;
            failures = 0;
            from = rowid.checked_add(1);
        } else {
            failures += 1;
            from = 2_i64.checked_pow(failures / FAILURES_PER_STRIDE).and_then(|stride| wanted.checked_add(stride));
        }
    }
    Ok(())
}

fn is_at(old: &mut Database, statement: &str, rowid: i64) -> Result<bool, StoreError> {
    let row = readable(old.rows(statement, &[rowid.into()]))?.and_then(|mut rows| rows.pop());
    Ok(row.is_some_and(|mut row| row.int() == rowid))
}

/// Those of the records that were saved, and those of the heads up to the first damage.
fn session_ids(old: &mut Database, new: &mut Database) -> Result<BTreeSet<String>, StoreError> {
    let of_records = new.rows("SELECT DISTINCT session_id FROM records", &[])?;
    let mut ids: BTreeSet<_> = of_records.into_iter().map(|mut row| row.text()).collect();
    let mut after = String::new();
    while let Ok(Some(id)) = old.text("SELECT id FROM sessions WHERE id > ?1 ORDER BY id LIMIT 1", &[(&after).into()])
        && id > after
    {
        ids.insert(id.clone());
        after = id;
    }
    Ok(ids)
}

/// `None` where the file is damaged. A disk that fails is an error, since a later try may read more.
fn readable(rows: Result<Vec<Row>, StoreError>) -> Result<Option<Vec<Row>>, StoreError> {
    match rows {
        Err(StoreError::Damaged { .. }) => Ok(None),
        rows => rows.map(Some),
    }
}

/// Every cell goes in as text, and its column turns a number back into one.
fn insert(new: &mut Database, table: &str, row: Row) -> Result<(), StoreError> {
    let cells = row.into_texts();
    let params: Vec<Param<'_>> = cells.iter().map(|cell| cell.as_deref().into()).collect();
    new.run(&format!("INSERT OR IGNORE INTO {table} VALUES ({})", vec!["?"; cells.len()].join(", ")), &params)
}
