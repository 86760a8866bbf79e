//! Who may talk to a Guardian: hooks by their signing keys, approvers by their own tokens.
//!
//! The keys file lists both. A key signs steps and nothing else; a token works on the operators' API
//! and nothing else, and only its hash is kept.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use acs_config::secret::{self, SecretError};
use acs_config::{GuardianConfig, file};
use acs_core::{Key, SecretEncoding, canonical};
use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Table, value};

use crate::Approval;
use crate::operator::LOCAL_PREFIX;
use crate::watched::Watched;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;
const TOKEN_PREFIX: &str = "acs_approver_";

/// Why keys cannot be read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeysError {
    /// A `--key` file is unusable.
    #[error(transparent)]
    Secret(#[from] SecretError),
    /// The keys file is unusable, or refuses the change.
    #[error("the keys file {}: {fault}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        fault: String,
    },
    /// Two `--key` flags share an id.
    #[error("the key id {0:?} is given twice")]
    Repeated(String),
}

/// What a credential is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Signing steps.
    #[default]
    Hook,
    /// Using the operators' API.
    Approver,
}

/// One credential in the keys file.
#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    /// Its label; a hook's `key_id`.
    pub id: String,
    /// The person or service that it belongs to.
    pub owner: String,
    /// The name that the identity provider gives an approver, such as their `sub`, where that is not `owner`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// What it is for.
    #[serde(default)]
    pub role: Role,
    /// A revoked credential works nowhere, and its id is never used again.
    #[serde(default)]
    pub revoked: bool,
    /// A hook's secret, read as text.
    #[serde(default, skip_serializing)]
    secret: Option<String>,
    /// The SHA-256 of an approver's token.
    #[serde(default, skip_serializing)]
    token_sha256: Option<String>,
}

/// What a credential lets its holder do.
enum Grant {
    Signing(Key),
    /// With the hash of the token.
    Approving(String),
    Nothing,
}

impl Credential {
    fn grant(&self) -> Result<Grant, String> {
        let id = &self.id;
        match (self.role, &self.secret, &self.token_sha256) {
            _ if self.revoked => Ok(Grant::Nothing),
            (Role::Hook, Some(secret), None) => Key::new(id, secret.as_bytes(), SecretEncoding::Text)
                .map(Grant::Signing)
                .map_err(|error| format!("the key {id:?}: {error}")),
            (Role::Approver, None, Some(hash)) => Ok(Grant::Approving(hash.to_lowercase())),
            _ => Err(format!("{id:?} needs a secret if it is a hook's, or a token_sha256 if an approver's")),
        }
    }
}

/// The keys file.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct KeysFile {
    /// The version of this file's format.
    #[serde(rename = "format")]
    _format: Option<u32>,
    /// The credentials.
    key: Vec<Credential>,
}

/// The credentials in the keys file at `path`.
///
/// # Errors
/// The file is unreadable, open to others, invalid or of a newer format.
pub fn list(path: &Path) -> Result<Vec<Credential>, KeysError> {
    parse(&file::read_secret_text(path, MAX_BYTES).map_err(|error| fault(path, error))?)
        .map_err(|error| fault(path, error))
}

/// Adds a credential, making the file if it is missing, and returns its secret.
///
/// # Errors
/// As [`list`], or the id is taken.
pub fn add(path: &Path, id: &str, owner: &str, principal: Option<&str>, role: Role) -> Result<String, KeysError> {
    let random = secret::generate().map_err(|error| fault(path, error))?;
    let mut table = Table::new();
    table["id"] = value(id);
    table["owner"] = value(owner);
    if let Some(principal) = principal {
        table["principal"] = value(principal);
    }
    let secret = match role {
        Role::Hook => {
            table["secret"] = value(&random);
            random
        }
        Role::Approver => {
            let token = format!("{TOKEN_PREFIX}{random}");
            table["role"] = value("approver");
            table["token_sha256"] = value(canonical::hash_bytes(token.as_bytes()));
            token
        }
    };
    edit(path, |keys| {
        keys.push(table);
        Ok(())
    })
    .map(|()| secret)
}

/// Revokes a credential and forgets its secret.
///
/// # Errors
/// As [`list`], or there is no such id.
pub fn revoke(path: &Path, id: &str) -> Result<(), KeysError> {
    edit(path, |keys| {
        let found = keys.iter_mut().find(|key| key.get("id").and_then(|id| id.as_str()) == Some(id));
        let table = found.ok_or_else(|| format!("it has no key {id:?}"))?;
        table.retain(|name, _| !matches!(name, "secret" | "token_sha256"));
        table["revoked"] = value(true);
        Ok(())
    })
}

/// Changes the file's `[[key]]` tables and keeps its comments. One editor runs at a time.
fn edit(path: &Path, change: impl FnOnce(&mut ArrayOfTables) -> Result<(), String>) -> Result<(), KeysError> {
    let real = acs_config::os::real_path(path);
    let edited = || -> Result<(), Box<dyn std::error::Error>> {
        let turn = file::open_private(&real.with_added_extension("lock"), File::options().append(true))?;
        turn.lock()?;
        let text = match file::read_secret_text(&real, MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => format!("format = {FORMAT}\n"),
            read => read?,
        };
        parse(&text)?;
        let mut document: DocumentMut = text.parse()?;
        let keys = document.entry("key").or_insert(ArrayOfTables::new().into());
        change(keys.as_array_of_tables_mut().ok_or("its keys must be [[key]] tables")?)?;
        let text = document.to_string();
        parse(&text)?;
        Ok(file::replace_keeping_access(&real, text.as_bytes())?)
    };
    edited().map_err(|error| fault(path, error))
}

fn parse(text: &str) -> Result<Vec<Credential>, String> {
    if let Some(found) = file::toml_format(text).filter(|&found| found > FORMAT) {
        return Err(format!("it has format {found}, and this release reads format {FORMAT}: upgrade acs"));
    }
    let credentials = file::parse_toml::<KeysFile>(text).map_err(|error| error.to_string())?.key;
    let mut seen = std::collections::HashSet::new();
    for credential @ Credential { id, owner, .. } in &credentials {
        credential.grant()?;
        if id.is_empty() || owner.is_empty() || id.chars().chain(owner.chars()).any(char::is_control) {
            return Err(format!("the key {id:?} needs a plain id and owner"));
        }
        if credential.principal.as_ref().is_some_and(|name| name.trim().is_empty() || name.contains(char::is_control)) {
            return Err(format!("the key {id:?} needs a plain principal, or none"));
        }
        if !seen.insert(id) {
            return Err(format!("the id {id:?} is taken"));
        }
    }
    Ok(credentials)
}

fn fault(path: &Path, fault: impl ToString) -> KeysError {
    KeysError::File { path: path.into(), fault: fault.to_string() }
}

/// A hook's key and whose it is.
#[derive(Clone)]
pub(crate) struct Owned {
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
    given: HashMap<String, Key>,
    files: HashMap<String, Watched<Key>>,
    listed: Option<Watched<Listed>>,
}

#[derive(Default)]
struct Listed {
    hooks: HashMap<String, Owned>,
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

    /// The key with exactly this id. There is no fallback (D-026).
    pub(crate) fn hook(&self, id: &str) -> Option<Owned> {
        let own = |key: &Key| Owned { key: key.clone(), owner: id.into() };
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
        let Some(name) = approval.approver.as_deref().filter(|name| !name.starts_with(LOCAL_PREFIX)) else {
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
            match credential.grant().map_err(|error| fault(path, error))? {
                Grant::Signing(key) => drop(listed.hooks.insert(credential.id, Owned { key, owner: credential.owner })),
                Grant::Approving(hash) => {
                    let Credential { id, owner, principal, .. } = credential;
                    listed.approvers.insert(hash, Approver { id, owner, principal });
                }
                Grant::Nothing => {}
            }
        }
        Ok(listed)
    }
}
