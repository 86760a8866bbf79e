//! What all operations have in common: who does one, and how it can fail.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::approval::LOCAL_APPROVER_PREFIX;
use crate::keys::{Role, TokenHolder};
use crate::record::Change;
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
    /// The remote Guardian cannot be reached or understood, or its store is down.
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
    /// The holder of an operator's token.
    Holder(TokenHolder),
}

impl Actor {
    /// The name in receipts.
    #[must_use]
    pub fn name(&self) -> String {
        match self {
            Self::Local(login) => format!("{LOCAL_APPROVER_PREFIX}{login}"),
            Self::Holder(holder) => holder.owner.clone(),
        }
    }

    /// Whoever can open the store can do anything to it.
    #[must_use]
    pub fn role(&self) -> Role {
        match self {
            Self::Local(_) => Role::Admin,
            Self::Holder(holder) => holder.role,
        }
    }

    pub(super) fn check_role(&self, needed: Role) -> Result<(), OperatorError> {
        if self.role() >= needed {
            return Ok(());
        }
        let [own, needed] = [self.role(), needed].map(Role::as_str);
        Err(OperatorError::Forbidden(format!("this token has the role {own}, and that needs the role {needed}")))
    }

    /// A change that this person makes.
    pub(super) fn change(&self, outcome: &'static str, summary: String) -> Change {
        Change { by: Some(self.name()), ..Change::new(outcome, summary) }
    }
}

/// One thing that an operator can do.
pub trait Operation: Serialize + DeserializeOwned {
    /// Its route: `POST /v1/NAME`.
    const NAME: &'static str;
    /// The least role that may do it. A reader's operations change nothing.
    const ROLE: Role;

    /// What it gives back.
    type Output: Serialize + DeserializeOwned;

    /// Does it.
    ///
    /// # Errors
    /// It is refused, or the store fails.
    fn perform(self, store: &Store, actor: &Actor) -> Result<Self::Output, OperatorError>;
}
