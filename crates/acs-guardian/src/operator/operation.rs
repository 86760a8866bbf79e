//! What all operations have in common: who does one, and how it can fail.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::approval::LOCAL_APPROVER_PREFIX;
use crate::keys::Approver;
use crate::{Store, StoreError};

/// Why an operation was not done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OperatorError {
    /// What it names does not exist.
    #[error("{0}")]
    NotFound(String),
    /// This person may not do it.
    #[error("{0}")]
    Forbidden(String),
    /// What it names is in no state for it.
    #[error("{0}")]
    Conflict(String),
    /// The request is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The remote Guardian cannot be reached or understood.
    #[error("{0}")]
    Remote(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Who acts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Actor {
    /// Someone who can open the store itself, by their login name. No one has verified it.
    Local(String),
    /// The holder of an approver's token.
    Approver(Approver),
}

impl Actor {
    /// The name in receipts.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Local(login) => format!("{LOCAL_APPROVER_PREFIX}{login}"),
            Self::Approver(approver) => approver.owner.clone(),
        }
    }
}

/// One thing that an operator can do.
pub trait Operation: Serialize + DeserializeOwned {
    /// Its route: `POST /v1/NAME`.
    const NAME: &'static str;
    /// What it gives back.
    type Output: Serialize + DeserializeOwned;

    /// Does it.
    ///
    /// # Errors
    /// It is refused, or the store fails.
    fn perform(self, store: &Store, actor: &Actor) -> Result<Self::Output, OperatorError>;
}
