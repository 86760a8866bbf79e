//! Listing and counting receipts.

use acs_core::Receipt;
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::keys::Role;
use crate::{Count, Query, Store};

/// A receipt and its place in the store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    /// Pass the last one as `after` to get the next page.
    pub position: i64,
    /// The receipt.
    pub receipt: Receipt,
}

/// Counts receipts by kind, method, decision and rule, the most frequent first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CountRecords {
    /// Which receipts.
    pub query: Query,
    /// Only those that a rule spoke on.
    pub ruled: bool,
}

impl Operation for Query {
    const NAME: &'static str = "records";
    const ROLE: Role = Role::Reader;
    type Output = Vec<Listed>;

    fn perform(mut self, store: &Store, _: &Actor) -> Result<Vec<Listed>, OperatorError> {
        store.settle(&mut self)?;
        let records = store.read(|tx| tx.records(&self))?;
        Ok(records
            .iter()
            .map(|record| Listed { position: record.position, receipt: record.parse_or_stand_in() })
            .collect())
    }
}

impl Operation for CountRecords {
    const NAME: &'static str = "counts";
    const ROLE: Role = Role::Reader;
    type Output = Vec<Count>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Vec<Count>, OperatorError> {
        Ok(store.read(|tx| tx.count_records(&self.query, self.ruled))?)
    }
}
