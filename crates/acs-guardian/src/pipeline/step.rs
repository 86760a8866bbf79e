//! Admitting a step to its session: who sent it, whether it is new, and whether the terms cover it.

use std::sync::Arc;

use acs_core::{CallContext, Envelope, Method, Response, Ungated, canonical};
use acs_policy::{Principal, Ruling, SessionFacts, Step, Verdict};
use hyper::HeaderMap;
use tokio::task::block_in_place;

use super::deciding::{Deciding, Recorded};
use super::draft::Draft;
use super::{Answer, Arrival, Caller, Refusal, guarded};
use crate::guardian::Guardian;
use crate::identity::Nameless;
use crate::record;
use crate::store::{Loaded, Session, SessionState, StoreError, Thread, Tx};

/// The most ungated windows that one step may report.
const MAX_WINDOWS: usize = 1000;

/// What is known of a step before the store is asked.
pub(super) struct Incoming {
    pub(super) guardian: Arc<Guardian>,
    pub(super) caller: Arc<Caller>,
    pub(super) method: Method,
    pub(super) context: CallContext,
    pub(super) principal: Result<Principal, Nameless>,
    pub(super) arrival: Arrival,
    pub(super) windows: Vec<Ungated>,
}

/// A verdict from before the session was locked, and what it knew of the session.
#[derive(Clone)]
struct Early {
    verdict: Verdict,
    policy_hash: Arc<str>,
    facts: Option<SessionFacts>,
}

impl Early {
    /// The verdict, unless a parallel step has changed what it rests on.
    fn if_current(self, state: &SessionState) -> Option<Verdict> {
        let holds = |facts: SessionFacts| {
            (facts.labels.as_ref(), facts.tool_calls) == (state.labels.as_ref(), state.tool_calls)
        };
        self.facts.is_none_or(holds).then_some(self.verdict)
    }
}

impl Guardian {
    pub(super) async fn step(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        method: Method,
        headers: &HeaderMap,
        arrival: Arrival,
    ) -> Result<Answer, Refusal> {
        let envelope = caller.envelope();
        let unreadable = |name: &str| Refusal::Envelope(format!("metadata.{name} has the wrong shape"));
        let windows = envelope.ungated().ok().filter(|windows| windows.len() <= MAX_WINDOWS);
        let step = Arc::new(Incoming {
            guardian: self.clone(),
            caller: caller.clone(),
            method,
            context: envelope.context().map_err(|_| unreadable("x_context"))?,
            principal: self.identity.principal(caller.owner(), headers),
            arrival,
            windows: windows.ok_or_else(|| unreadable("x_ungated"))?,
        });
        let fault = self.validators.payload(method, envelope.payload()).err();
        let early = if fault.is_none() { step.consult_early().await } else { None };
        let policy_hash =
            early.as_ref().map_or_else(|| block_in_place(|| self.policy.hash()), |early| early.policy_hash.clone());
        let (queued, draft) = (step.clone(), Draft::of(&step, fault.is_none(), &policy_hash));
        let outcome = self
            .store
            .record(arrival.thread, move |tx| queued.decide(tx, draft.clone(), fault.clone(), early.clone()))
            .await;
        let Recorded { result, receipt, entries } = outcome.map_err(|error| {
            self.store_failed(&error);
            Refusal::of_store(&error)
        })??;
        // Every entry but the step's own is a window.
        entries.iter().skip(1).for_each(|_| self.metrics.ungated_windows.add());
        receipt.late.iter().for_each(|_| self.metrics.late.add());
        self.journal.entries(envelope.session_id(), &entries);
        self.report_policy_problem();
        Ok(Answer {
            findings: receipt.findings.unwrap_or_default(),
            ..Response::decision(envelope.id(), &result).into()
        })
    }
}

impl Incoming {
    pub(super) fn envelope(&self) -> &Envelope {
        self.caller.envelope()
    }

    /// Asks the policy, with what the store knows of the session.
    pub(super) fn consult(&self, session: Option<&SessionFacts>) -> Verdict {
        let mut step = match self.for_policy() {
            Ok(step) => step,
            Err(nameless) => return refusing(nameless.code(), nameless.explain()),
        };
        step.session = session;
        let failed = || refusing("evaluation_failed", "The policy failed while deciding this step, so it is denied.");
        guarded(|| self.guardian.policy.decide(&step)).unwrap_or_else(failed)
    }

    fn for_policy(&self) -> Result<Step<'_>, Nameless> {
        let mut step = Step::new(self.method, self.envelope().payload(), &self.context);
        step.request_id = self.envelope().request_id();
        step.principal = Some(self.principal.as_ref().map_err(|nameless| *nameless)?);
        step.environment = &self.guardian.settings.environment;
        Ok(step)
    }

    /// Asks the policy before any lock is taken, so that a slow one keeps no other step waiting.
    async fn consult_early(&self) -> Option<Early> {
        let mut facts = None;
        if self.guardian.policy.reads_session() {
            let id = self.stored_session_id();
            let loaded = self.guardian.store.glance(self.arrival.thread, move |tx| tx.session(&id)).await;
            let Ok(Loaded::Found(session)) = loaded else { return None };
            facts = Some(session.state.facts(acs_config::now()));
        }
        let policy = &self.guardian.policy;
        let mut step = self.for_policy().ok().filter(|_| self.arrival.thread == Thread::Shared);
        step.iter_mut().for_each(|step| step.session = facts.as_ref());
        let quick = step.and_then(|step| guarded(|| policy.decide_quickly(&step)).flatten());
        let (verdict, policy_hash) = quick.unwrap_or_else(|| {
            block_in_place(|| {
                let hash = policy.hash();
                (self.consult(facts.as_ref()), hash)
            })
        });
        Some(Early { verdict, policy_hash, facts })
    }

    /// Under a name of its own, an unsigned session cannot take the place of a signed one that comes later.
    fn stored_session_id(&self) -> String {
        let suffix = if self.caller.is_signed() { "" } else { record::UNSIGNED_SUFFIX };
        self.envelope().session_id().to_lowercase() + suffix
    }

    /// The outer error rolls back. A refusal commits, so that the request's id stays used.
    fn decide(
        &self,
        tx: &mut Tx<'_>,
        draft: Draft,
        fault: Option<String>,
        early: Option<Early>,
    ) -> Result<Result<Recorded, Refusal>, StoreError> {
        let session = match self.find_session(tx)? {
            Ok(session) => session,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let replay = replayed(tx, &session, self.envelope())?;
        // Upstream's unsigned clients derive ids from the call, and so repeat them.
        let is_tolerated = !self.caller.is_signed();
        if let Some(refusal) = replay.clone().filter(|_| !is_tolerated).or_else(|| self.outside_terms(&session.state)) {
            return Ok(Err(refusal));
        }
        let promised =
            || self.guardian.validators.payload_with_provenance(self.method, self.envelope().payload()).err();
        let fault = fault.or_else(|| session.state.provenance.then(promised).flatten());
        let verdict = early.and_then(|early| early.if_current(&session.state));
        let mut deciding = Deciding::begin(self, tx, session, draft);
        if replay.is_some() {
            deciding.note("request_id_duplicate");
        }
        match fault {
            Some(fault) => deciding.record_invalid(Refusal::Payload(fault)).map(Err),
            None => deciding.record(verdict).map(Ok),
        }
    }

    fn find_session(&self, tx: &mut Tx<'_>) -> Result<Result<Session, Refusal>, StoreError> {
        let (id, key_id) = (self.stored_session_id(), self.caller.key_id());
        if let Some(signed) = id.strip_suffix(record::UNSIGNED_SUFFIX)
            && !matches!(tx.session(signed)?, Loaded::Absent)
        {
            return Ok(Err(Refusal::KeyNotBound));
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
        } else if !self.envelope().params()["acs_version"].as_str().is_some_and(acs_core::speaks) {
            // An unsigned client may take an error for leave to go on.
            let invalid = || Refusal::Envelope(Refusal::Version.to_string());
            Some(if self.envelope().is_signed() { Refusal::Version } else { invalid() })
        } else {
            state.closed.then_some(Refusal::Closed)
        }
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
