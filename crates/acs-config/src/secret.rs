//! Key files: making them, and reading only those that others cannot have read or replaced.

use std::io;
use std::path::{Path, PathBuf};

use acs_core::{Key, SecretEncoding};

use crate::config::Config;
use crate::{file, os};

/// The label of the local Guardian's key, unless `key_id` gives another.
pub const LOCAL_KEY_ID: &str = "local";
const MAX_KEY_BYTES: u64 = 64 << 10;

/// Why a key cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    /// Its file is missing, unsafe or holds no usable secret.
    #[error("the key file {} is unusable: {cause}", path.display())]
    Unusable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// The config names a Guardian but no key label.
    #[error("the config has a url but no key_id")]
    NoKeyId,
}

/// The key that this config's hooks sign with. The local Guardian's is made if there is none.
///
/// # Errors
/// A remote Guardian with no `key_id`, or an unusable key file.
pub fn hook_key(config: &Config) -> Result<Key, SecretError> {
    let hook = &config.hook;
    let path = hook_key_file(config);
    if hook.url.is_empty() {
        read_or_create(&path, hook.key_id.as_deref().unwrap_or(LOCAL_KEY_ID), hook.secret_encoding)
    } else {
        read(&path, hook.key_id.as_deref().ok_or(SecretError::NoKeyId)?, hook.secret_encoding)
    }
}

/// The file of [`hook_key`].
#[must_use]
pub fn hook_key_file(config: &Config) -> PathBuf {
    config.hook.secret_file.clone().unwrap_or_else(|| config.layout().key_file())
}

/// Reads a key file.
///
/// # Errors
/// It is missing, a symlink, open to others, over 64 KiB, or holds no usable secret.
pub fn read(path: &Path, id: &str, encoding: SecretEncoding) -> Result<Key, SecretError> {
    let key = os::open_secret(path).and_then(|opened| {
        let bytes = file::read_limited(&opened, MAX_KEY_BYTES)?;
        Key::new(id, &bytes, encoding).map_err(io::Error::other)
    });
    key.map_err(|cause| SecretError::Unusable { path: path.into(), cause })
}

/// Reads a key file, first making it if it is missing. Of several racing callers, one makes it.
///
/// # Errors
/// As [`read`], or the file cannot be written.
pub fn read_or_create(path: &Path, id: &str, encoding: SecretEncoding) -> Result<Key, SecretError> {
    match read(path, id, encoding) {
        Err(SecretError::Unusable { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {}
        found => return found,
    }
    let created = generate().and_then(|secret| file::create_private(path, format!("{secret}\n").as_bytes()));
    match created {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            Err(SecretError::Unusable { path: path.into(), cause })
        }
        _ => read(path, id, encoding),
    }
}

/// A new secret: 32 random bytes in hex, which is usable under every encoding.
///
/// # Errors
/// The system has no randomness to give.
pub fn generate() -> io::Result<String> {
    random_hex(32)
}

/// `count` random bytes in hex.
///
/// # Errors
/// The system has no randomness to give.
pub fn random_hex(count: usize) -> io::Result<String> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_key_is_made_once_and_refused_when_others_can_change_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hmac.key");
        let fault = |path: &Path| read(path, "k", SecretEncoding::Text).unwrap_err().to_string();
        let key = read_or_create(&path, "k", SecretEncoding::Text).unwrap();
        assert_eq!(read_or_create(&path, "k", SecretEncoding::Text).unwrap(), key);

        symlink(&path, folder.path().join("link")).unwrap();
        assert!(fault(&folder.path().join("link")).contains("symlink"));
        fs::set_permissions(folder.path(), Permissions::from_mode(0o777)).unwrap();
        assert!(fault(&path).contains("its folder"));
        fs::set_permissions(&path, Permissions::from_mode(0o666)).unwrap();
        assert!(fault(&path).contains("chmod 600"));
    }
}
