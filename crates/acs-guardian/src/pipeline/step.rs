//! Deciding a step: first the policy, with no lock of the store held, and then one transaction.

use std::sync::Arc;

use acs_core::call::ProxyKind;
use acs_core::{CallContext, Method, Response, mcp};
use acs_disk::Inspector;
use acs_policy::{Policy, Principal, SessionFacts};
use hyper::HeaderMap;
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};

use super::answer::Answer;
use super::arrival::Arrival;
use super::caller::Caller;
use super::evaluation::Evaluation;
use super::incoming::Incoming;
use super::refusal::Refusal;
use super::transaction::{self, Draft, Outcome, Recorded};
use super::wrapped::Wrapped;
use super::{devices, inspection};
use crate::fleet::host_id;
use crate::guardian::Guardian;
use crate::identity::NoPrincipal;
use crate::schemas::SchemaError;
use crate::store::{Loaded, StoreError, Tx};

/// The most ungated windows that one step may report.
const MAX_WINDOWS: usize = 1000;
/// How often the policy is asked about a step whose session other replicas keep changing.
const MAX_EVALUATIONS: usize = 16;

impl Guardian {
    pub(super) async fn step(
        &self,
        caller: &Arc<Caller>,
        method: Method,
        headers: &HeaderMap,
        arrival: Arrival,
    ) -> Result<Answer, Refusal> {
        let mut step = self.incoming(caller, method, headers, arrival)?;
        let checked = match method {
            Method::Mcp => self.unwrap(&mut step).await?,
            _ => self.validators.payload(method, step.payload()),
        };
        let step = Arc::new(step);
        if let Some(answer) = self.findings_only(&step) {
            return Ok(answer);
        }
        let envelope = caller.envelope();
        let outcome = match checked {
            Err(fault) => self.record(&step, Err(fault)).await,
            Ok(()) if self.policy.reads_session() => self.decide_in_turn(&step).await,
            Ok(()) => self.decide(&step, None).await,
        };
        let Recorded { mut result, receipt, entries } = match outcome {
            Ok(Outcome::Recorded(recorded)) => *recorded,
            Ok(Outcome::Refused(refusal)) => return Err(refusal),
            Ok(Outcome::SessionChanged) => unreachable!("`decide_in_turn` ends with a verdict that reads no session"),
            Err(error) => {
                self.store_failed(&error);
                return Err(Refusal::of_store(&error));
            }
        };
        // Every entry but the step's own is a window.
        for _ in 1..entries.len() {
            self.metrics.ungated_windows.increment();
        }
        if receipt.late.is_some() {
            self.metrics.late.increment();
        }
        self.debug_logs.entries(envelope.session_id(), &entries);
        self.tell_hook(&step, &receipt, &mut result);
        if caller.device().is_some() {
            devices::tell_device(&receipt, &mut result);
        }
        self.tell_company(&step, &receipt).await;
        let mut answer = Answer::from(Response::decision(envelope.id(), &result));
        answer.findings = receipt.findings.unwrap_or_default();
        Ok(answer)
    }

    fn incoming(
        &self,
        caller: &Arc<Caller>,
        method: Method,
        headers: &HeaderMap,
        arrival: Arrival,
    ) -> Result<Incoming, Refusal> {
        let envelope = caller.envelope();
        let unreadable = |name: &str| Refusal::Envelope(format!("metadata.{name} has the wrong shape"));
        let context: CallContext = envelope.context().map_err(|_| unreadable("x_context"))?;
        let windows = match envelope.ungated() {
            Ok(windows) if windows.len() <= MAX_WINDOWS => windows,
            _ => return Err(unreadable("x_ungated")),
        };
        let is_key_shared = !self.settings.local && !self.identity.is_provided() && caller.device().is_none();
        let of_client = || Some(host_id(context.account.as_ref()?, context.home.as_ref()?).into());
        let host_id = self.host_id.clone().or_else(of_client);
        let may_share_principal = is_key_shared || context.proxy == Some(ProxyKind::Listening);
        Ok(Incoming {
            caller: caller.clone(),
            method,
            wrapped: None,
            context,
            principal: self.principal(caller, headers),
            device: caller.device().cloned().or_else(|| self.enrolled.as_ref().map(|enrolled| enrolled.identity())),
            host_id,
            may_share_principal,
            arrival,
            windows,
            settings: self.settings.clone(),
            keys: self.keys.clone(),
            validators: self.validators.clone(),
        })
    }

    fn principal(&self, caller: &Caller, headers: &HeaderMap) -> Result<Principal, NoPrincipal> {
        let principal = match caller.device() {
            Some(device) => device.principal(),
            None => self.identity.principal(caller.owner(), headers)?,
        };
        let aliases = principal.aliases.iter().map(String::as_str);
        let is_offboarded =
            aliases.chain([principal.id.as_str(), caller.owner()]).any(|name| self.keys.is_offboarded(name));
        if is_offboarded { Err(NoPrincipal::Offboarded) } else { Ok(principal) }
    }

    /// Reads the MCP message in `step`. The inner error says why it is none.
    async fn unwrap(&self, step: &mut Incoming) -> Result<Result<(), SchemaError>, Refusal> {
        let mut wrapped = match Wrapped::read(step.envelope(), &step.context) {
            Ok(wrapped) => wrapped,
            Err(fault) => return Ok(Err(fault)),
        };
        step.method = wrapped.method();
        if let (Method::ToolCallResult, Some(pairing)) = (step.method, wrapped.pairing.clone()) {
            let id = step.stored_session_id();
            let read = self.store.read_for_request(move |tx| tx.mark_of(&id, &pairing)).await;
            let mark = read.inspect_err(|error| self.store_failed(error)).map_err(|error| Refusal::of_store(&error))?;
            wrapped.pair_with(&mark.unwrap_or_default());
            step.context.background |= mcp::is_unfinished(step.envelope().payload());
        }
        step.wrapped = Some(wrapped);
        Ok(Ok(()))
    }

    /// Decides with a policy that reads the session, such as one that allows ten tool calls.
    ///
    /// Two parallel calls must not both be the tenth. So a session's steps take turns in this process, where the policy
    /// then runs once for each. If another replica changes the session meanwhile, the policy is asked again.
    async fn decide_in_turn(&self, step: &Arc<Incoming>) -> Result<Outcome, StoreError> {
        // The deny must still reach the client before its own deadline.
        let deadline = Instant::from_std(step.arrival.began + self.settings.timeout / 2);
        // With the key in its name, no one can hold up a session that is another key's.
        let name = format!("{} {}", step.stored_session_id(), step.caller.key_id().unwrap_or_default());
        if let Ok(_turn) = timeout_at(deadline, self.session_locks.lock(name)).await {
            for _ in 0..MAX_EVALUATIONS {
                let session = self.read_session(step).await?;
                match self.decide(step, Some(session)).await? {
                    Outcome::SessionChanged if Instant::now() >= deadline => break,
                    Outcome::SessionChanged => {}
                    outcome => return Ok(outcome),
                }
            }
        }
        let denied = self.with_policy(Evaluation::contended).await;
        self.record(step, Ok(denied)).await
    }

    async fn read_session(&self, step: &Incoming) -> Result<SessionFacts, StoreError> {
        let id = step.stored_session_id();
        Ok(match self.store.read_for_request(move |tx| tx.session(&id)).await? {
            Loaded::Found(session) => session.state.facts(acs_config::now()),
            // The transaction opens the session, if the client is unsigned, or else refuses the step.
            Loaded::Absent | Loaded::Altered => SessionFacts::default(),
        })
    }

    async fn decide(&self, step: &Arc<Incoming>, session: Option<SessionFacts>) -> Result<Outcome, StoreError> {
        if let Some(inspector) = self.inspector.as_ref().filter(|_| step.method == Method::ToolCallRequest) {
            return self.decide_by_stakes(inspector, step, session).await;
        }
        let asked = step.clone();
        let evaluation = self.with_policy(move |policy| Evaluation::new(policy, &asked, session, None)).await;
        let outcome = self.record(step, Ok(evaluation)).await;
        if let (Some(inspector), Ok(Outcome::Recorded(_))) = (&self.inspector, &outcome) {
            inspection::follow(inspector, step);
        }
        outcome
    }

    async fn decide_by_stakes(
        &self,
        inspector: &Inspector,
        step: &Arc<Incoming>,
        session: Option<SessionFacts>,
    ) -> Result<Outcome, StoreError> {
        let (evaluation, look) = block_in_place(|| inspection::evaluate(inspector, &*self.policy, step, session));
        let mut outcome = self.record(step, Ok(evaluation)).await;
        let result = match &mut outcome {
            Ok(Outcome::Recorded(recorded)) => Some(&mut recorded.result),
            _ => None,
        };
        inspection::conclude(inspector, &look, step, result);
        outcome
    }

    /// Runs `ask` on a thread that no other connection waits for.
    async fn with_policy(&self, ask: impl FnOnce(&dyn Policy) -> Evaluation + Send + 'static) -> Evaluation {
        if self.settings.local {
            // This step has its thread to itself already.
            return block_in_place(|| ask(&*self.policy));
        }
        let policy = self.policy.clone();
        self.policy_queue.run(move || ask(&*policy)).await
    }

    /// Runs the step's transaction, after any word from the company's Guardian. A payload that breaks its schema is never shown to the policy.
    async fn record(
        &self,
        step: &Arc<Incoming>,
        mut evaluation: Result<Evaluation, SchemaError>,
    ) -> Result<Outcome, StoreError> {
        if let Ok(evaluation) = &mut evaluation {
            self.ask_company(step, evaluation).await?;
        }
        let draft = Draft::of(step, evaluation.is_ok());
        let had_problem = evaluation.as_ref().is_ok_and(|evaluation| evaluation.had_problem);
        let is_batched = self.store.has_batches();
        let verdict = evaluation.as_ref().ok().filter(|_| is_batched).map(|evaluation| &evaluation.verdict);
        let footprint = verdict.and_then(|verdict| transaction::footprint(step, &draft, verdict));
        let step = step.clone();
        let run = move |tx: &mut Tx<'_>| transaction::run(tx, &step, draft.clone(), evaluation.clone());
        let outcome = self.store.write_step(footprint, run).await;
        // With no problem now or before, the policy's files need no second look.
        if matches!(outcome, Ok(Outcome::Recorded(_))) && (had_problem || self.has_reported_problem()) {
            self.report_policy_problem();
        }
        outcome
    }
}
