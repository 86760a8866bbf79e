//! How far a device's record has been uploaded. It lies in the store that it is about, and so is restored with it.

use acs_core::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::{Document, Tx};
use crate::{Query, StoreError};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    /// What lies up to this position is from before the enrolment, and is never sent.
    pub(super) first: i64,
    /// What lies up to this one has arrived.
    pub(crate) position: i64,
    /// The seal of the record there. If that is gone, SQLite gives its position to a new one.
    seal: Option<String>,
    /// The sessions that were last used before this time have been checked for a missing end.
    pub(super) checked: Timestamp,
}

impl Document for Bookmark {
    const KIND: &'static str = "upload bookmark";
}

impl Bookmark {
    /// For a device that is about to get a new id. It owes all records from now on, and those that it has not sent yet.
    pub(super) fn begin(tx: &mut Tx<'_>) -> Result<(), StoreError> {
        if let Ok(Some(bookmark)) = tx.document::<Self>("") {
            return Self { first: bookmark.position, ..bookmark }.save(tx);
        }
        let newest = tx.newest_position()?;
        Self::at(tx, newest, newest, acs_config::now())?.save(tx)
    }

    /// Whether the store has lost it, or never had it. Enrolling puts one there.
    pub(super) fn is_lost(tx: &mut Tx<'_>) -> Result<bool, StoreError> {
        Ok(tx.document_ids::<Self>()?.is_empty())
    }

    /// The stored one. If that is gone or no longer fits the store, all since `enrolled` is sent again.
    pub(super) fn load(tx: &mut Tx<'_>, enrolled: Timestamp) -> Result<Self, StoreError> {
        let stored = match tx.document::<Self>("") {
            Err(StoreError::Altered(_)) => None,
            stored => stored?,
        };
        if let Some(bookmark) = &stored
            && seal_at(tx, bookmark.position)? == bookmark.seal
        {
            return Ok(bookmark.clone());
        }
        let query = Query { since: Some(enrolled), limit: Some(1), ..Query::default() };
        let first = match tx.records(&query)?.first() {
            Some(record) => record.position - 1,
            None => tx.newest_position()?,
        };
        let first = stored.map_or(first, |bookmark| bookmark.first.min(first));
        Self::at(tx, first, first, enrolled)
    }

    pub(super) fn at(tx: &mut Tx<'_>, first: i64, position: i64, checked: Timestamp) -> Result<Self, StoreError> {
        Ok(Self { first, position, seal: seal_at(tx, position)?, checked })
    }

    pub(super) fn save(&self, tx: &mut Tx<'_>) -> Result<(), StoreError> {
        tx.save_document("", self)
    }
}

fn seal_at(tx: &mut Tx<'_>, position: i64) -> Result<Option<String>, StoreError> {
    let query = Query { after: Some(position - 1), before: Some(position + 1), ..Query::default() };
    Ok(tx.records(&query)?.pop().map(|record| record.seal))
}
