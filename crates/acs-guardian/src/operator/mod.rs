//! What people do to a Guardian's records. Each operation runs the same on a store that the person
//! can open and behind the HTTP API.

mod approvals;
mod asker;
mod effects;
mod records;
mod remote;

pub use approvals::{Approve, Deny, ListApprovals, Pause, PauseState};
pub use effects::{ListEffects, Resolve};
pub use records::{CountRecords, Listed};
pub use remote::Remote;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::keys::{Approver, Keyring};
use crate::{Query, Store, StoreError};

/// What the name of an [`Actor::Local`] starts with.
pub(crate) const LOCAL_PREFIX: &str = "local:";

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
    fn name(&self) -> String {
        match self {
            Self::Local(login) => format!("{LOCAL_PREFIX}{login}"),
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

/// Where an operator works.
pub enum Desk {
    /// On a store.
    Store(Store, Actor),
    /// Through a Guardian's API.
    Remote(Remote),
}

impl Desk {
    /// Does `operation` there.
    ///
    /// # Errors
    /// It is refused, or the store or the Guardian fails.
    pub fn perform<O: Operation>(&self, operation: O) -> Result<O::Output, OperatorError> {
        match self {
            Self::Store(store, actor) => operation.perform(store, actor),
            Self::Remote(remote) => remote.perform(&operation),
        }
    }
}

/// Runs the operation of the API that is called `name`. A pause is not among them.
pub(crate) fn dispatch(
    name: &str,
    body: &[u8],
    store: &Store,
    keys: &Keyring,
    actor: &Actor,
) -> Result<Value, OperatorError> {
    fn parse<O: Operation>(body: &[u8]) -> Result<O, OperatorError> {
        let parsed = serde_json::from_slice::<O>(if body.is_empty() { b"{}" } else { body });
        parsed.map_err(|error| OperatorError::Invalid(format!("the request is invalid: {error}")))
    }
    fn run<O: Operation>(body: &[u8], store: &Store, actor: &Actor) -> Result<Value, OperatorError> {
        parse::<O>(body)?.perform(store, actor).map(|output| acs_core::json::to_value(&output))
    }
    let run = match name {
        ListApprovals::NAME => {
            let listed = parse::<ListApprovals>(body)?.list(store, |approval| keys.has_revoked(approval))?;
            return Ok(acs_core::json::to_value(&listed));
        }
        Approve::NAME => run::<Approve>,
        Deny::NAME => run::<Deny>,
        ListEffects::NAME => run::<ListEffects>,
        Resolve::NAME => run::<Resolve>,
        Query::NAME => run::<Query>,
        CountRecords::NAME => run::<CountRecords>,
        _ => return Err(OperatorError::NotFound("there is no such operation".into())),
    };
    run(body, store, actor)
}
