//! A transaction. The other files of this folder add its statements, table by table.

use acs_core::Key;

use super::StoreError;
use super::backend::Durability;
use super::sql::Connection;

/// One transaction. Locks are taken in the order session, document, shared mark, action, effect, so none can deadlock.
pub(crate) struct Tx<'a> {
    pub(super) sql: &'a mut dyn Connection,
    receipt_key: Option<&'a Key>,
    /// Whether the store has the tables of format 2. A reader takes a store of format 1 as it is.
    pub(super) is_migrated: bool,
    pub(super) durability: Durability,
}

impl<'a> Tx<'a> {
    pub(super) fn new(sql: &'a mut dyn Connection, receipt_key: Option<&'a Key>, format: i64) -> Self {
        Self { sql, receipt_key, is_migrated: format > 1, durability: Durability::Process }
    }

    /// Makes this transaction survive a power cut, and not only a killed process.
    pub(crate) fn sync_to_disk(&mut self) {
        self.durability = Durability::Disk;
    }

    pub(crate) fn receipt_key(&self) -> Result<&Key, StoreError> {
        self.receipt_key.ok_or(StoreError::WrongKey)
    }

    /// Fails unless a write would work now.
    pub(crate) fn probe(&mut self) -> Result<(), StoreError> {
        self.sql.run("DELETE FROM marks WHERE session_id = '' AND name = ''", &[])
    }
}

pub(super) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys")
}

pub(super) fn from_json<T: serde::de::DeserializeOwned>(text: &str, what: &'static str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|_| StoreError::Altered(what))
}
