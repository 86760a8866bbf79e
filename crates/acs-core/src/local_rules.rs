//! How the rules on a machine hold while its hooks use a remote Guardian.
//!
//! 1. The remote Guardian's answer to `sessionStart` names the [`Actor`].
//! 2. For each call, the hook asks the local Guardian for the [`LocalFinding`]s of the rules on the machine.
//! 3. It sends those along with the call. The remote Guardian counts them, and says that it has.

use serde::{Deserialize, Serialize};

/// The member of `policy_data` that holds the [`Actor`].
pub const ACTOR: &str = "actor";
/// The member of a request's `metadata` that asks for the findings alone, with nothing recorded.
pub const FINDINGS_ONLY: &str = "x_findings_only";
/// The member of `policy_data` that holds them.
pub const FINDINGS: &str = "findings";
/// The member of `policy_data` that is `true` if the decision has taken the call's local findings into account.
pub const COUNTED: &str = "local_findings_counted";
/// The member of the local Guardian's `policy_data` that is `true` if a person has granted this very call.
pub const GRANTED: &str = "granted";

/// Who acts, and where, for the rules that ask about `principal`, `group` or `environment`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Actor {
    /// The identity provider's name for them.
    pub principal: String,
    /// Their groups, unless the provider cannot name those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<String>>,
    /// The Guardian's `environment` setting.
    pub environment: String,
}

/// One rule on the client's machine that stops a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LocalFinding {
    /// Whose rule it is, such as `managed`, `user` or `project`.
    pub policy: String,
    /// Its id.
    pub rule: String,
    /// What it wants.
    pub decision: LocalDecision,
    /// What the agent and the person are told.
    pub reason: String,
    /// The command, file or host that it is about. Empty if it is about the whole call.
    pub subject: String,
    /// A hash that is the same in every call that acts on the same thing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Whether it is only observed, and so stops nothing.
    pub observed: bool,
    /// Whether a waiver can lift it.
    pub waivable: bool,
    /// Whether the one who asked may also approve.
    pub self_approval: bool,
    /// Whether the reason says how to make the call without what the rule is about.
    #[serde(default)]
    pub has_way_around: bool,
}

/// What a [`LocalFinding`] wants, the mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum LocalDecision {
    /// A person's yes, in the host's prompt or by `acs approve`.
    Ask,
    /// A grant by `acs approve`.
    Approve,
    /// That the call does not run.
    Deny,
}
