//! An admitted step, decided and recorded in one transaction.

use std::mem;

use acs_core::chain::Entry;
use acs_core::receipt::{Kind, Late};
use acs_core::wire::{PolicyReference, StepResult};
use acs_core::{Decision, FailureClass, Method, Receipt, Timestamp, Ungated, canonical, ids, json};
use acs_policy::{Ruling, Verdict};
use serde_json::json;

use super::Refusal;
use super::draft::Draft;
use super::step::{Incoming, refusing};
use crate::settings::millis;
use crate::store::{Session, StoreError, Tx};
use crate::{masked, record};

const MAX_REASON_CHARS: usize = 4000;
/// The most rules that one answer names.
const MAX_RULES: usize = 64;

/// A step inside its transaction, with its session locked.
pub(super) struct Deciding<'a, 't> {
    pub(super) step: &'a Incoming,
    pub(super) tx: &'a mut Tx<'t>,
    pub(super) session: Session,
    pub(super) draft: Draft,
    pub(super) now: Timestamp,
    pub(super) receipt: Receipt,
    pub(super) result: StepResult,
    entries: Vec<Entry>,
}

/// A step that was committed.
pub(super) struct Recorded {
    pub(super) result: StepResult,
    pub(super) receipt: Receipt,
    pub(super) entries: Vec<Entry>,
}

impl<'a, 't> Deciding<'a, 't> {
    pub(super) fn begin(step: &'a Incoming, tx: &'a mut Tx<'t>, session: Session, mut draft: Draft) -> Self {
        let (envelope, now) = (step.envelope(), acs_config::now());
        let receipt = Receipt {
            method: Some(step.method.to_string()),
            request_id: Some(envelope.request_id().into()),
            agent_id: Some(mem::take(&mut draft.agent_id)),
            principal: step.principal.as_ref().ok().map(|principal| principal.id.clone()),
            continues: session.state.continues.clone().filter(|_| session.state.seq == 0),
            tool: draft.tool.take(),
            ..record::receipt(Kind::Step, now)
        };
        let result = StepResult::deciding(envelope.request_id(), Decision::Allow);
        Self { step, tx, session, draft, now, receipt, result, entries: Vec::new() }
    }

    pub(super) fn note(&mut self, finding: &str) {
        self.receipt.findings.get_or_insert_default().push(finding.into());
    }

    /// Asks the policy, with the session as it is now.
    fn consult(&self) -> Verdict {
        let facts = self.session.state.facts(self.now);
        self.step.consult(Some(&facts))
    }

    /// Adds a reason code, keeping the list free of repeats as the schema demands.
    pub(super) fn code(&mut self, code: &str) {
        let codes = self.result.reason_codes.get_or_insert_default();
        if !codes.iter().any(|known| known == code) {
            codes.push(code.into());
        }
    }

    /// A rejected request is not chained, but the person who asks why finds it in the log.
    pub(super) fn record_invalid(mut self, refusal: Refusal) -> Result<Refusal, StoreError> {
        self.receipt.decision = Some(Decision::Deny).filter(|&deny| self.step.method.permits(deny));
        (self.receipt.reason, self.receipt.reason_codes) =
            (Some(refusal.to_string()), Some(vec![refusal.name().into()]));
        self.tx.append(&mut self.session, None, &mut self.receipt)?;
        self.tx.save_session(&self.session).map(|()| refusal)
    }

    pub(super) fn record(mut self, early: Option<Verdict>) -> Result<Recorded, StoreError> {
        let (envelope, method) = (self.step.envelope(), self.step.method);
        if envelope.metadata()["session_state"]["chain_hash"]
            .as_str()
            .is_some_and(|seen| Some(seen) != self.session.state.chain_head.as_deref())
        {
            self.note("chain_mismatch");
        }
        self.record_windows()?;
        self.receipt.policy_hash = Some(mem::take(&mut self.draft.policy_hash));
        let mut verdict = early.unwrap_or_else(|| self.consult()).itemised();
        if verdict.standing().any(|finding| finding.is_pausable) && self.is_paused()? {
            verdict = verdict.lift(|finding| finding.is_pausable);
            self.note("paused");
        }
        if let Ruling::Modify(changes) = &verdict.ruling
            && let Err(fault) = changes.check()
        {
            verdict = refusing("modify_invalid", &format!("The policy's change cannot be sent: {fault}."));
        }
        if let Some(labels) = verdict.labels.take() {
            self.session.state.labels = Some(labels);
        }
        match method {
            Method::ToolCallRequest => self.gate_call(verdict)?,
            Method::ToolCallResult => self.gate_result(verdict)?,
            Method::SkillRegister | Method::SkillLoad => self.gate_skill(verdict)?,
            _ => self.conclude(verdict),
        }
        self.session.state.closed = method == Method::SessionEnd && self.step.caller.is_signed();
        self.commit()
    }

    /// Puts a verdict into the answer and the receipt, in a form that is legal for the method.
    pub(super) fn conclude(&mut self, verdict: Verdict) {
        let Verdict { ruling, rule, reason, code, set_aside, findings, .. } = verdict;
        let wanted = decision(&ruling);
        let legal =
            [wanted, Decision::Deny, Decision::Allow].into_iter().find(|&option| self.step.method.permits(option));
        self.result.decision = legal.unwrap_or(Decision::Deny);
        let rule_id = rule.as_ref().map(|rule| masked::line(&rule.rule_id)).filter(|id| !id.is_empty());
        if let Some(code) = code.map(|code| masked::line(&code)).or(rule_id.clone()) {
            self.code(&code);
        }
        if self.result.decision != wanted {
            self.code("disposition_not_permitted");
        } else if let Ruling::Modify(changes) = ruling {
            self.result.modifications = Some(changes);
        }
        self.result.reasoning = match masked::cut(&reason, MAX_REASON_CHARS) {
            reason if !reason.is_empty() => Some(reason),
            _ => (self.result.decision != Decision::Allow).then(|| format!("The policy answered {wanted}.")),
        };
        let policy_id = rule.map(|rule| rule.policy_id).filter(|id| !id.is_empty());
        let mut references = Vec::new();
        references.extend(rule_id.clone().map(|rule_id| reference(policy_id.clone(), rule_id)));
        for other in findings.into_iter().filter_map(|finding| finding.rule) {
            let other = reference(Some(other.policy_id).filter(|id| !id.is_empty()), masked::line(&other.rule_id));
            if references.len() < MAX_RULES && !references.contains(&other) {
                other.rule_id.iter().filter(|id| !id.is_empty()).for_each(|id| self.code(id));
                references.push(other);
            }
        }
        self.result.policy_references = (!references.is_empty()).then_some(references);
        (self.receipt.rule, self.receipt.policy_id) = (rule_id, policy_id);
        self.receipt.would_be = set_aside.as_ref().map(decision);
    }

    /// A skill loads only as it was registered and allowed in this session.
    fn gate_skill(&mut self, mut verdict: Verdict) -> Result<(), StoreError> {
        let (payload, is_load) = (self.step.envelope().payload(), self.step.method == Method::SkillLoad);
        let digest = if is_load { &payload["digest"] } else { &payload["definition"]["digest"] };
        let mark =
            format!("skill {}", canonical::hash(&json!([payload["skill_id"], digest["algorithm"], digest["value"]])));
        self.receipt.summary = payload["skill_id"].as_str().map(masked::line);
        if !verdict.ruling.stops() && !is_load {
            self.tx.set_mark(&self.session, &mark, "")?;
        } else if !verdict.ruling.stops() && self.tx.mark(&self.session, &mark)?.is_none() {
            verdict =
                refusing("skill_not_registered", "This skill was not registered with this digest in this session.");
        }
        self.conclude(verdict);
        Ok(())
    }

    fn is_paused(&mut self) -> Result<bool, StoreError> {
        let guardian = &self.step.guardian;
        Ok(guardian.settings.local && self.tx.paused_until(self.now)?.is_some() && guardian.policy.relief().pause)
    }

    fn record_windows(&mut self) -> Result<(), StoreError> {
        for window in self.step.windows.iter().filter(|_| self.step.caller.is_signed()) {
            let session_id = window.session_id.as_deref().map(masked::line);
            let window = Ungated { cause: masked::line(&window.cause), session_id, ..window.clone() };
            let hash = canonical::hash(&json::to_value(&window));
            // A step whose answer was lost is sent again, with the same windows.
            if !self.tx.first_sight(&self.session, &format!("window {hash}"))? {
                continue;
            }
            let mut receipt = Receipt {
                principal: self.receipt.principal.clone(),
                agent_id: self.receipt.agent_id.clone(),
                continues: self.receipt.continues.take(),
                window: Some(window),
                ..record::receipt(Kind::UngatedWindow, self.now)
            };
            self.append(&mut receipt, &ids::named(&hash).to_string(), Kind::UngatedWindow.as_str(), &hash)?;
        }
        Ok(())
    }

    fn commit(mut self) -> Result<Recorded, StoreError> {
        let Incoming { guardian, arrival, caller, method, .. } = self.step;
        let envelope = caller.envelope();
        let mut receipt = Receipt {
            decision: Some(self.result.decision),
            reason: self.result.reasoning.clone(),
            reason_codes: self.result.reason_codes.clone(),
            provenance: self.draft.provenance.take(),
            ..mem::replace(&mut self.receipt, record::receipt(Kind::Step, self.now))
        };
        let (elapsed, timeout) = (arrival.began.elapsed(), guardian.settings.timeout);
        if elapsed > timeout {
            let (class, posture, size) = (FailureClass::Timeout, guardian.settings.posture, arrival.bytes as u64);
            receipt.late = Some(Late::new(class, posture, millis(timeout), millis(elapsed), size));
        }
        self.append(&mut receipt, envelope.request_id(), method.as_str(), caller.request_hash())?;
        self.tx.save_session(&self.session)?;
        self.result.chain_hash = self.session.state.chain_head;
        Ok(Recorded { result: self.result, receipt, entries: self.entries })
    }

    fn append(&mut self, receipt: &mut Receipt, id: &str, step_type: &str, hash: &str) -> Result<(), StoreError> {
        let head = self.session.state.chain_head.as_deref();
        let entry = Entry::after(head, id, step_type, hash, self.step.envelope().timestamp());
        self.tx.append(&mut self.session, Some(&entry), receipt)?;
        self.entries.push(entry);
        Ok(())
    }
}

fn reference(policy_id: Option<String>, rule_id: String) -> PolicyReference {
    PolicyReference { policy_id, rule_id: Some(rule_id), ..PolicyReference::new() }
}

pub(super) fn decision(ruling: &Ruling) -> Decision {
    match ruling {
        Ruling::Allow => Decision::Allow,
        Ruling::Modify(_) => Decision::Modify,
        Ruling::Ask => Decision::Ask,
        Ruling::Approve | Ruling::Deny => Decision::Deny,
    }
}
