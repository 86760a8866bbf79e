//! Whose device it is.

use acs_core::{Receipt, canonical};
use acs_policy::Principal;
use serde::{Deserialize, Serialize};

/// A device and its owner, as the company's Guardian knows them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DeviceIdentity {
    /// `None` until the device has enrolled.
    pub(crate) id: Option<String>,
    pub(crate) owner: String,
    /// Whether an admin or the identity provider has named the owner. Otherwise the device named itself.
    pub(crate) is_verified: bool,
    /// `None` while no one has said which.
    pub(crate) groups: Option<Vec<String>>,
    /// The owner's other names, by which an approver may be known.
    pub(crate) aliases: Vec<String>,
}

impl DeviceIdentity {
    pub(crate) fn principal(&self) -> Principal {
        Principal {
            id: self.owner.clone(),
            aliases: self.aliases.clone(),
            groups: self.groups.clone().unwrap_or_default(),
            groups_unreadable: self.groups.is_none(),
        }
    }

    /// Makes `receipt` name this device and its owner, whatever it said.
    pub(crate) fn name_in(&self, receipt: &mut Receipt) {
        receipt.principal = Some(self.owner.clone());
        receipt.unverified = (!self.is_verified).then_some(true);
        receipt.groups = self.groups.clone().filter(|groups| !groups.is_empty());
        receipt.device.clone_from(&self.id);
    }
}

/// Stands for a machine that is not enrolled. `account` is such as `uid 1000 on laptop`.
pub(crate) fn host_id(account: &str, home: &str) -> String {
    format!("host_{}", &canonical::hash_bytes(format!("{account} {home}").as_bytes())[..16])
}
