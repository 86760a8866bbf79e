//! Every way in which a request gets no verdict, and what is answered instead.

use std::time::Duration;

use acs_core::wire::{ReasonCode, StepResult};
use acs_core::{ACS_VERSION, Decision, Envelope, ErrorCode, Method, Response, ids, text};
use acs_trace::Rejection;
use hyper::StatusCode;
use serde_json::json;

use super::answer::Answer;
use crate::StoreError;
use crate::schemas::SchemaError;
use crate::settings::millis;

/// Its text goes to the client, so it holds no path and nothing of the payload.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the envelope is invalid: {0}")]
    Envelope(String),
    #[error("the payload is invalid: {0}")]
    Payload(SchemaError),
    #[error("{0}")]
    Signature(String),
    #[error("the request's timestamp is more than {} ms from the Guardian's clock; check both clocks", millis(*.0))]
    Skew(Duration),
    #[error("this {0} was already used in this session")]
    Replay(&'static str),
    #[error("the method {0} is not served")]
    UnknownMethod(String),
    #[error("the method {0} was not negotiated")]
    NotNegotiated(String),
    #[error("this session has no handshake here; open a new one. If that was just done, `acs doctor` says why")]
    NoSession,
    #[error("no version in common: this Guardian speaks ACS {ACS_VERSION}")]
    Version,
    #[error("no transport in common: this Guardian speaks HTTP")]
    Transport,
    #[error("this session already has other terms")]
    HelloChanged,
    #[error("this session belongs to another key")]
    KeyNotBound,
    #[error("this device has been revoked, or is not known here")]
    Revoked,
    #[error("this session has ended")]
    Closed,
    #[error("this key is over its limit of requests; wait a moment, then retry")]
    RateLimited,
    /// With what is wrong and what mends it.
    #[error("the Guardian cannot write to its store, and lets nothing run unrecorded. {0}")]
    Store(&'static str),
    #[error("the Guardian failed while deciding; its log says why")]
    Fault,
}

impl Refusal {
    /// For a method that is none of ours. A wrapped protocol is a real method that no hello selects.
    pub(super) fn unserved(method: &str) -> Self {
        let shown = text::printable(&text::shorten(method, 80)).into_owned();
        let is_wrapped = method.starts_with("protocols/") || method.starts_with("wrapped:");
        if is_wrapped { Self::NotNegotiated(shown) } else { Self::UnknownMethod(shown) }
    }

    pub(super) fn of_envelope(error: SchemaError) -> Self {
        Self::Envelope(error.to_string())
    }

    pub(super) fn of_store(error: &StoreError) -> Self {
        Self::Store(match error {
            StoreError::Damaged { .. } | StoreError::Altered(_) => {
                "The store is damaged: a person can run `acs store repair` in a terminal on the Guardian's machine"
            }
            StoreError::Full(_) => "Its disk is full: a person must free some space",
            _ => "`acs doctor` or its log says why",
        })
    }

    pub(super) fn code(&self) -> ErrorCode {
        match self {
            Self::Envelope(_) => ErrorCode::InvalidRequest,
            Self::Payload(_) => ErrorCode::InvalidParams,
            Self::Signature(_) => ErrorCode::SignatureInvalid,
            Self::Skew(_) => ErrorCode::TimestampOutOfWindow,
            Self::Replay(_) => ErrorCode::ReplayDetected,
            Self::UnknownMethod(_) => ErrorCode::MethodNotFound,
            Self::NotNegotiated(_) | Self::NoSession => ErrorCode::CapabilityNotNegotiated,
            Self::Version => ErrorCode::UnsupportedVersion,
            Self::Transport | Self::HelloChanged | Self::KeyNotBound | Self::Revoked | Self::Closed => {
                ErrorCode::SessionRefused
            }
            Self::RateLimited | Self::Store(_) | Self::Fault => ErrorCode::Internal,
        }
    }

    /// The word in the log, and in an error's `data.reason`.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::HelloChanged => ReasonCode::HelloChanged.as_str(),
            _ => self.deny_code().map_or(self.code().name(), ReasonCode::as_str),
        }
    }

    /// Why a trace cannot vouch for the request's ids, if it cannot.
    pub(super) fn rejection(&self) -> Option<Rejection> {
        match self {
            Self::Envelope(_) | Self::Payload(_) | Self::UnknownMethod(_) => Some(Rejection::EnvelopeInvalid),
            Self::Signature(_) | Self::KeyNotBound | Self::Revoked => Some(Rejection::SignatureInvalid),
            Self::Skew(_) => Some(Rejection::TimestampOutOfWindow),
            Self::Replay(_) => Some(Rejection::ReplayDetected),
            Self::RateLimited | Self::Fault => Some(Rejection::GuardianFault),
            Self::NotNegotiated(_)
            | Self::NoSession
            | Self::Version
            | Self::Transport
            | Self::HelloChanged
            | Self::Closed
            | Self::Store(_) => None,
        }
    }

    /// An error can become a proceed in a client, so an authenticated `step` gets a deny wherever the
    /// standard allows one and fixes no error code.
    pub(super) fn answer(&self, envelope: &Envelope, step: Option<Method>) -> Answer {
        let deniable =
            step.is_some_and(|method| method.permits(Decision::Deny)) && ids::parse(envelope.request_id()).is_some();
        let response = match self.deny_code() {
            Some(code) if deniable => {
                let mut result = StepResult::deciding(envelope.request_id(), Decision::Deny);
                result.reasoning = Some(format!("Refused: {self}."));
                result.reason_codes = Some(vec![code.to_string()]);
                Response::decision(envelope.id(), &result)
            }
            _ => self.error(envelope),
        };
        let status = match (self, step) {
            (Self::RateLimited, _) => StatusCode::TOO_MANY_REQUESTS,
            // That sends a device's hello to the next replica.
            (Self::Store(_), Some(Method::Hello)) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::OK,
        };
        Answer { status, response, findings: vec![self.name().into()] }
    }

    fn error(&self, envelope: &Envelope) -> Response {
        let error =
            Response::error(envelope.id(), self.code(), &self.to_string()).with_data("reason", self.name().into());
        match self {
            Self::Skew(window) => error.with_data("skew_window_ms", millis(*window).into()),
            Self::Version => error.with_data("supported_versions", json!([ACS_VERSION])),
            Self::NotNegotiated(method) => error.with_data("method", method.as_str().into()),
            Self::NoSession => error.with_data("method", envelope.method().into()),
            _ => error,
        }
    }

    /// The reason code, if a deny may stand for this refusal.
    fn deny_code(&self) -> Option<ReasonCode> {
        match self {
            Self::Envelope(_) => Some(ReasonCode::EnvelopeInvalid),
            Self::Payload(_) => Some(ReasonCode::PayloadInvalid),
            Self::KeyNotBound => Some(ReasonCode::KeyNotBound),
            Self::Revoked => Some(ReasonCode::Revoked),
            Self::Closed => Some(ReasonCode::SessionClosed),
            Self::RateLimited => Some(ReasonCode::RateLimited),
            Self::Store(_) => Some(ReasonCode::StoreUnavailable),
            Self::Fault => Some(ReasonCode::EvaluationFailed),
            Self::Signature(_)
            | Self::Skew(_)
            | Self::Replay(_)
            | Self::UnknownMethod(_)
            | Self::NotNegotiated(_)
            | Self::NoSession
            | Self::Version
            | Self::Transport
            | Self::HelloChanged => None,
        }
    }
}
