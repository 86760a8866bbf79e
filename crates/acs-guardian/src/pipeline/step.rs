//! One step, decided and recorded in one transaction.

use acs_core::chain::Entry;
use acs_core::receipt::{Kind, Late};
use acs_core::wire::{PolicyReference, Provenance, StepResult};
use acs_core::{
    CallContext, Decision, Envelope, FailureClass, Method, Receipt, Response, Timestamp, Ungated, canonical, ids, json,
};
use acs_policy::{Principal, Ruling, SessionFacts, Step, Verdict};
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Arrival, Caller, Refusal, guarded};
use crate::guardian::Guardian;
use crate::identity::Nameless;
use crate::settings::millis;
use crate::store::{Loaded, Session, SessionState, StoreError, Tx};
use crate::{action, record};

/// The most ungated windows that one step may report.
const MAX_WINDOWS: usize = 1000;
const MAX_REASON_CHARS: usize = 4000;

/// What is known of a step before the store is asked.
pub(super) struct Incoming<'a> {
    pub(super) guardian: &'a Guardian,
    pub(super) caller: &'a Caller<'a>,
    pub(super) envelope: &'a Envelope,
    pub(super) method: Method,
    pub(super) context: CallContext,
    pub(super) principal: Result<Principal, Nameless>,
    arrival: &'a Arrival<'a>,
    windows: Vec<Ungated>,
}

/// A step inside its transaction, with its session locked.
pub(super) struct Deciding<'a, 't> {
    pub(super) step: &'a Incoming<'a>,
    pub(super) tx: &'a mut Tx<'t>,
    pub(super) session: Session,
    pub(super) now: Timestamp,
    pub(super) receipt: Receipt,
    pub(super) result: StepResult,
    entries: Vec<Entry>,
}

/// A step that was committed.
struct Recorded {
    result: StepResult,
    receipt: Receipt,
    entries: Vec<Entry>,
}

impl Guardian {
    pub(super) fn step(&self, caller: &Caller<'_>, method: Method, arrival: &Arrival<'_>) -> Result<Answer, Refusal> {
        let envelope = caller.envelope();
        let unreadable = |name: &str| Refusal::Envelope(format!("metadata.{name} has the wrong shape"));
        let windows = envelope.ungated().ok().filter(|windows| windows.len() <= MAX_WINDOWS);
        let step = Incoming {
            guardian: self,
            caller,
            envelope,
            method,
            context: envelope.context().map_err(|_| unreadable("x_context"))?,
            principal: self.identity.principal(caller.owner(), arrival.headers),
            arrival,
            windows: windows.ok_or_else(|| unreadable("x_ungated"))?,
        };
        let fault = self.validators.payload(method, envelope.payload()).err();
        // Most policies need nothing from the store, and then keep no other step waiting.
        let verdict = (fault.is_none() && !self.policy.reads_session()).then(|| step.consult(|_| {}));
        let outcome = self.store.write(|tx| step.decide(tx, fault, verdict));
        let Recorded { result, receipt, entries } = outcome.map_err(|error| {
            self.store_failed(&error);
            Refusal::Store
        })??;
        self.journal.entries(envelope.session_id(), &entries);
        self.report_policy_problem();
        Ok(Answer {
            findings: receipt.findings.unwrap_or_default(),
            ..Response::decision(envelope.id(), &result).into()
        })
    }
}

impl<'a> Incoming<'a> {
    /// Asks the policy, after `adjust` has added what the store knows.
    pub(super) fn consult<'s>(&'s self, adjust: impl FnOnce(&mut Step<'s>)) -> Verdict {
        let principal = match &self.principal {
            Ok(principal) => principal,
            Err(nameless) => return refusing(nameless.code(), nameless.explain()),
        };
        let mut step = Step::new(self.method, self.envelope.payload(), &self.context);
        step.request_id = self.envelope.request_id();
        step.principal = Some(principal);
        step.environment = &self.guardian.settings.environment;
        adjust(&mut step);
        let failed = || refusing("evaluation_failed", "The policy failed while deciding this step, so it is denied.");
        guarded(|| self.guardian.policy.decide(&step)).unwrap_or_else(failed)
    }

    /// The outer error rolls back. A refusal commits, so that the request's id stays used.
    fn decide(
        &self,
        tx: &mut Tx<'_>,
        fault: Option<String>,
        verdict: Option<Verdict>,
    ) -> Result<Result<Recorded, Refusal>, StoreError> {
        let session = match self.find_session(tx)? {
            Ok(session) => session,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let replay = replayed(tx, &session, self.envelope)?;
        // Upstream's unsigned clients derive ids from the call, and so repeat them.
        let is_tolerated = matches!(self.caller, Caller::Unsigned(_));
        if let Some(refusal) = replay.clone().filter(|_| !is_tolerated).or_else(|| self.outside_terms(&session.state)) {
            return Ok(Err(refusal));
        }
        let promised = || self.guardian.validators.payload_with_provenance(self.method, self.envelope.payload()).err();
        let fault = fault.or_else(|| session.state.provenance.then(promised).flatten());
        let mut deciding = Deciding::begin(self, tx, session);
        if replay.is_some() {
            deciding.note("request_id_duplicate");
        }
        match fault {
            Some(fault) => deciding.record_invalid(Refusal::Payload(fault)).map(Err),
            None => deciding.record(verdict).map(Ok),
        }
    }

    fn find_session(&self, tx: &mut Tx<'_>) -> Result<Result<Session, Refusal>, StoreError> {
        let mut id = self.envelope.session_id().to_lowercase();
        let key_id = self.caller.key_id();
        if key_id.is_none() {
            if !matches!(tx.session(&id)?, Loaded::Absent) {
                return Ok(Err(Refusal::KeyNotBound));
            }
            // Under a name of its own, it cannot take the place of a signed session that comes later.
            id.push_str(record::UNSIGNED_SUFFIX);
        }
        Ok(match tx.lock_session(&id)? {
            Loaded::Found(session) if session.state.key_id.as_deref() == key_id => Ok(*session),
            Loaded::Found(_) => Err(Refusal::KeyNotBound),
            Loaded::Absent if key_id.is_none() => {
                Ok(tx.new_session(&id, SessionState { began: acs_config::now(), ..SessionState::default() })?)
            }
            // An altered session stays as it is, for `acs verify`, and the client opens a new one.
            Loaded::Absent | Loaded::Altered => Err(Refusal::NoSession),
        })
    }

    fn outside_terms(&self, state: &SessionState) -> Option<Refusal> {
        if state.unnegotiated.contains(&self.method) {
            Some(Refusal::NotNegotiated(self.method.to_string()))
        } else if !self.envelope.params()["acs_version"].as_str().is_some_and(acs_core::speaks) {
            Some(Refusal::Version)
        } else {
            state.closed.then_some(Refusal::Closed)
        }
    }
}

impl<'a, 't> Deciding<'a, 't> {
    fn begin(step: &'a Incoming<'a>, tx: &'a mut Tx<'t>, session: Session) -> Self {
        let (envelope, now) = (step.envelope, acs_config::now());
        let receipt = Receipt {
            method: Some(step.method.to_string()),
            request_id: Some(envelope.request_id().into()),
            agent_id: Some(action::brief(envelope.agent_id())),
            principal: step.principal.as_ref().ok().map(|principal| principal.id.clone()),
            continues: session.state.continues.clone().filter(|_| session.state.seq == 0),
            tool: envelope.payload()["tool"]["name"].as_str().map(action::brief),
            ..record::receipt(Kind::Step, now)
        };
        let result = StepResult::deciding(envelope.request_id(), Decision::Allow);
        Self { step, tx, session, now, receipt, result, entries: Vec::new() }
    }

    pub(super) fn note(&mut self, finding: &str) {
        self.receipt.findings.get_or_insert_default().push(finding.into());
    }

    /// Asks the policy again, with the session and with what people have allowed.
    pub(super) fn consult(&self, waived: &[String], paused: bool) -> Verdict {
        let state = &self.session.state;
        let facts = SessionFacts {
            labels: state.labels.clone(),
            tool_calls: state.tool_calls,
            elapsed: self.now.since(state.began),
        };
        self.step.consult(|step| (step.session, step.waived, step.paused) = (Some(&facts), waived, paused))
    }

    /// Adds a reason code, keeping the list free of repeats as the schema demands.
    pub(super) fn code(&mut self, code: &str) {
        let codes = self.result.reason_codes.get_or_insert_default();
        if !codes.iter().any(|known| known == code) {
            codes.push(code.into());
        }
    }

    /// A rejected request is not chained, but the person who asks why finds it in the log.
    fn record_invalid(mut self, refusal: Refusal) -> Result<Refusal, StoreError> {
        self.receipt.decision = Some(Decision::Deny).filter(|&deny| self.step.method.permits(deny));
        (self.receipt.reason, self.receipt.reason_codes) =
            (Some(refusal.to_string()), Some(vec![refusal.name().into()]));
        self.tx.append(&mut self.session, None, &mut self.receipt)?;
        self.tx.save_session(&self.session).map(|()| refusal)
    }

    fn record(mut self, early: Option<Verdict>) -> Result<Recorded, StoreError> {
        let (envelope, method) = (self.step.envelope, self.step.method);
        if envelope.metadata()["session_state"]["chain_hash"]
            .as_str()
            .is_some_and(|seen| Some(seen) != self.session.state.chain_head.as_deref())
        {
            self.note("chain_mismatch");
        }
        self.record_windows()?;
        self.receipt.policy_hash = Some(self.step.guardian.policy.hash().to_string());
        let mut verdict = early.unwrap_or_else(|| self.consult(&[], false));
        if verdict.ruling != Ruling::Allow && self.is_paused()? {
            verdict = self.consult(&[], true);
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
            Method::ToolCallResult => self.close_call().map(|()| self.conclude(verdict))?,
            Method::SkillRegister | Method::SkillLoad => self.gate_skill(verdict)?,
            _ => self.conclude(verdict),
        }
        self.session.state.closed = method == Method::SessionEnd && self.step.caller.key_id().is_some();
        self.commit()
    }

    /// Puts a verdict into the answer and the receipt, in a form that is legal for the method.
    pub(super) fn conclude(&mut self, verdict: Verdict) {
        let Verdict { ruling, rule, reason, code, set_aside, .. } = verdict;
        let wanted = decision(&ruling);
        let legal =
            [wanted, Decision::Deny, Decision::Allow].into_iter().find(|&option| self.step.method.permits(option));
        self.result.decision = legal.unwrap_or(Decision::Deny);
        let rule_id = rule.as_ref().map(|rule| action::brief(&rule.rule_id)).filter(|id| !id.is_empty());
        if let Some(code) = code.map(|code| action::brief(&code)).or(rule_id.clone()) {
            self.code(&code);
        }
        if self.result.decision != wanted {
            self.code("disposition_not_permitted");
        } else if let Ruling::Modify(changes) = ruling {
            self.result.modifications = Some(changes);
        }
        self.result.reasoning = match action::stored(&reason, MAX_REASON_CHARS) {
            reason if !reason.is_empty() => Some(reason),
            _ => (self.result.decision != Decision::Allow).then(|| format!("The policy answered {wanted}.")),
        };
        let policy_id = rule.map(|rule| rule.policy_id).filter(|id| !id.is_empty());
        let reference =
            PolicyReference { policy_id: policy_id.clone(), rule_id: rule_id.clone(), ..PolicyReference::new() };
        self.result.policy_references = rule_id.is_some().then(|| vec![reference]);
        (self.receipt.rule, self.receipt.policy_id) = (rule_id, policy_id);
        self.receipt.would_be = set_aside.as_ref().map(decision);
    }

    /// A skill loads only as it was registered and allowed in this session.
    fn gate_skill(&mut self, mut verdict: Verdict) -> Result<(), StoreError> {
        let (payload, is_load) = (self.step.envelope.payload(), self.step.method == Method::SkillLoad);
        let digest = if is_load { &payload["digest"] } else { &payload["definition"]["digest"] };
        let mark =
            format!("skill {}", canonical::hash(&json!([payload["skill_id"], digest["algorithm"], digest["value"]])));
        self.receipt.summary = payload["skill_id"].as_str().map(action::brief);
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
        let guardian = self.step.guardian;
        Ok(guardian.settings.local && self.tx.paused_until(self.now)?.is_some() && guardian.policy.relief().pause)
    }

    fn record_windows(&mut self) -> Result<(), StoreError> {
        for window in self.step.windows.iter().filter(|_| self.step.caller.key_id().is_some()) {
            let session_id = window.session_id.as_deref().map(action::brief);
            let window = Ungated { cause: action::brief(&window.cause), session_id, ..window.clone() };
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
            self.step.guardian.metrics.ungated_windows.add();
        }
        Ok(())
    }

    fn commit(mut self) -> Result<Recorded, StoreError> {
        let Incoming { guardian, envelope, arrival, caller, method, .. } = self.step;
        let mut receipt = Receipt {
            decision: Some(self.result.decision),
            reason: self.result.reasoning.clone(),
            reason_codes: self.result.reason_codes.clone(),
            provenance: stored_provenance(envelope),
            ..std::mem::replace(&mut self.receipt, record::receipt(Kind::Step, self.now))
        };
        let (elapsed, timeout) = (arrival.began.elapsed(), guardian.settings.timeout);
        if elapsed > timeout {
            let (class, posture, size) = (FailureClass::Timeout, guardian.settings.posture, arrival.body.len() as u64);
            receipt.late = Some(Late::new(class, posture, millis(timeout), millis(elapsed), size));
            guardian.metrics.late.add();
        }
        self.append(&mut receipt, envelope.request_id(), method.as_str(), &caller.request_hash())?;
        self.tx.save_session(&self.session)?;
        self.result.chain_hash = self.session.state.chain_head;
        Ok(Recorded { result: self.result, receipt, entries: self.entries })
    }

    fn append(&mut self, receipt: &mut Receipt, id: &str, step_type: &str, hash: &str) -> Result<(), StoreError> {
        let head = self.session.state.chain_head.as_deref();
        let entry = Entry::after(head, id, step_type, hash, self.step.envelope.timestamp());
        self.tx.append(&mut self.session, Some(&entry), receipt)?;
        self.entries.push(entry);
        Ok(())
    }
}

/// Uses up the request's id and nonce, and refuses one that was used before.
pub(super) fn replayed(tx: &mut Tx<'_>, session: &Session, envelope: &Envelope) -> Result<Option<Refusal>, StoreError> {
    if !tx.first_sight(session, &request_mark(envelope.request_id()))? {
        return Ok(Some(Refusal::Replay("request_id")));
    }
    let Some(nonce) = envelope.params().get("nonce") else { return Ok(None) };
    Ok((!tx.first_sight(session, &format!("nonce {}", canonical::hash(nonce)))?).then_some(Refusal::Replay("nonce")))
}

/// The name of the mark that remembers a request. A UUID is the same in either letter case.
pub(super) fn request_mark(request_id: &str) -> String {
    request_id.to_lowercase()
}

/// A deny that is the Guardian's own, and no rule's.
pub(super) fn refusing(code: &str, reason: &str) -> Verdict {
    Verdict { ruling: Ruling::Deny, code: Some(code.into()), reason: reason.into(), ..Verdict::default() }
}

pub(super) fn decision(ruling: &Ruling) -> Decision {
    match ruling {
        Ruling::Allow => Decision::Allow,
        Ruling::Modify(_) => Decision::Modify,
        Ruling::Ask => Decision::Ask,
        Ruling::Approve | Ruling::Deny => Decision::Deny,
    }
}

fn stored_provenance(envelope: &Envelope) -> Option<Vec<Provenance>> {
    let kept = |found: Provenance| Provenance {
        source_id: found.source_id.as_deref().map(action::brief),
        ..Provenance::new(action::brief(&found.provenance_id), found.origin)
    };
    let all = acs_trace::provenance(envelope.payload()).filter_map(|value| Provenance::deserialize(value).ok());
    Some(all.map(kept).collect::<Vec<_>>()).filter(|all| !all.is_empty())
}
