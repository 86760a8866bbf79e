//! The flags that say whose records a command works on: a store's, or a remote Guardian's.

use std::io::Write;
use std::path::{Path, PathBuf};

use acs_config::{Config, GuardianConfig, HookConfig, file, os};
use acs_guardian::fleet::Membership;
use acs_guardian::operator::{Actor, OperatorClient, Remote};
use acs_guardian::{IfMissing, Store, StoreError, local};
use anyhow::{Context, bail, ensure};

use crate::{output, served};

#[derive(clap::Args)]
#[command(next_help_heading = "Where the records are")]
pub(crate) struct StoreArgs {
    /// A SQLite file or a PostgreSQL connection string [default: the local Guardian's]
    #[arg(long, global = true, value_name = "PATH|URL")]
    store: Option<String>,
    /// A file with the PostgreSQL password
    #[arg(long, global = true, value_name = "FILE")]
    store_password_file: Option<PathBuf>,
    /// The key that seals receipts [default: receipt.key beside a SQLite store]
    #[arg(long, global = true, value_name = "FILE")]
    receipt_key_file: Option<PathBuf>,
    /// The config file that names the store or the Guardian
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct RecordArgs {
    #[command(flatten)]
    pub(crate) local: StoreArgs,
    /// A remote Guardian; repeat it to fail over among replicas [default, with a token: your team's or company's]
    #[arg(long, global = true, value_name = "URL", conflicts_with = "store")]
    guardian: Vec<String>,
    /// A file with your token for it: a reader's, an approver's or an admin's
    #[arg(long, global = true, value_name = "FILE", env = "ACS_APPROVER_TOKEN_FILE")]
    token_file: Option<PathBuf>,
    /// PEM certificates to trust for it
    #[arg(long, global = true, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Send the token to an http:// URL beyond loopback, because something else encrypts the connection
    #[arg(long, global = true)]
    allow_plain_http: bool,
}

impl StoreArgs {
    pub(crate) fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.config.as_deref())?)
    }

    /// As [`hooks_config`].
    pub(crate) fn hooks_config(&self) -> anyhow::Result<Config> {
        hooks_config(self.config.as_deref())
    }

    /// Whether the store is left to the config.
    pub(crate) fn is_default(&self) -> bool {
        self.store.is_none()
    }

    /// The Guardian that has this user's record, if it is remote and no flag names a store.
    /// A store on this machine is then a leftover, which says nothing about that record.
    pub(crate) fn remote_instead(&self, config: &Config) -> Option<String> {
        let config_names_store = self.config.is_some() && config.guardian.store.is_some();
        if self.store.is_some() || config_names_store {
            return None;
        }
        if config.hook.url.is_empty() && self.config.is_none() {
            // IT's hooks go by IT's config, even where the user has one of their own.
            let managed = Config::load(Some(&Config::managed_path())).ok()?;
            return managed.hook.url.first().map(|url| masked(url));
        }
        config.hook.url.first().filter(|url| !served::has_own_store(config, url)).map(|url| masked(url))
    }

    /// The settings that name the store and its key.
    pub(crate) fn settings(&self, config: &Config) -> GuardianConfig {
        let mut flags = GuardianConfig::default();
        flags.store.clone_from(&self.store);
        flags.store_password_file.clone_from(&self.store_password_file);
        flags.receipt_key_file.clone_from(&self.receipt_key_file);
        flags.expand_home(config.home());
        let settings = local::with_user_store(flags.or(config.guardian.clone()), config);
        if self.is_default() { Store::on_this_machine(settings) } else { settings }
    }

    pub(crate) fn open(&self, config: &Config, missing: IfMissing) -> Result<Store, StoreError> {
        let settings = self.settings(config);
        if !self.is_default() {
            return Store::open(&settings, missing);
        }
        let store = Store::open_local(&settings, missing)?;
        if let Some(machine) = store.copied_from() {
            // With stderr closed there is no one to tell.
            let _ = writeln!(output::stderr(), "note: the machine {machine} has the store open, so this reads a copy.");
        }
        Ok(store)
    }
}

impl RecordArgs {
    /// With a token, the team's or the company's Guardian. Otherwise a store.
    pub(crate) fn open(&self) -> anyhow::Result<OperatorClient> {
        let config = self.local.config()?;
        match self.remote(&config)? {
            Some(remote) => Ok(remote),
            None => self.open_store(&config),
        }
    }

    /// As [`open`](Self::open), but `None` if no call has made the user's own store yet.
    pub(crate) fn open_if_any(&self) -> anyhow::Result<Option<OperatorClient>> {
        self.unless_missing(self.open())
    }

    /// The same for a command about this machine's own calls. A token alone leads to no company's Guardian then.
    pub(crate) fn open_own_if_any(&self) -> anyhow::Result<Option<OperatorClient>> {
        let config = self.local.config()?;
        if self.guardian.is_empty() && Membership::of(&config).is_some() {
            return self.unless_missing(self.open_store(&config));
        }
        self.open_if_any()
    }

    /// For a command about a fleet or its credentials. A store on a developer's machine has neither.
    pub(crate) fn open_company(&self, missing: IfMissing) -> anyhow::Result<OperatorClient> {
        let config = self.local.config()?;
        if let Some(remote) = self.remote(&config)? {
            return Ok(remote);
        }
        if let Some(url) = self.shared_guardian(&config) {
            bail!("this is a matter of the Guardian at {url}: pass your token for it with --token-file FILE");
        }
        Ok(OperatorClient::Store(self.local.open(&config, missing)?, local_actor()))
    }

    /// The Guardian that these flags reach, if they name no store.
    pub(crate) fn remote(&self, config: &Config) -> anyhow::Result<Option<OperatorClient>> {
        let Some(path) = self.token_file.as_ref().filter(|_| self.local.is_default()) else {
            ensure!(self.guardian.is_empty(), "--guardian needs your token: --token-file FILE");
            return Ok(None);
        };
        let mut connection = configured_connection(config);
        let urls = if self.guardian.is_empty() { connection.url.clone() } else { self.guardian.clone() };
        if urls.is_empty() {
            return Ok(None);
        }
        let token = file::read_secret_text(path, 64 << 10);
        let token = token.with_context(|| format!("cannot use the token file {}", path.display()))?;
        connection.ca_file = self.ca_file.clone().or(connection.ca_file);
        // The config vouches only for the connection to its own Guardian.
        let is_configured = urls.iter().all(|url| connection.url.contains(url));
        connection.allow_plain_http = self.allow_plain_http || (connection.allow_plain_http && is_configured);
        Ok(Some(OperatorClient::Remote(Remote::new(&urls, &token, &connection)?)))
    }

    /// The team's or the company's Guardian of this machine, unless a flag says where to look.
    pub(crate) fn shared_guardian(&self, config: &Config) -> Option<String> {
        if self.names_a_place() {
            return None;
        }
        self.local.remote_instead(config).or_else(|| Some(Membership::of(config)?.status().url))
    }

    /// Whether there is a `--store` or a `--guardian`.
    pub(crate) fn names_a_place(&self) -> bool {
        !self.guardian.is_empty() || !self.local.is_default()
    }

    pub(crate) fn has_token(&self) -> bool {
        self.token_file.is_some()
    }

    /// As [`StoreArgs::remote_instead`], unless these flags reach that Guardian.
    pub(crate) fn unreached_remote(&self, config: &Config) -> Option<String> {
        let has_token_for_url = self.has_token() && !config.hook.url.is_empty();
        if !self.guardian.is_empty() || has_token_for_url {
            return None;
        }
        self.local.remote_instead(config)
    }

    fn open_store(&self, config: &Config) -> anyhow::Result<OperatorClient> {
        let configured = config.hook.url.first().filter(|_| self.local.is_default());
        if let Some(url) = configured.filter(|url| !served::has_own_store(config, url)) {
            writeln!(
                output::stderr(),
                "note: your hooks use {}, whose records need --token-file. This is the store on this machine.",
                masked(url)
            )?;
        }
        Ok(OperatorClient::Store(self.local.open(config, IfMissing::Fail)?, local_actor()))
    }

    fn unless_missing(&self, opened: anyhow::Result<OperatorClient>) -> anyhow::Result<Option<OperatorClient>> {
        match opened {
            Err(error) if self.local.is_default() && matches!(error.downcast_ref(), Some(StoreError::Missing(_))) => {
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }
}

/// The way to the company's Guardian on an enrolled machine, and otherwise that of the hooks.
fn configured_connection(config: &Config) -> HookConfig {
    let way = Membership::of(config).and_then(|membership| membership.way().ok());
    way.map_or_else(|| config.hook.clone(), |way| way.as_hook_config())
}

/// The config in `path`, or else the one that this user's hooks go by. That is IT's, if there is one.
pub(crate) fn hooks_config(path: Option<&Path>) -> anyhow::Result<Config> {
    let managed = Config::managed_path();
    Ok(Config::load(path.or(managed.exists().then_some(&managed)))?)
}

/// A URL may hold a password.
fn masked(url: &str) -> String {
    acs_policy::secrets::mask(url).into_owned()
}

/// Who acts on a store that is opened directly.
pub(crate) fn local_actor() -> Actor {
    Actor::Local(os::user_name())
}
