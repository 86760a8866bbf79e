//! The flags that say whose records a command works on: a store's, or a remote Guardian's.

use std::io::Write;
use std::path::PathBuf;

use acs_config::{Config, GuardianConfig, file, os};
use acs_guardian::operator::{Actor, OperatorClient, Remote};
use acs_guardian::{IfMissing, Store, StoreError, local};
use anyhow::{Context, bail};

use crate::{output, served};

#[derive(clap::Args)]
#[command(next_help_heading = "Where the records are")]
pub(crate) struct StoreArgs {
    /// A SQLite file or a PostgreSQL connection string [default: the local Guardian's]
    #[arg(long, value_name = "PATH|URL")]
    store: Option<String>,
    /// A file with the PostgreSQL password
    #[arg(long, value_name = "FILE")]
    store_password_file: Option<PathBuf>,
    /// The key that seals receipts [default: receipt.key beside a SQLite store]
    #[arg(long, value_name = "FILE")]
    receipt_key_file: Option<PathBuf>,
    /// The config file that names the store or the Guardian
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct RecordArgs {
    #[command(flatten)]
    pub(crate) local: StoreArgs,
    /// A remote Guardian [default, with a token: the config's url]
    #[arg(long, value_name = "URL", conflicts_with = "store")]
    guardian: Option<String>,
    /// A file with your approver's token for it
    #[arg(long, value_name = "FILE", env = "ACS_APPROVER_TOKEN_FILE")]
    token_file: Option<PathBuf>,
    /// PEM certificates to trust for it
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Send the token to an http:// URL beyond loopback, because something else encrypts the connection
    #[arg(long)]
    allow_plain_http: bool,
}

impl StoreArgs {
    pub(crate) fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.config.as_deref())?)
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
    pub(crate) fn open(&self) -> anyhow::Result<OperatorClient> {
        let config = self.local.config()?;
        let configured = if self.local.is_default() { config.hook.url.first() } else { None };
        match (self.guardian.as_ref().or(configured), &self.token_file) {
            (Some(url), Some(path)) => {
                let token = file::read_secret_text(path, 64 << 10);
                let token = token.with_context(|| format!("cannot use the token file {}", path.display()))?;
                let mut connection = config.hook.clone();
                connection.ca_file = self.ca_file.clone().or(connection.ca_file);
                // The config vouches only for the connection to its own Guardian.
                connection.allow_plain_http =
                    self.allow_plain_http || (connection.allow_plain_http && connection.url.contains(url));
                return Ok(OperatorClient::Remote(Remote::new(url, &token, &connection)?));
            }
            (Some(_), None) if self.guardian.is_some() => {
                bail!("--guardian needs your approver's token: --token-file FILE")
            }
            (Some(url), None) if served::has_own_store(&config, url) => {}
            (Some(url), None) => writeln!(
                output::stderr(),
                "note: your hooks use {}, whose records need --token-file. This is the store on this machine.",
                masked(url)
            )?,
            (None, _) => {}
        }
        Ok(OperatorClient::Store(self.local.open(&config, IfMissing::Fail)?, local_actor()))
    }

    /// As [`StoreArgs::remote_instead`], unless these flags reach that Guardian.
    pub(crate) fn unreached_remote(&self, config: &Config) -> Option<String> {
        let has_token_for_url = self.token_file.is_some() && !config.hook.url.is_empty();
        if self.guardian.is_some() || has_token_for_url {
            return None;
        }
        self.local.remote_instead(config)
    }

    /// As [`open`](Self::open), but `None` if no call has made the user's own store yet.
    pub(crate) fn open_if_any(&self) -> anyhow::Result<Option<OperatorClient>> {
        match self.open() {
            Err(error) if self.local.is_default() && matches!(error.downcast_ref(), Some(StoreError::Missing(_))) => {
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }
}

/// A URL may hold a password.
fn masked(url: &str) -> String {
    acs_policy::secrets::mask(url).into_owned()
}

/// Who acts on a store that is opened directly.
pub(crate) fn local_actor() -> Actor {
    Actor::Local(os::user_name())
}
