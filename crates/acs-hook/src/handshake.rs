//! Opens an ACS session: the hello, then `sessionStart`.

use std::time::Duration;

use acs_core::wire::{ClientHello, Profile, ProvenanceProducer, ServerHello, Transport};
use acs_core::{ACS_VERSION, Decided, ErrorCode, Failure, FailureClass, Metadata, Method, Outcome, Request, json};

use crate::fault::Fault;
use crate::link::Link;
use crate::record::{Landmark, Phase, Record, Terms};
use crate::settings::Settings;

/// The steps that an adapter can send.
const METHODS: &[Method] = &[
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

/// Opens the session of `record`, under a new id if the Guardian has closed the one it has.
///
/// The record ends up open, refused for good, or unopened for the next hook to try.
pub(crate) fn open(link: &mut Link, settings: &Settings, host: &str, record: &mut Record) -> Result<(), Fault> {
    let mut opened = attempt(link, settings, host, record);
    if matches!(opened, Err(Setback::Stale(_))) {
        record.renew();
        opened = attempt(link, settings, host, record);
    }
    opened.map_err(|setback| match setback {
        Setback::Refused(cause) => {
            record.phase = Phase::Refused(cause.clone());
            refusal(&cause)
        }
        Setback::Stale(fault) | Setback::Failed(fault) => fault.in_handshake(),
    })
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

/// The metadata of every request in the session.
pub(crate) fn metadata(host: &str, record: &Record) -> Metadata {
    let mut metadata = Metadata::new(record.agent_id.clone(), record.session_id.clone());
    metadata.platform = Some(host.to_owned());
    metadata.turn_id.clone_from(&record.turn);
    metadata
}

enum Setback {
    Refused(String),
    Stale(Fault),
    Failed(Fault),
}

fn attempt(link: &mut Link, settings: &Settings, host: &str, record: &mut Record) -> Result<(), Setback> {
    let metadata = Metadata { turn_id: None, ..metadata(host, record) };
    let mut request = Request::new(Method::Hello, &metadata, json::to_value(&client_hello(link, settings)));
    if let Some(earlier) = &record.continues {
        request.set_continues(earlier);
    }
    let hello = link.hello(&mut request, settings.environment.hello_timeout).map_err(hello_setback)?;
    record.declared_posture = hello.on_decision_failure;
    check(&hello, settings).map_err(|cause| Setback::Failed(blocking(cause)))?;

    let terms = Terms::new(hello, METHODS);
    if !terms.skipped.contains(&Method::SessionStart) {
        let mut request = Request::new(Method::SessionStart, &metadata, serde_json::json!({}));
        let limit = Duration::from_millis(terms.timeouts.for_method(Method::SessionStart));
        let started = link.step(&mut request, Some(limit)).map_err(Setback::Failed)?;
        let decided = started.answer;
        let not_started = || blocking(format!("the Guardian did not start the session: {}", decided.reason));
        match decided.outcome {
            Outcome::Allow => {}
            Outcome::Deny if is_stale(&decided) => return Err(Setback::Stale(not_started())),
            Outcome::Deny if !is_transient(&decided) => return Err(Setback::Refused(decided.reason)),
            Outcome::Deny | Outcome::Ask | Outcome::Defer | Outcome::Modify(_) => {
                return Err(Setback::Failed(not_started()));
            }
        }
        record.landmark = Some(Landmark { step_id: started.request_id.to_string(), chain_hash: decided.chain_hash });
    }
    record.phase = Phase::Open(terms);
    Ok(())
}

fn client_hello(link: &Link, settings: &Settings) -> ClientHello {
    let (https, http) = link.schemes();
    let transports = [(https, Transport::Https), (http, Transport::Http)];
    let mut hello = ClientHello::new(
        vec![ACS_VERSION.to_owned()],
        METHODS.iter().map(ToString::to_string).collect(),
        transports.into_iter().filter_map(|(is_used, transport)| is_used.then_some(transport)).collect(),
        ProvenanceProducer::None,
    );
    let required = settings.environment.required_profiles.iter().filter_map(|name| Profile::parse(name));
    hello.profiles_supported =
        Some([Profile::Core].into_iter().chain(required.filter(|name| *name != Profile::Core)).collect());
    hello
}

fn hello_setback(fault: Fault) -> Setback {
    let reason = fault.attempt.as_ref().and_then(|attempt| attempt.reason.as_deref()).unwrap_or_default();
    let refusals = [ErrorCode::SessionRefused, ErrorCode::UnsupportedVersion, ErrorCode::ProvenanceRequired];
    if STALE.contains(&reason) {
        Setback::Stale(fault)
    } else if refusals.into_iter().any(|code| fault.failure.is(code)) && !TRANSIENT.contains(&reason) {
        Setback::Refused(fault.failure.cause)
    } else {
        Setback::Failed(fault)
    }
}

fn check(hello: &ServerHello, settings: &Settings) -> Result<(), String> {
    // A Guardian behind a TLS proxy may well say `http`, so only a wholly other transport is wrong.
    if hello.selected_transport == Transport::Stdio {
        return Err("the Guardian chose the stdio transport, which was not offered".to_owned());
    }
    let is_accepted =
        |name: &&String| hello.profiles_accepted.iter().flatten().any(|profile| profile.as_str() == *name);
    match settings.environment.required_profiles.iter().find(|name| !is_accepted(name)) {
        Some(name) => Err(format!("the Guardian did not accept the profile {name}, which ACS_REQUIRE_PROFILES names")),
        None => Ok(()),
    }
}

fn blocking(cause: String) -> Fault {
    Failure::blocking(FailureClass::HandshakeFailure, cause).into()
}
