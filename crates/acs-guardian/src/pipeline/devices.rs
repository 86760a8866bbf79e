//! The company Guardian's part in a step that an enrolled device has forwarded.

use acs_core::wire::StepResult;
use acs_core::{Envelope, Receipt, json};

use super::caller::Caller;
use super::refusal::Refusal;
use crate::fleet::server::Device;
use crate::fleet::{Credential, SETTLED, Settled};
use crate::guardian::Guardian;
use crate::keys::HookKey;

impl Guardian {
    /// The key that `envelope` names, and its credential if it is a device's. That one is derived, so the store is
    /// read only for a request whose signature holds.
    pub(super) fn key_of(&self, envelope: &Envelope) -> (Option<HookKey>, Option<Credential>) {
        let hook_key = self.keys.hook(envelope.key_id());
        if hook_key.is_some() || self.settings.local {
            return (hook_key, None);
        }
        let credential = Credential::named(&self.store, envelope.key_id());
        let key = credential.as_ref().and_then(Credential::key);
        (key.map(|key| HookKey { key, owner: String::new() }), credential)
    }

    /// `caller` as the device of `credential`, unless that is revoked.
    pub(super) async fn admit_device(&self, caller: Caller, credential: Credential) -> Result<Caller, Refusal> {
        let id = credential.device.clone();
        let read = self.store.read_for_request(move |tx| tx.document::<Device>(&id)).await;
        let device = read.inspect_err(|error| self.store_failed(error)).map_err(|error| Refusal::of_store(&error))?;
        let device = device.filter(|device| device.accepts(credential.issued)).ok_or(Refusal::Revoked)?;
        Ok(caller.into_device(self.identity_of(&device), device.key_owner().to_owned()))
    }
}

/// Adds to an answer what the device puts into its own receipt.
pub(super) fn tell_device(receipt: &Receipt, result: &mut StepResult) {
    let Receipt { repeat_of, request_id, approval, approver, effect, outcome, .. } = receipt.clone();
    let settled = Settled { request_id: repeat_of.or(request_id), approval, approver, effect, outcome };
    result.policy_data.get_or_insert_default().insert(SETTLED.to_owned(), json::to_value(&settled));
}
