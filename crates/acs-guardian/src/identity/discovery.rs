//! Finds an issuer's keys through OpenID Connect Discovery, and keeps them fresh.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use acs_client::Network;
use acs_trace::log;
use serde_json::Value;
use ureq::http::header::CACHE_CONTROL;
use ureq::http::{HeaderMap, Uri};

use super::jwks::KeySet;
use super::token_error::quoted;

/// The longest time between two fetches, and so the longest that a withdrawn key is accepted.
const REFRESH: Duration = Duration::from_secs(5 * 60);
/// The time from a failed fetch to the next.
const RETRY: Duration = Duration::from_secs(10);
/// The shortest time between two fetches that tokens bring about.
const COOLDOWN: Duration = Duration::from_secs(5);
/// How long keys outlive a provider that does not answer. Its outage must not be every agent's.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const TIMEOUT: Duration = Duration::from_secs(10);
/// The same while a step waits, whose deadline is 5 s by default.
const STEP_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_BYTES: u64 = 1 << 20;

/// An issuer's keys.
pub(super) struct IssuerKeys {
    provider: Arc<Provider>,
    /// When a token last brought a fetch about. Steps that arrive during one wait here for its result.
    last_demand: Mutex<Option<Instant>>,
    /// Dropping it ends the thread that refreshes.
    _stop: mpsc::Sender<()>,
}

struct Provider {
    issuer: String,
    network: Network,
    state: Mutex<State>,
}

struct State {
    fetched: Fetched,
    /// Why the latest fetch failed.
    failure: Option<String>,
}

struct Fetched {
    keys: Arc<KeySet>,
    jwks_url: Uri,
    /// When the request was sent.
    at: Instant,
    fresh_for: Duration,
}

impl IssuerKeys {
    /// Fetches the keys, which must work now.
    pub(super) fn start(issuer: &str) -> Result<Self, String> {
        let network = Network::from_variables(&acs_client::process_variable);
        let fetched = fetch_keys(&network, find_jwks(&network, issuer)?, TIMEOUT)?;
        let state = Mutex::new(State { fetched, failure: None });
        let provider = Arc::new(Provider { issuer: issuer.into(), network, state });

        let (stop, stopped) = mpsc::channel();
        let refreshing = provider.clone();
        let spawned = thread::Builder::new().name("acs-jwks".into()).spawn(move || {
            while stopped.recv_timeout(refreshing.time_to_next_fetch()) == Err(mpsc::RecvTimeoutError::Timeout) {
                let jwks_url = find_jwks(&refreshing.network, &refreshing.issuer);
                refreshing.keep(jwks_url.and_then(|url| fetch_keys(&refreshing.network, url, TIMEOUT)));
            }
        });
        spawned.map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(Self { provider, last_demand: Mutex::new(None), _stop: stop })
    }

    /// The keys, unless they are too old to trust.
    pub(super) fn keys(&self) -> Option<Arc<KeySet>> {
        let fetched = &self.provider.state().fetched;
        (fetched.at.elapsed() < MAX_AGE).then(|| fetched.keys.clone())
    }

    /// Fetches the keys again, for a token that may have been signed with a new one.
    pub(super) fn refresh_on_demand(&self) {
        let mut last_demand = self.last_demand.lock().unwrap_or_else(PoisonError::into_inner);
        if last_demand.is_some_and(|at| at.elapsed() < COOLDOWN) {
            return;
        }
        let jwks_url = self.provider.state().fetched.jwks_url.clone();
        self.provider.keep(fetch_keys(&self.provider.network, jwks_url, STEP_TIMEOUT));
        *last_demand = Some(Instant::now());
    }

    pub(super) fn problem(&self) -> Option<String> {
        let state = self.provider.state();
        let fetched = &state.fetched;
        let unusable = |why| format!("the JWKS at {}: {why}", acs_client::shown_url(&fetched.jwks_url));
        state.failure.clone().or_else(|| fetched.keys.problem().map(unusable))
    }
}

impl Provider {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn time_to_next_fetch(&self) -> Duration {
        let state = self.state();
        if state.failure.is_some() { RETRY.min(state.fetched.fresh_for) } else { state.fetched.fresh_for }
    }

    fn keep(&self, outcome: Result<Fetched, String>) {
        let mut state = self.state();
        match outcome {
            // A slow answer must not bring back keys that a later one withdrew.
            Ok(fetched) if fetched.at < state.fetched.at => {}
            Ok(fetched) => *state = State { fetched, failure: None },
            Err(cause) => {
                log!(WARN, "reload_failed", "the issuer's last keys stay for up to a day: {cause}");
                state.failure = Some(cause);
            }
        }
    }
}

/// OpenID Connect Discovery 1.0, section 4.
fn find_jwks(network: &Network, issuer: &str) -> Result<Uri, String> {
    let url = secure_url(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')));
    let url = url.ok_or("jwt_issuer is not an https URL")?;
    let shown = acs_client::shown_url(&url);
    let (_, text) = get(network, &url, TIMEOUT)?;
    let document: Value = serde_json::from_str(&text).map_err(|error| format!("{shown} is not JSON: {error}"))?;
    if document["issuer"] != issuer {
        return Err(format!(
            "{shown} names the issuer {}, and jwt_issuer must equal that",
            quoted(&document["issuer"])
        ));
    }
    let jwks_url = document["jwks_uri"].as_str().and_then(secure_url);
    jwks_url.ok_or_else(|| format!("{shown} has no jwks_uri that is an https URL"))
}

/// Whoever can alter the keys on their way can be anyone, so they travel by https or on loopback.
fn secure_url(text: &str) -> Option<Uri> {
    acs_client::parse_url(text).filter(|url| !acs_client::is_in_clear(url))
}

fn fetch_keys(network: &Network, jwks_url: Uri, timeout: Duration) -> Result<Fetched, String> {
    let at = Instant::now();
    let (headers, text) = get(network, &jwks_url, timeout)?;
    let keys =
        KeySet::parse(&text).map_err(|why| format!("the JWKS at {}: {why}", acs_client::shown_url(&jwks_url)))?;
    keys.log_if_unusable();
    let fresh_for = max_age(&headers).map_or(REFRESH, |age| age.min(REFRESH));
    Ok(Fetched { keys: Arc::new(keys), jwks_url, at, fresh_for })
}

/// The time in `Cache-Control: public, max-age=60`. Zero would have us poll without a pause.
fn max_age(headers: &HeaderMap) -> Option<Duration> {
    let mut directives = headers.get(CACHE_CONTROL)?.to_str().ok()?.split(',');
    let seconds = directives.find_map(|directive| directive.trim().strip_prefix("max-age=")?.parse().ok())?;
    (seconds > 0).then(|| Duration::from_secs(seconds))
}

fn get(network: &Network, url: &Uri, timeout: Duration) -> Result<(HeaderMap, String), String> {
    let failed = |cause: &dyn std::fmt::Display| format!("cannot fetch {}: {cause}", acs_client::shown_url(url));
    let agent = network.agent(url, |config| config.timeout_global(Some(timeout))).map_err(|error| failed(&error))?;
    let reply = agent.get(url).header("accept", "application/json").call().map_err(|error| failed(&error))?;
    let (head, mut body) = reply.into_parts();
    if head.status != 200 {
        return Err(failed(&format!("it answered HTTP {}", head.status)));
    }
    let text = body.with_config().limit(MAX_BYTES).read_to_string().map_err(|error| failed(&error))?;
    Ok((head.headers, text))
}
