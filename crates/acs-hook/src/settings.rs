//! Everything that one hook run is configured by, checked once.

use std::path::{Path, PathBuf};
use std::time::Duration;

use acs_client::Network;
use acs_config::{Config, Layout, file, secret};
use acs_core::{CallContext, Key, Posture};

use crate::environment::Environment;
use crate::fault::Fault;
use crate::host::{self, Preferences};
use crate::project::Project;
use crate::transport::{Endpoint, Route};
use crate::{paths, state};

const MAX_TOKEN_BYTES: u64 = 16 << 10;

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
        let mut settings = Self::from(Config::load(config_file).map_err(Fault::setup)?);
        if config_file.is_none() {
            settings.environment = Environment::overlay(&mut settings.config.hook, &|name| std::env::var(name).ok());
        }
        Ok(settings)
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_millis(self.config.hook.timeout_ms)
    }

    /// The posture for a session that could not be opened.
    pub(crate) fn startup_posture(&self) -> Posture {
        self.environment.startup_posture.unwrap_or(self.config.hook.on_failure)
    }

    pub(crate) fn preferences(&self) -> Preferences {
        Preferences { cursor_allow: self.config.hook.cursor_allow, gemini_prompts: self.config.hook.gemini_prompts }
    }

    pub(crate) fn home(&self) -> String {
        paths::text(&self.layout.home)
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

    /// The key to sign with; none if signing is off.
    pub(crate) fn key(&self) -> Result<Option<Key>, Fault> {
        let hook = &self.config.hook;
        if !hook.signing {
            return Ok(None);
        }
        let Some(secret) = &self.environment.secret else {
            return secret::hook_key(&self.config).map(Some).map_err(Fault::setup);
        };
        let id =
            hook.key_id.as_deref().ok_or_else(|| Fault::setup("ACS_HMAC_SECRET is set and ACS_HMAC_KEY_ID is not"))?;
        secret
            .key(id, hook.secret_encoding)
            .map(Some)
            .map_err(|why| Fault::setup(format!("ACS_HMAC_SECRET is unusable: {why}")))
    }

    /// The Guardian's addresses; none for the local Guardian.
    pub(crate) fn endpoints(&self) -> Result<Vec<Endpoint>, Fault> {
        if let Some(problem) = &self.environment.problem {
            return Err(Fault::setup(problem));
        }
        let check = |url: &String| {
            let endpoint = Endpoint::parse(url);
            let endpoint =
                endpoint.ok_or_else(|| Fault::setup("the Guardian's url is not an http:// or https:// address"))?;
            if !self.environment.admits(endpoint.host()) {
                return Err(Fault::setup(format!("the Guardian at {endpoint} is not in ACS_GUARDIAN_HOST_ALLOWLIST")));
            }
            if endpoint.is_in_clear() && !self.config.hook.signing {
                return Err(Fault::setup(format!(
                    "signing = false needs loopback or https, and {endpoint} is neither"
                )));
            }
            if endpoint.is_in_clear() && !self.config.hook.allow_plain_http {
                return Err(Fault::setup(format!(
                    "{endpoint} is plain HTTP beyond loopback, which would carry prompts and tokens in clear; use \
                     https, or set allow_plain_http = true under [hook] if something else encrypts the connection"
                )));
            }
            Ok(endpoint)
        };
        self.config.hook.url.iter().map(check).collect()
    }

    pub(crate) fn route(&self) -> Result<Route, Fault> {
        let hook = &self.config.hook;
        // A repository can set a hook's variables, so under `--config` they choose neither roots nor a proxy.
        let variables = if self.environment.is_heeded { acs_client::process_variable } else { acs_client::no_variable };
        let network = Network::to_guardian(hook, &variables).map_err(Fault::setup)?;
        Ok(Route { network, authorization: hook.token_file.as_deref().map(bearer).transpose()? })
    }

    /// Where the gate's own config, rules, state and programs really are.
    pub(crate) fn gate_paths(&self) -> Vec<String> {
        let Self { config, layout, .. } = self;
        let guardian = &config.guardian;
        let named = [config.path(), config.hook.ca_file.as_deref(), guardian.rules.as_deref()];
        let named = named.into_iter().chain([guardian.policy_dir.as_deref(), guardian.manifest.as_deref()]);
        let own = [layout.config_dir.clone(), layout.rules_file(), layout.policy_dir(), layout.state_dir.clone()];
        // A variable such as `CODEX_HOME` may have moved an agent's settings, and another agent's hook does not see it.
        let wired = host::wired_files(&layout.install_journal()).into_iter().map(PathBuf::from);
        let all = named.flatten().map(Path::to_owned).chain(own).chain(programs()).chain(wired);
        all.flat_map(|path| paths::with_target(&path)).collect()
    }

    /// Where its keys and tokens really are.
    pub(crate) fn secret_paths(&self) -> Vec<String> {
        let files = [Some(secret::hook_key_file(&self.config)), self.config.hook.token_file.clone()];
        files.into_iter().flatten().flat_map(|path| paths::with_target(&path)).collect()
    }
}

impl From<Config> for Settings {
    fn from(config: Config) -> Self {
        Self { layout: config.layout(), config, environment: Environment::default() }
    }
}

/// Tells `context` where the gate of `config`, its keys and its `roots` are, as a hook would.
pub fn locate_gate(config: Config, context: &mut CallContext) {
    let settings = Settings::from(config);
    context.roots.extend(Project::default().roots(&settings.config.hook.roots, &settings.home()));
    context.gate_paths = settings.gate_paths();
    context.secret_paths = settings.secret_paths();
}

/// This adapter, and the `acs` beside it. Their folder holds other people's programs too.
fn programs() -> impl Iterator<Item = PathBuf> {
    [std::env::current_exe(), acs_config::local::sibling_acs()].into_iter().flatten()
}

/// Read on every run, so that whatever renews the token needs no restart.
fn bearer(path: &Path) -> Result<String, Fault> {
    let unusable =
        |why: &dyn std::fmt::Display| Fault::setup(format!("the token_file {} is unusable: {why}", path.display()));
    let text = state::read(path, MAX_TOKEN_BYTES).and_then(file::decode).map_err(|why| unusable(&why))?;
    let token = text.trim();
    let token = token.strip_prefix("Bearer ").unwrap_or(token);
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(unusable(&"it must hold one token, on one line"));
    }
    Ok(format!("Bearer {token}"))
}
