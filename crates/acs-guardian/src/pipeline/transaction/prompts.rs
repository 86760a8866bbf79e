//! Asks that a host shows as prompts. A host may report a plain No only by ending the turn, so a session remembers
//! which of its asks have had no result.

use acs_core::Method;
use acs_core::receipt::{DECLINED_PREFIX, INTERRUPTED_PREFIX};

use super::past_call::PastCall;
use super::step_tx::StepTx;
use crate::approval::{Approval, ApprovalState};
use crate::store::StoreError;

/// An older one is forgotten, and its approval simply expires.
const MAX_PROMPTS: usize = 16;

impl StepTx<'_, '_> {
    pub(super) fn open_prompt(&mut self, request_id: &str) {
        let prompts = &mut self.session.state.prompts;
        if prompts.len() >= MAX_PROMPTS {
            prompts.remove(0);
        }
        prompts.push(request_id.to_owned());
    }

    /// At a turn's end or start, no prompt of the turn before is still shown.
    pub(super) fn close_prompts(&mut self) -> Result<(), StoreError> {
        let prompts = std::mem::take(&mut self.session.state.prompts);
        let mut calls = Vec::new();
        for request_id in prompts {
            calls.extend(self.first_delivery(&request_id)?);
        }
        calls.iter().try_for_each(|first| self.withdraw_handover(&first.call))?;
        // A turn that ran to its end may have had no one there, as in a headless run. Its approvals still wait.
        if self.step.method == Method::TurnEnd && self.step.envelope().payload()["outcome"] != "interrupted" {
            return Ok(());
        }
        // Two sessions that lock the same actions must do so in one order.
        calls.sort_by(|one, other| one.call.action_hash.cmp(&other.call.action_hash));
        for first in calls {
            if self.step.context.outcome_unknown {
                self.note(format!("{INTERRUPTED_PREFIX}{}", first.request_id));
                let now = self.now;
                self.change_open_approval(&first.call, |approval| approval.expires = now)?;
            } else {
                self.decline(&first.request_id, &first.call)?;
            }
        }
        Ok(())
    }

    pub(super) fn decline(&mut self, request_id: &str, call: &PastCall) -> Result<(), StoreError> {
        self.note(format!("{DECLINED_PREFIX}{request_id}"));
        self.change_open_approval(call, |approval| approval.declined = true)
    }

    fn change_open_approval(&mut self, call: &PastCall, change: impl FnOnce(&mut Approval)) -> Result<(), StoreError> {
        let Some(id) = &call.approval else { return Ok(()) };
        let Some(mut approval) = self.tx.lock_approval(id)? else { return Ok(()) };
        if approval.state_at(self.now) != ApprovalState::Open {
            return Ok(());
        }
        change(&mut approval);
        self.tx.save_approval(&approval)
    }
}
