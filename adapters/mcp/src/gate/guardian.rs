//! One ACS session, in which several threads may wait for the Guardian at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_client::local_rules::{self, LocalRules};
use acs_client::{Answered, Fault, Phase, Session, SessionOptions, SessionState, SessionStore};
use acs_config::audit_log::{self, Event, FailureMode, Line};
use acs_core::local_rules::COUNTED;
use acs_core::{CallContext, Decided, Method, Outcome, Request, text};
use parking_lot::Mutex;
use serde_json::Value;
use uuid::Uuid;

use crate::proxy::Proxy;
use crate::{log, methods};

const PLATFORM: &str = "mcp";
const STEPS: &[Method] = &[
    Method::SessionStart,
    Method::SessionEnd,
    Method::ToolCallRequest,
    Method::ToolCallResult,
    Method::AgbomSnapshot,
    Method::AgbomChanged,
];
/// A client that is leaving does not wait long for the proxy.
const LAST_WORD: Duration = Duration::from_secs(1);

pub(super) struct Guardian {
    pub(super) proxy: Arc<Proxy>,
    /// `mcp:github`, or for a client that was authenticated `mcp:github for ann`.
    pub(super) agent_id: String,
    options: SessionOptions,
    state: Arc<Mutex<SessionState>>,
    idle: Mutex<Vec<Session<SharedState>>>,
}

/// One thread's view of the session.
pub(super) struct SharedState {
    latest: Arc<Mutex<SessionState>>,
    copy: SessionState,
}

impl Guardian {
    pub(super) fn new(proxy: Arc<Proxy>, client: Option<&str>) -> Self {
        let agent_id = format!("mcp:{}{}", proxy.name, client.map(|name| format!(" for {name}")).unwrap_or_default());
        let mut options = SessionOptions::new(PLATFORM);
        options.methods = STEPS;
        options.mcp_methods = methods::wrapped();
        options.mcp_revisions = methods::REVISIONS;
        options.user = client.map(str::to_owned);
        // A client of 2026-07-28 has no session of its own to start anew.
        options.reopens_after_refusal = true;
        let state = SessionState::new(Uuid::new_v4().to_string(), agent_id.clone());
        Self { proxy, agent_id, options, state: Arc::new(Mutex::new(state)), idle: Mutex::default() }
    }

    /// Sends the request that `build` makes. `None` if the Guardian does not evaluate its method.
    pub(super) fn ask(
        &self,
        context: &CallContext,
        build: impl FnOnce(&Session<SharedState>) -> Request,
    ) -> Result<Option<Answered<Decided>>, Fault> {
        let deadline = self.deadline();
        let mut method = None;
        let answered = self.with_session(|session| {
            session.ensure_open(deadline)?;
            let mut request = build(session);
            method = Some(request.method());
            request.set_context(context);
            session.send(&mut request, deadline)
        });
        let answered = answered.inspect_err(|fault| self.audit(fault, method))?;
        if let Some(notice) = answered.as_ref().and_then(|answered| answered.answer.notice.as_ref()) {
            log::say(notice);
        }
        Ok(answered)
    }

    /// Adds to `context` what the rules on this machine say of a call, if a remote Guardian decides. Returns the way to
    /// those rules if they stop it.
    pub(super) fn ask_local_rules(
        &self,
        payload: &Value,
        context: &mut CallContext,
    ) -> Result<Option<LocalStop>, Fault> {
        let config = &self.proxy.config;
        let Some(rules) = LocalRules::find(config, PLATFORM, context, self.deadline()) else { return Ok(None) };
        let actor = local_rules::actor(config, self.state.lock().actor.as_ref());
        let asked = CallContext { actor, ..context.clone() };
        let findings = rules.findings(payload, &asked);
        context.local_findings = findings.inspect_err(|fault| self.audit(fault, Some(Method::ToolCallRequest)))?;
        let stops = context.local_findings.iter().any(|finding| !finding.observed);
        Ok(stops.then_some(LocalStop { rules, context: asked }))
    }

    /// If this fails, the Guardian is left with a session that is merely idle.
    pub(super) fn end(&self) {
        if matches!(self.state.lock().phase, Phase::Open(_)) {
            let deadline = Instant::now() + LAST_WORD;
            let _ = self.with_session(|session| session.send(&mut session.end_request("completed"), deadline));
        }
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.proxy.config.hook.timeout()
    }

    fn with_session<T>(&self, work: impl FnOnce(&mut Session<SharedState>) -> Result<T, Fault>) -> Result<T, Fault> {
        let copy = self.state.lock().clone();
        let state = SharedState { latest: self.state.clone(), copy };
        let idle = self.idle.lock().pop();
        let mut session = match idle {
            Some(mut session) => {
                *session.store_mut() = state;
                session
            }
            None => Session::new(self.proxy.connection()?.kept_alive(), self.options.clone(), state),
        };
        // After a failure the next step reads the key and the token anew, which may have been replaced.
        let outcome = work(&mut session)?;
        self.idle.lock().push(session);
        Ok(outcome)
    }

    fn audit(&self, fault: &Fault, method: Option<Method>) {
        let request_id = fault.attempt.as_ref().map_or_else(Uuid::new_v4, |attempt| attempt.request_id);
        let line = Line {
            host: Some(PLATFORM.to_owned()),
            session_id: Some(self.state.lock().session_id.clone()),
            method,
            request_id: Some(request_id.to_string()),
            class: Some(fault.failure.class),
            posture: Some(FailureMode::FailClosed),
            error_code: fault.failure.code,
            cause: Some(text::shorten(&fault.failure.cause, 500).into()),
            ..Line::new(Event::DecisionFailure, acs_config::now())
        };
        log::say(format!("no decision: {fault}"));
        if let Err(error) = audit_log::append(&self.proxy.config.layout().audit_log(), &line) {
            log::say(format!("cannot write the audit log: {error}"));
        }
    }
}

/// A call that the rules on this machine stop.
pub(super) struct LocalStop {
    rules: LocalRules,
    context: CallContext,
}

impl LocalStop {
    /// Their own decision, unless the remote Guardian has counted their findings or stops the call anyway.
    pub(super) fn decide(&self, payload: &Value, remote: Option<&Decided>) -> Result<Option<Decided>, Fault> {
        let is_settled = |remote: &Decided| {
            remote.policy_data[COUNTED] == true
                || matches!(remote.outcome, Outcome::Deny | Outcome::Ask | Outcome::Defer)
        };
        if remote.is_some_and(is_settled) { Ok(None) } else { self.rules.decide(payload, &self.context).map(Some) }
    }
}

impl SessionStore for SharedState {
    fn state(&self) -> &SessionState {
        &self.copy
    }

    fn update<T>(&mut self, deadline: Instant, change: impl FnOnce(&mut SessionState) -> T) -> Option<T> {
        let mut latest = self.latest.try_lock_until(deadline)?;
        let outcome = change(&mut latest);
        self.copy.clone_from(&latest);
        Some(outcome)
    }
}
