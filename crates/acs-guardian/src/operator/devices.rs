//! Listing, confirming and revoking devices, and renewing the key that signs their policy.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::answer::void_all;
use super::device_info::{DeviceInfo, STALE_AFTER};
use super::names::{checked_groups, checked_owner};
use super::{Actor, Operation, OperatorError};
use crate::fleet::server::{Barred, Device, Ended, PolicyKeys, PublishedPolicy};
use crate::keys::Role;
use crate::store::Tx;
use crate::{Store, StoreError, record};

/// Lists a page of devices, by id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListDevices {
    /// Only ids past this one.
    pub after: String,
    /// How long a device must have been silent to be stale; a week by default.
    pub stale_after_seconds: Option<u64>,
}

/// Ends a device's credential. The device stays gated by the last rules that it got.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RevokeDevice {
    /// The device.
    pub id: String,
}

/// Says whose a device is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfirmDevice {
    /// The device.
    pub id: String,
    /// Its owner, if not the one that it has.
    #[serde(default)]
    pub owner: Option<String>,
    /// The owner's groups, if not those that it has.
    #[serde(default)]
    pub groups: Option<Vec<String>>,
}

/// Makes a new key sign the policy. Each device takes it on the word of the old one, and then trusts that no more.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RotatePolicyKey {}

impl Operation for ListDevices {
    const NAME: &'static str = "devices";
    const ROLE: Role = Role::Reader;
    type Output = Vec<DeviceInfo>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Vec<DeviceInfo>, OperatorError> {
        let stale_after = self.stale_after_seconds.map_or(STALE_AFTER, Duration::from_secs);
        store.read(|tx| {
            let policy = latest_policy(tx)?;
            let page = tx.documents::<Device>(&self.after)?;
            Ok(page
                .into_iter()
                .map(|(id, device)| DeviceInfo::of(id, device, policy.as_deref(), stale_after))
                .collect())
        })
    }
}

impl Operation for RevokeDevice {
    const NAME: &'static str = "revoke-device";
    const ROLE: Role = Role::Admin;
    type Output = DeviceInfo;

    fn perform(self, store: &Store, actor: &Actor) -> Result<DeviceInfo, OperatorError> {
        let revoked = change_device(store, &self.id, |tx, id, device| Ok(revoke(tx, actor, id, device)?))?;
        void_all(store, actor, |approval| approval.device.as_ref() == Some(&revoked.id))?;
        Ok(revoked)
    }
}

impl Operation for ConfirmDevice {
    const NAME: &'static str = "confirm-device";
    const ROLE: Role = Role::Admin;
    type Output = DeviceInfo;

    fn perform(self, store: &Store, actor: &Actor) -> Result<DeviceInfo, OperatorError> {
        change_device(store, &self.id, |tx, id, device| {
            if device.ended.is_some() {
                return Err(OperatorError::Conflict(format!("{id} is no longer in the fleet; it must enrol again")));
            }
            let identity = &mut device.identity;
            identity.owner = checked_owner(tx, self.owner.as_ref().unwrap_or(&identity.owner))?;
            identity.is_verified = true;
            if let Some(groups) = &self.groups {
                identity.groups = Some(checked_groups(groups)?.unwrap_or_default());
            }
            let groups =
                identity.groups.as_ref().map(|groups| format!("; groups: {}", groups.join(", "))).unwrap_or_default();
            let change = actor.change("confirmed", format!("{id} is {}'s{groups}", identity.owner));
            Ok(change.about(&identity.owner, Some(id)).record(tx)?)
        })
    }
}

impl Operation for RotatePolicyKey {
    const NAME: &'static str = "rotate-policy-key";
    const ROLE: Role = Role::Admin;
    /// The new public key.
    type Output = String;

    fn perform(self, store: &Store, actor: &Actor) -> Result<String, OperatorError> {
        store.write(|tx| {
            record::lock_own(tx)?;
            let key = PolicyKeys::rotate(store, tx)?.current();
            actor
                .change("rotated", format!("the policy is now signed by the key that begins {}", &key[..12]))
                .record(tx)?;
            Ok(key)
        })
    }
}

/// The caller saves the device.
pub(super) fn revoke(tx: &mut Tx<'_>, actor: &Actor, id: &str, device: &mut Device) -> Result<(), StoreError> {
    if device.ended.replace(Ended::Revoked) == Some(Ended::Revoked) {
        return Ok(());
    }
    tx.save_document(&device.claim.to_lowercase(), &Barred { device: id.to_owned() })?;
    let change = actor.change("revoked", format!("{id} ({}) is revoked", device.claim));
    change.about(&device.identity.owner, Some(id)).record_if_possible(tx)
}

fn change_device(
    store: &Store,
    typed: &str,
    change: impl FnOnce(&mut Tx<'_>, &str, &mut Device) -> Result<(), OperatorError>,
) -> Result<DeviceInfo, OperatorError> {
    let id = typed.trim().to_lowercase();
    store.write(|tx| {
        record::lock_own(tx)?;
        let missing = || OperatorError::NotFound(format!("there is no device {id:?}; `acs devices` lists them"));
        let mut device: Device = tx.lock_document(&id)?.ok_or_else(missing)?;
        change(tx, &id, &mut device)?;
        tx.save_document(&id, &device)?;
        Ok(DeviceInfo::of(id.clone(), device, latest_policy(tx)?.as_deref(), STALE_AFTER))
    })
}

fn latest_policy(tx: &mut Tx<'_>) -> Result<Option<String>, StoreError> {
    Ok(tx.document::<PublishedPolicy>("")?.map(|published| published.digest))
}
