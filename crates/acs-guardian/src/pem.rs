//! What TLS needs: its cryptography, and certificates from PEM files.

use std::path::Path;
use std::sync::Arc;

use acs_config::file;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

const MAX_BYTES: u64 = 4 << 20;

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds statically everywhere")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect();
    found.ok().filter(|all| !all.is_empty()).ok_or_else(|| format!("{} holds no PEM certificate", path.display()))
}

fn read(path: &Path) -> Result<String, String> {
    file::read_text(path, MAX_BYTES).map_err(|error| format!("cannot read {}: {error}", path.display()))
}
