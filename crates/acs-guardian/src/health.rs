//! What is wrong with a running Guardian's set-up, for `/healthz`, `/readyz` and the metrics.

/// Read afresh each time, so that an idle replica tells the truth too.
pub(crate) struct Health {
    /// Why the rules do not load.
    pub(crate) policy_problem: Option<String>,
    /// Why a file of hooks' or approvers' keys does not load.
    pub(crate) keys_problem: Option<String>,
    /// Why the identity provider's keys do not load.
    pub(crate) jwks_problem: Option<String>,
    /// Why its certificate does not load, or that it runs out soon.
    pub(crate) tls_problem: Option<String>,
    pub(crate) is_observing: bool,
}
