//! The handshake: agreeing on terms, and opening a session under the key that asks.

use std::sync::Arc;

use acs_core::wire::{
    AgbomSerialization, Algorithm, ApproverType, Profile, ProvenanceProducer, ServerHello, TimeoutConfig,
    TraceEmission, Transport,
};
use acs_core::{ACS_VERSION, Envelope, Method, Response, canonical, ids, mcp};
use serde_json::Value;

use super::answer::Answer;
use super::caller::Caller;
use super::refusal::Refusal;
use super::{replay, wrapped};
use crate::guardian::Guardian;
use crate::settings::millis;
use crate::store::{Loaded, SessionState, StoreError, Tx};

impl Guardian {
    pub(super) async fn hello(&self, caller: &Arc<Caller>) -> Result<Answer, Refusal> {
        let envelope = caller.envelope();
        let offer = envelope.payload();
        self.validators.payload(Method::Hello, offer).map_err(Refusal::Payload)?;
        let offered = || words(&offer["acs_versions_supported"]);
        let version =
            offered().find(|&version| version == ACS_VERSION).or_else(|| offered().find(|v| acs_core::speaks(v)));
        let version = version.ok_or(Refusal::Version)?;
        let transport = self.transport_for(offer).ok_or(Refusal::Transport)?;
        let opener = caller.clone();
        match self.store.write_for_request(move |tx| open_session(tx, &opener)).await {
            Ok(opened) => opened?,
            // An error here could become a proceed in the client. So the hello succeeds, and the step that
            // follows gets the signed deny.
            Err(error) => self.store_failed(&error),
        }
        let terms = self.terms(offer, version, transport, implemented(offer));
        Ok(Response::hello(envelope.id(), &terms).into())
    }

    /// An unsigned client's hello may be a placeholder. It binds nothing, so nothing is stored.
    pub(super) fn unsigned_hello(&self, envelope: &Envelope) -> Answer {
        let offer = envelope.payload();
        let is_real = self.validators.payload(Method::Hello, offer).is_ok() && !implemented(offer).is_empty();
        let methods = if is_real { implemented(offer) } else { steps().collect() };
        let mut terms = self.terms(offer, ACS_VERSION, self.transport_for(offer).unwrap_or(self.transport), methods);
        terms.signature_algorithms_supported = Some(Vec::new());
        terms.profiles_accepted = Some(Vec::new());
        Response::hello(envelope.id(), &terms).into()
    }

    /// Behind a proxy the client's scheme is not ours, and a client offers only its own.
    fn transport_for(&self, offer: &Value) -> Option<Transport> {
        let is_offered =
            |transport: &Transport| words(&offer["transports_supported"]).any(|word| word == transport.as_str());
        [self.transport, Transport::Https, Transport::Http].into_iter().find(is_offered)
    }

    fn terms(&self, offer: &Value, version: &str, transport: Transport, methods: Vec<Method>) -> ServerHello {
        let is_served = |profile: &Profile| match profile {
            Profile::Core | Profile::Audit | Profile::Inspect | Profile::InspectDynamic => true,
            Profile::Trace => self.tracer.is_some(),
            Profile::Provenance | Profile::Crypto => false,
        };
        let methods = methods.iter().map(Method::to_string).chain(wrapped_methods(offer).map(str::to_owned)).collect();
        ServerHello {
            signature_algorithms_supported: Some(vec![Algorithm::HmacSha256]),
            skew_window_ms: Some(millis(self.settings.skew)),
            on_decision_failure: Some(self.settings.posture),
            approver_types_supported: Some(vec![ApproverType::Human]),
            policy_requires_provenance: Some(false),
            agbom_serializations_supported: Some(vec![AgbomSerialization::CycloneDx]),
            trace_emission: Some(TraceEmission { otel_enabled: Some(self.tracer.is_some()), ..TraceEmission::new() }),
            profiles_accepted: Some(
                words(&offer["profiles_supported"]).filter_map(Profile::parse).filter(is_served).collect(),
            ),
            ..ServerHello::new(version.into(), methods, transport, TimeoutConfig::new(millis(self.settings.timeout)))
        }
    }
}

/// The outer error rolls back. A refusal commits, so that the request's id stays used.
fn open_session(tx: &mut Tx<'_>, caller: &Caller) -> Result<Result<(), Refusal>, StoreError> {
    let envelope = caller.envelope();
    let id = caller.stored_id(envelope.session_id());
    let offer = envelope.payload();
    let hello = canonical::hash(offer);
    let (session, is_new) = match tx.lock_session(&id)? {
        Loaded::Found(session) if session.state.key_id.as_deref() != caller.key_id() => {
            return Ok(Err(Refusal::KeyNotBound));
        }
        // A device's uploads have made it.
        Loaded::Found(mut session) if session.state.hello.is_empty() && caller.device().is_some() => {
            session.state.hello.clone_from(&hello);
            (*session, true)
        }
        Loaded::Found(session) => (*session, false),
        Loaded::Altered => return Ok(Err(Refusal::Closed)),
        Loaded::Absent => {
            let negotiated = implemented(offer);
            let mut state = SessionState {
                key_id: caller.key_id().map(String::from),
                began: acs_config::now(),
                hello: hello.clone(),
                unnegotiated: steps().filter(|method| !negotiated.contains(method)).collect(),
                provenance: offer["provenance_producer"] == ProvenanceProducer::Deterministic.as_str(),
                continues: envelope.continues().and_then(ids::parse).map(|id| caller.stored_id(&id.to_string())),
                ..SessionState::default()
            };
            inherit(tx, &mut state)?;
            (tx.new_session(&id, state)?, true)
        }
    };
    if let Some(refusal) = replay::check(tx, &session, envelope)? {
        return Ok(Err(refusal));
    }
    if is_new {
        tx.save_session(&session)?;
        let wrapped: Vec<&str> = wrapped_methods(offer).collect();
        if !wrapped.is_empty() {
            tx.set_mark(&session, wrapped::NEGOTIATED, &wrapped.join("\n"))?;
        }
    }
    Ok(match &session.state {
        state if state.closed => Err(Refusal::Closed),
        state if state.hello != hello => Err(Refusal::HelloChanged),
        _ => Ok(()),
    })
}

/// Takes over the labels and the budget of the session that this one continues. Anyone may name any
/// session, so only the same key inherits.
fn inherit(tx: &mut Tx<'_>, state: &mut SessionState) -> Result<(), StoreError> {
    let Some(earlier) = &state.continues else { return Ok(()) };
    if let Loaded::Found(earlier) = tx.session(earlier)?
        && earlier.state.key_id == state.key_id
    {
        state.labels = earlier.state.labels;
        state.tool_calls = earlier.state.tool_calls;
    }
    Ok(())
}

fn steps() -> impl Iterator<Item = Method> {
    Method::native().filter(|method| method.is_step())
}

/// The steps that the client names and that we serve.
fn implemented(offer: &Value) -> Vec<Method> {
    steps().filter(|method| words(&offer["methods_implemented"]).any(|word| word == method.as_str())).collect()
}

/// The wrapped MCP methods that the client names. We serve each, since a client takes any other as allowed.
fn wrapped_methods(offer: &Value) -> impl Iterator<Item = &str> {
    words(&offer["methods_implemented"]).filter(|name| mcp::method_of(name).is_some())
}

fn words(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
