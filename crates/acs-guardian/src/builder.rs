//! Puts a Guardian together from its settings, and starts it.

use std::sync::Arc;

use acs_config::{Config, GuardianConfig, os};
use acs_core::Key;
use acs_disk::Inspector;
use acs_policy::Policy;
use acs_trace::{Outputs, Tracer};

use crate::console::Pages;
use crate::debug_logs::DebugLogs;
use crate::fleet::host_id;
use crate::fleet::server::Invite;
use crate::guardian::Guardian;
use crate::identity::Identity;
use crate::keys::{Keyring, StoredToken};
use crate::notices::Webhook;
use crate::policy::{self, Owner};
use crate::server::{Listener, Server};
use crate::settings::Settings;
use crate::throttle::Throttle;
use crate::{IfMissing, StartError, Store, StoreError};

/// A Guardian that has not started yet. With no `store` in its config, it remembers in memory.
#[must_use]
pub struct Builder {
    config: GuardianConfig,
    keys: Vec<Key>,
    policy: Option<Arc<dyn Policy>>,
    /// The config of the person who runs it.
    user: Option<Config>,
    is_local: bool,
    pages: Option<Pages>,
}

impl Builder {
    /// Begins with these settings. No variable and no file that they do not name is read, but for
    /// PostgreSQL's and OpenTelemetry's standard variables.
    pub fn new(config: GuardianConfig) -> Self {
        Self { config, keys: Vec::new(), policy: None, user: None, is_local: false, pages: None }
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

    /// Has `pages` answer the requests to `/console`.
    pub fn console(mut self, pages: Pages) -> Self {
        self.pages = Some(pages);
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
        let Self { mut config, keys, policy, user, is_local, pages } = self;
        let keys = Keyring::open(&config, keys)?;
        if keys.is_empty() && !config.allow_unsigned && !has_stored_credentials(&config) {
            return Err(StartError::Setting("no key is set: pass --key ID=FILE or --keys-file FILE".into()));
        }
        let identity = Identity::new(&config)?;
        let owner = match &user {
            Some(user) if is_local => Owner::User(user),
            Some(user) => Owner::Operator(user),
            None => Owner::Program,
        };
        let (policy, enrolled) = match policy {
            Some(policy) => (policy, None),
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
        let mut local_user = user.filter(|_| is_local);
        if let Some(user) = local_user.as_mut().filter(|user| enrolled.is_some() && !user.is_managed()) {
            // Without it, the company's rules would not see into scripts.
            user.guardian.inspect = None;
        }
        let mut guardian = Guardian {
            host_id: local_user
                .as_ref()
                .map(|user| host_id(&os::account_here(), &user.home().to_string_lossy()).into()),
            fleet: Default::default(),
            webhook: Webhook::open(&config)?,
            certificate: listener.certificate.clone(),
            enrolled,
            debug_logs: DebugLogs::open(&config)?,
            tracer: Tracer::start(&outputs)?,
            store: open_store(&config, IfMissing::Create)?,
            throttle: Throttle::new(&settings),
            transport: listener.transport(),
            metrics: Default::default(),
            validators: Default::default(),
            reported_problem: Default::default(),
            policy_queue: Default::default(),
            session_locks: Default::default(),
            settings: Arc::new(settings),
            keys: Arc::new(keys),
            inspector: local_user.as_ref().and_then(Inspector::of),
            identity,
            policy,
        };
        if !is_local {
            guardian.store.expect_load()?;
        }
        guardian.warn_of_weak_settings();
        listener.serve(Arc::new(guardian), pages)
    }
}

/// Whether the store that `config` names has an invitation or an operator's token, so that no other key is needed.
#[must_use]
pub fn has_stored_credentials(config: &GuardianConfig) -> bool {
    let count = |store: Store| {
        store.read(|tx| {
            Ok::<_, StoreError>(tx.document_ids::<Invite>()?.len() + tx.document_ids::<StoredToken>()?.len())
        })
    };
    Store::open(config, IfMissing::Fail).and_then(count).is_ok_and(|count| count > 0)
}
