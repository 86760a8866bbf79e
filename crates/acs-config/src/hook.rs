//! The `[hook]` section: how an adapter reaches its Guardian.

use std::path::PathBuf;
use std::time::Duration;

use acs_core::{Posture, SecretEncoding};
use serde::{Deserialize, Deserializer, de};

use crate::values::{one_or_many, word};

/// The settings of every adapter on this machine.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HookConfig {
    /// The Guardian's URL, or several to fail over between. With none, the local Guardian decides.
    #[serde(deserialize_with = "one_or_many")]
    #[cfg_attr(feature = "schema", schemars(with = "crate::values::OneOrMany", skip_serializing_if = "Vec::is_empty"))]
    pub url: Vec<String>,
    /// The label of the key. Required with `url`; `local` without it.
    pub key_id: Option<String>,
    /// The key's file. Default: `hmac.key` in the config folder.
    pub secret_file: Option<PathBuf>,
    /// How that file is read.
    #[serde(deserialize_with = "word")]
    pub secret_encoding: SecretEncoding,
    /// What happens to a call when the Guardian is absent or silent.
    #[serde(deserialize_with = "word")]
    pub on_failure: Posture,
    /// The deadline of one hook run, start to end.
    #[serde(deserialize_with = "deadline")]
    pub timeout_ms: u64,
    /// False for a Guardian that does not sign; loopback or https only.
    pub signing: bool,
    /// False to send the two tool steps only.
    pub handshake: bool,
    /// True if something else, such as a VPN, encrypts the way to an `http` URL beyond loopback.
    pub allow_plain_http: bool,
    /// An HTTP proxy for a remote Guardian. Loopback never uses it.
    pub proxy: Option<String>,
    /// PEM certificates to trust for a remote Guardian, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// A file with a bearer token that names the user to the Guardian.
    pub token_file: Option<PathBuf>,
    /// More folders that count as the project.
    pub roots: Vec<PathBuf>,
    /// True to tell Cursor "allow" for a call that passes, in place of `{}`. It can lift Cursor's sandbox.
    pub cursor_allow: bool,
    /// True to let Gemini CLI prompt on an ask, although that breaks a headless run.
    pub gemini_prompts: bool,
    /// Where the user's key and rules are. Default: `~/.config/acs`.
    pub config_dir: Option<PathBuf>,
    /// Where the store, the audit log and the session records are. Default: `~/.local/state/acs`.
    pub state_dir: Option<PathBuf>,
}

impl Default for HookConfig {
    fn default() -> Self {
        Self {
            url: Vec::new(),
            key_id: None,
            secret_file: None,
            secret_encoding: SecretEncoding::Text,
            on_failure: Posture::Deny,
            timeout_ms: 5000,
            signing: true,
            handshake: true,
            allow_plain_http: false,
            proxy: None,
            ca_file: None,
            token_file: None,
            roots: Vec::new(),
            cursor_allow: false,
            gemini_prompts: false,
            config_dir: None,
            state_dir: None,
        }
    }
}

impl HookConfig {
    /// The longest deadline. Hosts are wired with 30 s, and some run the tool when a hook times out.
    const MAX_TIMEOUT_MS: u64 = 25_000;

    /// `timeout_ms` as a length of time.
    #[must_use]
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let single =
            [&mut self.secret_file, &mut self.ca_file, &mut self.token_file, &mut self.config_dir, &mut self.state_dir];
        single.into_iter().flatten().chain(&mut self.roots)
    }
}

fn deadline<'de, D: Deserializer<'de>>(reader: D) -> Result<u64, D::Error> {
    let most = HookConfig::MAX_TIMEOUT_MS;
    let millis = u64::deserialize(reader)?;
    if !(1..=most).contains(&millis) {
        return Err(de::Error::custom(format!("timeout_ms must be from 1 to {most}, to end before the host's own")));
    }
    Ok(millis)
}
