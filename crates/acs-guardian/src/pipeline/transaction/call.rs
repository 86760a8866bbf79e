//! A tool call: from the policy's verdict, through approvals and effects, to the decision.

use std::mem;

use acs_core::wire::ReasonCode;
use acs_core::{Decision, mcp};
use acs_policy::{CallNames, Ruling, Verdict};

use super::approvals::granted;
use super::handover::Handover;
use super::past_call::{CallMark, FirstDelivery, PastCall};
use super::step_tx::StepTx;
use crate::approval::{Approval, ApprovalState};
use crate::effect::{EffectRecord, EffectState};
use crate::fleet::device::CompanyAnswer;
use crate::pipeline::evaluation::is_for_company;
use crate::pipeline::replay::request_mark;
use crate::store::StoreError;

/// The longest effect key. PostgreSQL cannot index a much longer one.
const MAX_KEY_BYTES: usize = 1024;

impl StepTx<'_, '_> {
    pub(super) fn gate_call(&mut self, mut verdict: Verdict, company: Option<CompanyAnswer>) -> Result<(), StoreError> {
        self.receipt.summary = self.draft.summary.take();
        self.receipt.cwd = self.draft.cwd.take();
        self.record_names(mem::take(&mut verdict.names));
        let earlier = self.earlier_delivery()?;
        let needs_settling = match verdict.ruling {
            Ruling::Allow | Ruling::Modify(_) => verdict.effect.is_some(),
            Ruling::Ask | Ruling::Approve => true,
            Ruling::Deny => false,
        };
        let handover = self.claim_handover()?;
        if self.step.is_on_enrolled_device() && is_for_company(&verdict) {
            // With no answer, a pause has begun since the call was looked at.
            let answer = company.unwrap_or_else(|| CompanyAnswer::unavailable("it was not asked; try again"));
            verdict = self.apply_company_answer(verdict, answer);
        } else if needs_settling {
            verdict = self.settle_call(verdict, earlier.as_ref(), handover.as_ref())?;
        } else if let Some(handover) = &handover {
            self.release_effect(handover)?;
        }
        self.conclude(verdict);
        if self.step.context.proxy.is_some() {
            self.result.policy_data.get_or_insert_default().insert(mcp::KNOWS_REPEATS.into(), true.into());
        }
        self.note_parts_in_use()?;
        self.remember_call(earlier)
    }

    fn record_names(&mut self, CallNames { programs, paths, hosts, unlisted, .. }: CallNames) {
        let unless_empty = |names: Vec<String>| (!names.is_empty()).then_some(names);
        self.receipt.programs = unless_empty(programs);
        self.receipt.paths = unless_empty(paths);
        self.receipt.hosts = unless_empty(hosts);
        self.receipt.unlisted = (unlisted > 0).then_some(unlisted);
    }

    /// The first delivery of this call, if the host has sent it before and no result has come since.
    fn earlier_delivery(&mut self) -> Result<Option<FirstDelivery>, StoreError> {
        let Some(call_mark) = &self.draft.call_mark else { return Ok(None) };
        let Some(request_id) = self.tx.mark(&self.session, call_mark)? else { return Ok(None) };
        Ok(self.first_delivery(&request_id)?.filter(|first| !first.call.has_result))
    }

    /// Notes the decided call in its session. A second delivery that was decided like the first counts only once.
    fn remember_call(&mut self, earlier: Option<FirstDelivery>) -> Result<(), StoreError> {
        let request_id = request_mark(self.step.envelope().request_id());
        let mut call = PastCall {
            decision: self.result.decision,
            at: self.now,
            action_hash: self.receipt.action_hash.clone(),
            approval: self.receipt.approval.clone(),
            effect: None,
            has_result: false,
            is_unprompted: self.result.decision == Decision::Ask && self.step.context.prompts == Some(false),
            handover: None,
            forwarded: None,
        };
        if call.was_let_through() {
            call.effect.clone_from(&self.receipt.effect);
            call.forwarded.clone_from(&self.receipt.forwarded);
        }
        if let Some(first) = earlier
            && first.request_id != request_id
            && first.call.was_decided_like(&call)
        {
            self.receipt.repeat_of = Some(first.request_id.clone());
            return self.set_call_mark(&request_id, &CallMark::RepeatOf(first.request_id));
        }
        if call.was_let_through() {
            self.session.state.tool_calls += 1;
        }
        if call.decision == Decision::Ask && self.step.context.prompts == Some(true) {
            self.open_prompt(&request_id);
        }
        call.handover = self.offer_handover(&call, &request_id)?;
        if let Some(call_mark) = &self.draft.call_mark {
            self.tx.set_mark(&self.session, call_mark, &request_id)?;
        }
        // An unsigned client may use a request id twice. If the first call under it holds an effect, its mark
        // stays, or its result could not settle that effect.
        if !self.step.caller.is_signed()
            && let Some(first) = self.first_delivery(&request_id)?
            && first.call.effect.is_some()
            && !first.call.has_result
        {
            return Ok(());
        }
        self.set_call_mark(&request_id, &CallMark::Call(call))
    }

    /// The final verdict on a call that needs a person, a reservation or both.
    fn settle_call(
        &mut self,
        mut verdict: Verdict,
        earlier: Option<&FirstDelivery>,
        handover: Option<&Handover>,
    ) -> Result<Verdict, StoreError> {
        let action_hash = self.step.action().hash(self.step.principal_id(), &self.step.settings.environment);
        self.receipt.action_hash = Some(action_hash.clone());
        if verdict.effect.as_ref().is_some_and(|effect| effect.key.len() > MAX_KEY_BYTES || effect.key.contains('\0')) {
            let reason = format!("The effect's key is over {MAX_KEY_BYTES} bytes or holds a NUL.");
            return Ok(self.deny(verdict, &[ReasonCode::EffectKeyInvalid], reason));
        }
        if let Some(handover) = handover {
            verdict = self.apply_hooks_approval(verdict, handover)?;
        }
        // The lock on the action comes before the one on the effect.
        let approvals = if verdict.ruling.stops() { self.lock_approvals(&action_hash)? } else { Vec::new() };
        let in_state = |state| approvals.iter().find(|approval| approval.state == state).cloned();
        handover.map_or(Ok(()), |handover| self.release_effect(handover))?;
        let attempt = match &mut verdict.effect {
            Some(effect) => self.lock_effect(effect)?,
            None => None,
        };

        if let Some(first) = earlier
            && self.still_holds(first, attempt.as_ref())
        {
            self.receipt.approval.clone_from(&first.call.approval);
            return Ok(granted(verdict));
        }
        // No one is asked about an effect that cannot happen.
        if let (Some(attempt), Some(effect)) = (&attempt, &verdict.effect)
            && let Some(refusal) = attempt.refusal(effect.max_attempts, self.now)
        {
            self.receipt.outcome = Some(attempt.state_at(self.now).as_str().into());
            return Ok(self.deny(verdict, refusal.codes(), refusal.explain(&attempt.key)));
        }
        if let Some(Approval { id, approver, expires, .. }) = in_state(ApprovalState::Denied) {
            let rule = verdict.rule.as_ref().map_or("policy", |rule| &rule.rule_id);
            let minutes = expires.since(self.now).as_secs().div_ceil(60);
            let reason = format!(
                "acs rule {rule}: A person refused this call ({id}), and it stays denied for {minutes} more minute(s). \
                 Do not work around this."
            );
            self.receipt.approval = Some(id);
            self.receipt.approver = approver;
            return Ok(self.deny(verdict, &[ReasonCode::ApprovalDenied], reason));
        }
        let verdict = self.apply_waivers_and_grant(verdict, &action_hash, in_state(ApprovalState::Granted))?;
        match (&verdict.ruling, &verdict.effect) {
            (Ruling::Ask | Ruling::Approve, _) => {
                self.ask(verdict, action_hash, in_state(ApprovalState::Open), in_state(ApprovalState::Granted))
            }
            (Ruling::Allow | Ruling::Modify(_), Some(effect)) => {
                self.reserve_effect(effect, attempt.as_ref())?;
                Ok(verdict)
            }
            (Ruling::Allow | Ruling::Modify(_) | Ruling::Deny, _) => Ok(verdict),
        }
    }

    /// Whether `first` was let through as this same action, and still holds the grant or the effect that it took.
    fn still_holds(&self, first: &FirstDelivery, attempt: Option<&EffectRecord>) -> bool {
        let FirstDelivery { request_id, call } = first;
        let is_running = |attempt: &EffectRecord| {
            attempt.is_held_by(&self.session.id, request_id) && attempt.state_at(self.now) == EffectState::Executing
        };
        call.was_let_through()
            && call.action_hash == self.receipt.action_hash
            && call.effect == self.receipt.effect
            && self.now < call.at + self.step.settings.lease
            && (call.effect.is_none() || attempt.is_some_and(is_running))
    }

    fn deny(&mut self, verdict: Verdict, codes: &[ReasonCode], reason: String) -> Verdict {
        for code in codes {
            self.add_code(code);
        }
        Verdict { ruling: Ruling::Deny, reason, set_aside: None, ..verdict }
    }
}
