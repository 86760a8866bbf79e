//! What a credential is for.

use serde::{Deserialize, Serialize};

/// What a credential is for. Of the operators' roles, each may do all that those before it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Signing steps, and nothing else.
    #[default]
    Hook,
    /// Reading the record, the approvals and the devices.
    Reader,
    /// Also answering approvals and resolving effects.
    Approver,
    /// Also inviting, confirming and revoking devices, making tokens, and offboarding.
    Admin,
}

impl Role {
    /// Its word in the keys file and in listings.
    #[must_use]
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hook => "hook",
            Self::Reader => "reader",
            Self::Approver => "approver",
            Self::Admin => "admin",
        }
    }

    /// An operator's token begins with its role, such as `acs_reader_`, so that a scanner can find one.
    pub(crate) fn token(self, random: &str) -> String {
        format!("acs_{}_{random}", self.as_str())
    }
}
