//! Who sent a request. Nothing past authentication runs without a [`Caller`].

use std::sync::Arc;

use acs_core::{Envelope, SessionKey};

use super::refusal::Refusal;
use crate::fleet::DeviceIdentity;
use crate::keys::HookKey;
use crate::store::Session;

/// The owner, and so the default principal, of every unsigned request.
const UNSIGNED_OWNER: &str = "unsigned";

/// An authenticated request. It borrows nothing, so that it can travel to the store's writer.
pub(super) struct Caller {
    envelope: Arc<Envelope>,
    /// `None` only where `--allow-unsigned` admits it.
    signer: Option<Signer>,
    request_hash: String,
    /// Set if the key is an enrolled device's.
    device: Option<Arc<DeviceIdentity>>,
}

struct Signer {
    key_id: String,
    owner: String,
}

impl Caller {
    /// `key` is the one that the envelope names, if this Guardian has it.
    pub(super) fn authenticate(
        envelope: &Arc<Envelope>,
        key: Option<(&HookKey, &SessionKey)>,
        allow_unsigned: bool,
    ) -> Result<Self, Refusal> {
        let request = envelope.as_value();
        if request.is_array() {
            return Err(Refusal::Envelope("batches are not served; send one request at a time".into()));
        }
        if request["jsonrpc"] != "2.0" || envelope.id().is_null() || !request["method"].is_string() {
            return Err(Refusal::Envelope("it is not a JSON-RPC 2.0 request with an id and a method".into()));
        }
        let (signer, request_hash) = match key {
            Some((hook_key, key)) => {
                let unproven = |fault| Refusal::Signature(format!("{fault}; check the secret and its encoding"));
                let proof = envelope.verify(key).map_err(unproven)?;
                let signer = Signer { key_id: proof.key().id().into(), owner: hook_key.owner.clone() };
                (Some(signer), proof.request_hash().into())
            }
            None if envelope.is_signed() => return Err(Refusal::Signature("the key id is unknown or revoked".into())),
            None if allow_unsigned => (None, envelope.request_hash()),
            None => return Err(Refusal::Signature("the request is not signed".into())),
        };
        Ok(Self { envelope: envelope.clone(), signer, request_hash, device: None })
    }

    /// The same caller, known to be this device. Its sessions are bound to the device, and so outlive a key.
    pub(super) fn into_device(self, identity: DeviceIdentity, key_owner: String) -> Self {
        let signer = identity.id.clone().map(|key_id| Signer { key_id, owner: key_owner });
        Self { signer, device: Some(Arc::new(identity)), ..self }
    }

    pub(super) fn device(&self) -> Option<&Arc<DeviceIdentity>> {
        self.device.as_ref()
    }

    /// The id under which the store keeps this caller's session of the name `id`, if it is signed.
    pub(super) fn stored_id(&self, id: &str) -> String {
        let id = id.to_lowercase();
        self.device
            .as_ref()
            .and_then(|device| device.id.as_ref())
            .map_or(id.clone(), |device| Session::id_for_device(&id, device))
    }

    pub(super) fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    pub(super) fn is_signed(&self) -> bool {
        self.signer.is_some()
    }

    pub(super) fn key_id(&self) -> Option<&str> {
        self.signer.as_ref().map(|signer| signer.key_id.as_str())
    }

    pub(super) fn owner(&self) -> &str {
        self.signer.as_ref().map_or(UNSIGNED_OWNER, |signer| &signer.owner)
    }

    pub(super) fn request_hash(&self) -> &str {
        &self.request_hash
    }
}
