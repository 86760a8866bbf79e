//! The certificate with which a Guardian serves HTTPS. It follows its files, so a renewal needs no restart.

use std::path::PathBuf;
use std::time::Duration;

use acs_client::tls;
use acs_config::GuardianConfig;
use acs_config::file::Version;
use acs_core::Timestamp;
use acs_trace::log;
use parking_lot::{Mutex, MutexGuard};
use tokio_rustls::TlsAcceptor;

use crate::StartError;

/// One that runs out within this time is a problem. Those of ACME are renewed well before.
const SOON: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct Certificate {
    chain: PathBuf,
    key: PathBuf,
    state: Mutex<State>,
}

struct State {
    versions: [Option<Version>; 2],
    last_good: Loaded,
    /// Why the files as they are now do not load. One of the two is often replaced a moment before the other.
    failure: Option<String>,
}

struct Loaded {
    acceptor: TlsAcceptor,
    expires: Timestamp,
}

impl Certificate {
    /// `None` if the config names none.
    pub(crate) fn open(config: &GuardianConfig) -> Result<Option<Self>, StartError> {
        let (chain, key) = match (config.tls_cert.clone(), config.tls_key.clone()) {
            (Some(chain), Some(key)) => (chain, key),
            (None, None) => return Ok(None),
            _ => return Err(StartError::Setting("tls_cert and tls_key go together".into())),
        };
        let versions = [&chain, &key].map(|path| Version::of(path));
        let last_good =
            load(&chain, &key).map_err(|why| StartError::Setting(format!("tls_cert and tls_key: {why}")))?;
        Ok(Some(Self { chain, key, state: Mutex::new(State { versions, last_good, failure: None }) }))
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.refreshed().last_good.acceptor.clone()
    }

    pub(crate) fn problem(&self) -> Option<String> {
        let state = self.refreshed();
        let expires = state.last_good.expires;
        let expiry =
            || (acs_config::now() + SOON >= expires).then(|| format!("its certificate is good only until {expires}"));
        state.failure.clone().or_else(expiry)
    }

    fn refreshed(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        let versions = [&self.chain, &self.key].map(|path| Version::of(path));
        // `chmod` mends a file and leaves its version alone.
        if versions == state.versions && state.failure.is_none() {
            return state;
        }
        match load(&self.chain, &self.key) {
            Ok(loaded) => {
                log!(INFO, "certificate_renewed", expires = %loaded.expires, "a new certificate is in use");
                *state = State { versions, last_good: loaded, failure: None };
            }
            Err(why) => {
                if versions != state.versions {
                    log!(WARN, "certificate_problem", "the last good certificate stays in use: {why}");
                }
                state.versions = versions;
                state.failure = Some(why);
            }
        }
        state
    }
}

fn load(chain: &std::path::Path, key: &std::path::Path) -> Result<Loaded, String> {
    let acceptor = tls::server_config(chain, key).map_err(|error| error.to_string())?.into();
    let expires = Timestamp::from(tls::expiry(chain).map_err(|error| error.to_string())?);
    if expires <= acs_config::now() {
        return Err(format!(
            "the certificate {} expired on {expires}, so no client would connect; renew it",
            chain.display()
        ));
    }
    Ok(Loaded { acceptor, expires })
}
