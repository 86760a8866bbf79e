//! The rustls settings of a client, and a program's own certificate.

use std::path::Path;
use std::sync::Arc;

use rustls::client::WantsClientCert;
use rustls::crypto::CryptoProvider;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ConfigBuilder, ServerConfig, SupportedProtocolVersion};

use super::roots::Roots;
use super::verifier::{Check, Verifier};
use super::{legacy, pem};
use crate::setup_error::SetupError;

/// The cryptography of every TLS connection.
#[must_use]
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and builds statically everywhere")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Begins the settings of a client that checks its server against `roots`.
///
/// # Panics
/// `versions` is empty.
#[must_use]
pub fn client_builder(
    roots: Roots,
    check: Check,
    versions: &[&'static SupportedProtocolVersion],
) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    let provider = provider();
    let verifier = Verifier { roots, check, algorithms: provider.signature_verification_algorithms };
    ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)
        .expect("ring supports every version that rustls has")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
}

/// The settings of a server with this certificate chain and private key.
///
/// # Errors
/// As [`identity`].
pub fn server_config(chain_file: &Path, key_file: &Path) -> Result<Arc<ServerConfig>, SetupError> {
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_no_client_auth()
        .with_cert_resolver(identity(chain_file, key_file)?);
    Ok(Arc::new(config))
}

/// A server's or a client's own certificate chain and private key, from PEM files.
///
/// # Errors
/// A file is unusable, or the key is not the certificate's.
pub fn identity(chain_file: &Path, key_file: &Path) -> Result<Arc<SingleCertAndKey>, SetupError> {
    let chain = pem::certificates(chain_file)?;
    let key = provider().key_provider.load_private_key(pem::private_key(key_file)?);
    let key = key.map_err(|error| SetupError::file(key_file, error))?;
    // rustls would check this itself, but it cannot read a certificate of version 1.
    let certified = legacy::public_key(&chain[0]).map_err(|error| SetupError::file(chain_file, error))?;
    if key.public_key().is_some_and(|own| own != certified) {
        return Err(SetupError::file(key_file, format!("it is not the key of {}", chain_file.display())));
    }
    Ok(Arc::new(CertifiedKey::new(chain, key).into()))
}
