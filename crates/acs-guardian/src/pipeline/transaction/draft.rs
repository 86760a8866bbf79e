//! What a step's record says whatever the store holds. Masking it takes time, so that is done before the transaction.

use acs_core::wire::Provenance;
use acs_core::{Envelope, Method, canonical};
use serde::Deserialize;

use crate::masked;
use crate::pipeline::incoming::Incoming;

/// All of it is masked and bounded.
#[derive(Clone, Default)]
pub(in crate::pipeline) struct Draft {
    pub(super) agent_id: String,
    pub(super) tool: Option<String>,
    pub(super) project: Option<String>,
    pub(super) provenance: Option<Vec<Provenance>>,
    pub(super) summary: Option<String>,
    pub(super) cwd: Option<String>,
    /// The name of the mark that all deliveries of one call share.
    pub(super) call_mark: Option<String>,
}

impl Draft {
    /// `is_valid` says whether the payload fits its schema.
    pub(in crate::pipeline) fn of(step: &Incoming, is_valid: bool) -> Self {
        let envelope = step.envelope();
        let mut draft = Self {
            agent_id: masked::line(envelope.agent_id()),
            tool: step.payload()["tool"]["name"].as_str().map(masked::line),
            project: step.context.project().map(masked::line),
            ..Self::default()
        };
        if !is_valid {
            return draft;
        }
        draft.provenance = stored_provenance(envelope);
        if step.method == Method::ToolCallRequest {
            draft.summary = Some(step.action().summary());
            draft.cwd = step.context.cwd.as_deref().map(masked::line);
            draft.call_mark = envelope.call().map(call_mark);
        }
        draft
    }
}

fn call_mark(call_id: &str) -> String {
    format!("call {}", &canonical::hash_bytes(call_id.as_bytes())[..32])
}

fn stored_provenance(envelope: &Envelope) -> Option<Vec<Provenance>> {
    let kept = |found: Provenance| Provenance {
        source_id: found.source_id.as_deref().map(masked::line),
        ..Provenance::new(masked::line(&found.provenance_id), found.origin)
    };
    let all = acs_trace::provenance(envelope.payload()).filter_map(|value| Provenance::deserialize(value).ok());
    let all: Vec<_> = all.map(kept).collect();
    if all.is_empty() { None } else { Some(all) }
}
