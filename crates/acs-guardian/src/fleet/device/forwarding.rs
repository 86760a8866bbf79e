//! Puts a call that needs an approver or a reservation before the company's Guardian, as an ordinary ACS step.

use std::time::Instant;

use acs_client::{Connection, Session, SessionOptions, SessionState};
use acs_config::Config;
use acs_core::{CallContext, Decided, Method, Outcome, ids, json};
use serde::Deserialize;
use serde_json::Value;

use super::enrolled::EnrolledPolicy;
use super::error::FleetError;
use super::membership::Membership;
use crate::fleet::messages::{EFFECT, ForwardedEffect, SETTLED, Settled};
use acs_core::wire::ReasonCode;

/// A call, or its result, on its way.
pub(crate) struct Forwarded {
    pub(crate) method: Method,
    pub(crate) session_id: String,
    pub(crate) agent_id: String,
    /// The same for every delivery of the call.
    pub(crate) call_id: String,
    pub(crate) payload: Value,
    pub(crate) context: CallContext,
    pub(crate) effect: Option<ForwardedEffect>,
}

/// What came of it. Whatever is no plain allow is a stop.
#[derive(Clone)]
pub(crate) struct CompanyAnswer {
    pub(crate) is_allowed: bool,
    pub(crate) reason: String,
    pub(crate) reason_codes: Vec<String>,
    pub(crate) settled: Settled,
}

impl EnrolledPolicy {
    /// It waits for the network until `deadline`.
    pub(crate) fn forward(&self, step: Forwarded, deadline: Instant) -> CompanyAnswer {
        match self.membership.send(step, deadline) {
            Ok(decided) => CompanyAnswer {
                is_allowed: decided.outcome == Outcome::Allow,
                settled: Settled::deserialize(&decided.policy_data[SETTLED]).unwrap_or_default(),
                reason: decided.reason,
                reason_codes: decided.reason_codes,
            },
            Err(_) if self.membership.files.contact().is_revoked => CompanyAnswer {
                reason: format!("Only the company's Guardian can let this call through, and {}.", FleetError::Revoked),
                reason_codes: vec![ReasonCode::Revoked.to_string()],
                ..CompanyAnswer::unavailable("")
            },
            Err(error) => CompanyAnswer::unavailable(&error.to_string()),
        }
    }
}

impl CompanyAnswer {
    pub(crate) fn unavailable(why: &str) -> Self {
        Self {
            is_allowed: false,
            reason: format!(
                "Only the company's Guardian can let this call through, and it gave no decision: {why}. Do not work \
                 around this. Other calls still work, and `acs status` shows how this machine stands."
            ),
            reason_codes: vec![ReasonCode::CompanyUnavailable.to_string()],
            settled: Settled::default(),
        }
    }
}

impl Membership {
    /// The way for ACS steps that are signed as this device.
    ///
    /// # Errors
    /// It has not enrolled, or its settings are unusable.
    pub fn connection(&self) -> Result<Connection, FleetError> {
        let mut config = Config::default();
        config.hook = self.way()?.as_hook_config();
        // A device may have been given the Guardian's address without its `/acs`.
        for url in &mut config.hook.url {
            *url = acs_client::parse_url(url).map_or(url.clone(), |url| acs_client::guardian_base_url(&url) + "/acs");
        }
        let key =
            self.enrolment()?.credential.key().ok_or_else(|| FleetError::Setup("the enrolment is damaged".into()))?;
        Connection::with_overrides(&config, Some(key), &acs_client::no_variable)
            .map_err(|fault| FleetError::Setup(fault.to_string()))
    }

    fn send(&self, step: Forwarded, deadline: Instant) -> Result<Decided, FleetError> {
        let mut options = SessionOptions::new("acs-device");
        options.methods = &[Method::ToolCallRequest, Method::ToolCallResult];
        // The handshake is made again for each step, so the device has no session there to remember.
        let session_id = ids::parse(&step.session_id).unwrap_or_else(|| ids::named(&step.session_id));
        let state = SessionState::new(session_id.to_string(), step.agent_id);
        let mut session = Session::new(self.connection()?, options, state);
        let mut request = session.request(step.method, step.payload);
        request.set_context(&step.context);
        request.set_call(&step.call_id);
        if let Some(effect) = &step.effect {
            request.extend(EFFECT, json::to_value(effect));
        }
        let answered = session.ensure_open(deadline).and_then(|()| {
            request.extend("session_id", session.state().session_id.as_str().into());
            session.send(&mut request, deadline)
        });
        let answered = answered.map_err(|fault| FleetError::Unreachable(fault.to_string()))?;
        Ok(answered.ok_or_else(|| FleetError::Unreachable("it does not judge tool calls".into()))?.answer)
    }
}
