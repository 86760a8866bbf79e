//! The client of a Guardian's operator API.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::{Operation, OperatorError};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// A Guardian, and the approver's token for it.
pub struct Remote {
    agent: Agent,
    base: String,
    authorization: String,
}

impl Remote {
    /// `url` is the one that hooks use, with or without its `/acs`.
    ///
    /// # Errors
    /// A bad URL, one that would carry the token in clear over a network, or an unusable CA file.
    pub fn new(url: &str, token: &str, ca_file: Option<&Path>) -> Result<Self, OperatorError> {
        let uri: Uri = url.parse().map_err(|_| OperatorError::Invalid(format!("{url:?} is not a URL")))?;
        let is_loopback = acs_config::host::is_loopback(uri.host().unwrap_or_default());
        if !(uri.scheme_str() == Some("https") || uri.scheme_str() == Some("http") && is_loopback) {
            return Err(OperatorError::Invalid("an approver's token travels only over https or loopback".into()));
        }
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(crate::pem::provider());
        if let Some(path) = ca_file {
            let roots = crate::pem::certificates(path).map_err(OperatorError::Invalid)?;
            tls = tls.root_certs(RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned())));
        }
        let mut config = Agent::config_builder().tls_config(tls.build()).timeout_global(Some(TIMEOUT));
        if is_loopback {
            config = config.proxy(None);
        }
        Ok(Self {
            agent: config.max_redirects(0).http_status_as_error(false).build().into(),
            base: url.trim_end_matches('/').trim_end_matches("/acs").into(),
            authorization: format!("Bearer {}", token.trim()),
        })
    }

    pub(super) fn perform<O: Operation>(&self, operation: &O) -> Result<O::Output, OperatorError> {
        let unreachable = |error| OperatorError::Remote(format!("cannot reach the Guardian at {}: {error}", self.base));
        let request = self.agent.post(format!("{}/v1/{}", self.base, O::NAME)).content_type("application/json");
        let body = acs_core::json::to_value(operation).to_string();
        let mut response = request.header("authorization", &self.authorization).send(body).map_err(unreachable)?;
        let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(unreachable)?;
        let status = response.status().as_u16();
        if status == 200 {
            return serde_json::from_slice(&body)
                .map_err(|error| OperatorError::Remote(format!("the Guardian's answer is unreadable: {error}")));
        }
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = reply["error"]["message"]
            .as_str()
            .map_or_else(|| format!("the Guardian answered HTTP {status}"), String::from);
        Err(match status {
            400 => OperatorError::Invalid(message),
            401 | 403 => OperatorError::Forbidden(message),
            404 => OperatorError::NotFound(message),
            409 => OperatorError::Conflict(message),
            _ => OperatorError::Remote(message),
        })
    }
}
