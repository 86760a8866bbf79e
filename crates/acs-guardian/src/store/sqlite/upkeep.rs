//! Looking for damage in a file, and giving its free pages back to the disk.

use acs_trace::log;

use super::Sqlite;
use super::database::Database;
use super::tables::{BY_SESSION, DOCUMENTS, NUMBERED};
use crate::store::backend::{Backend, Durability, TxKind};
use crate::store::sql::Connection;
use crate::store::{StoreError, Thoroughness};

/// `PRAGMA auto_vacuum` for a file that can give pages back bit by bit.
const INCREMENTAL: i64 = 2;
/// The most pages that one transaction gives back: few enough that steps do not wait long.
const PAGES: i64 = 2000;
/// Steps wait while a file is rewritten, so it must be quick.
const MAX_REWRITTEN_BYTES: i64 = 256 << 20;

impl Sqlite {
    /// Reads every page, on a connection whose cache hides nothing.
    pub(in crate::store) fn check_file(&self, thoroughness: Thoroughness) -> Result<(), StoreError> {
        let Some(path) = &self.path else { return Ok(()) };
        let damaged = |cause: String| StoreError::Damaged { path: path.clone(), cause };
        let mut database = Database::for_reading(path)?;
        let check = match thoroughness {
            Thoroughness::Quick => "PRAGMA quick_check(1)",
            Thoroughness::Full => "PRAGMA integrity_check(1)",
        };
        let verdict = database.text(check, &[])?.unwrap_or_default();
        if verdict != "ok" {
            // The first line is only a heading.
            return Err(damaged(verdict.lines().next_back().unwrap_or_default().into()));
        }
        for table in NUMBERED.into_iter().chain(BY_SESSION.map(|(table, _)| table)) {
            if database.text("SELECT name FROM sqlite_schema WHERE name = ?1", &[table.into()])?.is_none() {
                return Err(damaged(format!("its table {table} is gone")));
            }
        }
        for document in &DOCUMENTS {
            let count = document.unreadable(&mut database)?.len();
            if count > 0 {
                return Err(damaged(format!("{count} of its {} cannot be read", document.table)));
            }
        }
        Ok(())
    }

    pub(super) fn shrink_file(&self) -> Result<(), StoreError> {
        let Some(path) = &self.path else { return Ok(()) };
        let mut database = Database::open(path)?;
        let free = database.pragma("freelist_count")?;
        if free == 0 {
            return Ok(());
        }
        if database.pragma("auto_vacuum")? == INCREMENTAL {
            for _ in 0..=free / PAGES {
                self.give_back_some_pages()?;
            }
        } else if free >= database.pragma("page_count")? / 10 {
            // Release 0.1.0 made its files without that mode, and only a rewrite can set it.
            let used_bytes = (database.pragma("page_count")? - free) * database.pragma("page_size")?;
            if used_bytes > MAX_REWRITTEN_BYTES {
                let message = "the store reuses the room that pruning frees, but is too large to shrink while it \
                               serves; stop the Guardian once and run `acs store shrink`";
                log!(WARN, "store_not_shrunk", "{message}");
                return Ok(());
            }
            database.rewrite()?;
        }
        database.checkpoint()
    }

    fn give_back_some_pages(&self) -> Result<(), StoreError> {
        let mut outcome = Ok(());
        self.transact(TxKind::LongWrite, &mut |sql| {
            outcome = sql.run(&format!("PRAGMA incremental_vacuum({PAGES})"), &[]);
            outcome.is_ok().then_some(Durability::Process)
        })?;
        outcome
    }

    /// Shrinks the file at `path` however large it is. No one else may have it open.
    pub(in crate::store) fn rewrite(path: &std::path::Path) -> Result<(), StoreError> {
        let mut database = Database::open(path)?;
        database.rewrite()?;
        database.checkpoint()
    }
}
