//! The path of one request: parse, authenticate, validate, decide, record, sign.

mod call;
mod deciding;
mod hello;
mod refusal;
mod result;
mod step;

use std::panic::{self, AssertUnwindSafe};
use std::time::{Instant, SystemTime};

use acs_core::wire::StepResult;
use acs_core::{Decision, Envelope, ErrorCode, Method, Response, SessionKey, Timestamp, Verified, ids, json};
use acs_trace::Terms;
use hyper::{HeaderMap, StatusCode};
use refusal::Refusal;
use serde_json::{Value, json};

use crate::guardian::Guardian;
use crate::keys::Owned;
use crate::log;
use crate::settings::millis;

/// The owner, and so the default principal, of every unsigned request.
const UNSIGNED_OWNER: &str = "unsigned";

/// A request as it came over HTTP.
pub(crate) struct Arrival<'a> {
    body: &'a [u8],
    headers: &'a HeaderMap,
    began: Instant,
    wall_clock: SystemTime,
}

/// Who sent a request. Nothing past this point runs without one.
enum Caller<'a> {
    Signed {
        proof: Verified<'a>,
        owner: &'a str,
    },
    /// Only where `--allow-unsigned` admits it.
    Unsigned(&'a Envelope),
}

/// A response that is ready to be signed.
struct Answer {
    status: StatusCode,
    response: Response,
    findings: Vec<String>,
}

impl<'a> Caller<'a> {
    fn envelope(&self) -> &'a Envelope {
        match self {
            Self::Signed { proof, .. } => proof.envelope(),
            Self::Unsigned(envelope) => envelope,
        }
    }

    fn key_id(&self) -> Option<&'a str> {
        match self {
            Self::Signed { proof, .. } => Some(proof.key().id()),
            Self::Unsigned(_) => None,
        }
    }

    fn owner(&self) -> &'a str {
        match self {
            Self::Signed { owner, .. } => owner,
            Self::Unsigned(_) => UNSIGNED_OWNER,
        }
    }

    fn request_hash(&self) -> String {
        match self {
            Self::Signed { proof, .. } => proof.request_hash().to_owned(),
            Self::Unsigned(envelope) => envelope.request_hash(),
        }
    }
}

impl From<Response> for Answer {
    fn from(response: Response) -> Self {
        Self { status: StatusCode::OK, response, findings: Vec::new() }
    }
}

impl Guardian {
    /// Answers one request body. The answer is always JSON-RPC.
    pub(crate) fn answer(&self, body: &[u8], headers: &HeaderMap) -> (StatusCode, Vec<u8>) {
        let arrival = Arrival { body, headers, began: Instant::now(), wall_clock: SystemTime::now() };
        let exchange = self.journal.request(body);
        let (mut answer, key) = match json::parse(body) {
            Ok(value) => self.answer_envelope(&Envelope::from(value), &arrival),
            Err(error) => {
                let message = format!("the body is not JSON that can be signed: {error}");
                (Response::error(&Value::Null, ErrorCode::Parse, &message).into(), None)
            }
        };
        let bytes = answer.response.seal(key.as_ref());
        debug_assert_eq!(self.validators.response(answer.response.as_value()), Ok(()));
        self.journal.response(exchange, answer.response.as_value(), &answer.findings);
        self.count(answer.response.as_value(), &arrival);
        (answer.status, bytes)
    }

    /// The answer, and the key to sign it with.
    fn answer_envelope(&self, envelope: &Envelope, arrival: &Arrival<'_>) -> (Answer, Option<SessionKey>) {
        let owned = self.keys.hook(envelope.key_id());
        let key = owned.as_ref().map(|owned| owned.key.for_session(envelope.session_id()));
        if envelope.method() == Method::Ping.as_str() {
            // Strangers obtain no signature.
            let key = key.filter(|key| envelope.verify(key).is_ok());
            return (self.ping(envelope).unwrap_or_else(|refusal| refusal.answer(envelope, None)), key);
        }
        let answer = match guarded(|| self.authenticate(envelope, owned.as_ref().zip(key.as_ref()))) {
            Some(Ok(caller)) => self.answer_caller(&caller, arrival),
            Some(Err(refusal)) => self.reject(envelope, None, &refusal, arrival),
            // A signed internal error counts as absence, which a stranger must not be able to obtain.
            None => return (self.reject(envelope, None, &Refusal::Fault, arrival), None),
        };
        (answer, key)
    }

    fn authenticate<'a>(
        &self,
        envelope: &'a Envelope,
        key: Option<(&'a Owned, &'a SessionKey)>,
    ) -> Result<Caller<'a>, Refusal> {
        let request = envelope.as_value();
        if request.is_array() {
            return Err(Refusal::Envelope("batches are not served; send one request at a time".into()));
        }
        if request["jsonrpc"] != "2.0" || envelope.id().is_null() || !request["method"].is_string() {
            return Err(Refusal::Envelope("it is not a JSON-RPC 2.0 request with an id and a method".into()));
        }
        match key {
            Some((owned, key)) => match envelope.verify(key) {
                Ok(proof) => Ok(Caller::Signed { proof, owner: &owned.owner }),
                Err(fault) => Err(Refusal::Signature(format!("{fault}; check the secret and its encoding"))),
            },
            None if envelope.is_signed() => Err(Refusal::Signature("the key id is unknown or revoked".into())),
            None if self.settings.allow_unsigned => Ok(Caller::Unsigned(envelope)),
            None => Err(Refusal::Signature("the request is not signed".into())),
        }
    }

    fn answer_caller(&self, caller: &Caller<'_>, arrival: &Arrival<'_>) -> Answer {
        let envelope = caller.envelope();
        let method = Method::parse(envelope.method());
        let Some(_admitted) = self.throttle.admit(caller.key_id().unwrap_or_default(), arrival.began) else {
            self.metrics.refusals.add();
            return self.reject(envelope, method, &Refusal::RateLimited, arrival);
        };
        let answered = guarded(|| match (method, caller) {
            (Some(Method::Hello), Caller::Unsigned(_)) => Ok(self.unsigned_hello(envelope)),
            (Some(Method::Hello), Caller::Signed { .. }) => {
                self.vouch(envelope, arrival).and_then(|()| self.hello(caller))
            }
            (Some(method), _) => self.vouch(envelope, arrival).map(|()| self.traced_step(caller, method, arrival)),
            (None, _) => self.vouch(envelope, arrival).and(Err(Refusal::unserved(envelope.method()))),
        });
        answered
            .unwrap_or(Err(Refusal::Fault))
            .unwrap_or_else(|refusal| self.reject(envelope, method, &refusal, arrival))
    }

    /// Checks the envelope's shape and its time.
    fn vouch(&self, envelope: &Envelope, arrival: &Arrival<'_>) -> Result<(), Refusal> {
        self.validators.request(envelope.as_value()).map_err(Refusal::Envelope)?;
        let (sent, now) = (Timestamp::parse(envelope.timestamp()), Timestamp::from(arrival.wall_clock));
        match sent {
            // With no signature a time proves nothing, and upstream's unsigned Guardian checks none.
            _ if !envelope.is_signed() => Ok(()),
            Some(sent) if now.since(sent).max(sent.since(now)) <= self.settings.skew => Ok(()),
            _ => Err(Refusal::Skew(self.settings.skew)),
        }
    }

    fn traced_step(&self, caller: &Caller<'_>, method: Method, arrival: &Arrival<'_>) -> Answer {
        let envelope = caller.envelope();
        let terms = Terms {
            timeout_ms: millis(self.settings.timeout),
            posture: self.settings.posture,
            payload_bytes: arrival.body.len() as u64,
            started: arrival.wall_clock,
        };
        let span = self.tracer.as_ref().map(|tracer| tracer.begin(envelope.as_value(), terms));
        let outcome = guarded(|| self.step(caller, method, arrival)).unwrap_or(Err(Refusal::Fault));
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
    fn reject(&self, envelope: &Envelope, method: Option<Method>, refusal: &Refusal, arrival: &Arrival<'_>) -> Answer {
        if let (Some(tracer), Some(why)) = (&self.tracer, refusal.rejection()) {
            tracer.rejected(envelope.as_value(), arrival.wall_clock, why, refusal.code().number());
        }
        refuse(envelope, method, refusal)
    }

    fn ping(&self, envelope: &Envelope) -> Result<Answer, Refusal> {
        self.validators.request(envelope.as_value()).map_err(Refusal::Envelope)?;
        self.validators.payload(Method::Ping, envelope.payload()).map_err(Refusal::Payload)?;
        let mut result = StepResult::deciding(envelope.request_id(), Decision::Allow);
        let payload = result.payload.insert([("status".to_owned(), "ok".into())].into_iter().collect());
        payload.insert("server_timestamp".into(), acs_config::now().to_string().into());
        payload.extend(envelope.payload().get("echo").map(|echo| ("echo".to_owned(), echo.clone())));
        Ok(Response::decision(envelope.id(), &result).into())
    }

    fn count(&self, response: &Value, arrival: &Arrival<'_>) {
        let result = &response["result"];
        match result["decision"].as_str().and_then(Decision::parse) {
            // Only a ping's answer has a payload.
            Some(decision) if result.get("payload").is_none() => self.metrics.decided(decision),
            None if response.get("error").is_some() => self.metrics.errors.add(),
            _ => {}
        }
        self.metrics.answered(arrival.began.elapsed());
    }
}

fn refuse(envelope: &Envelope, method: Option<Method>, refusal: &Refusal) -> Answer {
    let claimed = |id: &str| ids::parse(id).map(|id| id.to_string());
    let fields = json!({"code": refusal.name(), "claimed_session_id": claimed(envelope.session_id())});
    log::warn("request_refused", &refusal.to_string(), fields);
    refusal.answer(envelope, method)
}

/// Runs `work`, and gives `None` if it panics. The store rolls back, and every lock here survives poisoning.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}
