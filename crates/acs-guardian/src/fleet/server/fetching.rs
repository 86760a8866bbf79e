//! Giving a device its bundle, and its next credential.

use acs_core::{Timestamp, canonical};
use acs_policy::Principal;
use hyper::HeaderMap;
use serde_json::json;

use super::policy_keys::PolicyKeys;
use super::refusal::Refusal;
use super::registry::{Device, Ended, PublishedPolicy, PublishedText, admit};
use crate::fleet::bundle::{Bundle, SignedBundle};
use crate::fleet::credential::Credential;
use crate::fleet::identity::DeviceIdentity;
use crate::fleet::messages::{Fetch, Fetched};
use crate::guardian::Guardian;
use crate::record::{self, Change};
use crate::store::Tx;
use crate::{StoreError, keys};

impl Guardian {
    /// Mostly this only reads.
    pub(super) fn fetch(
        &self,
        credential: &Credential,
        request: &Fetch,
        headers: &HeaderMap,
    ) -> Result<Fetched, Refusal> {
        let mut device = admit(self.store.read(|tx| tx.document(&credential.device))?, credential)?;
        let confirmed = self.identity.provided(headers);
        let mut updated = device.clone();
        confirmed.iter().for_each(|principal| updated.confirm_by_provider(principal));
        if updated.identity != device.identity
            || updated.provider_name != device.provider_name
            || credential.issued > device.key_issued
        {
            device = admit(Some(self.store.write(|tx| update(tx, credential, confirmed.as_ref()))?), credential)?;
        }
        let now = acs_config::now();
        let is_due = now >= credential.issued + self.settings.device_key_lifetime;
        Ok(Fetched {
            bundle: self.bundle_for(self.identity_of(&device), request.serial, request.version.as_deref())?,
            credential: is_due.then(|| Credential::derive(&self.store, &credential.device, now)).transpose()?,
        })
    }

    /// Who a device's calls are made by. With no identity provider to ask, a verified owner is in the groups given.
    pub(crate) fn identity_of(&self, device: &Device) -> DeviceIdentity {
        let mut identity = device.identity.clone();
        if identity.is_verified && !self.identity.is_provided() {
            identity.groups.get_or_insert_default();
        }
        identity
    }

    /// A bundle past `serial`, unless the device has this very `version`.
    pub(super) fn bundle_for(
        &self,
        device: DeviceIdentity,
        serial: i64,
        version: Option<&str>,
    ) -> Result<Option<SignedBundle>, Refusal> {
        let published = self.published_policy()?;
        if !published.can_be_sent {
            return Err(Refusal::Unsendable);
        }
        self.store.read(|tx| {
            let keys: PolicyKeys = tx.document("")?.ok_or(StoreError::Altered("policy key"))?;
            let version_with = |digest: &str| canonical::hash(&json!([digest, device, keys.current()]));
            if version == Some(&version_with(&published.digest)) {
                return Ok(None);
            }
            let PublishedText { digest, texts, environment } = tx.document("")?.ok_or(StoreError::Altered("policy"))?;
            let serial = acs_config::now().millis().max(Timestamp::from_millis(serial).millis() + 1);
            let bundle = Bundle { serial, version: version_with(&digest), policy: digest, texts, environment, device };
            Ok(Some(keys.sign(&self.store, &bundle)?))
        })
    }

    pub(super) fn published_policy(&self) -> Result<PublishedPolicy, StoreError> {
        self.publish_if_changed()?;
        let read = || self.store.read(|tx| tx.document::<PublishedPolicy>(""));
        let mut published = read()?;
        if self.has_seen_later_than(published.as_ref()) {
            self.publish()?;
            published = read()?;
        }
        published.ok_or(StoreError::Altered("policy"))
    }
}

/// Notes the first use of a new credential, and what the identity provider says.
fn update(tx: &mut Tx<'_>, credential: &Credential, confirmed: Option<&Principal>) -> Result<Device, Refusal> {
    let id = &credential.device;
    record::lock_own(tx)?;
    let mut device = admit(tx.lock_document(id)?, credential)?;
    let earlier = device.identity.clone();
    confirmed.iter().for_each(|principal| device.confirm_by_provider(principal));
    let owner = device.identity.owner.clone();
    let change = |outcome, summary: String| Change::new(outcome, summary).about(&owner, Some(id));
    if credential.issued > device.key_issued {
        device.key_issued = credential.issued;
        change("rotated", format!("{id} has a new key")).record(tx)?;
    }
    if device.identity != earlier {
        let groups = device.identity.groups.as_ref().map_or("unknown".to_owned(), |groups| groups.join(", "));
        change("confirmed", format!("the identity provider says that {id} is {owner}'s; groups: {groups}"))
            .record(tx)?;
        for name in [&owner].into_iter().chain(&device.identity.aliases) {
            if device.ended.is_none() && keys::is_offboarded(tx, name)? {
                device.ended = Some(Ended::Revoked);
                change("revoked", format!("{id} is revoked, since {name} has been offboarded")).record(tx)?;
            }
        }
    }
    tx.save_document(id, &device)?;
    Ok(device)
}
