//! Operators' tokens that live in the store, so that no file need be copied among replicas.

use acs_config::secret;
use acs_core::canonical;
use serde::{Deserialize, Serialize};

use super::answer::void_all;
use super::names::{checked, checked_owner};
use super::{Actor, Operation, OperatorError};
use crate::keys::{Credential, Role, STORED_PREFIX, StoredToken};
use crate::store::Tx;
use crate::{Store, StoreError, record};

/// Makes a token, and gives it back. Only its hash is kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MakeToken {
    /// Its label.
    pub id: String,
    /// The person or service that it belongs to.
    pub owner: String,
    /// The name that the identity provider gives them, where that is not `owner`.
    #[serde(default)]
    pub principal: Option<String>,
    /// What it may do.
    pub role: Role,
}

/// Lists the tokens in the store, by their labels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListTokens {}

/// Ends a token, and the grants and waivers that it gave.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RevokeToken {
    /// Its label.
    pub id: String,
}

impl Operation for MakeToken {
    const NAME: &'static str = "new-token";
    const ROLE: Role = Role::Admin;
    type Output = String;

    fn perform(self, store: &Store, actor: &Actor) -> Result<String, OperatorError> {
        if self.role == Role::Hook {
            let why =
                "the store holds operators' tokens. Name a --role, or for a hook's key the keys file: --keys-file FILE";
            return Err(OperatorError::Invalid(why.into()));
        }
        let id = checked("label", &self.id)?;
        let token = self.role.token(&secret::generate().map_err(StoreError::no_randomness)?);
        store.write(|tx| {
            record::lock_own(tx)?;
            let owner = checked_owner(tx, &self.owner)?;
            let principal = self.principal.map(|name| checked_owner(tx, &name)).transpose()?;
            if !tx.find_documents(|StoredToken(other)| other.id == id)?.is_empty() {
                return Err(OperatorError::Conflict(format!("the id {id:?} is taken")));
            }
            let change = actor.change("added", format!("the token {id} has the role {}", self.role.as_str()));
            change.about(&owner, None).record(tx)?;
            let stored = StoredToken(Credential::new(id, owner, principal, self.role));
            Ok(tx.save_document(&canonical::hash_bytes(token.as_bytes()), &stored)?)
        })?;
        Ok(token)
    }
}

impl Operation for ListTokens {
    const NAME: &'static str = "tokens";
    const ROLE: Role = Role::Reader;
    type Output = Vec<Credential>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Vec<Credential>, OperatorError> {
        let tokens = store.read(|tx| tx.find_documents::<StoredToken>(|_| true))?;
        let mut credentials: Vec<Credential> = tokens.into_iter().map(|(_, token)| token.0).collect();
        credentials.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(credentials)
    }
}

impl Operation for RevokeToken {
    const NAME: &'static str = "revoke-token";
    const ROLE: Role = Role::Admin;
    type Output = ();

    fn perform(self, store: &Store, actor: &Actor) -> Result<(), OperatorError> {
        let id = self.id.trim();
        store.write(|tx| {
            record::lock_own(tx)?;
            let missing = || {
                OperatorError::NotFound(format!(
                    "the store has no token {id:?}; for one in a keys file, pass --keys-file FILE"
                ))
            };
            let (hash, token) = tx.find_documents(|StoredToken(token)| token.id == id)?.pop().ok_or_else(missing)?;
            Ok::<_, OperatorError>(revoke(tx, actor, &hash, token)?)
        })?;
        let credential = Some(format!("{STORED_PREFIX}{id}"));
        void_all(store, actor, |approval| approval.credential == credential).map(drop)
    }
}

pub(super) fn revoke(tx: &mut Tx<'_>, actor: &Actor, hash: &str, mut token: StoredToken) -> Result<(), StoreError> {
    if std::mem::replace(&mut token.0.revoked, true) {
        return Ok(());
    }
    tx.save_document(hash, &token)?;
    actor
        .change("revoked", format!("the token {} is revoked", token.0.id))
        .about(&token.0.owner, None)
        .record_if_possible(tx)
}
