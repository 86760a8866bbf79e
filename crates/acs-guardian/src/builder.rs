//! Puts a Guardian together from its settings, and starts it.

use std::sync::Arc;

use acs_config::{Config, GuardianConfig};
use acs_core::Key;
use acs_disk::Inspector;
use acs_policy::Policy;
use acs_trace::{Outputs, Tracer};

use crate::debug_logs::DebugLogs;
use crate::guardian::Guardian;
use crate::identity::Identity;
use crate::keys::Keyring;
use crate::policy::{self, Owner};
use crate::server::{Listener, Server};
use crate::settings::Settings;
use crate::throttle::Throttle;
use crate::{IfMissing, StartError, Store};

/// A Guardian that has not started yet. With no `store` in its config, it remembers in memory.
#[must_use]
pub struct Builder {
    config: GuardianConfig,
    keys: Vec<Key>,
    policy: Option<Arc<dyn Policy>>,
    /// The config of the person who runs it.
    user: Option<Config>,
    is_local: bool,
}

impl Builder {
    /// Begins with these settings. No variable and no file that they do not name is read, but for
    /// PostgreSQL's and OpenTelemetry's standard variables.
    pub fn new(config: GuardianConfig) -> Self {
        Self { config, keys: Vec::new(), policy: None, user: None, is_local: false }
    }

    /// Accepts this key too. Its id is its owner's name.
    pub fn key(mut self, key: Key) -> Self {
        self.keys.push(key);
        self
    }

    /// Decides with `policy` alone, in place of the built-in rules and those that the settings name.
    pub fn policy(mut self, policy: impl Policy + 'static) -> Self {
        self.policy = Some(Arc::new(policy));
        self
    }

    /// Uses the rules in this user's config folder where the settings name none.
    pub fn run_by(mut self, user: &Config) -> Self {
        self.user = Some(user.clone());
        self
    }

    /// Makes it this user's local Guardian.
    pub(crate) fn local(self, user: &Config) -> Self {
        Self { is_local: true, ..self.run_by(user) }
    }

    /// Listens, and serves on threads of its own.
    ///
    /// # Errors
    /// A setting, key, policy, store or address that cannot be used. Nothing is served then.
    pub fn start(self) -> Result<Server, StartError> {
        let Self { mut config, keys, policy, user, is_local } = self;
        let keys = Keyring::open(&config, keys)?;
        if keys.is_empty() && !config.allow_unsigned {
            return Err(StartError::Setting("no key is set: pass --key ID=FILE or --keys-file FILE".into()));
        }
        let identity = Identity::new(&config)?;
        let owner = match &user {
            Some(user) if is_local => Owner::User(user),
            Some(user) => Owner::Operator(user),
            None => Owner::Program,
        };
        let policy = match policy {
            Some(policy) => policy,
            None => policy::load(&mut config, owner, identity.principal_fields())?,
        };
        let settings = Settings::new(&config, is_local)?;
        let listener = Listener::bind(&config, &settings)?;
        let outputs = Outputs {
            file: config.otel_file.clone(),
            endpoint: config.otel_endpoint.clone(),
            allow_plain_http: config.otel_allow_plain_http,
        };
        let open_store = if is_local { Store::open_local } else { Store::open };
        let mut guardian = Guardian {
            debug_logs: DebugLogs::open(&config)?,
            tracer: Tracer::start(&outputs)?,
            store: open_store(&config, IfMissing::Create)?,
            throttle: Throttle::new(&settings),
            transport: listener.transport(),
            metrics: Default::default(),
            validators: Default::default(),
            reported_problem: Default::default(),
            session_locks: Default::default(),
            settings: Arc::new(settings),
            keys: Arc::new(keys),
            inspector: user.as_ref().filter(|_| is_local).and_then(Inspector::of),
            identity,
            policy,
        };
        if !is_local {
            guardian.store.expect_load()?;
        }
        guardian.warn_of_weak_settings();
        listener.serve(Arc::new(guardian))
    }
}
