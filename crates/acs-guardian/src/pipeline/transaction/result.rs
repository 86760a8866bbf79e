//! A tool's result: it closes what its own request opened, once.

use acs_core::receipt::{Alert, Note};
use acs_core::steps::ExitStatus;
use acs_core::{Decision, json, marker};
use acs_policy::Verdict;

use super::past_call::{CallMark, FirstDelivery, PastCall};
use super::step_tx::StepTx;
use crate::approval::ApprovalState;
use crate::store::StoreError;

impl StepTx<'_, '_> {
    pub(super) fn gate_result(&mut self, verdict: Verdict) -> Result<(), StoreError> {
        self.close_call()?;
        self.conclude(verdict);
        if self.step.context.unchangeable && self.result.decision != Decision::Allow {
            let changes = json::to_value(&self.result.modifications).to_string();
            let held_secret = changes.contains(marker::START);
            let alert = if held_secret { Alert::SecretNotRedacted } else { Alert::ResultNotWithheld };
            self.note(alert);
            if held_secret {
                // The policy's own reason would claim that the secret was replaced.
                self.result.reasoning = Some(alert.explain().into());
            }
        }
        Ok(())
    }

    fn close_call(&mut self) -> Result<(), StoreError> {
        let payload = self.step.payload();
        let status = payload["exit_status"].as_str().and_then(ExitStatus::parse).unwrap_or(ExitStatus::Failure);
        let named = payload["request_id_ref"].as_str();
        self.receipt.request_id_ref = named.map(String::from);
        if !self.step.context.outcome_unknown {
            self.receipt.exit_status = Some(status);
        }
        let first = match named {
            Some(request_id) => self.first_delivery(request_id)?,
            None => None,
        };
        let Some(FirstDelivery { request_id, mut call }) = first else {
            // A proxy names no call in a result that is not yet the last.
            let is_interim = named.is_none() && self.step.context.background;
            self.note(if is_interim { Note::Background } else { Note::RequestIdRefUnresolved });
            return Ok(());
        };
        if call.has_result {
            self.note(Note::ResultRepeated);
            return Ok(());
        }
        self.withdraw_handover(&call)?;
        self.session.state.prompts.retain(|open| *open != request_id);
        let was_prompted = !call.is_unprompted && self.step.context.prompts != Some(false);
        match call.decision {
            Decision::Ask if status == ExitStatus::Blocked && was_prompted => self.decline(&request_id, &call)?,
            _ if status == ExitStatus::Blocked => {}
            Decision::Ask => self.ran_after_ask(&call)?,
            Decision::Deny | Decision::Defer => self.note(Alert::RanAfterDeny),
            Decision::Allow | Decision::Modify => {}
        }
        self.receipt.forwarded.clone_from(&call.forwarded);
        if self.step.context.background {
            // It has not finished, so its effect stays reserved until the lease lapses.
            self.note(Note::Background);
        } else if call.forwarded.is_some() {
            self.receipt.effect.clone_from(&call.effect);
        } else if let Some(key) = &call.effect {
            // After a timeout, too, no one knows whether it happened.
            let status = if self.step.context.outcome_unknown { ExitStatus::Timeout } else { status };
            self.settle_effect(key, &request_id, status)?;
        }
        call.has_result = true;
        self.set_call_mark(&request_id, &CallMark::Call(call))
    }

    fn ran_after_ask(&mut self, call: &PastCall) -> Result<(), StoreError> {
        self.session.state.tool_calls += 1;
        self.receipt.approval.clone_from(&call.approval);
        self.receipt.outcome = Some(ApprovalState::RanAfterAsk.as_str().into());
        let Some(id) = &call.approval else { return Ok(()) };
        let Some(mut approval) = self.tx.lock_approval(id)? else { return Ok(()) };
        approval.state = match approval.state {
            ApprovalState::Open | ApprovalState::Declined => ApprovalState::RanAfterAsk,
            // The action has had its one run.
            ApprovalState::Granted => ApprovalState::Spent,
            ApprovalState::Denied | ApprovalState::Spent | ApprovalState::RanAfterAsk | ApprovalState::Expired => {
                return Ok(());
            }
        };
        approval.declined = false;
        self.tx.save_approval(&approval)
    }
}
