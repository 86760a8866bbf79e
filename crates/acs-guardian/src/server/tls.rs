//! Serving HTTPS from certificate files.

use acs_client::tls;
use acs_config::GuardianConfig;
use tokio_rustls::TlsAcceptor;

use crate::StartError;

pub(super) fn acceptor(config: &GuardianConfig) -> Result<Option<TlsAcceptor>, StartError> {
    let server = match (&config.tls_cert, &config.tls_key) {
        (Some(chain), Some(key)) => tls::server_config(chain, key),
        (None, None) => return Ok(None),
        _ => return Err(StartError::Setting("tls_cert and tls_key go together".into())),
    };
    let server = server.map_err(|error| StartError::Setting(format!("tls_cert and tls_key: {error}")))?;
    Ok(Some(server.into()))
}
