//! The keys file: reading it, and editing it in place.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use acs_config::secret::{self, SecretError};
use acs_config::{file, os};
use acs_core::{Key, SecretEncoding, canonical};
use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Table, value};

use super::role::Role;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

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

/// One credential in the keys file.
#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    /// Its label; a hook's `key_id`.
    pub id: String,
    /// The person or service that it belongs to.
    pub owner: String,
    /// The name that the identity provider gives an operator, such as their `sub`, where that is not `owner`.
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
    /// The SHA-256 of an operator's token.
    #[serde(default, skip_serializing)]
    token_sha256: Option<String>,
}

/// What a credential lets its holder do.
pub(super) enum Permission {
    Signing(Key),
    /// With the hash of the token.
    Operating(String),
    Nothing,
}

impl Credential {
    /// One that holds no secret.
    pub(crate) fn new(id: String, owner: String, principal: Option<String>, role: Role) -> Self {
        Self { id, owner, principal, role, revoked: false, secret: None, token_sha256: None }
    }

    pub(crate) fn check_names(&self) -> Result<(), String> {
        let is_plain = |name: &String| !name.trim().is_empty() && !name.contains(char::is_control);
        if !is_plain(&self.id) || !is_plain(&self.owner) {
            return Err(format!("the key {:?} needs a plain id and owner", self.id));
        }
        if !self.principal.as_ref().is_none_or(is_plain) {
            return Err(format!("the key {:?} needs a plain principal, or none", self.id));
        }
        Ok(())
    }

    /// A line about it that changes with its secret, and does not give that away.
    pub(super) fn description(&self) -> String {
        let secret = self.secret.as_ref().or(self.token_sha256.as_ref());
        let hash = canonical::hash_bytes(format!("fingerprint {secret:?}").as_bytes());
        format!("{} of {}, fingerprint {}", self.role.as_str(), self.owner, &hash[..8])
    }

    pub(super) fn permission(&self) -> Result<Permission, String> {
        let id = &self.id;
        match (self.role, &self.secret, &self.token_sha256) {
            _ if self.revoked => Ok(Permission::Nothing),
            (Role::Hook, Some(secret), None) => Key::new(id, secret.as_bytes(), SecretEncoding::Text)
                .map(Permission::Signing)
                .map_err(|error| format!("the key {id:?}: {error}")),
            (Role::Reader | Role::Approver | Role::Admin, None, Some(hash)) => {
                Ok(Permission::Operating(hash.to_lowercase()))
            }
            _ => Err(format!("{id:?} needs a secret if it is a hook's, or a token_sha256 if an operator's")),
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
    let text = file::read_secret_text(path, MAX_BYTES).map_err(|error| fault(path, error))?;
    parse(&text).map_err(|error| fault(path, error))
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
        Role::Reader | Role::Approver | Role::Admin => {
            let token = role.token(&random);
            table["role"] = value(role.as_str());
            table["token_sha256"] = value(canonical::hash_bytes(token.as_bytes()));
            token
        }
    };
    edit(path, |keys| {
        keys.push(table);
        Ok(())
    })?;
    Ok(secret)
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
        let lock_file = file::open_private(&real.with_added_extension("lock"), File::options().append(true))?;
        lock_file.lock()?;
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
        Ok(file::replace(&real, text.as_bytes(), os::Access::Private)?)
    };
    edited().map_err(|error| fault(path, error))
}

fn parse(text: &str) -> Result<Vec<Credential>, String> {
    if let Some(found) = file::toml_format(text).filter(|&found| found > FORMAT) {
        return Err(format!("it has format {found}, and this release reads format {FORMAT}: upgrade acs"));
    }
    let credentials = file::parse_toml::<KeysFile>(text).map_err(|error| error.to_string())?.key;
    let mut seen = HashSet::new();
    for credential @ Credential { id, .. } in &credentials {
        credential.permission()?;
        credential.check_names()?;
        if !seen.insert(id) {
            return Err(format!("the id {id:?} is taken"));
        }
    }
    Ok(credentials)
}

pub(super) fn fault(path: &Path, fault: impl ToString) -> KeysError {
    KeysError::File { path: path.into(), fault: fault.to_string() }
}
