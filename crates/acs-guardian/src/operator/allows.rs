//! `acs allow`: a waiver that needs no open approval, and need not end.

use std::ops::ControlFlow;
use std::time::Duration;

use acs_core::call::ToolCall;
use acs_core::{Decision, Method, Receipt, Timestamp};
use acs_policy::Finding;
use serde::{Deserialize, Serialize};

use super::answer::{answer, check_may_approve, find, waive};
use super::approvals::check_may_take_back;
use super::{Actor, Operation, OperatorError};
use crate::action::Action;
use crate::approval::no_end;
use crate::keys::Role;
use crate::store::Tx;
use crate::{Approval, ApprovalState, AskedFinding, Query, Store, StoreError};

/// Finds the approval of the call that was stopped last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LastStop {}

/// Lets an approval's findings pass on the same targets, for its principal in its project, whatever its state.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allow {
    /// The approval.
    pub id: String,
    /// For how long. Without it, the waiver has no end.
    #[serde(default)]
    pub for_seconds: Option<u64>,
}

/// Ends a waiver, so that its calls ask again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveAllow {
    /// Its approval.
    pub id: String,
}

/// A waiver as it is listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Waiver {
    /// Its approval.
    pub id: String,
    /// Where it holds.
    pub project: String,
    /// Whose calls it covers.
    pub principal: String,
    /// The tool of the call that it was given for.
    pub tool: String,
    /// That call in a line.
    pub summary: String,
    /// What it lets pass.
    pub findings: Vec<AskedFinding>,
    /// Who gave it.
    pub approver: Option<String>,
    /// When it ends, if it does.
    pub until: Option<Timestamp>,
}

impl Operation for LastStop {
    const NAME: &'static str = "last-stop";
    const ROLE: Role = Role::Reader;
    type Output = Approval;

    fn perform(self, store: &Store, _: &Actor) -> Result<Approval, OperatorError> {
        store.read(|tx| {
            let stops = [last_call(tx, Decision::Ask)?, last_call(tx, Decision::Deny)?];
            let Some((_, stop)) = stops.into_iter().flatten().max_by_key(|(position, _)| *position) else {
                return Err(OperatorError::NotFound("no call has been stopped, so there is nothing to allow".into()));
            };
            // To go back to an earlier ask would allow a call that the person does not have in mind.
            let Some(id) = &stop.approval else { return Err(cannot_be_allowed(&stop)) };
            if stop.forwarded.is_some() {
                let message = format!(
                    "the last call that was stopped needs one of your company's approvers; send them the id {id}"
                );
                return Err(OperatorError::Forbidden(message));
            }
            let mut approval = find(tx.approval(id)?, id)?;
            approval.state = approval.state_at(acs_config::now());
            Ok(approval)
        })
    }
}

impl Operation for Allow {
    const NAME: &'static str = "allow";
    const ROLE: Role = Role::Approver;
    type Output = Approval;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Approval, OperatorError> {
        if self.for_seconds == Some(0) {
            return Err(OperatorError::Invalid("a waiver lasts at least one second".into()));
        }
        answer(store, &self.id, actor, "allowed", |tx, approval, now| {
            check_may_approve(actor, approval)?;
            if approval.state == ApprovalState::Denied && now < approval.expires {
                check_may_take_back(actor, approval)?;
            }
            approval.bring_back_to(now);
            close(approval, now);
            waive(tx, approval, self.for_seconds.map_or_else(no_end, |seconds| now + Duration::from_secs(seconds)))
        })
    }
}

impl Operation for RemoveAllow {
    const NAME: &'static str = "remove-allow";
    const ROLE: Role = Role::Approver;
    type Output = Approval;

    fn perform(self, store: &Store, actor: &Actor) -> Result<Approval, OperatorError> {
        answer(store, &self.id, actor, "removed", |tx, approval, now| {
            if approval.waived_until.is_none_or(|until| until <= now) {
                let message = format!("{} allows nothing; `acs allow --list` shows what does", approval.id);
                return Err(OperatorError::NotFound(message));
            }
            close(approval, now);
            approval.waived_until = None;
            Ok(tx.delete_waiver(&approval.id)?)
        })
    }
}

impl From<Approval> for Waiver {
    fn from(approval: Approval) -> Self {
        let until = approval.waived_until.filter(|_| !approval.is_endless());
        let Approval { id, project, principal, tool, summary, findings, approver, .. } = approval;
        Self { id, project, principal, tool, summary, findings, approver, until }
    }
}

/// The one of `waivers` that would lift `finding` if an agent made `call` now.
#[must_use]
pub fn waiver_of<'a>(waivers: &'a [Approval], call: ToolCall<'_>, finding: &Finding) -> Option<&'a Approval> {
    waivers.iter().find(|waiver| {
        let is_same_action = waiver.action_hash == Action::new(call).hash(&waiver.principal, &waiver.environment);
        call.context.project() == Some(&waiver.project)
            && waiver.waives_at(acs_config::now())
            && waiver.waives(finding, is_same_action)
    })
}

/// Ends its question, grant or refusal, so that its waiver alone decides.
fn close(approval: &mut Approval, now: Timestamp) {
    if !matches!(approval.state, ApprovalState::Spent | ApprovalState::RanAfterAsk) {
        approval.state = ApprovalState::Expired;
        approval.expires = approval.expires.min(now);
    }
}

/// The latest call that got `decision`, and its position.
fn last_call(tx: &mut Tx<'_>, decision: Decision) -> Result<Option<(i64, Receipt)>, StoreError> {
    let query =
        Query { decision: Some(decision), without_tests: true, latest: true, limit: Some(1), ..Query::default() };
    let mut found = None;
    tx.each_record(&query, |position, receipt| {
        // The approval of an uploaded ask is on its device.
        if !receipt.is_step(Method::ToolCallRequest) || receipt.uploaded.is_some() {
            return ControlFlow::Continue(());
        }
        found = Some((position, receipt));
        ControlFlow::Break(())
    })?;
    Ok(found)
}

fn cannot_be_allowed(stop: &Receipt) -> OperatorError {
    let call = stop.summary.as_deref().unwrap_or_default();
    let codes = stop.reason_codes.as_deref().unwrap_or_default().join(", ");
    let remedy = match stop.policy_id.as_deref() {
        Some("user" | "project") if stop.effect.is_none() => "Change that rule in its rules.toml",
        _ => "`acs log -n 1 --decision deny` says why",
    };
    OperatorError::Conflict(format!(
        "the last call that was stopped, `{call}`, was denied ({codes}), and `acs allow` lifts only what asks. \
         {remedy}. For an earlier call, name its approval: `acs log --decision ask` shows them"
    ))
}
