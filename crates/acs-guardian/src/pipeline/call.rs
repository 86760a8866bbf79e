//! A tool call: from the policy's verdict, through approvals and effects, to the decision.

use std::mem;

use acs_core::{Decision, Timestamp, canonical};
use acs_policy::{Effect, Ruling, Verdict, secrets};
use serde::{Deserialize, Serialize};

use super::deciding::Deciding;
use super::step::request_mark;
use crate::action::Action;
use crate::approval::{Approval, ApprovalState};
use crate::effect::{EffectRecord, EffectState};
use crate::store::StoreError;

/// The longest effect key. PostgreSQL cannot index a much longer one.
const MAX_KEY_BYTES: usize = 1024;

/// What a session remembers of a call, in the mark of its request.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Remembered {
    Call(Call),
    /// Another delivery of the call with this request id.
    RepeatOf(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) decision: Decision,
    pub(super) at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) action_hash: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) approval: Option<String>,
    /// The key that it reserved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) effect: Option<String>,
    /// Its result has arrived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) over: bool,
}

impl Call {
    fn was_let_through(&self) -> bool {
        matches!(self.decision, Decision::Allow | Decision::Modify)
    }
}

impl<'a> Deciding<'a, '_> {
    pub(super) fn gate_call(&mut self, verdict: Verdict) -> Result<(), StoreError> {
        (self.receipt.summary, self.receipt.cwd) = (self.draft.summary.take(), self.draft.cwd.take());
        let call_mark = self.draft.call_mark.take();
        let first_id = call_mark.as_ref().map(|mark| self.tx.mark(&self.session, mark)).transpose()?.flatten();
        let earlier = first_id.map(|id| self.recall(&id)).transpose()?.flatten().filter(|(_, call)| !call.over);

        let is_plain = verdict.ruling == Ruling::Deny || (!verdict.ruling.stops() && verdict.effect.is_none());
        let verdict = if is_plain { verdict } else { self.bind(verdict, earlier.as_ref())? };
        self.conclude(verdict);

        let mut call = Call {
            decision: self.result.decision,
            at: self.now,
            action_hash: self.receipt.action_hash.clone(),
            approval: self.receipt.approval.clone(),
            effect: None,
            over: false,
        };
        call.effect = self.receipt.effect.clone().filter(|_| call.was_let_through());
        let own_mark = request_mark(self.step.envelope().request_id());
        let is_same = |first: &Call| {
            (first.decision, &first.approval, &first.effect) == (call.decision, &call.approval, &call.effect)
        };
        let remembered = match earlier.filter(|(id, first)| is_same(first) && *id != own_mark) {
            Some((id, _)) => {
                self.receipt.repeat_of = Some(id.clone());
                Remembered::RepeatOf(id)
            }
            None => {
                self.session.state.tool_calls += u64::from(call.was_let_through());
                call_mark.map(|mark| self.tx.set_mark(&self.session, &mark, &own_mark)).transpose()?;
                // An unsigned client may repeat an id. The refused repeat must not orphan the reservation.
                if self.recall_if_repeated(&own_mark)?.is_some_and(|first| first.effect.is_some() && !first.over) {
                    return Ok(());
                }
                Remembered::Call(call)
            }
        };
        self.remember(&own_mark, &remembered)
    }

    /// The call that `request_id` is a delivery of, with the id of its first delivery.
    pub(super) fn recall(&mut self, request_id: &str) -> Result<Option<(String, Call)>, StoreError> {
        let mut read = |id: &str| self.tx.mark(&self.session, id).map(|mark| serde_json::from_str(&mark?).ok());
        let id = request_mark(request_id);
        Ok(match read(&id)? {
            Some(Remembered::Call(call)) => Some((id, call)),
            Some(Remembered::RepeatOf(first)) => match read(&first)? {
                Some(Remembered::Call(call)) => Some((first, call)),
                Some(Remembered::RepeatOf(_)) | None => None,
            },
            None => None,
        })
    }

    pub(super) fn remember(&mut self, id: &str, call: &Remembered) -> Result<(), StoreError> {
        self.tx.set_mark(&self.session, id, &serde_json::to_string(call).expect("its keys are strings"))
    }

    fn recall_if_repeated(&mut self, id: &str) -> Result<Option<Call>, StoreError> {
        let may_repeat = !self.step.caller.is_signed();
        Ok(if may_repeat { self.recall(id)?.map(|(_, call)| call) } else { None })
    }

    pub(super) fn action(&self) -> Action<'a> {
        Action::new(acs_core::call::ToolCall::read(self.step.envelope().payload(), &self.step.context))
    }

    pub(super) fn principal(&self) -> &'a str {
        self.step.principal.as_ref().map_or("", |principal| &principal.id)
    }

    /// Settles a verdict that needs a person, a reservation or both.
    fn bind(&mut self, mut verdict: Verdict, earlier: Option<&(String, Call)>) -> Result<Verdict, StoreError> {
        let hash = self.action().hash(self.principal(), &self.step.guardian.settings.environment);
        self.receipt.action_hash = Some(hash.clone());
        if verdict.effect.as_ref().is_some_and(|effect| effect.key.len() > MAX_KEY_BYTES || effect.key.contains('\0')) {
            let reason = format!("The effect's key is over {MAX_KEY_BYTES} bytes or holds a NUL.");
            return Ok(self.refuse(verdict, &["effect_key_invalid"], reason));
        }
        // The lock on the action comes before the one on the effect.
        let mut approvals = if verdict.ruling.stops() { self.tx.lock_approvals(&hash, self.now)? } else { Vec::new() };
        approvals.retain(|approval| self.is_callers(approval));
        let in_state = |state| approvals.iter().find(|approval| approval.state == state).cloned();
        if let Some(effect) = &mut verdict.effect {
            effect.key = self.stored_key(&effect.key)?;
        }
        self.receipt.effect = verdict.effect.as_ref().map(|effect| effect.key.clone());
        let record = verdict.effect.as_ref().map(|effect| self.tx.lock_effect(&effect.key)).transpose()?.flatten();

        if let Some((_, first)) = earlier.filter(|(id, first)| self.still_stands(id, first, record.as_ref())) {
            self.receipt.approval.clone_from(&first.approval);
            return Ok(released(verdict));
        }
        // No one is asked about an effect that cannot happen.
        if let (Some(record), Some(effect)) = (&record, &verdict.effect)
            && let Some(refusal) = record.refusal(effect.max_attempts, self.now)
        {
            self.receipt.outcome = Some(record.state_at(self.now).as_str().into());
            return Ok(self.refuse(verdict, refusal.codes(), refusal.explain(&record.key)));
        }
        if let Some(denied) = in_state(ApprovalState::Denied) {
            let Approval { id, approver, expires, .. } = denied;
            let reason = format!(
                "A person refused this action ({id}), and it stays denied until {expires}. Do not work around this."
            );
            (self.receipt.approval, self.receipt.approver) = (Some(id), approver);
            return Ok(self.refuse(verdict, &["approval_denied"], reason));
        }
        let (mut verdict, waiver) = self.waived(verdict, &hash)?;
        let mut grant = in_state(ApprovalState::Granted);
        if let Some(outdated) = grant.take_if(|grant| !self.is_covered_by(grant, &verdict)) {
            self.tx.save_approval(&Approval { expires: self.now, ..outdated })?;
        }
        if let Some(grant) = grant {
            self.spend(grant)?;
            verdict = released(verdict);
        } else if let Some(waiver) = waiver.filter(|_| !verdict.ruling.stops()) {
            self.receipt.approver = waiver.approver;
            self.receipt.approval = Some(waiver.id);
            self.note("waived");
        }
        match (&verdict.ruling, &verdict.effect) {
            (Ruling::Ask | Ruling::Approve, _) => self.ask(verdict, hash, in_state(ApprovalState::Open)),
            (Ruling::Allow | Ruling::Modify(_), Some(effect)) => {
                self.reserve(effect, record.as_ref()).map(|()| verdict)
            }
            (Ruling::Allow | Ruling::Modify(_) | Ruling::Deny, _) => Ok(verdict),
        }
    }

    /// The key itself, or its hash if it holds a secret. What counts as one can change with a release,
    /// so a form that is already stored wins.
    fn stored_key(&mut self, key: &str) -> Result<String, StoreError> {
        let hashed = format!("sha256:{}", canonical::hash_bytes(key.as_bytes()));
        let is_hashed = if secrets::redact(key) == key {
            self.tx.effect(&hashed)?.is_some()
        } else {
            self.tx.effect(key)?.is_none()
        };
        Ok(if is_hashed { hashed } else { key.into() })
    }

    /// Whether this is another delivery of a call that was let through and still holds what it took.
    fn still_stands(&self, id: &str, first: &Call, effect: Option<&EffectRecord>) -> bool {
        let holds = |effect: &EffectRecord| {
            effect.is_held_by(&self.session.id, id) && effect.state_at(self.now) == EffectState::Executing
        };
        first.was_let_through()
            && (&first.action_hash, &first.effect) == (&self.receipt.action_hash, &self.receipt.effect)
            && self.now < first.at + self.step.guardian.settings.lease
            && (first.effect.is_none() || effect.is_some_and(holds))
    }

    fn refuse(&mut self, verdict: Verdict, codes: &[&str], reason: String) -> Verdict {
        codes.iter().for_each(|code| self.code(code));
        Verdict { ruling: Ruling::Deny, reason, set_aside: None, ..verdict }
    }

    fn reserve(&mut self, effect: &Effect, earlier: Option<&EffectRecord>) -> Result<(), StoreError> {
        self.receipt.outcome = Some(EffectState::Executing.as_str().into());
        self.tx.save_effect(&EffectRecord {
            key: effect.key.clone(),
            state: EffectState::Executing,
            attempts: earlier.map_or(0, |record| record.attempts).saturating_add(1),
            session_id: self.session.id.clone(),
            request_id: request_mark(self.step.envelope().request_id()),
            principal: self.principal().into(),
            policy_hash: self.receipt.policy_hash.clone().unwrap_or_default(),
            lease_until: self.now + self.step.guardian.settings.lease,
            error_means_not_run: effect.error_means_not_run,
            resolved_by: None,
        })
    }
}

/// The verdict after a person has agreed.
fn released(mut verdict: Verdict) -> Verdict {
    if verdict.ruling.stops() {
        let granted = verdict.once_granted.take().map_or(Ruling::Allow, Ruling::Modify);
        verdict.set_aside = Some(mem::replace(&mut verdict.ruling, granted));
        verdict.reason = "A person approved this call.".into();
    }
    verdict
}
