//! A step's transaction: it admits the step to its session, settles the verdict against pauses, approvals and effects,
//! and records it. It holds the store's lock, so it gets the policy's [`Evaluation`] and never the policy.

mod agbom;
mod approvals;
mod call;
mod company;
mod draft;
mod effects;
mod handover;
mod parts_in_use;
mod past_call;
mod pause;
mod prompts;
mod result;
mod skill;
mod step_tx;
mod wrapped;

use acs_core::receipt::{Note, SAVED_PREFIX};
use acs_core::wire::ReasonCode;
use acs_core::{Decision, Method, mcp};
use acs_policy::{Ruling, Verdict};
pub(super) use draft::Draft;
pub(super) use step_tx::Recorded;
use step_tx::StepTx;

use super::evaluation::{Evaluation, own_deny};
use super::incoming::Incoming;
use super::refusal::Refusal;
use super::replay;
use crate::schemas::SchemaError;
use crate::store::{Footprint, Loaded, Session, SessionState, StoreError, Tx};

/// How a transaction that commits has ended. A refusal commits too, so that the request's id stays used.
pub(super) enum Outcome {
    Recorded(Box<Recorded>),
    Refused(Refusal),
    /// The session is no longer as the policy saw it. Nothing was written.
    SessionChanged,
}

/// What [`run`] will read, if the step seems to need no approval, effect or other session.
pub(super) fn footprint(step: &Incoming, draft: &Draft, verdict: &Verdict) -> Option<Footprint> {
    let needs_settling = matches!(verdict.ruling, Ruling::Ask | Ruling::Approve) || verdict.effect.is_some();
    if needs_settling || !step.caller.is_signed() || step.wrapped.is_some() {
        return None;
    }
    let mut marks = vec![replay::request_mark(step.envelope().request_id())];
    marks.extend(replay::nonce_mark(step.envelope()));
    marks.extend(draft.call_mark.clone());
    marks.extend(step.payload()["request_id_ref"].as_str().map(replay::request_mark));
    Some(Footprint { session: step.stored_session_id(), marks })
}

pub(super) fn run(
    tx: &mut Tx<'_>,
    step: &Incoming,
    draft: Draft,
    mut evaluation: Result<Evaluation, SchemaError>,
) -> Result<Outcome, StoreError> {
    let session = match lock_session(tx, step)? {
        Ok(session) => session,
        Err(refusal) => return Ok(Outcome::Refused(refusal)),
    };
    if evaluation.as_ref().is_ok_and(|evaluation| !evaluation.holds_for(&session.state)) {
        return Ok(Outcome::SessionChanged);
    }
    let is_repeated = match replay::check(tx, &session, step.envelope())? {
        Some(refusal) if step.caller.is_signed() => return Ok(Outcome::Refused(refusal)),
        // Upstream's unsigned clients derive ids from the call, and so repeat them.
        Some(_) => true,
        None => false,
    };
    let is_negotiated = match mcp::method_of(step.envelope().method()) {
        Some(_) => wrapped::is_negotiated(tx, &session, step)?,
        None => !session.state.unnegotiated.contains(&step.method),
    };
    if !is_negotiated {
        return Ok(Outcome::Refused(Refusal::NotNegotiated(step.method_name())));
    }
    if let Err(refusal) = check_terms(step, &session.state) {
        return Ok(Outcome::Refused(refusal));
    }
    if session.state.provenance
        && evaluation.is_ok()
        && step.wrapped.is_none()
        && let Err(fault) = step.validators.payload_with_provenance(step.method, step.envelope().payload())
    {
        evaluation = Err(fault);
    }

    let mut step_tx = StepTx::begin(step, tx, session, draft);
    if is_repeated {
        step_tx.note(Note::RequestIdDuplicate);
    }
    match evaluation {
        Ok(evaluation) => Ok(Outcome::Recorded(Box::new(record(step_tx, evaluation)?))),
        Err(fault) => {
            let refusal = Refusal::Payload(fault);
            step_tx.record_refusal(&refusal)?;
            Ok(Outcome::Refused(refusal))
        }
    }
}

fn lock_session(tx: &mut Tx<'_>, step: &Incoming) -> Result<Result<Session, Refusal>, StoreError> {
    let is_signed = step.caller.is_signed();
    if !is_signed && !matches!(tx.session(&step.signed_session_id())?, Loaded::Absent) {
        return Ok(Err(Refusal::KeyNotBound));
    }
    let id = step.stored_session_id();
    Ok(match tx.lock_session(&id)? {
        Loaded::Found(session) if session.state.key_id.as_deref() == step.caller.key_id() => Ok(*session),
        Loaded::Found(_) => Err(Refusal::KeyNotBound),
        Loaded::Absent if !is_signed => {
            Ok(tx.new_session(&id, SessionState { began: acs_config::now(), ..SessionState::default() })?)
        }
        // An altered session stays as it is, for `acs verify`, and the client opens a new one.
        Loaded::Absent | Loaded::Altered => Err(Refusal::NoSession),
    })
}

/// Checks the version that the handshake agreed on, and that the session has not ended.
fn check_terms(step: &Incoming, state: &SessionState) -> Result<(), Refusal> {
    let envelope = step.envelope();
    if !envelope.params()["acs_version"].as_str().is_some_and(acs_core::speaks) {
        // An unsigned client may proceed after an error, so it gets a refusal that is sent as a deny.
        return Err(if envelope.is_signed() {
            Refusal::Version
        } else {
            Refusal::Envelope(Refusal::Version.to_string())
        });
    }
    if state.closed { Err(Refusal::Closed) } else { Ok(()) }
}

fn record(mut step_tx: StepTx<'_, '_>, evaluation: Evaluation) -> Result<Recorded, StoreError> {
    let step = step_tx.step;
    if let Some(seen) = step.envelope().metadata()["session_state"]["chain_hash"].as_str()
        && Some(seen) != step_tx.session.state.chain_head.as_deref()
    {
        step_tx.note(Note::ChainMismatch);
    }
    step_tx.record_windows()?;
    step_tx.receipt.policy_hash = Some(evaluation.policy_hash.to_string());
    let mut verdict = evaluation.verdict;
    let pause = if evaluation.may_pause { step_tx.pause_for(&verdict)? } else { None };
    if pause.is_some() {
        verdict = step_tx.apply_pause(verdict);
    }
    step_tx.record_observed(&verdict);
    if let Ruling::Modify(changes) = &verdict.ruling
        && let Err(fault) = changes.check()
    {
        verdict = own_deny(ReasonCode::ModifyInvalid, &format!("The policy's change cannot be sent: {fault}."));
    }
    if let Some(labels) = verdict.labels.take() {
        step_tx.session.state.labels = Some(labels);
    }
    let verdict = step_tx.fit_to_wrapped(verdict)?;
    match step.method {
        Method::AgbomSnapshot | Method::AgbomChanged => step_tx.gate_agbom(verdict)?,
        Method::ToolCallRequest => step_tx.gate_call(verdict, evaluation.company)?,
        Method::ToolCallResult => step_tx.gate_result(verdict)?,
        Method::SkillRegister | Method::SkillLoad => step_tx.gate_skill(verdict)?,
        Method::TurnStart | Method::TurnEnd => {
            step_tx.close_prompts()?;
            step_tx.conclude(verdict);
        }
        _ => step_tx.conclude(verdict),
    }
    step_tx.pair_wrapped()?;
    if let Some(until) = pause {
        step_tx.tell_of_pause(until)?;
    }
    if step_tx.result.decision != Decision::Deny {
        if let Some(save) = evaluation.save {
            step_tx.note(format!("{SAVED_PREFIX}{save}"));
        }
        if evaluation.leaves_work_unsaved {
            step_tx.note(Note::NotSaved);
        }
    }
    step_tx.session.state.closed = step.method == Method::SessionEnd && step.caller.is_signed();
    step_tx.finish()
}
