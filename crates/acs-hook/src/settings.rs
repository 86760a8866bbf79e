//! Everything that one hook run is configured by, checked once.

use std::path::{Path, PathBuf};

use acs_client::{Connection, Fault};
use acs_config::{Config, Layout};
use acs_core::{FailureClass, Key, Posture};

use crate::environment::Environment;

/// The config file, with upstream's variables laid over it unless `--config` shut them out.
#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) layout: Layout,
    /// What the variables say that the config file has no key for.
    pub(crate) environment: Environment,
}

impl Settings {
    pub(crate) fn load(config_file: Option<&Path>) -> Result<Self, Fault> {
        let mut config = Config::load(config_file).map_err(Fault::setup)?;
        let environment = match config_file {
            Some(_) => Environment::default(),
            None => Environment::overlay(&mut config.hook, &acs_client::process_variable),
        };
        Ok(Self { layout: config.layout(), config, environment })
    }

    /// The posture for a session that could not be opened.
    pub(crate) fn startup_posture(&self) -> Posture {
        self.environment.startup_posture.unwrap_or(self.config.hook.on_failure)
    }

    /// The posture that settles a step after `fault`.
    pub(crate) fn posture_after(&self, fault: &Fault) -> Posture {
        if fault.failure.class == FailureClass::HandshakeFailure {
            self.startup_posture()
        } else {
            self.config.hook.on_failure
        }
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        self.environment.audit_file.clone().unwrap_or_else(|| self.layout.audit_log())
    }

    pub(crate) fn records_dir(&self) -> PathBuf {
        self.environment.handshake_cache.clone().unwrap_or_else(|| self.layout.sessions_dir())
    }

    pub(crate) fn calls_dir(&self) -> PathBuf {
        self.environment.session_state_dir.clone().unwrap_or_else(|| self.layout.sessions_dir())
    }

    /// The way to the Guardian.
    pub(crate) fn connection(&self) -> Result<Connection, Fault> {
        if let Some(problem) = &self.environment.problem {
            return Err(Fault::setup(problem));
        }
        self.check_host_allowlist()?;
        // A repository can set a hook's variables, so under `--config` they choose neither roots nor a proxy.
        let variables = if self.environment.is_heeded { acs_client::process_variable } else { acs_client::no_variable };
        Connection::with_overrides(&self.config, self.key_from_variables()?, &variables)
    }

    /// A URL that does not parse is left for the connection to refuse.
    fn check_host_allowlist(&self) -> Result<(), Fault> {
        for url in self.config.hook.url.iter().filter_map(|url| acs_client::parse_url(url)) {
            if !self.environment.admits(url.host().unwrap_or_default()) {
                let url = acs_client::shown_url(&url);
                return Err(Fault::setup(format!("the Guardian at {url} is not in ACS_GUARDIAN_HOST_ALLOWLIST")));
            }
        }
        Ok(())
    }

    /// The key in `ACS_HMAC_SECRET`, if it is set and signing is on.
    fn key_from_variables(&self) -> Result<Option<Key>, Fault> {
        let hook = &self.config.hook;
        let secret = match &self.environment.secret {
            Some(secret) if hook.signing => secret,
            _ => return Ok(None),
        };
        let Some(id) = &hook.key_id else {
            return Err(Fault::setup("ACS_HMAC_SECRET is set and ACS_HMAC_KEY_ID is not"));
        };
        let key = secret.key(id, hook.secret_encoding);
        key.map(Some).map_err(|why| Fault::setup(format!("ACS_HMAC_SECRET is unusable: {why}")))
    }
}
