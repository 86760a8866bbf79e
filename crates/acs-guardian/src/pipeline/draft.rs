//! What a step's record says whatever the store holds. It is worked out before the store's turn, which
//! all steps share.

use acs_core::wire::Provenance;
use acs_core::{Envelope, Method, canonical};
use serde::Deserialize;

use super::step::Incoming;
use crate::action::Action;
use crate::masked;

/// All of it is masked and bounded.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) agent_id: String,
    pub(super) tool: Option<String>,
    pub(super) policy_hash: String,
    pub(super) provenance: Option<Vec<Provenance>>,
    pub(super) summary: Option<String>,
    pub(super) cwd: Option<String>,
    /// The name of the mark that all deliveries of one call share.
    pub(super) call_mark: Option<String>,
}

impl Draft {
    /// `is_valid` says whether the payload fits its schema.
    pub(super) fn of(step: &Incoming, is_valid: bool, policy_hash: &str) -> Self {
        let envelope = step.envelope();
        let action = Action::new(acs_core::call::ToolCall::read(envelope.payload(), &step.context));
        let action = (is_valid && step.method == Method::ToolCallRequest).then_some(action);
        let mark = |call: &str| format!("call {}", &canonical::hash_bytes(call.as_bytes())[..32]);
        Self {
            agent_id: masked::line(envelope.agent_id()),
            tool: envelope.payload()["tool"]["name"].as_str().map(masked::line),
            policy_hash: policy_hash.into(),
            provenance: is_valid.then(|| stored_provenance(envelope)).flatten(),
            summary: action.map(Action::summary),
            cwd: action.and(step.context.cwd.as_deref()).map(masked::line),
            call_mark: action.and(envelope.call()).map(mark),
        }
    }
}

fn stored_provenance(envelope: &Envelope) -> Option<Vec<Provenance>> {
    let kept = |found: Provenance| Provenance {
        source_id: found.source_id.as_deref().map(masked::line),
        ..Provenance::new(masked::line(&found.provenance_id), found.origin)
    };
    let all = acs_trace::provenance(envelope.payload()).filter_map(|value| Provenance::deserialize(value).ok());
    Some(all.map(kept).collect::<Vec<_>>()).filter(|all| !all.is_empty())
}
