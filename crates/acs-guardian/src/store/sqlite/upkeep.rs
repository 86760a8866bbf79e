//! Looking for damage in a file, and giving its free pages back to the disk.

use serde::de::DeserializeOwned;

use super::Sqlite;
use super::open::Open;
use super::salvage::{BY_SESSION, NUMBERED};
use crate::store::sql::{Access, Backend, Connection, Durability};
use crate::store::{Query, StoreError, Thoroughness};
use crate::{Approval, EffectRecord};

/// `PRAGMA auto_vacuum` for a file that can give pages back bit by bit.
const INCREMENTAL: i64 = 2;
/// The most pages that one transaction gives back: few enough that steps do not wait long.
const PAGES: i64 = 2000;
/// Steps wait while a file is rewritten, so it must be quick.
const MAX_REWRITTEN_BYTES: i64 = 256 << 20;

/// A column of JSON that a step may have to read. SQLite cannot tell when its text is damaged.
pub(super) struct Document {
    pub(super) table: &'static str,
    column: &'static str,
    parses: fn(&str) -> bool,
}

pub(super) const DOCUMENTS: [Document; 2] = [
    Document { table: "approvals", column: "approval", parses: parses::<Approval> },
    Document { table: "effects", column: "effect", parses: parses::<EffectRecord> },
];

impl Document {
    /// The `rowid` of each row that does not parse.
    pub(super) fn unreadable(&self, open: &mut Open) -> Result<Vec<i64>, StoreError> {
        let Self { table, column, parses } = self;
        let page = format!("SELECT rowid, {column} FROM {table} WHERE rowid > ?1 ORDER BY rowid LIMIT {}", Query::PAGE);
        let mut unreadable = Vec::new();
        let mut after = i64::MIN;
        loop {
            let rows = open.rows(&page, &[after.into()])?;
            if rows.is_empty() {
                return Ok(unreadable);
            }
            for mut row in rows {
                after = row.int();
                if !parses(&row.text()) {
                    unreadable.push(after);
                }
            }
        }
    }
}

fn parses<T: DeserializeOwned>(text: &str) -> bool {
    serde_json::from_str::<T>(text).is_ok()
}

impl Sqlite {
    /// Reads every page, on a connection whose cache hides nothing.
    pub(in crate::store) fn check_file(&self, thoroughness: Thoroughness) -> Result<(), StoreError> {
        let Some(path) = &self.path else { return Ok(()) };
        let damaged = |cause: String| StoreError::Damaged { path: path.clone(), cause };
        let mut open = Open::for_reading(path)?;
        let check = match thoroughness {
            Thoroughness::Quick => "PRAGMA quick_check(1)",
            Thoroughness::Full => "PRAGMA integrity_check(1)",
        };
        let verdict = open.text(check, &[])?.unwrap_or_default();
        if verdict != "ok" {
            // The first line is only a heading.
            return Err(damaged(verdict.lines().next_back().unwrap_or_default().into()));
        }
        for table in NUMBERED.into_iter().chain(BY_SESSION.map(|(table, _)| table)) {
            if open.text("SELECT name FROM sqlite_schema WHERE name = ?1", &[table.into()])?.is_none() {
                return Err(damaged(format!("its table {table} is gone")));
            }
        }
        for document in &DOCUMENTS {
            let count = document.unreadable(&mut open)?.len();
            if count > 0 {
                return Err(damaged(format!("{count} of its {} cannot be read", document.table)));
            }
        }
        Ok(())
    }

    pub(super) fn shrink_file(&self) -> Result<(), StoreError> {
        let Some(path) = &self.path else { return Ok(()) };
        let mut open = Open::file(path)?;
        let free = open.pragma("freelist_count")?;
        if free == 0 {
            return Ok(());
        }
        if open.pragma("auto_vacuum")? == INCREMENTAL {
            for _ in 0..=free / PAGES {
                self.give_back_some_pages()?;
            }
        } else if free >= open.pragma("page_count")? / 10 {
            // Release 0.1.0 made its files without that mode, and only a rewrite can set it.
            let used_bytes = (open.pragma("page_count")? - free) * open.pragma("page_size")?;
            if used_bytes > MAX_REWRITTEN_BYTES {
                let message = "the store reuses the room that pruning frees, but is too large to shrink while it \
                               serves; stop the Guardian once and run `acs store shrink`";
                crate::log::warn("store_not_shrunk", message, serde_json::json!({}));
                return Ok(());
            }
            open.rewrite()?;
        }
        open.fold_log()
    }

    fn give_back_some_pages(&self) -> Result<(), StoreError> {
        let mut outcome = Ok(());
        self.transact(Access::Chore, &mut |sql| {
            outcome = sql.run(&format!("PRAGMA incremental_vacuum({PAGES})"), &[]);
            outcome.is_ok().then_some(Durability::Process)
        })?;
        outcome
    }

    /// Shrinks the file at `path` however large it is. No one else may have it open.
    pub(in crate::store) fn rewrite(path: &std::path::Path) -> Result<(), StoreError> {
        let mut open = Open::file(path)?;
        open.rewrite()?;
        open.fold_log()
    }
}
