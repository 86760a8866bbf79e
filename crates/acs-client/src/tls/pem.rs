//! Reads certificates and private keys from PEM files.

use std::path::Path;

use acs_config::file;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::setup_error::SetupError;

const MAX_BYTES: u64 = 4 << 20;

/// The certificates in a file, of which there is one at least.
pub(super) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    match found {
        Ok(all) if all.is_empty() => Err(SetupError::file(path, "it holds no PEM certificate")),
        Ok(all) => Ok(all),
        Err(_) => Err(SetupError::file(path, "a PEM certificate in it is damaged or cut short")),
    }
}

pub(super) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, SetupError> {
    PrivateKeyDer::from_pem_slice(&read(path)?).map_err(|error| match error {
        pem::Error::NoItemsFound => SetupError::file(path, "it holds no PEM private key, or only an encrypted one"),
        _ => SetupError::file(path, "the PEM private key in it is damaged or encrypted"),
    })
}

fn read(path: &Path) -> Result<Vec<u8>, SetupError> {
    let bytes = file::read(path, MAX_BYTES).map_err(|error| SetupError::file(path, error))?;
    // The comments between the blocks may be in any encoding, such as Latin-1.
    Ok(file::decode_lossy(&bytes).into_owned().into_bytes())
}
