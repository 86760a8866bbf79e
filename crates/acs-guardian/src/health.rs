//! What is wrong with a running Guardian's set-up, for `/healthz`, `/readyz` and the metrics.

use crate::guardian::Guardian;

/// Read afresh each time, so that an idle replica tells the truth too.
pub(crate) struct Health {
    /// Why the rules do not load.
    pub(crate) policy_problem: Option<String>,
    /// Why a file of hooks' or approvers' keys does not load.
    pub(crate) keys_problem: Option<String>,
    /// Why the identity provider's keys do not load.
    pub(crate) jwks_problem: Option<String>,
    pub(crate) is_observing: bool,
}

impl Guardian {
    pub(crate) fn health(&self) -> Health {
        self.report_policy_problem();
        Health {
            policy_problem: self.policy.problem(),
            keys_problem: self.keys.problem(),
            jwks_problem: self.identity.problem(),
            is_observing: self.policy.observes(),
        }
    }

    /// Whether it may accept a key that was revoked, or refuse one that is good.
    pub(crate) fn has_stale_keys(&self) -> bool {
        self.keys.problem().is_some() || self.identity.has_stale_keys()
    }
}
