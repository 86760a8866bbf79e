//! An approval: one question to a person about one exact action.

use std::time::Duration;

use acs_core::{Timestamp, canonical};
use acs_policy::Finding;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::masked;

/// What an approver's name starts with if they had no token, and opened the store themselves: `local:ann`.
pub(crate) const LOCAL_APPROVER_PREFIX: &str = "local:";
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
    /// The host's own prompt was answered with no. It no longer waits, though it can still be granted.
    Declined,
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
            Self::Declined => "declined",
            Self::Expired => "expired",
        }
    }
}

/// One finding that an approval asks about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct AskedFinding {
    /// The policy that holds the rule, such as `builtin`.
    pub policy: String,
    /// The rule.
    pub rule: String,
    /// The command, file or host that it is about. Empty if it is about the whole call.
    pub subject: String,
    /// A hash of what it acts on. A waiver covers other calls only where that is the same.
    pub target: Option<String>,
}

impl From<&Finding> for AskedFinding {
    fn from(finding: &Finding) -> Self {
        let rule = finding.rule.as_ref();
        Self {
            policy: rule.map(|rule| masked::line(&rule.policy_id)).unwrap_or_default(),
            rule: rule.map(|rule| masked::line(&rule.rule_id)).unwrap_or_default(),
            subject: finding.subject.clone(),
            target: finding.target.clone(),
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
    /// Their other names, such as an e-mail address, by which an approver may be known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Their account and machine, where only a key that others may share names them. It serves no other account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The enrolled device that they asked from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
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
    /// The strictest rule that asks.
    pub rule: Option<String>,
    /// All that it asks about, worst first. Release 0.1.0 kept only `rule`.
    #[serde(default)]
    pub findings: Vec<AskedFinding>,
    /// Why it asks.
    pub reason: String,
    /// The hash of the policy that asked.
    pub policy_hash: String,
    /// The effect that the call would have.
    pub effect: Option<String>,
    /// Whether the policy lets a person waive its findings for a while.
    pub waivable: bool,
    /// Whether the rule lets the one who asked approve.
    pub self_approval: bool,
    /// Whether it takes an approver's token, since a rule of IT's asks on the user's own machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_approver: bool,
    /// When it was opened.
    pub opened: Timestamp,
    /// When the question, or once granted the grant, expires.
    pub expires: Timestamp,
    /// Who answered.
    pub approver: Option<String>,
    /// The id of the approver's credential. Once that is revoked, their grant and waiver no longer count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<String>,
    /// Until when its findings are waived. For an `acs allow` with no end, that is the end of the year 9999.
    pub waived_until: Option<Timestamp>,
    /// Whether it was declined at the host's prompt. The store keeps it as open, so that a retry asks under its id.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub declined: bool,
}

impl Approval {
    /// The state at `now`. Silence is a no.
    #[must_use]
    pub(crate) fn state_at(&self, now: Timestamp) -> ApprovalState {
        match self.state {
            ApprovalState::Open | ApprovalState::Granted if now >= self.expires || self.is_suspended_at(now) => {
                ApprovalState::Expired
            }
            ApprovalState::Open if self.declined => ApprovalState::Declined,
            state => state,
        }
    }

    /// The state for someone who waits to retry. A waiver lets the call pass as a grant does.
    #[must_use]
    pub fn answer_at(&self, now: Timestamp, is_approver_revoked: bool) -> ApprovalState {
        match self.state_at(now) {
            ApprovalState::Granted if is_approver_revoked => ApprovalState::Expired,
            _ if self.waives_at(now) && !is_approver_revoked => ApprovalState::Granted,
            state => state,
        }
    }

    /// Whether a waiver that came with the grant is in force.
    #[must_use]
    pub fn waives_at(&self, now: Timestamp) -> bool {
        self.waived_until.is_some_and(|until| now < until) && !self.is_suspended_at(now)
    }

    /// Whether it has a waiver with no end, as `acs allow` gives.
    #[must_use]
    pub fn is_endless(&self) -> bool {
        self.waived_until == Some(no_end())
    }

    /// Whether its waiver lifts `finding`. `is_same_action` says whether that is of this approval's own action.
    pub(crate) fn waives(&self, finding: &Finding, is_same_action: bool) -> bool {
        let asked = AskedFinding::from(finding);
        finding.is_waivable && (self.showed_target_of(&asked) || (is_same_action && self.showed(&asked)))
    }

    /// Whether the clock has been set back since it was opened. Unless it was denied, it does not count
    /// until the clock catches up.
    #[must_use]
    pub fn is_suspended_at(&self, now: Timestamp) -> bool {
        is_ahead(self.opened, now)
    }

    /// Every name of the one who asked.
    pub(crate) fn asker_names(&self) -> impl Iterator<Item = &String> {
        [&self.principal, &self.key_owner].into_iter().chain(&self.aliases)
    }

    /// Whether `name` is one of the names of the one who asked. `ann` and `Ann@example.com` are taken for one person.
    pub(crate) fn was_asked_by(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase();
        let is_address_of = |address: &str, user: &str| address.split_once('@').is_some_and(|(own, _)| own == user);
        self.asker_names().any(|asker| {
            let asker = asker.to_lowercase();
            asker == name || is_address_of(&asker, &name) || is_address_of(&name, &asker)
        })
    }

    /// Whether its approver was shown `finding`, which is of this approval's own action.
    pub(crate) fn showed(&self, finding: &AskedFinding) -> bool {
        self.findings.contains(finding) || (self.findings.is_empty() && self.rule.as_ref() == Some(&finding.rule))
    }

    /// Whether its approver was shown the same rule about the same target, in whatever action.
    fn showed_target_of(&self, finding: &AskedFinding) -> bool {
        let is_same = |shown: &AskedFinding| {
            shown.policy == finding.policy && shown.rule == finding.rule && shown.target == finding.target
        };
        finding.target.is_some() && self.findings.iter().any(is_same)
    }

    /// Takes away its grant and its waiver. A refusal stays.
    pub(crate) fn void(&mut self) {
        self.waived_until = None;
        if self.state == ApprovalState::Granted {
            self.state = ApprovalState::Expired;
        }
    }

    /// Moves a suspended approval to `now`. A refusal must neither lapse with the clock nor wait for it.
    pub(crate) fn bring_back_to(&mut self, now: Timestamp) {
        if self.is_suspended_at(now) {
            self.expires = now + self.expires.since(self.opened);
            self.opened = now;
        }
    }
}

/// Whether something was made by a clock that has been set back since. Its end then says nothing, so it
/// does not count: a pause of 15 minutes must not last until the clock has caught up.
pub(crate) fn is_ahead(made: Timestamp, now: Timestamp) -> bool {
    made.since(now) > CLOCK_SLACK
}

/// The end of a waiver that has none.
pub(crate) fn no_end() -> Timestamp {
    Timestamp::from_millis(i64::MAX)
}

/// Whom and where a waiver covers.
pub(crate) fn waiver_scope(principal: &str, project: &str, environment: &str) -> String {
    canonical::hash(&json!([principal, project, environment]))
}
