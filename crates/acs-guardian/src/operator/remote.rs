//! The client of a Guardian's operator API.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use acs_client::Network;
use acs_config::HookConfig;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::{Agent, Error, Timeout};

use super::{Operation, OperatorError};
use crate::Query;
use crate::keys::Role;

/// Verifying a part of a large record takes a while.
const TIMEOUT: Duration = Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a page of the feed may take before the next replica is asked.
const FAILOVER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// A Guardian's replicas, and an operator's token for them.
pub struct Remote {
    replicas: Vec<Replica>,
    /// The one that answered last.
    preferred: AtomicUsize,
    authorization: String,
}

struct Replica {
    agent: Agent,
    base: String,
    /// `base` without any password.
    shown: String,
}

/// Why a replica gave no answer.
enum Failure {
    /// The request never reached it.
    Unsent(OperatorError),
    Other(OperatorError),
}

impl Remote {
    /// `urls` are those that hooks use, with or without their `/acs`. `connection` gives `ca_file`, `proxy` and
    /// `allow_plain_http`.
    ///
    /// # Errors
    /// A bad URL, one that would carry the token in clear over a network, or an unusable CA file or proxy.
    pub fn new(urls: &[String], token: &str, connection: &HookConfig) -> Result<Self, OperatorError> {
        let replicas = urls.iter().map(|url| Replica::new(url, connection)).collect::<Result<_, _>>()?;
        Ok(Self { replicas, preferred: AtomicUsize::new(0), authorization: format!("Bearer {}", token.trim()) })
    }

    /// An operation that changes something goes to another replica only if it is sure not to have been done.
    pub(super) fn perform<O: Operation>(&self, operation: &O) -> Result<O::Output, OperatorError> {
        let first = self.preferred.load(Ordering::Relaxed);
        let mut last_error = OperatorError::Invalid("no Guardian is named".into());
        for index in (0..self.replicas.len()).map(|offset| (first + offset) % self.replicas.len()) {
            last_error = match self.replicas[index].perform(operation, &self.authorization) {
                Ok(output) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(output);
                }
                Err(Failure::Unsent(error)) => error,
                Err(Failure::Other(error @ OperatorError::Remote(_))) if O::ROLE == Role::Reader => error,
                Err(Failure::Other(error)) => return Err(error),
            };
        }
        Err(last_error)
    }
}

impl Replica {
    fn new(url: &str, connection: &HookConfig) -> Result<Self, OperatorError> {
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
        let agent =
            network.and_then(|network| network.agent(&parsed, |config| config.timeout_connect(Some(CONNECT_TIMEOUT))));
        let agent = agent.map_err(|error| OperatorError::Invalid(error.to_string()))?;
        Ok(Self { agent, base: acs_client::guardian_base_url(&parsed), shown })
    }

    fn perform<O: Operation>(&self, operation: &O, authorization: &str) -> Result<O::Output, Failure> {
        let unreachable = |error: Error| {
            let is_unsent = matches!(&error, Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused)
                || matches!(error, Error::HostNotFound | Error::ConnectionFailed | Error::Timeout(Timeout::Connect));
            let error = OperatorError::Remote(format!("cannot reach the Guardian at {}: {error}", self.shown));
            if is_unsent { Failure::Unsent(error) } else { Failure::Other(error) }
        };
        let request = self.agent.post(format!("{}/v1/{}", self.base, O::NAME)).content_type("application/json");
        let timeout = if O::NAME == Query::NAME { FAILOVER_TIMEOUT } else { TIMEOUT };
        let request = request.header("authorization", authorization).config().timeout_global(Some(timeout)).build();
        let mut response = request.send(acs_core::json::to_value(operation).to_string()).map_err(unreachable)?;
        let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(unreachable)?;
        read_reply(response.status().as_u16(), &body).map_err(Failure::Other)
    }
}

fn read_reply<T: DeserializeOwned>(status: u16, body: &[u8]) -> Result<T, OperatorError> {
    if status == 200 {
        return serde_json::from_slice(body)
            .map_err(|error| OperatorError::Remote(format!("the Guardian's answer is unreadable: {error}")));
    }
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let message =
        reply["error"]["message"].as_str().map_or_else(|| format!("the Guardian answered HTTP {status}"), String::from);
    Err(match status {
        400 => OperatorError::Invalid(message),
        401 | 403 => OperatorError::Forbidden(message),
        404 => OperatorError::NotFound(message),
        409 => OperatorError::Conflict(message),
        _ => OperatorError::Remote(message),
    })
}
