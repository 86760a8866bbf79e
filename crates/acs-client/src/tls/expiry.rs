//! When a server's own certificate runs out.

use std::path::Path;
use std::time::SystemTime;

use super::{legacy, pem};
use crate::setup_error::SetupError;

/// When the first certificate of this chain expires.
///
/// # Errors
/// The file is unusable.
pub fn expiry(chain_file: &Path) -> Result<SystemTime, SetupError> {
    let chain = pem::certificates(chain_file)?;
    let own = legacy::parse(&chain[0]).map_err(|error| SetupError::file(chain_file, error))?;
    Ok(SystemTime::UNIX_EPOCH + own.tbs_certificate.validity.not_after.to_unix_duration())
}
