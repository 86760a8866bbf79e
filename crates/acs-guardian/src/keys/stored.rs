//! What the store says of credentials: operators' tokens, who has been offboarded, and what the keys file last held.

use std::collections::BTreeMap;

use acs_core::Timestamp;
use serde::{Deserialize, Serialize};

use super::file::Credential;
use crate::StoreError;
use crate::store::{Document, Tx};

/// Begins the name of such a token in an approval, where that of one from the keys file is its bare id.
pub(crate) const STORED_PREFIX: &str = "store:";

/// An operator's token, by its SHA-256.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredToken(pub(crate) Credential);

/// A person whom no credential may stand for, by their name in lower case.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offboarded {
    pub(crate) at: Timestamp,
    /// The login under which no unverified device may enrol: `ann` for `ann@example.com`.
    pub(crate) login: Option<String>,
}

/// A line for each credential of the keys file that works, by its id.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Roster(pub(crate) BTreeMap<String, String>);

impl Document for StoredToken {
    const KIND: &'static str = "token";
}

impl Document for Offboarded {
    const KIND: &'static str = "offboarded";
}

impl Document for Roster {
    const KIND: &'static str = "keys file";
}

pub(crate) fn is_offboarded(tx: &mut Tx<'_>, name: &str) -> Result<bool, StoreError> {
    Ok(tx.document::<Offboarded>(&name.to_lowercase())?.is_some())
}
