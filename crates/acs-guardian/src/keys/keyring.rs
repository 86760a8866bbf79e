//! The credentials that a running Guardian accepts. They follow their files with no restart.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use acs_config::{GuardianConfig, secret};
use acs_core::Key;
use parking_lot::RwLock;

use super::file::{Credential, KeysError, Permission, fault, list};
use super::role::Role;
use super::stored::{Offboarded, Roster, STORED_PREFIX, StoredToken, is_offboarded};
use crate::approval::{Approval, LOCAL_APPROVER_PREFIX};
use crate::watched::Watched;
use crate::{Store, StoreError};

/// A hook's key and whose it is.
#[derive(Clone)]
pub(crate) struct HookKey {
    pub(crate) key: Key,
    pub(crate) owner: String,
}

/// The holder of an operator's token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenHolder {
    /// The credential's id, after [`STORED_PREFIX`] if it is in the store.
    pub(crate) id: String,
    pub(crate) owner: String,
    /// The name that the identity provider gives them, if that is not `owner`.
    pub(crate) principal: Option<String>,
    pub(crate) role: Role,
}

/// Every credential that a Guardian accepts.
pub(crate) struct Keyring {
    /// From `Builder::key`.
    given: HashMap<String, Key>,
    /// From `--key ID=FILE`.
    files: HashMap<String, Watched<Key>>,
    /// From `--keys-file FILE`.
    listed: Option<Watched<Listed>>,
    /// A copy of the store's list, so that a step need not read that.
    offboarded: RwLock<HashSet<String>>,
}

#[derive(Default)]
struct Listed {
    hooks: HashMap<String, HookKey>,
    /// By the hash of their token.
    operators: HashMap<String, TokenHolder>,
    roster: Arc<Roster>,
}

impl Keyring {
    pub(crate) fn open(config: &GuardianConfig, given: Vec<Key>) -> Result<Self, KeysError> {
        let encoding = config.secret_encoding.unwrap_or_default();
        let mut files = HashMap::new();
        for named in &config.key {
            let id = named.name.clone();
            let read = move |path: &Path| secret::read(&acs_config::os::real_path(path), &id, encoding);
            if files.insert(named.name.clone(), Watched::open(Path::new(&named.value), read)?).is_some() {
                return Err(KeysError::Repeated(named.name.clone()));
            }
        }
        let listed = config.keys_file.as_deref().map(|path| Watched::open(path, Listed::load)).transpose()?;
        let given = given.into_iter().map(|key| (key.id().to_owned(), key)).collect();
        Ok(Self { given, files, listed, offboarded: RwLock::default() })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.given.is_empty() && self.files.is_empty() && self.listed.is_none()
    }

    /// The key with exactly this id. No other is tried, so a revoked id cannot pass under another secret.
    pub(crate) fn hook(&self, id: &str) -> Option<HookKey> {
        let own = |key: &Key| HookKey { key: key.clone(), owner: id.into() };
        match (self.given.get(id), self.files.get(id)) {
            (Some(key), _) => Some(own(key)),
            (None, Some(file)) => file.get().as_deref().map(own),
            (None, None) => self.listed.as_ref()?.get()?.hooks.get(id).cloned(),
        }
    }

    /// Why the keys in force are not those in the files. To remove a `--key` file is to revoke it, and no problem.
    pub(crate) fn problem(&self) -> Option<String> {
        let listed = self.listed.as_ref().and_then(Watched::problem);
        listed.or_else(|| self.files.values().find_map(Watched::failure))
    }

    /// Whether the keys file has been broken for so long that its last good keys were dropped.
    pub(crate) fn has_lapsed(&self) -> bool {
        self.listed.as_ref().is_some_and(Watched::has_lapsed)
    }

    /// Whether the approver who answered `approval` has since lost their credential.
    pub(crate) fn has_revoked(&self, approval: &Approval) -> bool {
        let Some(name) = approval.approver.as_deref().filter(|name| !name.starts_with(LOCAL_APPROVER_PREFIX)) else {
            return false;
        };
        // When a token in the store is revoked, its grants and waivers are ended there and then.
        if approval.credential.as_ref().is_some_and(|id| id.starts_with(STORED_PREFIX)) {
            return false;
        }
        // Release 0.1.0 kept only the owner.
        let is_theirs = |holder: &TokenHolder| {
            let is_same_token = approval.credential.as_ref().is_none_or(|id| *id == holder.id);
            holder.owner == name && holder.role >= Role::Approver && is_same_token
        };
        let listed = self.listed.as_ref().and_then(Watched::get);
        !listed.is_some_and(|listed| listed.operators.values().any(is_theirs))
    }

    /// Who holds the token whose SHA-256 is `hash`, if it works.
    pub(crate) fn holder(&self, hash: &str, store: &Store) -> Result<Option<TokenHolder>, StoreError> {
        let listed = self.listed.as_ref().and_then(Watched::get).and_then(|listed| listed.operators.get(hash).cloned());
        store.read(|tx| {
            let stored = || -> Result<_, StoreError> {
                let token = tx.document::<StoredToken>(hash)?.filter(|token| !token.0.revoked);
                Ok(token.map(|token| TokenHolder::of(token.0, STORED_PREFIX)))
            };
            let Some(holder) = listed.map(Some).map_or_else(stored, Ok)? else { return Ok(None) };
            for name in holder.principal.iter().chain([&holder.owner]) {
                if is_offboarded(tx, name)? {
                    return Ok(None);
                }
            }
            Ok(Some(holder))
        })
    }

    pub(crate) fn roster(&self) -> Option<Arc<Roster>> {
        Some(self.listed.as_ref()?.get()?.roster.clone())
    }

    /// As of the last [`read_offboarded`](Self::read_offboarded).
    pub(crate) fn is_offboarded(&self, name: &str) -> bool {
        let offboarded = self.offboarded.read();
        !offboarded.is_empty() && offboarded.contains(&name.to_lowercase())
    }

    pub(crate) fn read_offboarded(&self, store: &Store) -> Result<(), StoreError> {
        let names = store.read(|tx| tx.document_ids::<Offboarded>())?;
        *self.offboarded.write() = names.into_iter().collect();
        Ok(())
    }
}

impl TokenHolder {
    fn of(Credential { id, owner, principal, role, .. }: Credential, prefix: &str) -> Self {
        Self { id: format!("{prefix}{id}"), owner, principal, role }
    }
}

impl Listed {
    fn load(path: &Path) -> Result<Self, KeysError> {
        let mut listed = Self::default();
        let credentials = list(path)?;
        let working = credentials.iter().filter(|credential| !credential.revoked);
        listed.roster = Arc::new(Roster(working.map(|one| (one.id.clone(), one.description())).collect()));
        for credential in credentials {
            match credential.permission().map_err(|error| fault(path, error))? {
                Permission::Signing(key) => {
                    listed.hooks.insert(credential.id, HookKey { key, owner: credential.owner });
                }
                Permission::Operating(hash) => {
                    listed.operators.insert(hash, TokenHolder::of(credential, ""));
                }
                Permission::Nothing => {}
            }
        }
        Ok(listed)
    }
}
