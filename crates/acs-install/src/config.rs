//! The gate's own `config.toml`: written if absent, and changed only where the arguments say so.

use std::path::{Path, PathBuf};

use acs_config::{Config, ConfigError, FleetConfig, Layout, file};
use acs_wiring::{Syntax, System};
use serde_json::{Value, json};

use crate::change::{Change, MAX_FILE};
use crate::document::{Document, steps};
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::local_system::LocalSystem;
use crate::paths::absolute;
use crate::paths::text;
use crate::target::Target;
use acs_wiring::HostWiring;

const TEMPLATE: &str = "\
# Settings of the ACS gate. Every key is optional.
# With no url under [hook], a Guardian on this machine decides. It starts by itself.

[hook]
";

/// The keys that tie hooks to a remote Guardian.
const REMOTE_KEYS: [&str; 10] = [
    "url",
    "key_id",
    "secret_file",
    "secret_encoding",
    "signing",
    "handshake",
    "token_file",
    "ca_file",
    "proxy",
    "allow_plain_http",
];

/// Which Guardian the hooks should use.
#[derive(Clone, Debug)]
pub enum GuardianChoice {
    /// The one in the config, which is the local one at first.
    AsConfigured,
    /// The one on this machine.
    Local,
    /// Another one.
    Remote(Remote),
    /// The one on this machine, under the rules of a company's.
    Fleet(Fleet),
}

/// The company Guardian with which every user of a managed machine enrols.
#[derive(Clone, Debug)]
pub struct Fleet {
    /// The URLs of its replicas.
    pub urls: Vec<String>,
    /// The file with the fleet's token.
    pub token_file: PathBuf,
    /// PEM certificates to trust.
    pub ca_file: Option<PathBuf>,
    /// Where each user has a token of the identity provider.
    pub identity_token_file: Option<String>,
    /// Checks a token, and gives the signed policy to ship with it.
    pub fetch_policy: fn(&FleetConfig, &Path) -> Result<String, NoPolicy>,
}

/// Why a company's Guardian gave no policy.
#[derive(Debug)]
pub enum NoPolicy {
    /// It gave no answer.
    Unreachable(String),
    /// It said no, or the token or the address is unusable.
    Refused(String),
}

/// How to reach a remote Guardian. What is left out stays as the config has it.
#[derive(Clone, Debug, Default)]
pub struct Remote {
    /// The URLs of its replicas.
    pub urls: Vec<String>,
    /// The label of the key.
    pub key_id: Option<String>,
    /// The key's file.
    pub secret_file: Option<PathBuf>,
    /// How that file is read.
    pub secret_encoding: Option<String>,
    /// PEM certificates to trust.
    pub ca_file: Option<PathBuf>,
    /// Whether something else encrypts the way to an `http` URL beyond loopback.
    pub allow_plain_http: bool,
}

/// This user's config file. An XDG variable that moved it may be unset by now, but the hooks remember.
pub(crate) fn user_config(system: &LocalSystem, hosts: &[HostWiring]) -> PathBuf {
    let home = system.home();
    let moved = Config::user_path(home);
    let usual = Layout::default_config_dir(home).join("config.toml");
    let hooks = hosts.iter().filter_map(|&host| HostSettings { host, system, target: &Target::User }.wired().ok()?);
    // Settings that were copied from another home must not lead to that home's config.
    let wired = hooks.map(|hook| PathBuf::from(hook.config)).filter(|path| path.starts_with(home));
    [moved.clone(), usual].into_iter().chain(wired).find(|path| path.exists()).unwrap_or(moved)
}

/// A config file being edited.
pub(crate) struct ConfigEditor {
    path: PathBuf,
    before: Option<String>,
    document: Document,
}

impl ConfigEditor {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause| ConfigError::Unreadable { path: path.into(), cause };
        let before = match crate::change::read(path) {
            // The config may be UTF-16, as long as nothing in it has to change.
            Err(Error::Settings { .. }) => Some(file::read_text(path, MAX_FILE).map_err(unreadable)?),
            text => text?,
        };
        let document = Document::parse(before.as_deref().unwrap_or(TEMPLATE), Syntax::Toml);
        Ok(Self { path: path.into(), before, document: document.map_err(Error::settings(path))? })
    }

    /// This user's file. A hook reads no XDG variable, so folders that they move are written down.
    pub(crate) fn for_user(system: &LocalSystem, hosts: &[HostWiring]) -> Result<Self, Error> {
        let home = system.home();
        let usual = Layout::default_config_dir(home).join("config.toml");
        let mut draft = Self::open(&user_config(system, hosts))?;

        let config_dir = if draft.path == usual { None } else { draft.path.parent().map(Path::to_owned) };
        let state_home = system.var("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        let usual_state = Layout::default_state_dir(home);
        // A record that has begun in the usual place stays there.
        let state_dir =
            state_home.map(|dir| dir.join("acs")).filter(|dir| *dir != usual_state && !usual_state.exists());
        for (key, folder) in [("config_dir", config_dir), ("state_dir", state_dir)] {
            if let Some(folder) = folder
                && draft.document.value()["hook"][key].is_null()
            {
                draft.set(key, text(&folder)?)?;
            }
        }
        Ok(draft)
    }

    pub(crate) fn choose(&mut self, guardian: &GuardianChoice) -> Result<(), Error> {
        let mut guardian = guardian.clone();
        if let GuardianChoice::Remote(remote) = &mut guardian {
            for path in [&mut remote.secret_file, &mut remote.ca_file].into_iter().flatten() {
                *path = absolute(path)?;
            }
        }
        self.choose_as_given(&guardian)
    }

    /// The same, for files whose paths are to be written as they are.
    pub(crate) fn choose_as_given(&mut self, guardian: &GuardianChoice) -> Result<(), Error> {
        match guardian {
            GuardianChoice::AsConfigured => Ok(()),
            GuardianChoice::Local => {
                self.leave_remote()?;
                self.leave_fleet()
            }
            GuardianChoice::Fleet(fleet) => {
                self.leave_remote()?;
                self.set_urls("fleet", &fleet.urls)?;
                self.set_in("fleet", "token_file", &json!(text(&fleet.token_file)?))?;
                let ca_file = fleet.ca_file.as_deref().map(text).transpose()?;
                for (key, path) in [("ca_file", ca_file), ("identity_token_file", fleet.identity_token_file.as_deref())]
                {
                    if let Some(path) = path {
                        self.set_in("fleet", key, &json!(path))?;
                    }
                }
                Ok(())
            }
            GuardianChoice::Remote(remote) => {
                self.leave_fleet()?;
                self.set_plain_http(remote)?;
                self.set_urls("hook", &remote.urls)?;
                for (key, word) in [("key_id", &remote.key_id), ("secret_encoding", &remote.secret_encoding)] {
                    if let Some(word) = word {
                        self.set(key, word)?;
                    }
                }
                for (key, path) in [("secret_file", &remote.secret_file), ("ca_file", &remote.ca_file)] {
                    if let Some(path) = path {
                        self.set(key, text(path)?)?;
                    }
                }
                Ok(())
            }
        }
    }

    /// The settings that the file would then hold, and the change to it.
    pub(crate) fn finish(self, home: &Path) -> Result<(Config, Change), Error> {
        let after = self.document.text();
        let config = Config::parse(&file::decode_lossy(after.as_bytes()), &self.path, home)?;
        Ok((config, Change { path: self.path, before: self.before, after: Some(after) }))
    }

    /// What was said of the way to one Guardian does not hold for another.
    fn set_plain_http(&mut self, remote: &Remote) -> Result<(), Error> {
        let key = steps(&["hook", "allow_plain_http"]);
        let edited = if remote.allow_plain_http {
            self.document.set(&key, &json!(true))
        } else if self.document.value()["hook"]["url"].is_null() || self.lists("hook", &remote.urls) {
            Ok(())
        } else {
            self.document.remove(&key)
        };
        edited.map_err(Error::settings(&self.path))
    }

    /// Whether the section's `url` has every one of `urls`.
    fn lists(&self, section: &str, urls: &[String]) -> bool {
        let configured = &self.document.value()[section]["url"];
        let configured = configured.as_array().map_or(std::slice::from_ref(configured), Vec::as_slice);
        urls.iter().all(|url| configured.iter().any(|listed| listed == url))
    }

    /// To name one of the config's replicas keeps the others. To name several sets the list.
    fn set_urls(&mut self, section: &str, urls: &[String]) -> Result<(), Error> {
        match urls {
            [_] if self.lists(section, urls) => Ok(()),
            [url] => self.set_in(section, "url", &json!(url)),
            _ => self.set_in(section, "url", &json!(urls)),
        }
    }

    fn leave_remote(&mut self) -> Result<(), Error> {
        if self.document.value()["hook"]["url"].is_null() {
            return Ok(());
        }
        let removed = REMOTE_KEYS.iter().try_for_each(|key| self.document.remove(&steps(&["hook", key])));
        removed.map_err(Error::settings(&self.path))
    }

    fn leave_fleet(&mut self) -> Result<(), Error> {
        let keys = self.document.value()["fleet"].as_object().cloned().unwrap_or_default();
        let removed = keys.keys().try_for_each(|key| self.document.remove(&steps(&["fleet", key])));
        removed.and_then(|()| self.document.remove(&steps(&["fleet"]))).map_err(Error::settings(&self.path))
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        self.set_in("hook", key, &json!(value))
    }

    fn set_in(&mut self, section: &str, key: &str, value: &Value) -> Result<(), Error> {
        self.document.set(&steps(&[section, key]), value).map_err(Error::settings(&self.path))
    }
}
