//! One HTTP POST to one Guardian address, within a time limit.

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use acs_config::{HookConfig, file};
use acs_core::{Failure, FailureClass};
use ureq::http::Uri;
use ureq::{Agent, Error};

use crate::fault::Fault;
use crate::http::Network;
use crate::url;
use crate::variables::Variables;

/// Room for a `modify` that sends back all of the largest input.
pub(crate) const MAX_REPLY_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: usize = 16 << 10;
const MAX_TOKEN_BYTES: u64 = 16 << 10;
const MAX_HEALTH_BYTES: u64 = 64 << 10;
/// A request above this size may be cut off by a server's body limit before it is all sent.
const LARGE_REQUEST_BYTES: usize = 64 << 10;

/// Well below the time after which a server closes an idle connection.
const MAX_IDLE: Duration = Duration::from_secs(1);

/// How to reach any Guardian.
#[derive(Debug)]
pub(crate) struct Route {
    network: Network,
    /// The value of the `Authorization` header.
    authorization: Option<String>,
    /// Whether a plain connection is kept for the next step.
    pub(crate) keeps_alive: bool,
}

impl Route {
    pub(crate) fn new(config: &HookConfig, variables: Variables<'_>) -> Result<Self, Fault> {
        let network = Network::to_guardian(config, variables).map_err(Fault::setup)?;
        let authorization = config.token_file.as_deref().map(read_bearer).transpose()?;
        Ok(Self { network, authorization, keeps_alive: false })
    }

    pub(crate) fn has_token(&self) -> bool {
        self.authorization.is_some()
    }
}

/// One Guardian address.
#[derive(Debug)]
pub(crate) struct Endpoint {
    uri: Uri,
    agent: OnceCell<Agent>,
}

impl Endpoint {
    /// Takes an `http` or `https` URL.
    pub(crate) fn parse(url: &str) -> Option<Self> {
        url::parse_url(url).map(|uri| Self { uri, agent: OnceCell::new() })
    }

    /// The addresses in the config's `url`, if each is safe to send steps to.
    pub(crate) fn all_in(config: &HookConfig) -> Result<Vec<Self>, Fault> {
        config.url.iter().map(|url| Self::checked(url, config)).collect()
    }

    fn checked(url: &str, config: &HookConfig) -> Result<Self, Fault> {
        let Some(endpoint) = Self::parse(url) else {
            return Err(Fault::setup("the Guardian's url is not an http:// or https:// address"));
        };
        let is_in_clear = url::is_in_clear(&endpoint.uri);
        if is_in_clear && !config.signing {
            return Err(Fault::setup(format!("signing = false needs loopback or https, and {endpoint} is neither")));
        }
        if is_in_clear && !config.allow_plain_http {
            return Err(Fault::setup(format!(
                "{endpoint} is plain HTTP beyond loopback, which would carry prompts and tokens in clear; use \
                 https, or set allow_plain_http = true under [hook] if something else encrypts the connection"
            )));
        }
        Ok(endpoint)
    }

    pub(crate) fn is_https(&self) -> bool {
        self.uri.scheme_str() == Some("https")
    }

    /// The body of `/healthz` beside this address, if it has that route.
    pub(crate) fn health(&self, route: &Route, limit: Duration) -> Option<Vec<u8>> {
        let url = format!("{}/healthz", url::guardian_base_url(&self.uri));
        let mut request = self.agent(route).ok()?.get(url);
        if let Some(authorization) = &route.authorization {
            request = request.header("authorization", authorization);
        }
        let mut reply = request.config().timeout_global(Some(limit)).build().call().ok()?;
        reply.body_mut().with_config().limit(MAX_HEALTH_BYTES).read_to_vec().ok()
    }

    /// Returns the reply's status and body.
    pub(crate) fn post(&self, route: &Route, body: &[u8], limit: Duration) -> Result<(u16, Vec<u8>), Failure> {
        let mut request = self.agent(route)?.post(&self.uri).content_type("application/json");
        if let Some(authorization) = &route.authorization {
            request = request.header("authorization", authorization);
        }
        let sent = request.config().timeout_global(Some(limit)).build().send(body);
        let mut reply = sent.map_err(|error| self.failure(&error, body.len(), limit))?;
        let status = reply.status().as_u16();
        match reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec() {
            Ok(bytes) => Ok((status, bytes)),
            // A refusal stays one even if its body never arrives.
            Err(_) if status != 200 => Ok((status, Vec::new())),
            Err(error @ Error::Timeout(_)) => Err(self.failure(&error, 0, limit)),
            // Another replica may be asked, but a Guardian that began to answer was not absent.
            Err(Error::Io(error)) => Err(Failure::blocking(
                FailureClass::Unreachable,
                format!("the reply from {self} was cut short ({error})"),
            )),
            Err(error) => Err(malformed(format!("the reply from {self} is unreadable ({error})"))),
        }
    }

    fn agent(&self, route: &Route) -> Result<&Agent, Failure> {
        if let Some(agent) = self.agent.get() {
            return Ok(agent);
        }
        let agent = route.network.agent(&self.uri, |config| {
            let config = config
                .user_agent(concat!("acs-hook/", env!("CARGO_PKG_VERSION")))
                // Headers that only filled the buffer would read as a hang-up, which is an absence.
                .input_buffer_size(MAX_HEADER_BYTES + 1024)
                .output_buffer_size(32 << 10)
                .max_response_header_size(MAX_HEADER_BYTES);
            // Without TLS a connection is cheap, and a fresh one cannot have been closed meanwhile.
            match (self.is_https(), route.keeps_alive) {
                (true, false) => config,
                (false, false) => config.max_idle_connections(0),
                (_, true) => config.max_idle_age(MAX_IDLE),
            }
        });
        let agent = agent.map_err(|error| Failure::blocking(FailureClass::ObservedAgentError, error.to_string()))?;
        Ok(self.agent.get_or_init(|| agent))
    }

    fn failure(&self, error: &Error, request_bytes: usize, limit: Duration) -> Failure {
        let dropped =
            |kind| matches!(kind, ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof);
        match error {
            Error::Timeout(_) => self.timed_out(limit),
            // Were this an absence, padding a call would carry it past the gate under "proceed".
            Error::Io(error) if dropped(error.kind()) && request_bytes > LARGE_REQUEST_BYTES => Failure::blocking(
                FailureClass::Unreachable,
                format!(
                    "the Guardian at {self} hung up on a request of {request_bytes} bytes, which may be past its limit"
                ),
            ),
            Error::Protocol(_) | Error::LargeResponseHeader(..) => {
                malformed(format!("the reply from {self} is not valid HTTP ({error})"))
            }
            _ => self.unreachable(error),
        }
    }

    pub(crate) fn timed_out(&self, limit: Duration) -> Failure {
        let cause = format!("the Guardian at {self} timed out: no answer within {} ms", limit.as_millis());
        Failure::absent(FailureClass::Timeout, cause)
    }

    pub(crate) fn unreachable(&self, error: &dyn std::error::Error) -> Failure {
        Failure::absent(FailureClass::Unreachable, format!("the Guardian at {self} is unreachable ({error})"))
    }
}

/// The address without the credentials or the query that a URL may hold.
impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&url::shown_url(&self.uri))
    }
}

/// The `Authorization` header for the token in `path`.
///
/// # Errors
/// The file cannot be read, or holds no single token.
pub fn read_bearer(path: &Path) -> Result<String, Fault> {
    let unusable = |why: &str| Fault::setup(format!("the token_file {} is unusable: {why}", path.display()));
    let text = file::read_text(path, MAX_TOKEN_BYTES).map_err(|error| unusable(&error.to_string()))?;
    let token = text.trim();
    let token = token.strip_prefix("Bearer ").unwrap_or(token);
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(unusable("it must hold one token, on one line"));
    }
    Ok(format!("Bearer {token}"))
}

fn malformed(cause: String) -> Failure {
    Failure::blocking(FailureClass::MalformedResponse, cause)
}
