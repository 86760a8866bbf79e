//! Opens an ACS session: the hello, then `sessionStart`.

use std::time::{Duration, Instant};

use acs_core::local_rules::{ACTOR, Actor};
use acs_core::wire::{
    ClientHello, Profile, Protocol, ProvenanceProducer, ServerHello, Transport, UserContext, WrappedProtocol,
};
use acs_core::{
    ACS_VERSION, CallContext, Decided, ErrorCode, Failure, FailureClass, Metadata, Method, Outcome, Request, json, mcp,
};
use serde::Deserialize;

use crate::connection::{Answered, Connection};
use crate::fault::Fault;
use crate::state::{Checkpoint, Phase, SessionState, Terms};

/// The steps that an agent's hooks can report.
const AGENT_METHODS: &[Method] = &[
    Method::SessionStart,
    Method::SessionEnd,
    Method::TurnStart,
    Method::TurnEnd,
    Method::UserMessage,
    Method::AgentResponse,
    Method::ToolCallRequest,
    Method::ToolCallResult,
    Method::PreCompact,
    Method::PostCompact,
    Method::SubagentStart,
    Method::SubagentStop,
];

/// The reason codes that mean "not under this session id", which a new id mends.
const STALE: &[&str] = &["session_closed", "key_not_bound", "agent_id_not_bound", "hello_changed"];
/// The reason codes of a deny that says nothing about the session itself, and may pass.
const TRANSIENT: &[&str] = &[
    "store_unavailable",
    "audit_unavailable",
    "evaluation_failed",
    "rate_limited",
    "no_principal",
    "principal_expired",
    "identity_refused",
];

/// What a client says of itself in the handshake, and demands of the Guardian.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionOptions {
    /// `metadata.platform`: the agent's name.
    pub platform: String,
    /// The steps that it may send. By default, all that an agent's hooks can report.
    pub methods: &'static [Method],
    /// The MCP methods whose messages it may wrap.
    pub mcp_methods: Vec<&'static str>,
    /// The revisions of MCP that those may be of.
    pub mcp_revisions: &'static [&'static str],
    /// The user for whom it acts, if that is not whoever holds its key.
    pub user: Option<String>,
    /// The profiles that the Guardian must accept.
    pub required_profiles: Vec<String>,
    /// A limit for the hello, within the deadline of the step that waits for it.
    pub hello_timeout: Option<Duration>,
    /// Whether to try a new session after a refusal, because the user has no way to start one.
    pub reopens_after_refusal: bool,
    /// The project's folder, to be named in `sessionStart`.
    pub project: Option<String>,
}

impl SessionOptions {
    /// The defaults, for the agent called `platform`.
    #[must_use]
    pub fn new(platform: &str) -> Self {
        Self {
            platform: platform.to_owned(),
            methods: AGENT_METHODS,
            mcp_methods: Vec::new(),
            mcp_revisions: &[],
            user: None,
            required_profiles: Vec::new(),
            hello_timeout: None,
            reopens_after_refusal: false,
            project: None,
        }
    }

    /// The metadata of every request in the session of `state`.
    pub(crate) fn metadata(&self, state: &SessionState) -> Metadata {
        let mut metadata = state.metadata(&self.platform);
        let named = |user: &String| UserContext { user_id: Some(user.clone()), ..UserContext::new() };
        metadata.user_context = self.user.as_ref().map(named);
        metadata
    }
}

/// Why a handshake did not open the session.
enum HandshakeError {
    /// The Guardian refuses it for good, for this cause.
    Refused(String),
    /// It would take the session under a new id.
    Stale(Fault),
    /// A later try may do better.
    Failed(Fault),
}

/// Opens the session of `state`, under a new id if the Guardian has closed the one it has.
///
/// It ends up open, refused for good, or unopened for the next step to try.
pub(crate) fn open(
    connection: &mut Connection,
    options: &SessionOptions,
    state: &mut SessionState,
    deadline: Instant,
) -> Result<(), Fault> {
    let mut opened = attempt(connection, options, state, deadline);
    if matches!(opened, Err(HandshakeError::Stale(_))) {
        state.renew();
        opened = attempt(connection, options, state, deadline);
    }
    match opened {
        Ok(()) => Ok(()),
        Err(HandshakeError::Refused(cause)) => {
            let fault = refusal(&cause);
            state.phase = Phase::Refused(cause);
            Err(fault)
        }
        Err(HandshakeError::Stale(fault) | HandshakeError::Failed(fault)) => Err(fault.in_handshake()),
    }
}

/// The fault of every step in a session that the Guardian refused.
pub(crate) fn refusal(cause: &str) -> Fault {
    let failure =
        Failure::blocking(FailureClass::HandshakeFailure, format!("the Guardian refused this session: {cause}"));
    Fault::from(failure).mended_by("That is final for this session: mend the cause, then start a new one.")
}

/// Whether the Guardian denied a step only because of the session id that it came under.
pub(crate) fn is_stale(decided: &Decided) -> bool {
    decided.outcome == Outcome::Deny && decided.reason_codes.iter().any(|code| STALE.contains(&code.as_str()))
}

/// Whether the Guardian denied a step because it could not decide, record or attribute it.
fn is_transient(decided: &Decided) -> bool {
    let passes = |code: &String| TRANSIENT.contains(&code.as_str()) || code.starts_with("runtime_error");
    decided.outcome == Outcome::Deny && decided.reason_codes.iter().any(passes)
}

fn attempt(
    connection: &mut Connection,
    options: &SessionOptions,
    state: &mut SessionState,
    deadline: Instant,
) -> Result<(), HandshakeError> {
    let metadata = Metadata { turn_id: None, ..options.metadata(state) };
    let mut request = Request::new(Method::Hello, &metadata, json::to_value(&client_hello(connection, options)));
    if let Some(earlier) = &state.continues {
        request.set_continues(earlier);
    }
    let answered = connection.exchange(&mut request, options.hello_timeout, deadline).map_err(hello_error)?;
    let hello: ServerHello = answered.answer;
    state.declared_posture = hello.on_decision_failure;
    check(&hello, options).map_err(HandshakeError::Failed)?;

    let terms = Terms::new(hello, options.methods);
    if options.methods.contains(&Method::SessionStart) && !terms.skipped.contains(&Method::SessionStart) {
        let Answered { answer, request_id } = start(connection, options, &metadata, &terms, deadline)?;
        state.actor = Actor::deserialize(&answer.policy_data[ACTOR]).ok();
        state.checkpoint = Some(Checkpoint { step_id: request_id.to_string(), chain_hash: answer.chain_hash });
    }
    state.phase = Phase::Open(terms);
    Ok(())
}

/// Sends `sessionStart`.
fn start(
    connection: &mut Connection,
    options: &SessionOptions,
    metadata: &Metadata,
    terms: &Terms,
    deadline: Instant,
) -> Result<Answered<Decided>, HandshakeError> {
    let mut request = Request::new(Method::SessionStart, metadata, serde_json::json!({}));
    if let Some(project) = &options.project {
        request.set_context(&CallContext { roots: vec![project.clone()], ..CallContext::default() });
    }
    let timeout = Duration::from_millis(terms.timeouts.for_method(Method::SessionStart));
    let started = connection.exchange(&mut request, Some(timeout), deadline).map_err(HandshakeError::Failed)?;
    let decided: Decided = started.answer;
    let not_started = || blocking(format!("the Guardian did not start the session: {}", decided.reason));
    match decided.outcome {
        Outcome::Allow => Ok(Answered { answer: decided, request_id: started.request_id }),
        Outcome::Deny if is_stale(&decided) => Err(HandshakeError::Stale(not_started())),
        Outcome::Deny if !is_transient(&decided) => Err(HandshakeError::Refused(decided.reason)),
        Outcome::Deny | Outcome::Ask | Outcome::Defer | Outcome::Modify(_) => {
            let mut fault = not_started();
            fault.lacks_principal = decided.reason_codes.iter().any(|code| code == "no_principal");
            Err(HandshakeError::Failed(fault))
        }
    }
}

fn client_hello(connection: &Connection, options: &SessionOptions) -> ClientHello {
    let wrapped = options.mcp_methods.iter().map(|method| mcp::wire_name(method));
    let mut hello = ClientHello::new(
        vec![ACS_VERSION.to_owned()],
        options.methods.iter().map(ToString::to_string).chain(wrapped).collect(),
        connection.transports(),
        ProvenanceProducer::None,
    );
    let required = options.required_profiles.iter().filter_map(|name| Profile::parse(name));
    let mut profiles = vec![Profile::Core];
    profiles.extend(required.filter(|profile| *profile != Profile::Core));
    if options.methods.contains(&Method::AgbomChanged) {
        profiles.extend([Profile::Inspect, Profile::InspectDynamic]);
    }
    let revisions =
        options.mcp_revisions.iter().map(|revision| WrappedProtocol::new(Protocol::Mcp, (*revision).into()));
    hello.wrapped_protocols = Some(revisions.collect()).filter(|all: &Vec<_>| !all.is_empty());
    hello.profiles_supported = Some(profiles);
    hello
}

fn hello_error(fault: Fault) -> HandshakeError {
    let reason = fault.attempt.as_ref().and_then(|attempt| attempt.reason.as_deref()).unwrap_or_default();
    let refusals = [ErrorCode::SessionRefused, ErrorCode::UnsupportedVersion, ErrorCode::ProvenanceRequired];
    if STALE.contains(&reason) {
        HandshakeError::Stale(fault)
    } else if refusals.into_iter().any(|code| fault.failure.is(code)) && !TRANSIENT.contains(&reason) {
        HandshakeError::Refused(fault.failure.cause)
    } else {
        HandshakeError::Failed(fault)
    }
}

fn check(hello: &ServerHello, options: &SessionOptions) -> Result<(), Fault> {
    // A Guardian behind a TLS proxy may well say `http`, so only a wholly other transport is wrong.
    if hello.selected_transport == Transport::Stdio {
        return Err(blocking("the Guardian chose the stdio transport, which was not offered".to_owned()));
    }
    let is_accepted =
        |name: &&String| hello.profiles_accepted.iter().flatten().any(|profile| profile.as_str() == *name);
    match options.required_profiles.iter().find(|name| !is_accepted(name)) {
        Some(name) => {
            Err(blocking(format!("the Guardian did not accept the profile {name}, which ACS_REQUIRE_PROFILES names")))
        }
        None => Ok(()),
    }
}

fn blocking(cause: String) -> Fault {
    Failure::blocking(FailureClass::HandshakeFailure, cause).into()
}
