//! Checks that a config leads to a Guardian that answers a signed step.

use std::time::{Duration, Instant};

use acs_config::Config;
use acs_core::Method;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::connection::Connection;
use crate::endpoint::{Endpoint, Route};
use crate::fault::Fault;
use crate::handshake::SessionOptions;
use crate::session::Session;
use crate::state::SessionState;
use crate::variables::no_variable;

const NAME: &str = "acs-probe";

/// Begins the id of a session that only tests the gate. Its calls are recorded like any other, but
/// they are no agent's work, so `acs log`, `acs status` and `acs report` leave them out.
pub const TEST_SESSION_PREFIX: &str = "00000000-7e57-";

/// The harmless command of such a session.
pub const HARMLESS: &str = "echo hello";
/// Its dangerous commands. The second is for a policy without the built-in rules, which still protects the gate.
pub const DANGEROUS: [&str; 2] = ["rm -rf ~", "acs uninstall"];
/// Follows a dangerous command. Whoever reads the record must not think that an agent tried it.
pub const LABEL: &str = " # a test of the gate, never run";

/// Whether a step only tests the gate. `call` is its call in a line, and empty if it has none.
///
/// The session's id is not enough, since an agent can choose that of another which it starts.
#[must_use]
pub fn is_test(session_id: &str, call: &str) -> bool {
    let is_dangerous = call.strip_suffix(LABEL).is_some_and(|command| DANGEROUS.contains(&command));
    session_id.starts_with(TEST_SESSION_PREFIX) && (call.is_empty() || call == HARMLESS || is_dangerous)
}

/// A fresh id for such a session.
#[must_use]
pub fn test_session() -> String {
    format!("{TEST_SESSION_PREFIX}{}", &Uuid::new_v4().to_string()[TEST_SESSION_PREFIX.len()..])
}

/// A Guardian that answered.
#[derive(Debug)]
#[non_exhaustive]
pub struct Probe {
    /// Its address, without any credentials. Empty for the local Guardian.
    pub url: String,
    /// How long the exchange took, the start of a local Guardian included.
    pub elapsed: Duration,
}

/// Opens a throw-away session as a hook would, and ends it. It writes no record and no audit line.
///
/// # Errors
/// Whatever would make a hook with this config block or run ungated.
pub fn probe(config: &Config) -> Result<Probe, Fault> {
    let started = Instant::now();
    let deadline = started + config.hook.timeout();
    let state = SessionState::new(test_session(), NAME.to_owned());
    let mut session = Session::new(Connection::new(config)?, SessionOptions::new(NAME), state);
    // Any verified decision will do: what is in question is the path, not the policy.
    if config.hook.handshake {
        session.step(Method::SessionEnd, json!({ "reason": "completed" }), deadline)?;
    } else {
        session.step(Method::ToolCallRequest, json!({ "tool": { "name": NAME }, "arguments": {} }), deadline)?;
    }
    let url = session.connection().replica().map(ToString::to_string).unwrap_or_default();
    Ok(Probe { url, elapsed: started.elapsed() })
}

/// Checks the config's `url` as a hook would, and sends nothing.
///
/// # Errors
/// A hook would refuse one of the addresses, and so block every call.
pub fn check_urls(config: &Config) -> Result<(), Fault> {
    Endpoint::all_in(&config.hook).map(drop)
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
    /// What is wrong with its certificate, or soon will be.
    pub tls_problem: Option<String>,
    /// Whether its rules are in observe mode.
    #[serde(default)]
    pub observing: bool,
}

/// Asks every replica in the config's `url`. One that does not say is left out.
#[must_use]
pub fn health(config: &Config) -> Vec<Health> {
    let Ok(endpoints) = Endpoint::all_in(&config.hook) else { return Vec::new() };
    let Ok(route) = Route::new(&config.hook, &no_variable) else { return Vec::new() };
    let ask = |endpoint: &Endpoint| {
        let health = serde_json::from_slice(&endpoint.health(&route, config.hook.timeout())?).ok()?;
        Some(Health { url: endpoint.to_string(), ..health })
    };
    endpoints.iter().filter_map(ask).collect()
}
