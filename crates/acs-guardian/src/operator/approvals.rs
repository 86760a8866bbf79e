//! Listing and answering approvals.

use std::time::Duration;

use acs_client::probe;
use acs_core::Timestamp;
use serde::{Deserialize, Serialize};

use super::answer::{answer, check_may_approve, find, waive};
use super::{Actor, Operation, OperatorError};
use crate::approval::LOCAL_APPROVER_PREFIX;
use crate::keys::Role;
use crate::store::Tx;
use crate::{Approval, ApprovalState, Store};

const ID_PREFIX: &str = "apr_";
/// How many approvals are looked at for the start of an id.
const MAX_CANDIDATES: u64 = 10;
/// The longest waiver. Past that, there is `acs allow`.
const MAX_WAIVER: Duration = Duration::from_secs(30 * 24 * 3600);

/// Lists approvals, oldest first: by default those that are open, granted, denied or waiving for a while.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListApprovals {
    /// Only this one, whatever its state. The start of its id will do.
    pub id: Option<String>,
    /// The latest [`ListApprovals::MOST`], whatever their state.
    pub all: bool,
    /// Only those with a waiver, whether or not it has an end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub waivers: bool,
}

/// Grants an approval for one retry of its exact action. It also takes back the same person's refusal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// The approval.
    pub id: String,
    /// Also lets its findings pass on the same targets, for its principal in its project, for this long.
    #[serde(default)]
    pub for_seconds: Option<u64>,
}

/// Refuses an approval, or takes back a grant or a waiver.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deny {
    /// The approval.
    pub id: String,
}

impl Operation for ListApprovals {
    const NAME: &'static str = "approvals";
    const ROLE: Role = Role::Reader;
    type Output = Vec<Approval>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Vec<Approval>, OperatorError> {
        self.list(store, |_| false)
    }
}

impl ListApprovals {
    /// The most that `all` lists.
    pub const MOST: u64 = 1000;

    /// Asks for the approval whose id is `id`, or begins so.
    #[must_use]
    pub fn one(id: &str) -> Self {
        Self { id: Some(id.to_owned()), ..Self::default() }
    }

    /// Asks for the waivers.
    #[must_use]
    pub fn waivers() -> Self {
        Self { waivers: true, ..Self::default() }
    }

    /// `is_revoked` says whether an approval's approver has lost their credential, which only a Guardian knows.
    pub(super) fn list(
        self,
        store: &Store,
        is_revoked: impl Fn(&Approval) -> bool,
    ) -> Result<Vec<Approval>, OperatorError> {
        let now = acs_config::now();
        let mut approvals = store.read(|tx| match &self.id {
            Some(id) => find_by_start(tx, id, now).map(|approval| vec![approval]),
            None if self.all => Ok(tx.latest_approvals(Self::MOST)?),
            None => Ok(tx.current_approvals(now)?),
        })?;
        approvals.sort_by_key(|approval| approval.opened);
        for approval in &mut approvals {
            approval.state = approval.state_at(now);
            if is_revoked(approval) {
                approval.void();
            }
        }
        approvals.retain(|approval| self.all || self.id.is_some() || self.lists(approval, now));
        Ok(approvals)
    }

    fn lists(&self, approval: &Approval, now: Timestamp) -> bool {
        let has_waiver = approval.waived_until.is_some_and(|until| now < until);
        if self.waivers || has_waiver {
            return has_waiver && (self.waivers || !approval.is_endless());
        }
        let is_current = match approval.state {
            ApprovalState::Open | ApprovalState::Granted | ApprovalState::Denied => true,
            ApprovalState::Expired => approval.is_suspended_at(now),
            ApprovalState::Spent | ApprovalState::RanAfterAsk | ApprovalState::Declined => false,
        };
        is_current && !probe::is_test(&approval.session_id, &approval.summary)
    }
}

/// The approval that `typed` names: `apr_3f9a1c0b7e22`, `apr_3f9` or `3f9`. One that has not expired comes first.
fn find_by_start(tx: &mut Tx<'_>, typed: &str, now: Timestamp) -> Result<Approval, OperatorError> {
    let typed = typed.trim().to_lowercase();
    let digits = typed.strip_prefix(ID_PREFIX).unwrap_or(&typed);
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return find(None, &typed);
    }
    let start = format!("{ID_PREFIX}{digits}");
    if let Some(approval) = tx.approval(&start)? {
        return Ok(approval);
    }
    let mut candidates = tx.approvals_beginning(&start, MAX_CANDIDATES)?;
    let is_current = |approval: &Approval| now < approval.expires || approval.waives_at(now);
    if candidates.iter().any(is_current) {
        candidates.retain(is_current);
    }
    if let [first, second, ..] = candidates.as_slice() {
        let message = format!("{typed:?} begins several ids, such as {} and {}; type more of it", first.id, second.id);
        return Err(OperatorError::Invalid(message));
    }
    find(candidates.pop(), &typed)
}

impl Operation for Approve {
    const NAME: &'static str = "approve";
    const ROLE: Role = Role::Approver;
    type Output = Approval;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Approval, OperatorError> {
        let waiver = self.for_seconds.map(Duration::from_secs);
        if waiver.is_some_and(|length| length.is_zero() || length > MAX_WAIVER) {
            return Err(OperatorError::Invalid("a waiver lasts from one second to 30 days".into()));
        }
        answer(store, &self.id, actor, ApprovalState::Granted.as_str(), |tx, approval, now| {
            check_may_approve(actor, approval)?;
            match approval.state_at(now) {
                ApprovalState::Open | ApprovalState::Declined => grant(approval, now),
                ApprovalState::Denied if now < approval.expires => {
                    check_may_take_back(actor, approval)?;
                    approval.bring_back_to(now);
                    grant(approval, now);
                }
                // Someone who has said yes at the prompt may still be tired of the question.
                ApprovalState::Granted | ApprovalState::Spent | ApprovalState::RanAfterAsk
                    if waiver.is_some() && now < approval.expires && !approval.is_suspended_at(now) => {}
                ApprovalState::Expired if approval.is_suspended_at(now) => {
                    let id = &approval.id;
                    return Err(OperatorError::Conflict(format!(
                        "the clock was set back after {id} was opened; retry the call to open a new approval"
                    )));
                }
                state => return Err(closed(approval, state)),
            }
            waiver.map_or(Ok(()), |length| waive(tx, approval, now + length))
        })
    }
}

impl Operation for Deny {
    const NAME: &'static str = "deny";
    const ROLE: Role = Role::Approver;
    type Output = Approval;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Approval, OperatorError> {
        answer(store, &self.id, actor, ApprovalState::Denied.as_str(), |tx, approval, now| {
            approval.bring_back_to(now);
            let state = approval.state_at(now);
            let is_current = matches!(state, ApprovalState::Open | ApprovalState::Declined | ApprovalState::Granted);
            if !is_current && !approval.waives_at(now) {
                return Err(closed(approval, state));
            }
            approval.state = ApprovalState::Denied;
            approval.waived_until = None;
            Ok(tx.delete_waiver(&approval.id)?)
        })
    }
}

fn grant(approval: &mut Approval, now: Timestamp) {
    // The retry gets as long as the question had.
    approval.expires = now + approval.expires.since(approval.opened);
    approval.state = ApprovalState::Granted;
    approval.declined = false;
}

/// One approver's refusal is not another's to overrule.
pub(super) fn check_may_take_back(actor: &Actor, denied: &Approval) -> Result<(), OperatorError> {
    let refuser = denied.approver.as_deref().unwrap_or_default();
    let are_both_local = matches!(actor, Actor::Local(_)) && refuser.starts_with(LOCAL_APPROVER_PREFIX);
    if are_both_local || refuser == actor.name() {
        return Ok(());
    }
    let Approval { id, expires, .. } = denied;
    Err(OperatorError::Conflict(format!(
        "{id} was denied by {refuser}, and until {expires} only they can take that back"
    )))
}

fn closed(approval: &Approval, state: ApprovalState) -> OperatorError {
    let id = &approval.id;
    OperatorError::Conflict(match state {
        _ if approval.is_endless() => format!("{id} is allowed already; retry the call"),
        ApprovalState::Denied if acs_config::now() < approval.expires => {
            format!("{id} was denied, and that holds until {}", approval.expires)
        }
        ApprovalState::Expired | ApprovalState::Denied => {
            format!("{id} has expired; retry the call to open a new approval, or keep it with `acs allow {id}`")
        }
        ApprovalState::Spent | ApprovalState::RanAfterAsk => format!("{id} is used up: its call has run"),
        ApprovalState::Open | ApprovalState::Granted | ApprovalState::Declined => {
            format!("{id} is already {}; retry the call", state.as_str())
        }
    })
}
