//! A Guardian's answers, and the standard's error codes.

use serde_json::{Value, json};

use crate::wire::{ResultType, ServerHello, StepResult};
use crate::{ACS_VERSION, Decision, SessionKey, canonical};

/// The error codes of JSON-RPC and of ACS. The standard reserves the rest of their range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i64)]
#[allow(missing_docs, reason = "each variant is the standard's name for its code")]
pub enum ErrorCode {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    SessionRefused = -32000,
    UnsupportedVersion = -32001,
    ProvenanceRequired = -32002,
    CapabilityNotNegotiated = -32003,
    SignatureInvalid = -32004,
    ReplayDetected = -32005,
    TimestampOutOfWindow = -32006,
    ChainMismatch = -32007,
}

impl ErrorCode {
    /// The number on the wire.
    #[must_use]
    pub const fn number(self) -> i64 {
        self as i64
    }

    /// The name that goes in `data.reason`.
    #[must_use]
    pub const fn name(self) -> &'static str {
        match self {
            Self::Parse => "parse_error",
            Self::InvalidRequest => "invalid_request",
            Self::MethodNotFound => "method_not_found",
            Self::InvalidParams => "invalid_params",
            Self::Internal => "internal_error",
            Self::SessionRefused => "session_refused",
            Self::UnsupportedVersion => "unsupported_version",
            Self::ProvenanceRequired => "provenance_required",
            Self::CapabilityNotNegotiated => "capability_not_negotiated",
            Self::SignatureInvalid => "signature_invalid",
            Self::ReplayDetected => "replay_detected",
            Self::TimestampOutOfWindow => "timestamp_out_of_window",
            Self::ChainMismatch => "chain_mismatch",
        }
    }
}

impl StepResult {
    /// A bare decision on one request.
    #[must_use]
    pub fn deciding(request_id: &str, decision: Decision) -> Self {
        Self::new(ResultType::Final, ACS_VERSION.into(), request_id.into(), decision)
    }
}

/// A response envelope, before or after signing.
#[derive(Clone, Debug)]
pub struct Response(Value);

impl Response {
    /// Answers a step or a ping.
    #[must_use]
    pub fn decision(id: &Value, result: &StepResult) -> Self {
        Self(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }

    /// Answers a hello.
    #[must_use]
    pub fn hello(id: &Value, hello: &ServerHello) -> Self {
        Self(json!({"jsonrpc": "2.0", "id": id, "result": hello}))
    }

    /// Refuses a request.
    #[must_use]
    pub fn error(id: &Value, code: ErrorCode, message: &str) -> Self {
        let data = json!({"reason": code.name(), "message": message});
        Self(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code.number(), "message": message, "data": data}}))
    }

    /// Adds a member to an error's `data`.
    #[must_use]
    pub fn with_data(mut self, name: &str, value: Value) -> Self {
        if let Some(error) = self.0.get_mut("error") {
            error["data"][name] = value;
        }
        self
    }

    /// Signs the response, if there is a key, and returns its bytes.
    pub fn seal(&mut self, key: Option<&SessionKey>) -> Vec<u8> {
        let holder = if self.0.get("error").is_some() { "error" } else { "result" };
        match key {
            Some(key) => key.sign(&mut self.0, holder),
            None => canonical::to_vec(&self.0),
        }
    }

    /// The whole JSON.
    #[must_use]
    pub fn as_value(&self) -> &Value {
        &self.0
    }
}
