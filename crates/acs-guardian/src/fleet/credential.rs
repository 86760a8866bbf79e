//! A device's secret, and the signatures on its requests and on the replies to them.
//!
//! The company's Guardian derives the secret from its receipt key, so its store holds none.

use acs_core::{Key, SecretEncoding, SessionKey, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Store, StoreError};

pub(crate) const DEVICE_PREFIX: &str = "dev_";
pub(super) const KEY_ID_HEADER: &str = "acs-key-id";
pub(super) const NONCE_HEADER: &str = "acs-nonce";
pub(super) const SIGNATURE_HEADER: &str = "acs-signature";

/// It has no `Debug`, which would show the secret.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Credential {
    pub(crate) device: String,
    /// Tells it from the device's earlier and later ones.
    pub(crate) issued: Timestamp,
    secret: String,
}

impl Credential {
    pub(crate) fn derive(store: &Store, device: &str, issued: Timestamp) -> Result<Self, StoreError> {
        let secret = store.derive_secret(&format!("device {device} {}", issued.millis()))?;
        Ok(Self { device: device.to_owned(), issued, secret })
    }

    /// The credential that a request names, whether or not there is such a device.
    pub(crate) fn named(store: &Store, key_id: &str) -> Option<Self> {
        let (device, issued) = key_id.split_once('.').filter(|(device, _)| device.starts_with(DEVICE_PREFIX))?;
        Self::derive(store, device, Timestamp::from_millis(issued.parse().ok()?)).ok()
    }

    /// Such as `dev_3f9a1c0b7e225d41.1798156800000`.
    pub(crate) fn key_id(&self) -> String {
        format!("{}.{}", self.device, self.issued.millis())
    }

    /// The key that signs its ACS steps.
    pub(crate) fn key(&self) -> Option<Key> {
        Key::new(&self.key_id(), self.secret.as_bytes(), SecretEncoding::Text).ok()
    }

    pub(super) fn request_key(&self, route: &str, nonce: &str) -> SessionKey {
        self.key_for(&format!("request {route} {nonce}"))
    }

    /// With the request's nonce in it, an earlier reply cannot be played again.
    pub(super) fn reply_key(&self, status: u16, nonce: &str) -> SessionKey {
        self.key_for(&format!("reply {status} {nonce}"))
    }

    /// No ACS session has such a key, whatever its id.
    fn key_for(&self, purpose: &str) -> SessionKey {
        SessionKey::derive(&self.device, format!("fleet {}", self.secret).as_bytes(), purpose)
    }
}
