//! The client of a Guardian's operator API.

use std::time::Duration;

use acs_client::Network;
use acs_config::HookConfig;
use serde_json::Value;
use ureq::Agent;

use super::{Operation, OperatorError};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// A Guardian, and the approver's token for it.
pub struct Remote {
    agent: Agent,
    base: String,
    /// `base` without any password.
    shown: String,
    authorization: String,
}

impl Remote {
    /// `url` is the one that hooks use, with or without its `/acs`. `connection` gives `ca_file`, `proxy` and
    /// `allow_plain_http`.
    ///
    /// # Errors
    /// A bad URL, one that would carry the token in clear over a network, or an unusable CA file or proxy.
    pub fn new(url: &str, token: &str, connection: &HookConfig) -> Result<Self, OperatorError> {
        let parsed = acs_client::parse_url(url)
            .ok_or_else(|| OperatorError::Invalid("the Guardian's URL is not an http:// or https:// address".into()))?;
        let shown = acs_client::shown_url(&parsed);
        if acs_client::is_in_clear(&parsed) && !connection.allow_plain_http {
            return Err(OperatorError::Invalid(format!(
                "{shown} is plain HTTP beyond loopback, which would carry your token in clear; use https, or \
                 --allow-plain-http (allow_plain_http in the config) if something else encrypts the connection"
            )));
        }
        let network = Network::to_guardian(connection, &acs_client::process_variable);
        let agent = network.and_then(|network| network.agent(&parsed, |config| config.timeout_global(Some(TIMEOUT))));
        Ok(Self {
            agent: agent.map_err(|error| OperatorError::Invalid(error.to_string()))?,
            base: acs_client::guardian_base_url(&parsed),
            shown,
            authorization: format!("Bearer {}", token.trim()),
        })
    }

    pub(super) fn perform<O: Operation>(&self, operation: &O) -> Result<O::Output, OperatorError> {
        let unreachable =
            |error| OperatorError::Remote(format!("cannot reach the Guardian at {}: {error}", self.shown));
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
