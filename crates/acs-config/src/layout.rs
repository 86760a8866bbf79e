//! Where one user's files are.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::hook::HookConfig;

/// The user's config and state folders, and the files in them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The home folder.
    pub home: PathBuf,
    /// The folder of the key and the rules.
    pub config_dir: PathBuf,
    /// The folder of everything that the gate writes while it runs.
    pub state_dir: PathBuf,
}

impl Layout {
    /// The layout under `home`. No XDG variable is read: a repository can set a hook's variables.
    #[must_use]
    pub fn new(home: &Path, hook: &HookConfig) -> Self {
        Self {
            home: home.into(),
            config_dir: hook.config_dir.clone().unwrap_or_else(|| Self::default_config_dir(home)),
            state_dir: hook.state_dir.clone().unwrap_or_else(|| Self::default_state_dir(home)),
        }
    }

    /// `~/.config/acs`.
    #[must_use]
    pub fn default_config_dir(home: &Path) -> PathBuf {
        home.join(".config").join("acs")
    }

    /// `~/.local/state/acs`.
    #[must_use]
    pub fn default_state_dir(home: &Path) -> PathBuf {
        home.join(".local").join("state").join("acs")
    }

    /// The hook's key, unless `secret_file` names another.
    #[must_use]
    pub fn key_file(&self) -> PathBuf {
        self.config_dir.join("hmac.key")
    }

    /// The key of the local Guardian that holds this machine's rules beside a remote one.
    #[must_use]
    pub fn local_rules_key_file(&self) -> PathBuf {
        self.state_dir.join("local-rules.key")
    }

    /// The user's rules.
    #[must_use]
    pub fn rules_file(&self) -> PathBuf {
        self.config_dir.join("rules.toml")
    }

    /// The folder of the user's Rego.
    #[must_use]
    pub fn policy_dir(&self) -> PathBuf {
        self.config_dir.join("policy")
    }

    /// The local Guardian's store.
    #[must_use]
    pub fn store(&self) -> PathBuf {
        self.state_dir.join("guardian.db")
    }

    /// The local Guardian's copy of its last good policy. There is another for when IT's config names the files.
    #[must_use]
    pub fn last_good_policy(&self, has_managed_files: bool) -> PathBuf {
        self.state_dir.join(if has_managed_files { "last-good-managed-policy.json" } else { "last-good-policy.json" })
    }

    /// The ungated windows that no Guardian has recorded yet.
    #[must_use]
    pub fn ungated_file(&self) -> PathBuf {
        self.state_dir.join("ungated.json")
    }

    /// The folder of what an enrolled device has from its company's Guardian.
    #[must_use]
    pub fn fleet_dir(&self) -> PathBuf {
        self.state_dir.join("fleet")
    }

    /// The device's credential. The built-in rules keep agents from reading a `*.key` of the gate's.
    #[must_use]
    pub fn enrolment_file(&self) -> PathBuf {
        self.fleet_dir().join("enrolment.key")
    }

    /// Which settings files `acs install` has wired.
    #[must_use]
    pub fn install_journal(&self) -> PathBuf {
        self.state_dir.join("installed.json")
    }

    /// An empty file which tells the hooks of running sessions that `acs uninstall` has unwired `host`.
    #[must_use]
    pub fn uninstall_mark(&self, host: &str) -> PathBuf {
        self.state_dir.join(format!("uninstalled-{host}"))
    }

    /// The local Guardian's own messages.
    #[must_use]
    pub fn guardian_log(&self) -> PathBuf {
        self.state_dir.join("guardian.log")
    }

    /// The adapters' audit log.
    #[must_use]
    pub fn audit_log(&self) -> PathBuf {
        self.state_dir.join("audit.jsonl")
    }

    /// The folder of the adapters' session records.
    #[must_use]
    pub fn sessions_dir(&self) -> PathBuf {
        self.state_dir.join("sessions")
    }

    /// The folder of the copies that `acs undo` restores.
    #[must_use]
    pub fn saves_dir(&self) -> PathBuf {
        self.state_dir.join("saves")
    }

    /// When one of `host`'s tool calls last got a decision. Each decision rewrites its session's `HOST.….calls`.
    #[must_use]
    pub fn last_gated(&self, host: &str) -> Option<SystemTime> {
        let prefix = format!("{host}.");
        let is_table = |name: &str| name.starts_with(&prefix) && name.ends_with(".calls");
        let entries = fs::read_dir(self.sessions_dir()).ok()?.flatten();
        let tables = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_table));
        let used = tables.filter_map(|entry| entry.metadata().ok()).filter(|metadata| metadata.len() > 0);
        used.filter_map(|metadata| metadata.modified().ok()).max()
    }
}
