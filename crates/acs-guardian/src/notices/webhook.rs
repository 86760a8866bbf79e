//! One signed POST, as <https://www.standardwebhooks.com> describes it.

use std::path::Path;
use std::time::Duration;

use acs_client::Network;
use acs_config::{GuardianConfig, file};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use hyper::Uri;
use ring::hmac;

use crate::StartError;

pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
const MIN_SECRET_BYTES: usize = 16;

/// Where notices go. It has no `Debug`: Slack's URL is a secret too.
pub(crate) struct Webhook {
    url: Uri,
    agent: ureq::Agent,
    key: hmac::Key,
}

impl Webhook {
    /// `None` if the config asks for no notices.
    pub(crate) fn open(config: &GuardianConfig) -> Result<Option<Self>, StartError> {
        let wrong = |why: &str| StartError::Setting(why.to_owned());
        let (url, secret_file) = match (&config.notify_url, &config.notify_secret_file) {
            (Some(url), Some(secret_file)) => (url, secret_file),
            (None, None) => return Ok(None),
            _ => return Err(wrong("notify_url and notify_secret_file go together")),
        };
        let url =
            acs_client::parse_url(url).ok_or_else(|| wrong("notify_url is not an http:// or https:// address"))?;
        if acs_client::is_in_clear(&url) && !config.notify_allow_plain_http {
            return Err(wrong(
                "notify_url is plain HTTP beyond loopback, which would carry commands in clear; use https, or \
                 notify_allow_plain_http if something else encrypts the connection",
            ));
        }
        let agent = Network::from_variables(&acs_client::process_variable)
            .agent(&url, |config| config.timeout_global(Some(TIMEOUT)));
        let agent = agent.map_err(|error| wrong(&format!("notify_url: {error}")))?;
        let key = read_key(secret_file)
            .map_err(|why| wrong(&format!("notify_secret_file {}: {why}", secret_file.display())))?;
        Ok(Some(Self { url, agent, key }))
    }

    /// Every try of a notice has the same `id`, by which a receiver can drop a repeat.
    pub(super) fn post(&self, id: &str, body: &str) -> Result<(), String> {
        let timestamp = acs_config::now().millis() / 1000;
        let request = self.agent.post(&self.url).content_type("application/json");
        let request = request.header("webhook-id", id).header("webhook-timestamp", timestamp);
        let reply = request.header("webhook-signature", signature(&self.key, id, timestamp, body)).send(body);
        match reply.map(|reply| reply.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) => Err(format!("the receiver answered HTTP {}", status.as_u16())),
            Err(error) => Err(error.to_string()),
        }
    }
}

fn read_key(path: &Path) -> Result<hmac::Key, String> {
    let text = file::read_secret_text(path, 64 << 10).map_err(|error| error.to_string())?;
    let bytes = text.trim().strip_prefix("whsec_").and_then(|encoded| STANDARD_PAD_INDIFFERENT.decode(encoded).ok());
    match bytes.filter(|bytes| bytes.len() >= MIN_SECRET_BYTES) {
        Some(bytes) => Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes)),
        None => Err(format!(
            "it must hold whsec_ and then at least {MIN_SECRET_BYTES} bytes in base64, as \
             `echo whsec_$(openssl rand -base64 32)` prints"
        )),
    }
}

fn signature(key: &hmac::Key, id: &str, timestamp: i64, body: &str) -> String {
    format!("v1,{}", STANDARD.encode(hmac::sign(key, format!("{id}.{timestamp}.{body}").as_bytes())))
}
