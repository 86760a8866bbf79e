//! Serving HTTPS from certificate files.

use std::sync::Arc;

use acs_config::GuardianConfig;
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::{StartError, pem};

pub(super) fn acceptor(config: &GuardianConfig) -> Result<Option<TlsAcceptor>, StartError> {
    let (chain, key) = match (&config.tls_cert, &config.tls_key) {
        (Some(chain), Some(key)) => (pem::certificates(chain), pem::private_key(key)),
        (None, None) => return Ok(None),
        _ => return Err(StartError::Setting("tls_cert and tls_key go together".into())),
    };
    let (chain, key) = (chain.map_err(StartError::Setting)?, key.map_err(StartError::Setting)?);
    let server = ServerConfig::builder_with_provider(pem::provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| StartError::Setting(format!("tls_cert and tls_key cannot be used: {error}")))?;
    Ok(Some(Arc::new(server).into()))
}
