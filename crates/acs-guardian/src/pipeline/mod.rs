//! The path of one request: parse, authenticate, validate, decide, record, sign.
//!
//! This file takes a request as far as its method. `hello` opens a session. `step` asks the policy, and hands what it
//! said to `transaction`, which settles approvals and effects and writes the record.

mod answer;
mod arrival;
mod caller;
mod company;
mod devices;
mod evaluation;
mod hello;
mod incoming;
mod inspection;
mod local_rules;
mod panics;
mod policy_queue;
mod refusal;
mod replay;
mod step;
mod transaction;
mod wrapped;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use acs_core::wire::{Object, StepResult};
use acs_core::{APPROVAL_STATE, Decision, Envelope, ErrorCode, Method, Response, SessionKey, Timestamp, ids, json};
use acs_trace::{Terms, log};
use answer::Answer;
use arrival::Arrival;
use caller::Caller;
use hyper::{HeaderMap, StatusCode};
use panics::{catch_panic, refuse_on_panic};
pub(crate) use policy_queue::PolicyQueue;
use refusal::Refusal;
use serde_json::Value;
use tokio::task::block_in_place;

use crate::guardian::Guardian;
use crate::settings::millis;

/// A larger body takes too long to read for a thread that other connections wait on.
const SMALL_BODY_BYTES: usize = 8 << 10;

impl Guardian {
    /// Answers one request body. The answer is always JSON-RPC.
    pub(crate) async fn answer(&self, body: &[u8], headers: &HeaderMap) -> (StatusCode, Vec<u8>) {
        let arrival = Arrival { bytes: body.len(), began: Instant::now(), wall_clock: SystemTime::now() };
        let mut answering = pin!(self.answer_body(body, headers, arrival));
        // Parsing a large body, or writing a debug log, would hold up the connections that share this thread. And the
        // local Guardian mostly has one step at a time, which is soonest done on one thread from end to end.
        if body.len() > SMALL_BODY_BYTES || self.debug_logs.is_on() || self.settings.local {
            return poll_fn(|context| block_in_place(|| answering.as_mut().poll(context))).await;
        }
        answering.await
    }

    async fn answer_body(&self, body: &[u8], headers: &HeaderMap, arrival: Arrival) -> (StatusCode, Vec<u8>) {
        let exchange = self.debug_logs.request(body);
        let (mut answer, key) = match json::parse(body) {
            Ok(value) => self.answer_envelope(&Arc::new(value.into()), headers, arrival).await,
            Err(error) => {
                let message = format!("the body is not JSON that can be signed: {error}");
                (Response::error(&Value::Null, ErrorCode::Parse, &message).into(), None)
            }
        };
        let bytes = answer.response.seal(key.as_ref());
        debug_assert_eq!(self.validators.response(answer.response.as_value()), Ok(()));
        self.debug_logs.response(exchange, answer.response.as_value(), &answer.findings);
        self.count(answer.response.as_value(), arrival);
        (answer.status, bytes)
    }

    /// The answer, and the key to sign it with.
    async fn answer_envelope(
        &self,
        envelope: &Arc<Envelope>,
        headers: &HeaderMap,
        arrival: Arrival,
    ) -> (Answer, Option<SessionKey>) {
        let (hook_key, credential) = self.key_of(envelope);
        let key = hook_key.as_ref().map(|hook_key| hook_key.key.for_session(envelope.session_id()));
        if envelope.method() == Method::Ping.as_str() {
            // Only someone who holds the key gets a signature made with it.
            let key = key.filter(|key| envelope.verify(key).is_ok());
            return (
                self.ping(envelope, key.is_some()).await.unwrap_or_else(|refusal| refusal.answer(envelope, None)),
                key,
            );
        }
        let named = hook_key.as_ref().zip(key.as_ref());
        let answer = match catch_panic(|| Caller::authenticate(envelope, named, self.settings.allow_unsigned)) {
            Some(Ok(caller)) => {
                let admitted = match credential {
                    Some(credential) => self.admit_device(caller, credential).await,
                    None => Ok(caller),
                };
                match admitted {
                    Ok(caller) => self.answer_caller(&Arc::new(caller), headers, arrival).await,
                    Err(refusal) => self.reject(envelope, Method::of_wire(envelope.method()), &refusal, arrival),
                }
            }
            Some(Err(refusal)) => self.reject(envelope, None, &refusal, arrival),
            // A client takes a signed internal error for an outage, and may proceed. So a sender who has not been
            // authenticated gets an unsigned one.
            None => return (self.reject(envelope, None, &Refusal::Fault, arrival), None),
        };
        (answer, key)
    }

    async fn answer_caller(&self, caller: &Arc<Caller>, headers: &HeaderMap, arrival: Arrival) -> Answer {
        let envelope = caller.envelope();
        let method = Method::of_wire(envelope.method());
        let Some(_admitted) = self.throttle.admit(caller.key_id().unwrap_or_default(), arrival.began) else {
            self.metrics.refusals.increment();
            return self.reject(envelope, method, &Refusal::RateLimited, arrival);
        };
        let answering = async {
            if method == Some(Method::Hello) && !caller.is_signed() {
                return Ok(self.unsigned_hello(envelope));
            }
            self.check_envelope(envelope, arrival)?;
            match method {
                Some(Method::Hello) => self.hello(caller).await,
                Some(method) => Ok(self.traced_step(caller, method, headers, arrival).await),
                None => Err(Refusal::unserved(envelope.method())),
            }
        };
        refuse_on_panic(answering).await.unwrap_or_else(|refusal| self.reject(envelope, method, &refusal, arrival))
    }

    /// Checks the envelope's shape and its time.
    fn check_envelope(&self, envelope: &Envelope, arrival: Arrival) -> Result<(), Refusal> {
        self.validators.request(envelope.as_value()).map_err(Refusal::of_envelope)?;
        if !envelope.is_signed() {
            // With no signature a time proves nothing, and upstream's unsigned Guardian checks none.
            return Ok(());
        }
        let now = Timestamp::from(arrival.wall_clock);
        match Timestamp::parse(envelope.timestamp()) {
            Some(sent) if now.since(sent).max(sent.since(now)) <= self.settings.skew => Ok(()),
            _ => Err(Refusal::Skew(self.settings.skew)),
        }
    }

    async fn traced_step(&self, caller: &Arc<Caller>, method: Method, headers: &HeaderMap, arrival: Arrival) -> Answer {
        let envelope = caller.envelope();
        let terms = Terms {
            timeout_ms: millis(self.settings.timeout),
            posture: self.settings.posture,
            payload_bytes: arrival.bytes as u64,
            started: arrival.wall_clock,
        };
        let span = self.tracer.as_ref().map(|tracer| tracer.begin(envelope.as_value(), terms));
        let outcome = refuse_on_panic(self.step(caller, method, headers, arrival)).await;
        let rejection =
            outcome.as_ref().err().and_then(|refusal| Some((refusal.rejection()?, refusal.code().number())));
        let answer = outcome.unwrap_or_else(|refusal| refuse(envelope, Some(method), &refusal));
        if let Some(span) = span {
            let response = answer.response.as_value();
            match (rejection, response["error"]["code"].as_i64()) {
                (Some((why, code)), _) => span.rejected(why, code),
                (None, Some(code)) => span.failed(code),
                (None, None) => span.decided(&response["result"]),
            }
        }
        answer
    }

    /// Answers a request that never became a step.
    fn reject(&self, envelope: &Envelope, method: Option<Method>, refusal: &Refusal, arrival: Arrival) -> Answer {
        if let (Some(tracer), Some(why)) = (&self.tracer, refusal.rejection()) {
            tracer.rejected(envelope.as_value(), arrival.wall_clock, why, refusal.code().number());
        }
        refuse(envelope, method, refusal)
    }

    /// Whoever holds a key can also ask by a ping how an approval stands, as `acs wait` does.
    async fn ping(&self, envelope: &Envelope, is_signed: bool) -> Result<Answer, Refusal> {
        self.validators.request(envelope.as_value()).map_err(Refusal::of_envelope)?;
        self.validators.payload(Method::Ping, envelope.payload()).map_err(Refusal::Payload)?;
        let mut result = StepResult::deciding(envelope.request_id(), Decision::Allow);
        let mut payload = Object::new();
        payload.insert("status".into(), "ok".into());
        payload.insert("server_timestamp".into(), acs_config::now().to_string().into());
        if let Some(echo) = envelope.payload().get("echo") {
            payload.insert("echo".into(), echo.clone());
        }
        result.payload = Some(payload);
        if let Some(id) = envelope.metadata()[APPROVAL_STATE].as_str().filter(|id| is_signed && !id.contains('\0')) {
            let id = id.to_owned();
            let approval = self.store.read_for_request(move |tx| tx.approval(&id)).await;
            let approval = approval.map_err(|error| Refusal::of_store(&error))?;
            let answer =
                approval.map(|approval| approval.answer_at(acs_config::now(), self.keys.has_revoked(&approval)));
            result.policy_data = Some(Object::from_iter([(APPROVAL_STATE.to_owned(), json::to_value(&answer))]));
        }
        Ok(Response::decision(envelope.id(), &result).into())
    }

    fn count(&self, response: &Value, arrival: Arrival) {
        let result = &response["result"];
        match result["decision"].as_str().and_then(Decision::parse) {
            // Only a ping's answer has a payload.
            Some(decision) if result.get("payload").is_none() => self.metrics.decided(decision),
            None if response.get("error").is_some() => self.metrics.errors.increment(),
            _ => {}
        }
        self.metrics.answered(arrival.began.elapsed());
    }
}

fn refuse(envelope: &Envelope, method: Option<Method>, refusal: &Refusal) -> Answer {
    let claimed_session_id = ids::parse(envelope.session_id()).map(|id| id.to_string());
    log!(WARN, "request_refused", code = refusal.name(), claimed_session_id, "{refusal}");
    refusal.answer(envelope, method)
}
