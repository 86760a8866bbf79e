//! A tool's result: it closes what its own request opened, once.

use acs_core::receipt::Alert;
use acs_core::steps::ExitStatus;
use acs_core::{Decision, json, marker};
use acs_policy::Verdict;

use super::call::{Call, Remembered};
use super::deciding::Deciding;
use crate::approval::ApprovalState;
use crate::store::StoreError;

impl Deciding<'_, '_> {
    pub(super) fn gate_result(&mut self, verdict: Verdict) -> Result<(), StoreError> {
        self.close_call()?;
        self.conclude(verdict);
        if self.step.context.unchangeable && self.result.decision != Decision::Allow {
            let changes = json::to_value(&self.result.modifications).to_string();
            let held_secret = changes.contains(marker::START);
            let alert = if held_secret { Alert::SecretNotRedacted } else { Alert::ResultNotWithheld };
            self.note(alert.as_str());
            if held_secret {
                // The policy's own reason says that it was replaced.
                self.result.reasoning = Some(alert.explain().into());
            }
        }
        Ok(())
    }

    fn close_call(&mut self) -> Result<(), StoreError> {
        let payload = self.step.envelope().payload();
        let status = payload["exit_status"].as_str().and_then(ExitStatus::parse).unwrap_or(ExitStatus::Failure);
        let named = payload["request_id_ref"].as_str();
        (self.receipt.exit_status, self.receipt.request_id_ref) = (Some(status), named.map(String::from));
        if self.step.context.outcome_unknown {
            self.receipt.exit_status = None;
        }
        let Some((id, mut call)) = named.map(|id| self.recall(id)).transpose()?.flatten() else {
            self.note("request_id_ref_unresolved");
            return Ok(());
        };
        if call.over {
            self.note("result_repeated");
            return Ok(());
        }
        match call.decision {
            _ if status == ExitStatus::Blocked => {}
            Decision::Ask => self.ran_after_ask(&call)?,
            Decision::Deny | Decision::Defer => self.note(Alert::RanAfterDeny.as_str()),
            Decision::Allow | Decision::Modify => {}
        }
        if self.step.context.background {
            // It has not finished, so its effect stays reserved until the lease lapses.
            self.note("background");
        } else if let Some(key) = &call.effect {
            // After a timeout, too, no one knows whether it happened.
            let status = if self.step.context.outcome_unknown { ExitStatus::Timeout } else { status };
            self.settle(key, &id, status)?;
        }
        call.over = true;
        self.remember(&id, &Remembered::Call(call))
    }

    fn ran_after_ask(&mut self, call: &Call) -> Result<(), StoreError> {
        self.session.state.tool_calls += 1;
        self.receipt.approval.clone_from(&call.approval);
        self.receipt.outcome = Some(ApprovalState::RanAfterAsk.as_str().into());
        let Some(mut approval) = call.approval.as_ref().map(|id| self.tx.lock_approval(id)).transpose()?.flatten()
        else {
            return Ok(());
        };
        approval.state = match approval.state {
            ApprovalState::Open => ApprovalState::RanAfterAsk,
            // The action has had its one run.
            ApprovalState::Granted => ApprovalState::Spent,
            ApprovalState::Denied | ApprovalState::Spent | ApprovalState::RanAfterAsk | ApprovalState::Expired => {
                return Ok(());
            }
        };
        self.tx.save_approval(&approval)
    }

    fn settle(&mut self, key: &str, request_id: &str, status: ExitStatus) -> Result<(), StoreError> {
        self.receipt.effect = Some(key.into());
        let Some(mut effect) =
            self.tx.lock_effect(key)?.filter(|effect| effect.is_held_by(&self.session.id, request_id))
        else {
            self.note("effect_superseded");
            return Ok(());
        };
        if effect.settle(status, self.now) {
            self.tx.save_effect(&effect)?;
        }
        self.receipt.outcome = Some(effect.state.as_str().into());
        Ok(())
    }
}
