//! What every answer to an approval shares: who may give it, its locks, its waiver and its receipt.

use acs_core::receipt::Kind;
use acs_core::{Receipt, Timestamp};

use super::asker::{Asker, identify};
use super::{Actor, OperatorError};
use crate::approval::waiver_scope;
use crate::store::Tx;
use crate::{Approval, ApprovalState, Store, masked, record};

/// Changes an approval under its locks, and records that as `outcome` in the session that opened it.
pub(super) fn answer(
    store: &Store,
    id: &str,
    actor: &Actor,
    outcome: &str,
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
            Actor::Holder(approver) => Some(approver.id.clone()),
            Actor::Local(_) => None,
        };
        tx.sync_to_disk();
        tx.save_approval(&approval)?;
        let copy = approval.clone();
        let mut receipt = Receipt {
            approval: Some(copy.id),
            outcome: Some(outcome.into()),
            approver: copy.approver,
            principal: Some(copy.principal),
            device: copy.device,
            tool: Some(copy.tool),
            summary: Some(copy.summary),
            rule: copy.rule,
            reason: Some(copy.reason),
            action_hash: Some(copy.action_hash),
            policy_hash: Some(copy.policy_hash),
            effect: copy.effect,
            until: copy.waived_until.filter(|_| !approval.is_endless()),
            project: Some(masked::line(&copy.project)),
            ..record::receipt(Kind::Approval, now)
        };
        record::append(tx, &mut session, &mut receipt)?;
        Ok(approval)
    })
}

pub(super) fn find(approval: Option<Approval>, id: &str) -> Result<Approval, OperatorError> {
    approval.ok_or_else(|| OperatorError::NotFound(format!("there is no approval {id:?}; `acs approvals` lists them")))
}

/// Two people must be two people, unless the rule says that one will do.
pub(super) fn check_may_approve(actor: &Actor, approval: &Approval) -> Result<(), OperatorError> {
    let forbidden = |why: &str| Err(OperatorError::Forbidden(why.into()));
    let approver = match actor {
        Actor::Local(_) if approval.needs_approver => {
            return forbidden("a rule of your organisation asks, and you cannot approve that yourself; ask IT");
        }
        Actor::Holder(approver) if !approval.self_approval => approver,
        Actor::Local(_) | Actor::Holder(_) => return Ok(()),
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

/// Lets the findings of `approval` pass on their targets, in its project.
pub(super) fn waive(tx: &mut Tx<'_>, approval: &mut Approval, until: Timestamp) -> Result<(), OperatorError> {
    if !approval.waivable {
        let id = &approval.id;
        return Err(OperatorError::Forbidden(format!(
            "the rules forbid approving for a while, or for good; `acs approve {id}` approves it once"
        )));
    }
    let scope = waiver_scope(&approval.principal, &approval.project, &approval.environment);
    approval.waived_until = Some(until);
    Ok(tx.set_waiver(&approval.id, &scope, until)?)
}

/// Ends the open questions, the grants and the waivers among the approvals that `is_meant` picks, and counts them.
pub(super) fn void_all(
    store: &Store,
    actor: &Actor,
    is_meant: impl Fn(&Approval) -> bool,
) -> Result<u64, OperatorError> {
    let mut count = 0;
    for meant in in_force(store, is_meant)? {
        answer(store, &meant.id, actor, "revoked", |tx, approval, now| {
            approval.void();
            if approval.state != ApprovalState::Denied {
                approval.expires = approval.expires.min(now);
            }
            Ok(tx.delete_waiver(&approval.id)?)
        })?;
        count += 1;
    }
    Ok(count)
}

/// What [`void_all`] would end.
pub(super) fn in_force(store: &Store, is_meant: impl Fn(&Approval) -> bool) -> Result<Vec<Approval>, OperatorError> {
    let mut approvals = store.read(|tx| tx.current_approvals(acs_config::now()))?;
    let is_live = |approval: &Approval| matches!(approval.state, ApprovalState::Open | ApprovalState::Granted);
    approvals.retain(|approval| is_meant(approval) && (is_live(approval) || approval.waived_until.is_some()));
    Ok(approvals)
}
