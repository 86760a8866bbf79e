//! What a device and its company's Guardian say to each other. Each request is a `POST /fleet/ROUTE`.

use acs_core::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bundle::SignedBundle;
use super::credential::Credential;

/// The most receipts in one upload.
pub(super) const MAX_RECEIPTS: usize = 1000;
/// The largest receipt that is uploaded. No real one comes near it.
pub(super) const MAX_RECEIPT_BYTES: usize = 1 << 20;

/// The member of a forwarded step's `metadata` that holds its [`ForwardedEffect`].
pub(crate) const EFFECT: &str = "x_effect";
/// The member of the answer's `policy_data` that holds what was [`Settled`].
pub(crate) const SETTLED: &str = "settled";

/// The body of a request.
pub(super) trait Message: Serialize + DeserializeOwned {
    const ROUTE: &'static str;
    type Reply: Serialize + DeserializeOwned;
}

/// Trades a token for a credential.
#[derive(Serialize, Deserialize)]
pub(super) struct Enrol {
    pub(super) secret: String,
    /// Random. Sent again, as to another replica, it gives the same device and uses the token only once.
    pub(super) attempt: String,
    pub(super) login: String,
    pub(super) machine: String,
    /// Asks only for a bundle to ship in a managed package. No device is made.
    pub(super) only_policy: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Enrolled {
    pub(super) credential: Option<Credential>,
    pub(super) bundle: SignedBundle,
}

/// Asks whether the policy has changed.
#[derive(Serialize, Deserialize)]
pub(super) struct Fetch {
    /// The highest serial that the device has taken.
    pub(super) serial: i64,
    /// The version of the bundle in force, if it has one.
    pub(super) version: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fetched {
    pub(super) bundle: Option<SignedBundle>,
    /// The device's next one. The old one works until the new one has been used.
    pub(super) credential: Option<Credential>,
}

/// The next part of a device's record.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Upload {
    /// The file name of its store. Machines that share a home each have one.
    pub(super) store: String,
    /// The position in that store after which the company is owed receipts.
    pub(super) first: i64,
    /// The position after which this part begins.
    pub(super) after: i64,
    /// The position of its last record.
    pub(super) through: i64,
    pub(super) items: Vec<Item>,
    pub(super) report: Option<Report>,
    /// The store is not the one that was enrolled, or no longer knows how far it was sent.
    pub(super) is_replaced: bool,
    /// The user has run `acs enroll --leave`.
    pub(super) leaves: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Item {
    /// A receipt's JSON, as it is stored.
    Receipt { position: i64, text: String },
    /// The session has had receipts up to `seq`, and the last of them is not in the store as it was written.
    Missing { session_id: String, seq: u64 },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Received {
    /// How far the company has that store. If it is short of `after`, nothing was taken, and the device goes back.
    pub(super) position: i64,
}

/// How a device stands, by its own account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Report {
    pub(crate) version: String,
    pub(crate) platform: String,
    /// The `policy` of the bundle in force.
    pub(crate) policy: Option<String>,
    pub(crate) is_observing: bool,
    pub(crate) paused_until: Option<Timestamp>,
    pub(crate) agents: Vec<AgentReport>,
    pub(crate) problems: Vec<String>,
}

/// A coding agent that is on a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentReport {
    /// Its name in `acs install`.
    pub id: String,
    /// Whether its hook is wired.
    pub gated: bool,
    /// What is wrong with that hook.
    pub problem: Option<String>,
}

/// Looks for the agents on this machine. The Guardian itself knows none.
pub type FindAgents = fn() -> Vec<AgentReport>;

/// The effect that a device's rules give a call.
#[derive(Serialize, Deserialize)]
pub(crate) struct ForwardedEffect {
    pub(crate) key: String,
    pub(crate) error_means_not_run: bool,
    pub(crate) max_attempts: Option<u32>,
    /// Whether the rule is the company's, and not the user's or a project's.
    pub(crate) is_companys: bool,
}

/// What the company's Guardian recorded of a forwarded call, for the device's own receipt.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settled {
    /// The first delivery of the call there.
    pub(crate) request_id: Option<String>,
    pub(crate) approval: Option<String>,
    pub(crate) approver: Option<String>,
    pub(crate) effect: Option<String>,
    pub(crate) outcome: Option<String>,
}

impl Message for Enrol {
    const ROUTE: &'static str = "enroll";
    type Reply = Enrolled;
}

impl Message for Fetch {
    const ROUTE: &'static str = "policy";
    type Reply = Fetched;
}

impl Message for Upload {
    const ROUTE: &'static str = "upload";
    type Reply = Received;
}
