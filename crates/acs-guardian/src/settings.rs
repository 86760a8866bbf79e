//! The Guardian's numbers and switches, with defaults filled in and checked.

use std::time::Duration;

use acs_config::{GuardianConfig, Span};
use acs_core::Posture;
use hyper::Uri;

use crate::StartError;

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) listen: String,
    pub(crate) posture: Posture,
    pub(crate) timeout: Duration,
    pub(crate) skew: Duration,
    pub(crate) allow_unsigned: bool,
    pub(crate) environment: String,
    pub(crate) approval_ttl: Duration,
    pub(crate) lease: Duration,
    pub(crate) device_key_lifetime: Duration,
    /// The principals of the MCP proxies that may name their clients.
    pub(crate) trusted_proxies: Vec<String>,
    /// `None` keeps every session.
    pub(crate) retention: Option<Duration>,
    pub(crate) max_body_bytes: usize,
    pub(crate) max_connections: usize,
    pub(crate) read_timeout: Duration,
    pub(crate) rate_limit: u32,
    pub(crate) max_in_flight: usize,
    /// Its address for browsers, if the config gives one.
    pub(crate) public_url: Option<Uri>,
    /// Whether an approval that opens is announced by a webhook.
    pub(crate) notifies: bool,
    /// This is one user's own Guardian, which that user may pause.
    pub(crate) local: bool,
}

impl Settings {
    pub(crate) fn new(config: &GuardianConfig, local: bool) -> Result<Self, StartError> {
        let span = |name, given: Option<Span>, default| positive(name, given.map_or(default, |span| span.0));
        let skew = Duration::from_millis(positive("skew_window_ms", config.skew_window_ms.unwrap_or(300_000))?);
        Ok(Self {
            listen: config.listen.clone().unwrap_or_else(|| address(config)),
            posture: config.on_decision_failure.unwrap_or_default(),
            timeout: Duration::from_millis(positive("timeout_ms", config.timeout_ms.unwrap_or(5000))?),
            skew,
            allow_unsigned: config.allow_unsigned,
            environment: config.environment.clone().unwrap_or_else(|| "production".into()),
            approval_ttl: span("approval_ttl", config.approval_ttl, 15 * MINUTE)?,
            lease: span("lease", config.lease, 5 * MINUTE)?,
            device_key_lifetime: span("device_key_lifetime", config.device_key_lifetime, 30 * DAY)?,
            trusted_proxies: config.trusted_proxy.clone(),
            // A session that was forgotten sooner could have its requests replayed.
            retention: retention(config)?.map(|retention| retention.max(skew.saturating_mul(2))),
            // An adapter takes 16 MiB, and sends a shell command twice.
            max_body_bytes: positive("max_body_bytes", config.max_body_bytes.unwrap_or(40 << 20))?,
            max_connections: positive("max_connections", config.max_connections.unwrap_or(1024))?,
            read_timeout: span("read_timeout", config.read_timeout, Duration::from_secs(10))?.min(60 * MINUTE),
            rate_limit: positive("rate_limit", config.rate_limit.unwrap_or(50_000))?,
            max_in_flight: positive("max_in_flight", config.max_in_flight.unwrap_or(128))?,
            public_url: config.public_url.as_deref().map(public_url).transpose()?,
            notifies: config.notify_url.is_some(),
            local,
        })
    }
}

/// `6m` is six minutes. Someone who meant months would lose their whole record.
fn retention(config: &GuardianConfig) -> Result<Option<Duration>, StartError> {
    match config.retention {
        None | Some(Span(Duration::ZERO)) => Ok(None),
        Some(Span(retention)) if retention >= DAY => Ok(Some(retention)),
        Some(short) => Err(StartError::Setting(format!(
            "retention is {short}, and must be at least a day (m is minutes; six months is 180d). Nothing was \
             removed. Change it, or leave it out to keep everything"
        ))),
    }
}

/// The hooks' own URL will do, and so will the console's.
fn public_url(text: &str) -> Result<Uri, StartError> {
    let is_plain =
        |url: &Uri| ["", "/acs", "/console"].contains(&url.path().trim_end_matches('/')) && !text.contains('@');
    let wrong = || StartError::Setting("public_url must be such as https://acs.example.com, with no path".into());
    acs_client::parse_url(text).filter(is_plain).ok_or_else(wrong)
}

fn address(config: &GuardianConfig) -> String {
    let host = config.host.as_deref().unwrap_or("127.0.0.1").trim();
    let port = config.port.unwrap_or(8787);
    if host.contains(':') && !host.starts_with('[') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

fn positive<T: Default + PartialEq>(name: &str, value: T) -> Result<T, StartError> {
    if value == T::default() { Err(StartError::Setting(format!("{name} must be more than zero"))) } else { Ok(value) }
}

/// A duration in whole milliseconds.
pub(crate) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX).min(acs_core::json::MAX_SAFE_INTEGER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everything_is_kept_by_default() {
        for is_local in [true, false] {
            assert_eq!(Settings::new(&GuardianConfig::default(), is_local).unwrap().retention, None);
        }
    }
}
