//! An ACS session: it opens when a step needs it, and opens anew when the Guardian has closed it.

use std::time::{Duration, Instant};

use acs_core::{Decided, ErrorCode, Failure, FailureClass, Method, Request};
use serde_json::{Value, json};

use crate::connection::{Answered, Connection};
use crate::fault::Fault;
use crate::handshake::{self, SessionOptions};
use crate::state::{Phase, SessionState, SessionStore, Terms};

/// One conversation with a Guardian. Whatever can wait takes a deadline of its own.
#[derive(Debug)]
pub struct Session<S> {
    connection: Connection,
    options: SessionOptions,
    store: S,
}

impl<S: SessionStore> Session<S> {
    /// Joins the session that `store` holds. Nothing is sent yet.
    pub fn new(mut connection: Connection, options: SessionOptions, store: S) -> Self {
        connection.preferred = store.state().replica;
        Self { connection, options, store }
    }

    /// The state as it was last read.
    pub fn state(&self) -> &SessionState {
        self.store.state()
    }

    /// Where the state is kept.
    pub fn store(&self) -> &S {
        &self.store
    }

    /// The same, to change what the caller keeps there, such as the turn.
    pub fn store_mut(&mut self) -> &mut S {
        &mut self.store
    }

    /// The way to the Guardian.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The agent says that its conversation begins. A `resumed` one goes on in a new ACS session.
    ///
    /// # Errors
    /// As [`ensure_open`](Self::ensure_open).
    pub fn announce(&mut self, resumed: bool, deadline: Instant) -> Result<(), Fault> {
        if !self.connection.has_handshake() {
            return Ok(());
        }
        self.open(deadline, |state| {
            // An agent may report a resume after another step has already opened the new session.
            let is_renewed = state.continues.is_some() && !state.is_announced;
            resumed && !is_renewed
        })?;
        self.store.update(deadline, |state| state.is_announced = true);
        Ok(())
    }

    /// Opens the ACS session, unless someone who shares the store already has.
    ///
    /// # Errors
    /// The handshake failed, or the Guardian has refused this session.
    pub fn ensure_open(&mut self, deadline: Instant) -> Result<(), Fault> {
        if !self.connection.has_handshake() || matches!(self.state().phase, Phase::Open(_)) {
            return Ok(());
        }
        self.open(deadline, |_| false)
    }

    /// Opens the session if need be, and sends a step that has no more to it than its payload.
    ///
    /// # Errors
    /// As [`ensure_open`](Self::ensure_open) and [`send`](Self::send).
    pub fn step(
        &mut self,
        method: Method,
        payload: Value,
        deadline: Instant,
    ) -> Result<Option<Answered<Decided>>, Fault> {
        self.ensure_open(deadline)?;
        self.send(&mut self.request(method, payload), deadline)
    }

    /// A request in the session as it stands, so the session must be open first.
    pub fn request(&self, method: Method, payload: Value) -> Request {
        Request::new(method, &self.options.metadata(self.state()), payload)
    }

    /// The same for a step that wraps `message`, of MCP's method `mcp_method`.
    pub fn wrapping(&self, mcp_method: &str, message: Value) -> Request {
        Request::wrapping(mcp_method, &self.options.metadata(self.state()), message)
    }

    /// Gets a decision, or `None` for a method that the Guardian does not evaluate, which counts as allowed.
    ///
    /// If the Guardian no longer knows the session, the request goes again in a new one.
    ///
    /// # Errors
    /// No decision that can be trusted came by `deadline`.
    pub fn send(&mut self, request: &mut Request, deadline: Instant) -> Result<Option<Answered<Decided>>, Fault> {
        let answer = self.send_once(request, deadline);
        let is_stale = match &answer {
            Ok(Some(answered)) => handshake::is_stale(&answered.answer),
            Ok(None) => false,
            Err(fault) => fault.failure.is(ErrorCode::CapabilityNotNegotiated),
        };
        if !is_stale || !self.connection.has_handshake() {
            return answer;
        }
        let stale_id = self.state().session_id.clone();
        self.open(deadline, |state| state.session_id == stale_id)?;
        request.extend("session_id", self.state().session_id.as_str().into());
        self.send_once(request, deadline)
    }

    /// The `sessionEnd` step. ACS's `reason`s include `completed`, `cancelled` and `error`.
    pub fn end_request(&self, reason: &str) -> Request {
        let summary = json!({ "decision_failures": self.state().failures });
        self.request(Method::SessionEnd, json!({ "reason": reason, "summary": summary }))
    }

    /// Notes that the session is over, so that a later step opens a new one. Call it even if `sessionEnd` failed:
    /// the Guardian may have closed the session, and its answer been lost.
    pub fn mark_ended(&mut self, deadline: Instant) {
        self.store.update(deadline, |state| {
            if matches!(state.phase, Phase::Open(_)) {
                state.phase = Phase::Ended;
                state.failures.clear();
            }
        });
    }

    fn send_once(&mut self, request: &mut Request, deadline: Instant) -> Result<Option<Answered<Decided>>, Fault> {
        let method = request.method();
        if !self.is_evaluated(request) {
            return Ok(None);
        }
        let timeout = self.terms().map(|terms| Duration::from_millis(terms.timeouts.for_method(method)));
        let answered = self.connection.exchange(request, timeout, deadline)?;
        let replica = self.connection.preferred;
        if replica != self.state().replica {
            self.store.update(deadline, |state| state.replica = replica);
        }
        Ok(Some(answered))
    }

    fn is_evaluated(&self, request: &Request) -> bool {
        let method = request.method();
        if !self.connection.has_handshake() {
            return matches!(method, Method::ToolCallRequest | Method::ToolCallResult);
        }
        self.terms().is_none_or(|terms| match method {
            Method::Mcp => terms.wrapped.iter().any(|name| name == request.wire_name()),
            _ => !terms.skipped.contains(&method),
        })
    }

    fn terms(&self) -> Option<&Terms> {
        match &self.state().phase {
            Phase::Open(terms) if self.connection.has_handshake() => Some(terms),
            _ => None,
        }
    }

    /// Holds the store through the handshake, so that those who share it share one.
    fn open(&mut self, deadline: Instant, is_outdated: impl Fn(&SessionState) -> bool) -> Result<(), Fault> {
        let Self { connection, options, store } = self;
        let opened = store.update(deadline, |state| {
            match &state.phase {
                Phase::Refused(_) if options.reopens_after_refusal => state.renew(),
                Phase::Refused(cause) => return Err(handshake::refusal(cause)),
                Phase::Ended => state.renew(),
                Phase::Open(_) | Phase::Unopened if is_outdated(state) => state.renew(),
                Phase::Open(_) => return Ok(()),
                Phase::Unopened => {}
            }
            let opened = handshake::open(connection, options, state, deadline);
            state.replica = connection.preferred;
            opened
        });
        let cause = "another hook's handshake with the Guardian timed out";
        opened.unwrap_or_else(|| Err(Failure::absent(FailureClass::HandshakeFailure, cause).into()))
    }
}
