//! Serving HTTPS from certificate files.

use std::sync::Arc;

use acs_client::tls;
use acs_config::GuardianConfig;
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::StartError;

pub(super) fn acceptor(config: &GuardianConfig) -> Result<Option<TlsAcceptor>, StartError> {
    let identity = match (&config.tls_cert, &config.tls_key) {
        (Some(chain), Some(key)) => tls::identity(chain, key),
        (None, None) => return Ok(None),
        _ => return Err(StartError::Setting("tls_cert and tls_key go together".into())),
    };
    let identity = identity.map_err(|error| StartError::Setting(format!("tls_cert and tls_key: {error}")))?;
    let server = ServerConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_no_client_auth()
        .with_cert_resolver(identity);
    Ok(Some(Arc::new(server).into()))
}
