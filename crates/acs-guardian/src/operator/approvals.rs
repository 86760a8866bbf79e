//! Listing and answering approvals.

use std::time::Duration;

use acs_core::receipt::Kind;
use acs_core::{Receipt, Timestamp};
use serde::{Deserialize, Serialize};

use super::asker::{Asker, identify};
use super::{Actor, Operation, OperatorError};
use crate::approval::waiver_scope;
use crate::store::Tx;
use crate::{Approval, ApprovalState, Store, record};

/// The longest waiver. Past that, the rule itself should change.
const MAX_WAIVER: Duration = Duration::from_secs(30 * 24 * 3600);

/// Lists approvals, oldest first: by default those that are open, granted, denied or waiving now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListApprovals {
    /// Only this one, whatever its state.
    pub id: Option<String>,
    /// The latest thousand, whatever their state.
    pub all: bool,
}

/// Grants an approval for one retry of its exact action.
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
    type Output = Vec<Approval>;

    fn perform(self, store: &Store, _: &Actor) -> Result<Vec<Approval>, OperatorError> {
        self.list(store, |_| false)
    }
}

impl ListApprovals {
    /// `is_revoked` says whether an approval's approver has lost their credential, which only a Guardian knows.
    pub(super) fn list(
        self,
        store: &Store,
        is_revoked: impl Fn(&Approval) -> bool,
    ) -> Result<Vec<Approval>, OperatorError> {
        let now = acs_config::now();
        let mut approvals = store.read(|tx| match &self.id {
            Some(id) => find(tx.approval(id)?, id).map(|approval| vec![approval]),
            None => Ok(tx.latest_approvals((!self.all).then_some(now))?),
        })?;
        for approval in &mut approvals {
            approval.state = approval.state_at(now);
            if is_revoked(approval) {
                approval.void();
            }
        }
        let is_over = |approval: &Approval| {
            let is_void = approval.state == ApprovalState::Expired && !approval.is_suspended_at(now);
            is_void || matches!(approval.state, ApprovalState::Spent | ApprovalState::RanAfterAsk)
        };
        let has_waiver = |approval: &Approval| approval.waived_until.is_some_and(|until| now < until);
        approvals.retain(|approval| self.all || self.id.is_some() || !is_over(approval) || has_waiver(approval));
        Ok(approvals)
    }
}

impl Operation for Approve {
    const NAME: &'static str = "approve";
    type Output = Approval;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Approval, OperatorError> {
        let waiver = self.for_seconds.map(Duration::from_secs);
        if waiver.is_some_and(|length| length.is_zero() || length > MAX_WAIVER) {
            return Err(OperatorError::Invalid("a waiver lasts from one second to 30 days".into()));
        }
        answer(store, &self.id, actor, |tx, approval, now| {
            check_may_approve(actor, approval)?;
            match approval.state_at(now) {
                ApprovalState::Open => {
                    // The retry gets as long as the question had.
                    approval.expires = now + approval.expires.since(approval.opened);
                    approval.state = ApprovalState::Granted;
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
            let Some(length) = waiver else { return Ok(()) };
            if !approval.waivable {
                return Err(OperatorError::Forbidden("the rules forbid approving for a while; approve it once".into()));
            }
            let scope = waiver_scope(&approval.principal, &approval.project, &approval.environment);
            approval.waived_until = Some(now + length);
            Ok(tx.set_waiver(&approval.id, &scope, now + length)?)
        })
    }
}

impl Operation for Deny {
    const NAME: &'static str = "deny";
    type Output = Approval;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Approval, OperatorError> {
        answer(store, &self.id, actor, |tx, approval, now| {
            approval.bring_back_to(now);
            let state = approval.state_at(now);
            if !matches!(state, ApprovalState::Open | ApprovalState::Granted) && !approval.waives_at(now) {
                return Err(closed(approval, state));
            }
            approval.state = ApprovalState::Denied;
            approval.waived_until = None;
            Ok(tx.delete_waiver(&approval.id)?)
        })
    }
}

/// Two people must be two people, unless the rule says that one will do.
fn check_may_approve(actor: &Actor, approval: &Approval) -> Result<(), OperatorError> {
    let forbidden = |why: &str| Err(OperatorError::Forbidden(why.into()));
    let approver = match actor {
        Actor::Local(_) if approval.needs_approver => {
            return forbidden("a rule of your organisation asks, and you cannot approve that yourself; ask IT");
        }
        Actor::Approver(approver) if !approval.self_approval => approver,
        Actor::Local(_) | Actor::Approver(_) => return Ok(()),
    };
    match identify(approver, approval) {
        Asker::Another => Ok(()),
        Asker::Same => forbidden("you cannot approve your own request; ask another approver"),
        Asker::Unclear => forbidden(
            "this may be your own request: its names do not show that someone else asked. Ask another approver, or \
             have your credential made with `acs key new --approver --principal NAME`, the name in your own requests",
        ),
    }
}

/// Changes an approval under its locks, and records that in the session that opened it.
fn answer(
    store: &Store,
    id: &str,
    actor: &Actor,
    change: impl FnOnce(&mut Tx<'_>, &mut Approval, Timestamp) -> Result<(), OperatorError>,
) -> Result<Approval, OperatorError> {
    store.write(|tx| {
        let opener = find(tx.approval(id)?, id)?.session_id;
        let mut session = record::lock_session_or_own(tx, &opener)?;
        let mut approval = find(tx.lock_approval(id)?, id)?;
        let now = acs_config::now();
        change(tx, &mut approval, now)?;
        approval.approver = Some(actor.name());
        approval.credential = match actor {
            Actor::Approver(approver) => Some(approver.id.clone()),
            Actor::Local(_) => None,
        };
        tx.sync_to_disk();
        tx.save_approval(&approval)?;
        let copy = approval.clone();
        let outcome = if copy.state == ApprovalState::Denied { ApprovalState::Denied } else { ApprovalState::Granted };
        let mut receipt = Receipt {
            approval: Some(copy.id),
            outcome: Some(outcome.as_str().into()),
            approver: copy.approver,
            principal: Some(copy.principal),
            tool: Some(copy.tool),
            summary: Some(copy.summary),
            rule: copy.rule,
            reason: Some(copy.reason),
            action_hash: Some(copy.action_hash),
            policy_hash: Some(copy.policy_hash),
            effect: copy.effect,
            until: copy.waived_until,
            ..record::receipt(Kind::Approval, now)
        };
        record::append(tx, &mut session, &mut receipt)?;
        Ok(approval)
    })
}

fn find(approval: Option<Approval>, id: &str) -> Result<Approval, OperatorError> {
    approval.ok_or_else(|| OperatorError::NotFound(format!("there is no approval {id:?}; `acs approvals` lists them")))
}

fn closed(approval: &Approval, state: ApprovalState) -> OperatorError {
    let id = &approval.id;
    OperatorError::Conflict(match state {
        ApprovalState::Expired => format!("{id} has expired; retry the call to open a new approval"),
        ApprovalState::Denied => format!("{id} was denied, and that holds until {}", approval.expires),
        ApprovalState::Spent | ApprovalState::RanAfterAsk => format!("{id} is used up: its call has run"),
        ApprovalState::Open | ApprovalState::Granted => format!("{id} is already {}; retry the call", state.as_str()),
    })
}
