//! An approval: one question to a person about one exact action.

use std::time::Duration;

use acs_core::{Timestamp, canonical};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// How far the clocks of replicas may differ.
const CLOCK_SLACK: Duration = Duration::from_secs(5 * 60);

/// Where an approval stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    /// It waits for an answer.
    Open,
    /// A person agreed. The next retry spends it.
    Granted,
    /// A person refused. The action is denied until the approval expires.
    Denied,
    /// Its one use is over.
    Spent,
    /// The host ran the call after its own prompt. No one is named: some hosts say yes by themselves.
    RanAfterAsk,
    /// It was open or granted, and its time ran out.
    Expired,
}

impl ApprovalState {
    /// The word in listings and receipts.
    #[must_use]
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Granted => "granted",
            Self::Denied => "denied",
            Self::Spent => "spent",
            Self::RanAfterAsk => "ran_after_ask",
            Self::Expired => "expired",
        }
    }
}

/// A recorded question and its answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Approval {
    /// `apr_` and hex digits.
    pub id: String,
    /// Where it stands.
    pub state: ApprovalState,
    /// What a grant binds to.
    pub action_hash: String,
    /// The session that asked.
    pub session_id: String,
    /// Who asked.
    pub principal: String,
    /// The owner of the key that they asked with.
    pub key_owner: String,
    /// The tool.
    pub tool: String,
    /// The tool's operation.
    pub operation: Option<String>,
    /// The call in a line.
    pub summary: String,
    /// Its arguments, with secrets masked and file bodies given by size and hash.
    pub arguments: Value,
    /// Its working directory.
    pub cwd: Option<String>,
    /// The project that a waiver would cover.
    pub project: String,
    /// The Guardian's environment.
    pub environment: String,
    /// The rule that asks.
    pub rule: Option<String>,
    /// Why it asks.
    pub reason: String,
    /// The hash of the policy that asked.
    pub policy_hash: String,
    /// The effect that the call would have.
    pub effect: Option<String>,
    /// Whether the policy lets a person waive the rule for a while.
    pub waivable: bool,
    /// Whether the rule lets the one who asked approve.
    pub self_approval: bool,
    /// When it was opened.
    pub opened: Timestamp,
    /// When the question, or once granted the grant, expires.
    pub expires: Timestamp,
    /// Who answered.
    pub approver: Option<String>,
    /// Until when its rule is waived.
    pub waived_until: Option<Timestamp>,
}

impl Approval {
    /// The state at `now`. Silence is a no.
    #[must_use]
    pub fn state_at(&self, now: Timestamp) -> ApprovalState {
        match self.state {
            ApprovalState::Open | ApprovalState::Granted if now >= self.expires || self.is_suspended_at(now) => {
                ApprovalState::Expired
            }
            state => state,
        }
    }

    /// Whether a waiver that came with the grant is in force.
    #[must_use]
    pub fn waives_at(&self, now: Timestamp) -> bool {
        self.waived_until.is_some_and(|until| now < until) && !self.is_suspended_at(now)
    }

    /// Whether the clock has been set back since it was opened. Unless it was denied, it does not count
    /// until the clock catches up.
    #[must_use]
    pub fn is_suspended_at(&self, now: Timestamp) -> bool {
        is_ahead(self.opened, now)
    }

    /// Whether the approver of this name is the one who asked.
    pub(crate) fn was_asked_by(&self, approver: &str) -> bool {
        [&self.principal, &self.key_owner].iter().any(|asker| asker.to_lowercase() == approver.to_lowercase())
    }

    /// Moves a suspended approval to `now`. A refusal must neither lapse with the clock nor wait for it.
    pub(crate) fn bring_back_to(&mut self, now: Timestamp) {
        if self.is_suspended_at(now) {
            (self.opened, self.expires) = (now, now + self.expires.since(self.opened));
        }
    }
}

/// Whether something was made by a clock that has been set back since. Its end then says nothing, so it
/// does not count: a pause of 15 minutes must not last until the clock has caught up.
pub(crate) fn is_ahead(made: Timestamp, now: Timestamp) -> bool {
    made.since(now) > CLOCK_SLACK
}

/// Whom and where a waiver covers.
pub(crate) fn waiver_scope(principal: &str, project: &str, environment: &str) -> String {
    canonical::hash(&json!([principal, project, environment]))
}
