//! The `ACS_*` variables of upstream's Python adapters, which apply only without `--config`.

use std::path::PathBuf;
use std::time::Duration;

use acs_config::HookConfig;
use acs_core::{Key, KeyError, Posture, SecretEncoding};

/// Where upstream's adapters look when they have a secret and no URL.
const UPSTREAM_URL: &str = "http://127.0.0.1:8787/acs";

/// What the variables say that the config file has no key for. The default says nothing.
#[derive(Debug, Default)]
pub(crate) struct Environment {
    /// The variables were read.
    pub(crate) is_heeded: bool,
    pub(crate) is_disabled: bool,
    /// No hello is sent, and the start-up posture settles every step.
    pub(crate) skips_guardian: bool,
    pub(crate) secret: Option<Secret>,
    pub(crate) startup_posture: Option<Posture>,
    pub(crate) hello_timeout: Option<Duration>,
    pub(crate) required_profiles: Vec<String>,
    pub(crate) agent_id: Option<String>,
    pub(crate) audit_file: Option<PathBuf>,
    pub(crate) handshake_cache: Option<PathBuf>,
    pub(crate) session_state_dir: Option<PathBuf>,
    /// A variable whose value cannot be used.
    pub(crate) problem: Option<String>,
    allowed_hosts: Vec<String>,
}

/// The value of `ACS_HMAC_SECRET`, which never appears in debug output.
pub(crate) struct Secret(String);

impl Environment {
    /// Lays the variables over `hook`, and returns the rest of what they say.
    pub(crate) fn overlay(hook: &mut HookConfig, variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let get = |name: &str| variable(&format!("ACS_{name}")).filter(|value| !value.is_empty());
        let path = |name| get(name).map(|path| expand_home(&path, variable("HOME")));
        let list = |name| get(name).as_deref().map(split_list).unwrap_or_default();
        let posture = |proceeds| if proceeds { Posture::Proceed } else { Posture::Deny };

        let secret_file = path("HMAC_SECRET_FILE");
        let secret = if secret_file.is_some() { None } else { get("HMAC_SECRET").map(Secret) };
        let urls = list("GUARDIAN_URL");
        if !urls.is_empty() {
            hook.url = urls;
        } else if hook.url.is_empty() && (secret.is_some() || secret_file.is_some()) {
            hook.url = vec![UPSTREAM_URL.to_owned()];
        }
        hook.secret_file = secret_file.or(hook.secret_file.take());
        hook.allow_plain_http |= get("ALLOW_PLAIN_HTTP").is_some_and(|value| value == "1");
        hook.key_id = get("HMAC_KEY_ID").or(hook.key_id.take());
        // Upstream keeps the two postures apart, so ACS_DEFAULT_DENY leaves the start-up one alone.
        let startup_posture = get("STARTUP_POSTURE").map(|word| posture(word.trim().eq_ignore_ascii_case("proceed")));
        let startup_posture = startup_posture.or(Some(hook.on_failure));
        hook.on_failure = get("DEFAULT_DENY").map_or(hook.on_failure, |value| posture(value == "0"));
        let encoding = get("HMAC_SECRET_ENCODING").map(|word| SecretEncoding::parse(&word.trim().to_lowercase()));
        hook.secret_encoding = encoding.flatten().unwrap_or(hook.secret_encoding);
        let seconds = get("HANDSHAKE_TIMEOUT_SECONDS").and_then(|value| value.trim().parse::<f64>().ok());

        Self {
            is_heeded: true,
            is_disabled: get("DISABLED").is_some_and(|value| value == "1"),
            skips_guardian: get("HANDSHAKE").is_some_and(|value| value != "1"),
            secret,
            startup_posture,
            hello_timeout: seconds
                .filter(|seconds| *seconds > 0.0)
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            required_profiles: list("REQUIRE_PROFILES"),
            agent_id: get("AGENT_ID"),
            audit_file: path("AUDIT_FILE"),
            handshake_cache: path("HANDSHAKE_CACHE"),
            session_state_dir: path("SESSION_STATE_DIR"),
            problem: (encoding == Some(None))
                .then(|| "ACS_HMAC_SECRET_ENCODING must be text, base64 or raw".to_owned()),
            allowed_hosts: list("GUARDIAN_HOST_ALLOWLIST"),
        }
    }

    /// Whether `ACS_GUARDIAN_HOST_ALLOWLIST` lets a Guardian be at `host`.
    pub(crate) fn admits(&self, host: &str) -> bool {
        let is_host =
            |allowed: &String| allowed.trim_matches(['[', ']']).eq_ignore_ascii_case(host.trim_matches(['[', ']']));
        self.allowed_hosts.is_empty() || self.allowed_hosts.iter().any(is_host)
    }
}

impl Secret {
    /// Unlike a file, the variable is not trimmed when it is read as text.
    pub(crate) fn key(&self, id: &str, encoding: SecretEncoding) -> Result<Key, KeyError> {
        let encoding = if encoding == SecretEncoding::Text { SecretEncoding::Raw } else { encoding };
        Key::new(id, self.0.as_bytes(), encoding)
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret(..)")
    }
}

fn split_list(value: &str) -> Vec<String> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn expand_home(path: &str, home: Option<String>) -> PathBuf {
    match (path.strip_prefix("~/"), home) {
        (Some(rest), Some(home)) => PathBuf::from(home).join(rest),
        _ => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overlaid(variables: &[(&str, &str)]) -> (HookConfig, Environment) {
        let mut hook = HookConfig::default();
        let variable =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
        let environment = Environment::overlay(&mut hook, &variable);
        (hook, environment)
    }

    #[test]
    fn with_no_variables_the_config_stands() {
        assert_eq!(overlaid(&[]).0, HookConfig::default());
    }

    #[test]
    fn a_secret_alone_means_upstreams_address_and_the_file_wins() {
        let (hook, environment) =
            overlaid(&[("HOME", "/h"), ("ACS_HMAC_SECRET_FILE", "~/key"), ("ACS_HMAC_SECRET", "s")]);
        assert_eq!((hook.url, hook.secret_file), (vec![UPSTREAM_URL.to_owned()], Some("/h/key".into())));
        assert!(environment.secret.is_none());
    }

    #[test]
    fn only_the_exact_words_proceed() {
        let (hook, environment) = overlaid(&[("ACS_DEFAULT_DENY", "false"), ("ACS_STARTUP_POSTURE", " Proceed ")]);
        assert_eq!((hook.on_failure, environment.startup_posture), (Posture::Deny, Some(Posture::Proceed)));
        let (hook, environment) = overlaid(&[("ACS_DEFAULT_DENY", "0")]);
        assert_eq!((hook.on_failure, environment.startup_posture), (Posture::Proceed, Some(Posture::Deny)));
    }

    #[test]
    fn a_hello_timeout_must_be_a_positive_number() {
        for (value, millis) in
            [("0.5", Some(500)), ("0", None), ("-1", None), ("nan", None), ("inf", None), ("soon", None)]
        {
            let (_, environment) = overlaid(&[("ACS_HANDSHAKE_TIMEOUT_SECONDS", value)]);
            assert_eq!(environment.hello_timeout, millis.map(Duration::from_millis), "{value}");
        }
    }
}
