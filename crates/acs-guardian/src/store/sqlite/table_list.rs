//! Makes a damaged file's list of tables anew. It is on the first page, and without it no row can be found.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::database::Database;
use crate::store::StoreError;
use crate::store::sql::Connection;

/// The tables that must not be lost, each with a condition that only its own rows meet.
const TABLES: [(&str, &str); 6] = [
    ("settings", "name = 'receipt_key_check'"),
    ("records", r#"receipt LIKE '{%"seq":%'"#),
    ("sessions", r#"state LIKE '{%"began":%'"#),
    ("approvals", r#"approval LIKE '{%"action_hash":%'"#),
    ("effects", r#"effect LIKE '{%"lease_until":%'"#),
    ("documents", "document LIKE '{%' AND length(seal) = 64"),
];
/// Every table and index got its root page when the file was new, or at the start of a rewrite. One that a
/// migration has added to a file of release 0.1.0 may lie further on, and is then lost with the list.
const LAST_ROOT_PAGE: i64 = 40;

/// Opens `damaged`, which is written to, with the tables whose root pages can be found. `model` is a sound store.
pub(super) fn rebuild(damaged: &Path, model: &mut Database) -> Result<Database, StoreError> {
    write_empty_list(damaged).map_err(|error| StoreError::of_file(damaged, &error))?;
    let mut database = Database::open_damaged(damaged)?;
    for (table, condition) in TABLES {
        let definition = model.text("SELECT sql FROM sqlite_schema WHERE name = ?1", &[table.into()])?;
        let probe = format!("SELECT 1 FROM (SELECT * FROM {table} NOT INDEXED LIMIT 20) WHERE {condition}");
        // A table's other pages pass the probe too, but its root has the lowest number.
        for page in 2..=LAST_ROOT_PAGE {
            let entry = "INSERT INTO sqlite_schema VALUES ('table', ?1, ?1, ?2, ?3)";
            database.run(entry, &[table.into(), page.into(), definition.as_deref().into()])?;
            reload(&database)?;
            if database.rows(&probe, &[]).is_ok_and(|rows| !rows.is_empty()) {
                break;
            }
            database.run("DELETE FROM sqlite_schema WHERE name = ?1", &[table.into()])?;
        }
    }
    reload(&database)?;
    Ok(database)
}

fn reload(database: &Database) -> Result<(), StoreError> {
    database.script("PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON")
}

/// After the file's header: a table's leaf page with no cells, whose content would start at the page's end.
/// See <https://sqlite.org/fileformat2.html#b_tree_pages>.
fn write_empty_list(path: &Path) -> io::Result<()> {
    let mut page = [0; 4096 - 100];
    page[0] = 0x0D;
    page[5] = 0x10;
    let mut file = File::options().write(true).open(path)?;
    file.seek(SeekFrom::Start(100))?;
    file.write_all(&page)
}
