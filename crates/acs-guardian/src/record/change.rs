//! The receipt of a change to a credential, the policy or its mode.

use acs_core::Receipt;
use acs_core::receipt::Kind;

use super::append::{append_own, receipt};
use crate::masked;
use crate::store::{StoreError, Tx};

const MAX_SUMMARY_CHARS: usize = 2000;

#[derive(Default)]
pub(crate) struct Change {
    pub(crate) outcome: &'static str,
    pub(crate) summary: String,
    /// The operator who made it.
    pub(crate) by: Option<String>,
    pub(crate) principal: Option<String>,
    pub(crate) device: Option<String>,
    pub(crate) policy_hash: Option<String>,
}

impl Change {
    pub(crate) fn new(outcome: &'static str, summary: String) -> Self {
        Self { outcome, summary, ..Self::default() }
    }

    pub(crate) fn about(self, principal: &str, device: Option<&str>) -> Self {
        Self { principal: Some(principal.to_owned()), device: device.map(str::to_owned), ..self }
    }

    pub(crate) fn record(self, tx: &mut Tx<'_>) -> Result<(), StoreError> {
        tx.sync_to_disk();
        let mut receipt = Receipt {
            outcome: Some(self.outcome.into()),
            summary: Some(masked::cut(&self.summary, MAX_SUMMARY_CHARS)),
            approver: self.by,
            principal: self.principal,
            device: self.device,
            policy_hash: self.policy_hash,
            ..receipt(Kind::Change, acs_config::now())
        };
        append_own(tx, &mut receipt)
    }

    /// The same for a change that takes something away. A damaged record must not keep that from happening.
    pub(crate) fn record_if_possible(self, tx: &mut Tx<'_>) -> Result<(), StoreError> {
        match self.record(tx) {
            Err(StoreError::Altered(_)) => Ok(()),
            recorded => recorded,
        }
    }
}
