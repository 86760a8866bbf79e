//! What the company's store holds of its fleet. Each type is a stored format.

use std::collections::BTreeMap;

use acs_core::{Timestamp, canonical};
use acs_policy::{PolicyTexts, Principal};
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use crate::fleet::credential::Credential;
use crate::fleet::identity::DeviceIdentity;
use crate::fleet::messages::Report;
use crate::masked;
use crate::store::Document;

/// An enrolment token, by [its id](Invite::id_of).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Invite {
    pub(crate) secret_sha256: String,
    /// `None` for a fleet's token.
    pub(crate) owner: Option<String>,
    pub(crate) groups: Option<Vec<String>>,
    pub(crate) uses: u64,
    pub(crate) used: u64,
    pub(crate) made: Timestamp,
    pub(crate) expires: Timestamp,
    pub(crate) is_withdrawn: bool,
}

/// One account on one machine, by its id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Device {
    pub(crate) identity: DeviceIdentity,
    /// `LOGIN@HOST`, as it named itself.
    pub(crate) claim: String,
    /// The identity provider's name for its owner, once that has confirmed one.
    pub(crate) provider_name: Option<String>,
    pub(crate) invite: String,
    pub(crate) enrolled: Timestamp,
    /// No earlier credential works.
    pub(crate) key_issued: Timestamp,
    pub(crate) last_seen: Timestamp,
    pub(crate) ended: Option<Ended>,
    pub(crate) report: Report,
    /// How far each of its stores has been received.
    pub(crate) positions: BTreeMap<String, i64>,
    pub(crate) gaps: u64,
    pub(crate) ungated_windows: u64,
}

/// Why a device's credential no longer works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ended {
    Revoked,
    Left,
}

/// Keeps a revoked machine from enrolling itself again with the fleet's token. Its id is the claim in lower case.
#[derive(Serialize, Deserialize)]
pub(crate) struct Barred {
    pub(crate) device: String,
}

/// The policy that every replica serves to devices: that of the replica whose files changed last.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PublishedPolicy {
    pub(crate) digest: String,
    pub(crate) can_be_sent: bool,
    pub(crate) is_observing: bool,
    pub(crate) at: Timestamp,
}

/// Its text, apart, since most requests do not need it.
#[derive(Serialize, Deserialize)]
pub(super) struct PublishedText {
    pub(super) digest: String,
    pub(super) texts: PolicyTexts,
    pub(super) environment: String,
}

impl Invite {
    /// `inv_` and the start of the secret's hash.
    pub(crate) fn id_of(secret: &str) -> String {
        format!("inv_{}", &canonical::hash_bytes(secret.as_bytes())[..12])
    }

    /// `open`, `withdrawn`, `used` or `expired`.
    pub(crate) fn state_at(&self, now: Timestamp) -> &'static str {
        match self {
            Self { is_withdrawn: true, .. } => "withdrawn",
            _ if self.used >= self.uses => "used",
            _ if now >= self.expires => "expired",
            _ => "open",
        }
    }
}

impl Device {
    /// Whether a credential that was `issued` then still works.
    pub(crate) fn accepts(&self, issued: Timestamp) -> bool {
        self.ended.is_none() && issued >= self.key_issued
    }

    /// Takes the identity provider's word. A device is bound to the first person that it names.
    pub(super) fn confirm_by_provider(&mut self, principal: &Principal) {
        if *self.provider_name.get_or_insert_with(|| principal.id.clone()) != principal.id {
            return;
        }
        let identity = &mut self.identity;
        if !identity.is_verified {
            identity.owner.clone_from(&principal.id);
            identity.is_verified = true;
        }
        identity.groups = (!principal.groups_unreadable).then(|| principal.groups.clone());
        let names = [&principal.id].into_iter().chain(&principal.aliases);
        identity.aliases = names.filter(|name| **name != identity.owner).map(|name| masked::line(name)).collect();
    }

    /// Its owner, as far as the Guardian itself has named them. An identity provider has names of another kind.
    pub(crate) fn key_owner(&self) -> &str {
        if self.provider_name.as_ref() == Some(&self.identity.owner) { &self.claim } else { &self.identity.owner }
    }
}

impl Document for Invite {
    const KIND: &'static str = "invite";
}

impl Document for Device {
    const KIND: &'static str = "device";
}

impl Document for Barred {
    const KIND: &'static str = "barred machine";
}

impl Document for PublishedPolicy {
    const KIND: &'static str = "policy";
}

impl Document for PublishedText {
    const KIND: &'static str = "policy text";
}

/// The device of a credential whose signature has held, if that still works.
pub(super) fn admit(device: Option<Device>, credential: &Credential) -> Result<Device, Refusal> {
    match device {
        None => Err(Refusal::Unknown),
        Some(device) if device.accepts(credential.issued) => Ok(device),
        Some(Device { ended: Some(_), .. }) => Err(Refusal::Revoked),
        Some(_) => Err(Refusal::Forbidden(
            "this credential has been replaced by a newer one, which someone else has used".into(),
        )),
    }
}
