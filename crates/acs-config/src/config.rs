//! Finding and reading `config.toml`.

use std::path::{Path, PathBuf};
use std::{env, io};

use acs_core::canonical;
use serde::Deserialize;

use crate::fleet::FleetConfig;
use crate::guardian::GuardianConfig;
use crate::hook::HookConfig;
use crate::layout::Layout;
use crate::values::expand_path;
use crate::{file, os};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// Why a config file cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// It cannot be read.
    #[error("cannot read the config file {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// It does not parse, or holds an unknown key or a wrong value.
    #[error("{}, {fault}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The line and what is wrong there.
        fault: file::TomlError,
    },
    /// A later release wrote it.
    #[error("{} has format {found}, and this release reads format {FORMAT}: upgrade acs", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format.
        found: u32,
    },
    /// It names two Guardians.
    #[error("{} has a url under both [hook] and [fleet]; an enrolled machine decides by itself, so remove one", .0.display())]
    TwoGuardians(PathBuf),
    /// Someone other than IT may have written IT's files.
    #[error("the managed settings cannot be trusted: {0}")]
    Unprotected(io::Error),
    /// There is no home folder to resolve `~` and the default folders against.
    #[error("cannot find the home folder: set HOME")]
    NoHome,
}

/// One config file, with its paths made absolute.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The version of this file's format; 1 if left out.
    format: Option<u32>,
    /// The adapters' settings.
    pub hook: HookConfig,
    /// The Guardian's settings.
    pub guardian: GuardianConfig,
    /// The company Guardian with which this machine enrols itself.
    pub fleet: FleetConfig,
    #[serde(skip)]
    path: Option<PathBuf>,
    #[serde(skip)]
    digest: String,
    #[serde(skip)]
    home: PathBuf,
    #[serde(skip)]
    is_beside_remote: bool,
}

impl Config {
    /// Reads `path`, or with `None` the first that exists of the user's file and IT's.
    /// With neither, every setting has its default.
    ///
    /// # Errors
    /// No home folder, a named file that is missing, or a file that is unreadable or invalid.
    pub fn load(path: Option<&Path>) -> Result<Self, ConfigError> {
        let home = os::home().ok_or(ConfigError::NoHome)?;
        os::check_managed_dir().map_err(ConfigError::Unprotected)?;
        let found = || {
            let standard = Layout::default_config_dir(&home).join("config.toml");
            [Self::user_path(&home), standard, Self::managed_path()].into_iter().find(|path| path.exists())
        };
        let Some(path) = path.map(|path| expand_path(path, &home, Path::new(""))).or_else(found) else {
            return Ok(Self { home, ..Self::default() });
        };
        let unreadable = |cause| ConfigError::Unreadable { path: path.clone(), cause };
        let text = file::read_text(&path, MAX_BYTES).map_err(unreadable)?;
        Self::parse(&text, &std::path::absolute(&path).map_err(unreadable)?, &home)
    }

    /// Reads `text` as if it stood in the file `path`. Relative paths start at that file's folder.
    ///
    /// # Errors
    /// Bad syntax, an unknown key, a wrong value or a newer format.
    pub fn parse(text: &str, path: &Path, home: &Path) -> Result<Self, ConfigError> {
        let parsed = file::parse_toml::<Self>(text);
        let format = parsed.as_ref().map_or_else(|_| file::toml_format(text), |config| config.format);
        if let Some(found) = format.filter(|&found| found > FORMAT) {
            return Err(ConfigError::Newer { path: path.into(), found });
        }
        let mut config = parsed.map_err(|fault| ConfigError::Invalid { path: path.into(), fault })?;
        if !config.hook.url.is_empty() && !config.fleet.url.is_empty() {
            return Err(ConfigError::TwoGuardians(path.into()));
        }
        let resolve = |named: &mut PathBuf| *named = expand_path(named, home, path.parent().unwrap_or(path));
        config.hook.paths().for_each(resolve);
        config.fleet.paths().for_each(resolve);
        config.guardian.resolve_paths(resolve);
        Ok(Self {
            path: Some(path.into()),
            digest: canonical::hash_bytes(text.as_bytes()),
            home: home.into(),
            ..config
        })
    }

    /// Where `acs install` puts the user's file: under `XDG_CONFIG_HOME`, or else `~/.config`.
    #[must_use]
    pub fn user_path(home: &Path) -> PathBuf {
        let moved = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        moved.map_or_else(|| Layout::default_config_dir(home), |dir| dir.join("acs")).join("config.toml")
    }

    /// Where IT's file is.
    #[must_use]
    pub fn managed_path() -> PathBuf {
        os::managed_dir().join("config.toml")
    }

    /// Whether this is IT's file.
    #[must_use]
    pub fn is_managed(&self) -> bool {
        self.path().is_some_and(|path| os::real_path(path) == os::real_path(&Self::managed_path()))
    }

    /// The file that was read, if there was one.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The home folder, which `~` stands for.
    #[must_use]
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The folders that this config gives the user.
    #[must_use]
    pub fn layout(&self) -> Layout {
        Layout::new(&self.home, &self.hook)
    }

    /// The config of the local Guardian that holds this machine's own rules while a remote one decides.
    #[must_use]
    pub fn beside_remote(&self) -> Self {
        let hook = HookConfig {
            // The remote Guardian's key may come from a variable, which a Guardian that a hook starts does not get.
            secret_file: Some(self.layout().local_rules_key_file()),
            timeout_ms: self.hook.timeout_ms,
            config_dir: self.hook.config_dir.clone(),
            state_dir: self.hook.state_dir.clone(),
            ..HookConfig::default()
        };
        // The other settings may be those of `acs guardian serve` on this machine.
        let own = &self.guardian;
        let guardian = GuardianConfig {
            rules: own.rules.clone(),
            policy_dir: own.policy_dir.clone(),
            environment: own.environment.clone(),
            approval_ttl: own.approval_ttl,
            idle_timeout: own.idle_timeout,
            inspect: own.inspect,
            undo: Some(false),
            // The remote Guardian checks the hook's clock, and says what is wrong with it.
            skew_window_ms: Some(acs_core::json::MAX_SAFE_INTEGER),
            ..GuardianConfig::default()
        };
        Self { hook, guardian, is_beside_remote: true, ..self.clone() }
    }

    /// Whether this came from [`beside_remote`](Self::beside_remote).
    #[must_use]
    pub fn is_beside_remote(&self) -> bool {
        self.is_beside_remote
    }

    pub(crate) fn digest(&self) -> &str {
        &self.digest
    }
}

#[cfg(test)]
mod tests {
    use acs_core::Posture;

    use super::*;

    fn parse(text: &str) -> Result<Config, String> {
        Config::parse(text, Path::new("/etc/acs/config.toml"), Path::new("/home/dev")).map_err(|e| e.to_string())
    }

    #[test]
    fn paths_start_at_the_home_or_the_file() {
        let config =
            parse("[hook]\nroots = ['~/notes', '/srv']\n[guardian]\nkey = ['a=a.key']\nstore = '~/s.db'").unwrap();
        assert_eq!(config.hook.roots, [Path::new("/home/dev/notes"), Path::new("/srv")]);
        assert_eq!(Path::new(&config.guardian.key[0].value), Path::new("/etc/acs/a.key"));
        assert_eq!(config.guardian.store.as_deref().map(Path::new), Some(Path::new("/home/dev/s.db")));
    }

    #[test]
    fn words_read_in_any_case_and_a_url_may_be_a_list() {
        let config = parse("[hook]\r\non_failure = 'Proceed'\r\nurl = ['http://a', 'http://b']\r\n").unwrap();
        assert_eq!((config.hook.on_failure, config.hook.url.len()), (Posture::Proceed, 2));
    }

    #[test]
    fn a_fault_names_its_line() {
        for (text, expected) in [
            ("[hook]\n\ntimeout = 3", "line 3: unknown field `timeout`"),
            ("[hook]\non_failure = 'allow'", "line 2: unknown variant `allow`"),
            ("[hook]\ntimeout_ms = 60000", "line 2: timeout_ms must be from 1 to 25000"),
            ("[guardian]\nlease = '5'", "line 2: \"5\" is not a length of time"),
            ("format = 2\n[future]", "has format 2"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(expected) && error.contains("config.toml"), "{error}");
        }
    }
}
