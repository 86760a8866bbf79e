//! Verifying the record through the API, a part at a time, so that no request takes long.

use acs_core::receipt::Head;
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::Store;
use crate::keys::Role;
use crate::record::{self, Part, Verification};

const RECORDS_IN_PART: u64 = 100_000;
const HEADS_IN_PART: usize = 20_000;

/// Checks some sessions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    /// The `next` of the part before.
    pub after: String,
    /// Exported heads that must still be there.
    pub heads: Vec<Head>,
    /// The last session to check, if `heads` lacks those of later ones.
    pub through: Option<String>,
}

impl Verify {
    /// Asks for the part that follows the session `after`. `exported` is sorted by session.
    #[must_use]
    pub fn after(after: String, exported: &[Head]) -> Self {
        let later = &exported[exported.partition_point(|head| head.session_id <= after)..];
        let through = later.get(HEADS_IN_PART).map(|head| head.session_id.clone());
        let count = through.as_ref().map_or(later.len(), |last| later.partition_point(|head| head.session_id <= *last));
        Self { after, heads: later[..count].to_vec(), through }
    }
}

impl Operation for Verify {
    const NAME: &'static str = "verify";
    const ROLE: Role = Role::Reader;
    type Output = Verification;

    fn perform(self, store: &Store, _: &Actor) -> Result<Verification, OperatorError> {
        let part = Part { after: &self.after, through: self.through.as_deref(), records: RECORDS_IN_PART };
        Ok(record::verify_part(store, &self.heads, &part, |_, _| {})?)
    }
}
