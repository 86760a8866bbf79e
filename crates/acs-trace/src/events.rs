//! How a step ended: the decision and failure events, and the span of a rejected request.

use std::time::SystemTime;

use acs_core::{FailureClass, Posture};
use serde_json::Value;
use uuid::Uuid;

use crate::otlp::{Attributes, Draft, Event, Side};

/// Why the Guardian cannot vouch for a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rejection {
    /// The envelope breaks its schema.
    EnvelopeInvalid,
    /// The signature is missing or wrong, or its key is unknown.
    SignatureInvalid,
    /// The session has used this request id or nonce before.
    ReplayDetected,
    /// The timestamp is too far from the Guardian's clock.
    TimestampOutOfWindow,
    /// The Guardian failed before it could check the request.
    GuardianFault,
}

/// A step that got no decision in time. It has no member for an error's text, on purpose.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Failure {
    pub(crate) reported_by: Side,
    pub(crate) class: FailureClass,
    pub(crate) posture: Posture,
    pub(crate) detail: Option<&'static str>,
    pub(crate) error_code: Option<i64>,
    pub(crate) timeout_ms: Option<u64>,
    pub(crate) elapsed_ms: Option<u64>,
    pub(crate) payload_bytes: Option<u64>,
}

/// What the trace mappings call a posture.
pub(crate) fn posture_name(posture: Posture) -> &'static str {
    match posture {
        Posture::Proceed => "fail_open",
        Posture::Deny => "fail_closed",
    }
}

/// The `acs.decision` event for a response's `result`.
pub(crate) fn decision(result: &Value) -> Event {
    let metadata = &result["metadata"];
    let mut attributes = Attributes::default();
    for (key, value) in [
        ("acs.decision", &result["decision"]),
        ("acs.reasoning", &result["reasoning"]),
        ("acs.reason_codes", &result["reason_codes"]),
        ("acs.cited_provenance_ids", &result["cited_provenance_ids"]),
        ("acs.chain_hash", &result["chain_hash"]),
        ("acs.evaluator", &metadata["evaluator"]),
        ("acs.evaluator_version", &metadata["evaluator_version"]),
        ("acs.model_id", &metadata["model_id"]),
    ] {
        attributes.set(key, value);
    }
    attributes.set_double("acs.confidence", &metadata["confidence"]);
    for (key, member) in
        [("acs.policy.ids", "policy_id"), ("acs.policy.versions", "policy_version"), ("acs.policy.rule_ids", "rule_id")]
    {
        let references = result["policy_references"].as_array().into_iter().flatten();
        let cells = references.map(|it| it[member].as_str().unwrap_or(""));
        attributes.set(key, &cells.collect());
    }
    let name = "acs.decision";
    Event { name, attributes }
}

impl Failure {
    /// The `acs.decision.failure` event.
    pub(crate) fn event(self) -> Event {
        let reported_by = match self.reported_by {
            Side::Guardian => "guardian",
            Side::Agent => "observed_agent",
        };
        let mut attributes = Attributes::default();
        attributes.set("acs.failure.class", &self.class.as_str().into());
        attributes.set("acs.failure.posture", &posture_name(self.posture).into());
        attributes.set("acs.failure.reported_by", &reported_by.into());
        attributes.set("acs.failure.detail", &self.detail.into());
        attributes.set("acs.failure.error_code", &self.error_code.into());
        attributes.set("acs.failure.timeout_ms", &self.timeout_ms.into());
        attributes.set("acs.failure.elapsed_ms", &self.elapsed_ms.into());
        attributes.set("acs.failure.payload_bytes", &self.payload_bytes.into());
        let name = "acs.decision.failure";
        Event { name, attributes }
    }
}

/// The ids that a request gives for itself.
#[derive(Debug)]
pub(crate) struct Claims {
    session_id: Value,
    request_id: Value,
}

impl Claims {
    pub(crate) fn of(envelope: &Value) -> Self {
        let params = &envelope["params"];
        Self {
            session_id: params["metadata"]["session_id"].as_str().into(),
            request_id: params["request_id"].as_str().into(),
        }
    }

    /// The encoded span. It is a trace of its own, so that a forgery cannot join a real session's.
    pub(crate) fn rejected(&self, started: SystemTime, why: Rejection, code: Option<i64>) -> String {
        let reason = match why {
            Rejection::EnvelopeInvalid => "envelope_invalid",
            Rejection::SignatureInvalid => "signature_invalid",
            Rejection::ReplayDetected => "replay_detected",
            Rejection::TimestampOutOfWindow => "timestamp_out_of_window",
            Rejection::GuardianFault => "guardian_fault",
        };
        let mut attributes = Attributes::default();
        attributes.set("guardian.rejected.reason", &reason.into());
        attributes.set("guardian.rejected.error_code", &code.into());
        attributes.set("guardian.rejected.claimed_session_id", &self.session_id);
        attributes.set("guardian.rejected.claimed_request_id", &self.request_id);
        let draft = Draft {
            name: "guardian.rejected_request",
            side: Side::Guardian,
            trace_id: Uuid::new_v4(),
            started,
            attributes,
        };
        draft.finish(SystemTime::now(), Vec::new(), true)
    }
}
