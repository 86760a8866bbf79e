//! The credentials that a running Guardian accepts. They follow their files with no restart.

use std::collections::HashMap;
use std::path::Path;

use acs_config::{GuardianConfig, secret};
use acs_core::{Key, canonical};

use super::file::{Credential, KeysError, Permission, fault, list};
use crate::approval::{Approval, LOCAL_APPROVER_PREFIX};
use crate::watched::Watched;

/// A hook's key and whose it is.
#[derive(Clone)]
pub(crate) struct HookKey {
    pub(crate) key: Key,
    pub(crate) owner: String,
}

/// The holder of an approver's token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approver {
    /// The credential's id.
    pub(crate) id: String,
    pub(crate) owner: String,
    /// The name that the identity provider gives them, if that is not `owner`.
    pub(crate) principal: Option<String>,
}

/// Every credential that a Guardian accepts.
pub(crate) struct Keyring {
    /// From `Builder::key`.
    given: HashMap<String, Key>,
    /// From `--key ID=FILE`.
    files: HashMap<String, Watched<Key>>,
    /// From `--keys-file FILE`.
    listed: Option<Watched<Listed>>,
}

#[derive(Default)]
struct Listed {
    hooks: HashMap<String, HookKey>,
    /// By the hash of their token.
    approvers: HashMap<String, Approver>,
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
        Ok(Self { given: given.into_iter().map(|key| (key.id().to_owned(), key)).collect(), files, listed })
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
        // Release 0.1.0 kept only the owner.
        let is_theirs = |approver: &Approver| {
            approver.owner == name && approval.credential.as_ref().is_none_or(|id| *id == approver.id)
        };
        let listed = self.listed.as_ref().and_then(Watched::get);
        !listed.is_some_and(|listed| listed.approvers.values().any(is_theirs))
    }

    pub(crate) fn approver(&self, token: &str) -> Option<Approver> {
        self.listed.as_ref()?.get()?.approvers.get(&canonical::hash_bytes(token.as_bytes())).cloned()
    }
}

impl Listed {
    fn load(path: &Path) -> Result<Self, KeysError> {
        let mut listed = Self::default();
        for credential in list(path)? {
            match credential.permission().map_err(|error| fault(path, error))? {
                Permission::Signing(key) => {
                    listed.hooks.insert(credential.id, HookKey { key, owner: credential.owner });
                }
                Permission::Approving(hash) => {
                    let Credential { id, owner, principal, .. } = credential;
                    listed.approvers.insert(hash, Approver { id, owner, principal });
                }
                Permission::Nothing => {}
            }
        }
        Ok(listed)
    }
}
