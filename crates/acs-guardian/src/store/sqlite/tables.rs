//! What checking and salvaging a file must know of its tables.

use serde::de::DeserializeOwned;

use super::database::Database;
use crate::store::sql::Connection;
use crate::store::{Query, StoreError};
use crate::{Approval, EffectRecord};

/// The tables that have a `rowid`.
pub(super) const NUMBERED: [&str; 5] = ["settings", "records", "approvals", "relief", "effects"];

/// One more, which a store of format 1 lacks. The index's tables are not worth saving, since a Guardian fills them anew.
pub(super) const LATER_NUMBERED: &str = "documents";
/// The others, each with the column that holds its session's id.
pub(super) const BY_SESSION: [(&str, &str); 2] = [("sessions", "id"), ("marks", "session_id")];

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
    pub(super) fn unreadable(&self, database: &mut Database) -> Result<Vec<i64>, StoreError> {
        let Self { table, column, parses } = self;
        let page = format!("SELECT rowid, {column} FROM {table} WHERE rowid > ?1 ORDER BY rowid LIMIT {}", Query::PAGE);
        let mut unreadable = Vec::new();
        let mut after = i64::MIN;
        loop {
            let rows = database.rows(&page, &[after.into()])?;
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
