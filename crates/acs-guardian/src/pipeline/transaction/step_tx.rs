//! The answer and the receipt of an admitted step, while its transaction builds them.

use acs_core::chain::Entry;
use acs_core::receipt::{Kind, Late, Observed};
use acs_core::wire::ReasonCode;
use acs_core::wire::{PolicyReference, StepResult};
use acs_core::{Decision, FailureClass, Receipt, Timestamp, Ungated, canonical, ids, json};
use acs_policy::{Finding, RuleRef, Ruling, Verdict};

use super::draft::Draft;
use crate::pipeline::incoming::Incoming;
use crate::pipeline::refusal::Refusal;
use crate::settings::millis;
use crate::store::{Session, StoreError, Tx};
use crate::{masked, record};

const MAX_REASON_CHARS: usize = 4000;
/// The most rules that one answer names.
const MAX_RULES: usize = 64;

/// A step inside its transaction, with its session locked.
pub(super) struct StepTx<'a, 't> {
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
pub(in crate::pipeline) struct Recorded {
    pub(in crate::pipeline) result: StepResult,
    pub(in crate::pipeline) receipt: Receipt,
    /// The chain's new entries: one for each ungated window, and then the step's own.
    pub(in crate::pipeline) entries: Vec<Entry>,
}

impl<'a, 't> StepTx<'a, 't> {
    pub(super) fn begin(step: &'a Incoming, tx: &'a mut Tx<'t>, session: Session, mut draft: Draft) -> Self {
        let request_id = step.envelope().request_id();
        let now = acs_config::now();
        let is_first = session.state.seq == 0;
        let mut receipt = Receipt {
            method: Some(step.method_name()),
            request_id: Some(request_id.into()),
            agent_id: Some(draft.agent_id.clone()),
            principal: step.principal.as_ref().ok().map(|principal| principal.id.clone()),
            continues: if is_first { session.state.continues.clone() } else { None },
            tool: draft.tool.take(),
            project: draft.project.take(),
            ..record::receipt(Kind::Step, now)
        };
        receipt.groups =
            step.principal.as_ref().ok().map(|principal| principal.groups.clone()).filter(|all| !all.is_empty());
        receipt.device = step.host_id.as_deref().map(str::to_owned);
        if let Some(device) = &step.device {
            device.name_in(&mut receipt);
            receipt.version = Some(env!("CARGO_PKG_VERSION").to_owned());
        }
        let result = StepResult::deciding(request_id, Decision::Allow);
        Self { step, tx, session, draft, now, receipt, result, entries: Vec::new() }
    }

    /// Adds a note or an alert to the receipt's `findings`.
    pub(super) fn note(&mut self, finding: impl ToString) {
        self.receipt.findings.get_or_insert_default().push(finding.to_string());
    }

    /// Adds a [`ReasonCode`] or a rule's id to the answer, whose schema allows no repeats.
    pub(super) fn add_code(&mut self, code: impl ToString) {
        let code = code.to_string();
        let codes = self.result.reason_codes.get_or_insert_default();
        if !codes.contains(&code) {
            codes.push(code);
        }
    }

    /// Notes the findings that are lifted already, which is the work of observe mode or a pause.
    pub(super) fn record_observed(&mut self, verdict: &Verdict) {
        let mut observed = Vec::new();
        for finding in verdict.findings.iter().filter(|finding| finding.is_lifted) {
            let Some(rule) = &finding.rule else { continue };
            let stop = Observed::new(masked::line(&rule.rule_id), decision(&finding.ruling));
            if observed.len() < MAX_RULES && !observed.contains(&stop) {
                observed.push(stop);
            }
        }
        self.receipt.observed = (!observed.is_empty()).then_some(observed);
    }

    /// Puts a verdict into the answer and the receipt, in a form that is legal for the method.
    pub(super) fn conclude(&mut self, verdict: Verdict) {
        let wanted = decision(&verdict.ruling);
        let options = [wanted, Decision::Deny, Decision::Allow];
        let sent = options.into_iter().find(|&option| self.step.method.permits(option)).unwrap_or(Decision::Deny);
        self.result.decision = sent;

        let strictest = verdict.rule.as_ref().map_or_else(PolicyReference::new, reference);
        if let Some(code) = &verdict.code {
            self.add_code(masked::line(code));
        } else if let Some(rule_id) = &strictest.rule_id {
            self.add_code(rule_id);
        }
        if sent != wanted {
            self.add_code(ReasonCode::DispositionNotPermitted);
        } else if let Ruling::Modify(changes) = verdict.ruling {
            self.result.modifications = Some(changes);
        }
        self.result.reasoning = match non_empty(masked::cut(&verdict.reason, MAX_REASON_CHARS)) {
            None if sent != Decision::Allow => Some(format!("The policy answered {wanted}.")),
            reason => reason,
        };
        self.receipt.rule.clone_from(&strictest.rule_id);
        self.receipt.policy_id.clone_from(&strictest.policy_id);
        self.receipt.would_be = verdict.set_aside.as_ref().map(decision);
        self.record_other_rules(&verdict.findings);
        self.name_rules(strictest, &verdict.findings);
    }

    fn record_other_rules(&mut self, findings: &[Finding]) {
        let mut others = Vec::new();
        for rule in findings.iter().filter(|finding| !finding.is_lifted).filter_map(|finding| finding.rule.as_ref()) {
            let id = masked::line(&rule.rule_id);
            if others.len() < MAX_RULES && self.receipt.rule.as_ref() != Some(&id) && !others.contains(&id) {
                others.push(id);
            }
        }
        self.receipt.other_rules = (!others.is_empty()).then_some(others);
    }

    /// Lists the strictest rule in the answer, and then those of the other findings.
    fn name_rules(&mut self, strictest: PolicyReference, findings: &[Finding]) {
        let mut references = Vec::new();
        if strictest.rule_id.is_some() {
            references.push(strictest);
        }
        for other in findings.iter().filter_map(|finding| finding.rule.as_ref()).map(reference) {
            if let Some(rule_id) = &other.rule_id
                && references.len() < MAX_RULES
                && !references.contains(&other)
            {
                self.add_code(rule_id);
                references.push(other);
            }
        }
        if !references.is_empty() {
            self.result.policy_references = Some(references);
        }
    }

    /// Chains each ungated window that the step reports. An unsigned client's word is not taken for one.
    pub(super) fn record_windows(&mut self) -> Result<(), StoreError> {
        if !self.step.caller.is_signed() {
            return Ok(());
        }
        for window in &self.step.windows {
            let session_id = window.session_id.as_deref().map(masked::line);
            let window = Ungated { cause: masked::line(&window.cause), session_id, ..window.clone() };
            let hash = canonical::hash(&json::to_value(&window));
            // A step whose answer was lost is sent again, with the same windows.
            if !self.tx.add_mark(&self.session, &format!("window {hash}"))? {
                continue;
            }
            let mut receipt = Receipt {
                principal: self.receipt.principal.clone(),
                unverified: self.receipt.unverified,
                groups: self.receipt.groups.clone(),
                device: self.receipt.device.clone(),
                version: self.receipt.version.clone(),
                agent_id: self.receipt.agent_id.clone(),
                continues: self.receipt.continues.take(),
                window: Some(window),
                ..record::receipt(Kind::UngatedWindow, self.now)
            };
            let entry = self.next_entry(&ids::named(&hash).to_string(), Kind::UngatedWindow.as_str(), &hash);
            self.tx.append(&mut self.session, Some(&entry), &mut receipt)?;
            self.entries.push(entry);
        }
        Ok(())
    }

    /// A refused request is not chained, but the person who asks why finds its receipt in the log.
    pub(super) fn record_refusal(mut self, refusal: &Refusal) -> Result<(), StoreError> {
        if self.step.method.permits(Decision::Deny) {
            self.receipt.decision = Some(Decision::Deny);
        }
        self.receipt.reason = Some(refusal.to_string());
        self.receipt.reason_codes = Some(vec![refusal.name().into()]);
        record::append(self.tx, &mut self.session, &mut self.receipt)
    }

    /// Writes the step's chain entry, its receipt and its session.
    pub(super) fn finish(mut self) -> Result<Recorded, StoreError> {
        let caller = &self.step.caller;
        self.receipt.decision = Some(self.result.decision);
        self.receipt.reason.clone_from(&self.result.reasoning);
        self.receipt.reason_codes.clone_from(&self.result.reason_codes);
        self.receipt.provenance = self.draft.provenance.take();
        self.receipt.late = self.lateness();
        let entry = self.next_entry(caller.envelope().request_id(), caller.envelope().method(), caller.request_hash());
        self.tx.append(&mut self.session, Some(&entry), &mut self.receipt)?;
        self.entries.push(entry);
        self.tx.save_session(&self.session)?;
        self.result.chain_hash = self.session.state.chain_head;
        Ok(Recorded { result: self.result, receipt: self.receipt, entries: self.entries })
    }

    /// Set if the client has stopped waiting.
    fn lateness(&self) -> Option<Late> {
        let Incoming { arrival, settings, .. } = self.step;
        let elapsed = arrival.began.elapsed();
        if elapsed <= settings.timeout {
            return None;
        }
        Some(Late::new(
            FailureClass::Timeout,
            settings.posture,
            millis(settings.timeout),
            millis(elapsed),
            arrival.bytes as u64,
        ))
    }

    fn next_entry(&self, id: &str, step_type: &str, hash: &str) -> Entry {
        let head = self.session.state.chain_head.as_deref();
        Entry::after(head, id, step_type, hash, self.step.envelope().timestamp())
    }
}

/// The schema allows no empty id.
fn reference(rule: &RuleRef) -> PolicyReference {
    PolicyReference {
        policy_id: non_empty(rule.policy_id.clone()),
        rule_id: non_empty(masked::line(&rule.rule_id)),
        ..PolicyReference::new()
    }
}

fn non_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}

fn decision(ruling: &Ruling) -> Decision {
    match ruling {
        Ruling::Allow => Decision::Allow,
        Ruling::Modify(_) => Decision::Modify,
        Ruling::Ask => Decision::Ask,
        Ruling::Approve | Ruling::Deny => Decision::Deny,
    }
}
