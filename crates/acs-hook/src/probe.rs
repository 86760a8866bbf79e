//! Checks that a config leads to a Guardian that answers a signed step.

use std::time::{Duration, Instant};

use acs_config::Config;
use acs_core::{Method, Request};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::fault::Fault;
use crate::handshake;
use crate::link::Link;
use crate::record::{Phase, Record};
use crate::settings::Settings;
use crate::transport::Endpoint;

const NAME: &str = "acs-probe";

/// Begins the id of a session that only tests the gate. Its calls are recorded like any other, but
/// they are no agent's work, so [`last_gated`](crate::last_gated) and `acs report` leave them out.
pub const TEST_SESSION_PREFIX: &str = "00000000-7e57-";

/// A fresh id for such a session.
#[must_use]
pub fn test_session() -> String {
    format!("{TEST_SESSION_PREFIX}{}", &Uuid::new_v4().to_string()[TEST_SESSION_PREFIX.len()..])
}

/// A Guardian that answered.
#[derive(Debug)]
#[non_exhaustive]
pub struct Probe {
    /// Its address, without any credentials.
    pub url: String,
    /// How long the exchange took, the start of a local Guardian included.
    pub elapsed: Duration,
}

/// Why no Guardian answered as it should.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.failure.cause)]
pub struct ProbeError(Fault);

impl ProbeError {
    /// Whether the Guardian was unreachable or silent, as opposed to refusing or untrustworthy.
    #[must_use]
    pub fn is_absent(&self) -> bool {
        self.0.failure.is_absence()
    }

    /// What mends it.
    #[must_use]
    pub fn remedy(&self) -> &'static str {
        self.0.remedy()
    }
}

/// Opens a throw-away session as a hook would, and ends it. It writes no record and no audit line.
///
/// # Errors
/// Whatever would make a hook with this config block or run ungated.
pub fn probe(config: &Config) -> Result<Probe, ProbeError> {
    exchange(&Settings::from(config.clone())).map_err(ProbeError)
}

/// Checks the config's `url` as a hook would, and sends nothing.
///
/// # Errors
/// A hook would refuse one of the addresses, and so block every call.
pub fn check_urls(config: &Config) -> Result<(), ProbeError> {
    Settings::from(config.clone()).endpoints().map(drop).map_err(ProbeError)
}

/// What one of our Guardians says of itself at `/healthz`.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct Health {
    /// Its address, without any credentials.
    #[serde(skip)]
    pub url: String,
    /// The hash of its policy. Another maker's answer has none, and so is not taken for ours.
    pub policy_hash: String,
    /// Why its rules do not load.
    pub policy_problem: Option<String>,
    /// Why its keys do not load.
    pub keys_problem: Option<String>,
    /// Why its identity provider's keys do not load.
    pub jwks_problem: Option<String>,
    /// Whether its rules are in observe mode.
    #[serde(default)]
    pub observing: bool,
}

/// Asks every replica in the config's `url`. One that does not say is left out.
#[must_use]
pub fn health(config: &Config) -> Vec<Health> {
    let settings = Settings::from(config.clone());
    let (Ok(endpoints), Ok(route)) = (settings.endpoints(), settings.route()) else { return Vec::new() };
    let ask = |endpoint: &Endpoint| {
        let health = serde_json::from_slice(&endpoint.health(&route, settings.timeout())?).ok()?;
        Some(Health { url: endpoint.to_string(), ..health })
    };
    endpoints.iter().filter_map(ask).collect()
}

fn exchange(settings: &Settings) -> Result<Probe, Fault> {
    let started = Instant::now();
    let mut link = Link::new(settings, started + settings.timeout())?;
    let mut record = Record { session_id: test_session(), agent_id: NAME.to_owned(), ..Record::default() };
    let (method, payload) = if settings.config.hook.handshake {
        handshake::open(&mut link, settings, NAME, &mut record)?;
        (Method::SessionEnd, json!({ "reason": "completed" }))
    } else {
        (Method::ToolCallRequest, json!({ "tool": { "name": NAME }, "arguments": {} }))
    };
    if !matches!(&record.phase, Phase::Open(terms) if terms.skipped.contains(&method)) {
        // Any verified decision will do: what is in question is the path, not the policy.
        link.step(&mut Request::new(method, &handshake::metadata(NAME, &record), payload), None)?;
    }
    Ok(Probe { url: link.endpoint().map(ToString::to_string).unwrap_or_default(), elapsed: started.elapsed() })
}
