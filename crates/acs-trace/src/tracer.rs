//! Follows each step from request to response, so that every one ends as exactly one span.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use acs_core::{FailureClass, Posture};
use serde_json::Value;

use crate::events::{self, Claims, Failure, Rejection};
use crate::export::{Exporter, Outputs, StartError};
use crate::mapping::Step;
use crate::otlp::{self, Draft, Side};

/// Leaves the process time to exit within three seconds of a signal.
const FLUSH_LIMIT: Duration = Duration::from_millis(2500);

/// Makes a Guardian's spans. No method but [`Tracer::shutdown`] waits for an output.
#[derive(Debug, Clone)]
pub struct Tracer(Arc<Shared>);

/// What a step is judged against: when it came, and what its session negotiated.
#[derive(Debug, Clone, Copy)]
pub struct Terms {
    /// How long the client waits for this method.
    pub timeout_ms: u64,
    /// What the client was told to do without a decision.
    pub posture: Posture,
    /// The size of the request.
    pub payload_bytes: u64,
    /// When the request came.
    pub started: SystemTime,
}

/// A step in progress. Dropping it reports that the step was never answered.
#[derive(Debug)]
#[must_use = "a dropped span reports a failure"]
pub struct Span {
    tracer: Tracer,
    id: u64,
    claims: Claims,
    started: SystemTime,
}

#[derive(Debug)]
struct Shared {
    exporter: Exporter,
    next_id: AtomicU64,
    open: Mutex<HashMap<u64, Open>>,
}

#[derive(Debug)]
struct Open {
    draft: Draft,
    terms: Terms,
}

enum Ending<'a> {
    Decided(&'a Value),
    Failed(i64),
    Unanswered(&'static str),
}

impl Tracer {
    /// Starts a thread for each output. With no output there is no tracer.
    ///
    /// Only a mistake in the settings is an error. An output that is down is retried.
    pub fn start(outputs: &Outputs) -> Result<Option<Self>, StartError> {
        let share = |exporter| Shared { exporter, next_id: AtomicU64::new(0), open: Mutex::default() };
        Ok(Exporter::start(outputs)?.map(|exporter| Self(Arc::new(share(exporter)))))
    }

    /// Opens the span of a request whose envelope, signature and timestamp are good.
    ///
    /// A method that is no step, such as a hello, gives a span only if it is then rejected.
    pub fn begin(&self, envelope: &Value, terms: Terms) -> Span {
        let id = self.0.next_id.fetch_add(1, Ordering::Relaxed);
        if let Some(step) = Step::find(&envelope["method"]) {
            let params = &envelope["params"];
            let session_id = params["metadata"]["session_id"].as_str();
            let draft = Draft {
                name: step.span_name,
                side: Side::Guardian,
                trace_id: otlp::trace_id(session_id.unwrap_or_default()),
                started: terms.started,
                attributes: step.attributes(params),
            };
            self.open().insert(id, Open { draft, terms });
        }
        Span { tracer: self.clone(), id, claims: Claims::of(envelope), started: terms.started }
    }

    /// Reports a request that cannot be vouched for. `error_code` is that of the answer, if the
    /// answer is an error.
    pub fn rejected(&self, envelope: &Value, started: SystemTime, why: Rejection, error_code: impl Into<Option<i64>>) {
        let span = Claims::of(envelope).rejected(started, why, error_code.into());
        self.0.exporter.send(span);
    }

    /// How many spans have been dropped, or refused by an output, since the start.
    pub fn lost_spans(&self) -> usize {
        self.0.exporter.lost()
    }

    /// Reports each open step as a failure, then flushes the outputs for under three seconds.
    pub fn shutdown(&self) {
        let open = std::mem::take(&mut *self.open());
        for step in open.into_values() {
            let ending = Ending::Unanswered("the Guardian shut down before it answered");
            self.0.exporter.send(step.finish(&ending));
        }
        self.0.exporter.close(FLUSH_LIMIT);
    }

    fn open(&self) -> MutexGuard<'_, HashMap<u64, Open>> {
        self.0.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Span {
    /// Ends the span with the response's `result`. Its `reasoning` is exported as it stands.
    pub fn decided(self, result: &Value) {
        self.end(&Ending::Decided(result));
    }

    /// Ends the span of a step that was answered with an error.
    pub fn failed(self, error_code: i64) {
        self.end(&Ending::Failed(error_code));
    }

    /// Replaces the span with that of a rejected request, as when the store finds a replay.
    pub fn rejected(self, why: Rejection, error_code: impl Into<Option<i64>>) {
        self.tracer.open().remove(&self.id);
        let span = self.claims.rejected(self.started, why, error_code.into());
        self.tracer.0.exporter.send(span);
    }

    fn end(&self, ending: &Ending<'_>) {
        let step = self.tracer.open().remove(&self.id);
        if let Some(step) = step {
            self.tracer.0.exporter.send(step.finish(ending));
        }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.end(&Ending::Unanswered("the step was abandoned unanswered"));
    }
}

impl Open {
    fn finish(self, ending: &Ending<'_>) -> String {
        let ended = SystemTime::now();
        let elapsed = ended.duration_since(self.terms.started).unwrap_or_default();
        let failure = Failure {
            reported_by: Side::Guardian,
            class: FailureClass::GuardianError,
            posture: self.terms.posture,
            detail: None,
            error_code: None,
            timeout_ms: Some(self.terms.timeout_ms),
            elapsed_ms: elapsed.as_millis().try_into().ok(),
            payload_bytes: Some(self.terms.payload_bytes),
        };
        let (decision, failure) = match *ending {
            // The client has stopped waiting, so the failure event voids this decision.
            Ending::Decided(result) if elapsed > Duration::from_millis(self.terms.timeout_ms) => {
                let class = FailureClass::Timeout;
                (Some(result), Some(Failure { class, ..failure }))
            }
            Ending::Decided(result) => (Some(result), None),
            Ending::Failed(code) => {
                let error_code = Some(code);
                (None, Some(Failure { error_code, ..failure }))
            }
            Ending::Unanswered(why) => {
                let detail = Some(why);
                (None, Some(Failure { detail, ..failure }))
            }
        };
        let events = [decision.map(events::decision), failure.map(Failure::event)];
        let events = events.into_iter().flatten().collect();
        self.draft.finish(ended, events, failure.is_some())
    }
}
