//! The standard's OpenTelemetry mapping: each step's span name, and where its attributes come from.
//!
//! This table is all that a span may take from a request, which keeps content out of traces.

use acs_core::Method;
use serde_json::Value;

use crate::otlp::Attributes;

const MAX_PROVENANCE: usize = 64;

/// Where an attribute comes from. Each path is a JSON Pointer.
#[derive(Debug, Clone, Copy)]
enum Source {
    /// A member of the payload.
    Payload(&'static str),
    /// The first of these members of `params` that is present.
    Params(&'static [&'static str]),
    /// The length of an array in the payload.
    Count(&'static str),
    /// One member of each item of an array in the payload.
    Each(&'static str, &'static str),
    /// The same text on every span.
    Fixed(&'static str),
}

use Source::{Count, Each, Fixed, Params, Payload};

/// One step's row of the mapping.
#[derive(Debug)]
pub(crate) struct Step {
    method: Method,
    pub(crate) span_name: &'static str,
    sources: &'static [(&'static str, Source)],
}

type Mapped = (&'static str, Source);

const AGENT_ID: Mapped = ("acs.agent.id", Params(&["/metadata/agent_id"]));
const TOOL_NAME: Mapped = ("gen_ai.tool.name", Payload("/tool/name"));
const OPERATION: Mapped = ("acs.operation", Payload("/operation"));
const RESULTS: Mapped = ("acs.results.count", Count("/results"));
const MEMORY: Mapped = ("acs.memory_store.name", Payload("/memory_store/name"));
const TURN_ID: Mapped = ("acs.turn.id", Payload("/turn_id"));
const SUBAGENT: Mapped = ("acs.subagent.session_id", Payload("/subagent_session_id"));
const SKILL_ID: Mapped = ("acs.skill.id", Payload("/skill_id"));
const AGBOM_FORMAT: Mapped = ("acs.agbom.format", Fixed("canonical"));

#[rustfmt::skip]
const STEPS: &[Step] = &[
    step(Method::SessionStart, "acs.session", &[
        ("acs.tenant_id", Params(&["/tenant_id"])),
        ("acs.user.id", Params(&["/payload/user_identity/user_id", "/metadata/user_context/user_id"])),
        ("acs.policy_mode", Payload("/policy_mode")),
    ]),
    step(Method::SessionEnd, "acs.session.end", &[("acs.session.reason", Payload("/reason"))]),
    step(Method::AgentTrigger, "acs.agent.trigger", &[AGENT_ID, ("acs.trigger.type", Payload("/trigger_type"))]),
    step(Method::UserMessage, "acs.message.user", &[("acs.content.types", Each("/content", "type"))]),
    step(Method::AgentResponse, "acs.message.agent", &[AGENT_ID]),
    step(Method::ToolCallRequest, "gen_ai.tool.call", &[
        TOOL_NAME,
        ("acs.capability", Payload("/capability")),
        ("acs.tool.provider", Payload("/tool/provider")),
        ("acs.tool.version", Payload("/tool/version")),
        OPERATION,
    ]),
    step(Method::ToolCallResult, "gen_ai.tool.result", &[
        TOOL_NAME,
        ("acs.exit_status", Payload("/exit_status")),
        ("acs.request_id_ref", Payload("/request_id_ref")),
        ("acs.duration_ms", Payload("/duration_ms")),
    ]),
    step(Method::KnowledgeRetrieval, "acs.knowledge.retrieval", &[RESULTS, ("acs.source.type", Payload("/source/type"))]),
    step(Method::MemoryStore, "acs.memory.store", &[MEMORY, OPERATION]),
    step(Method::MemoryContextRetrieval, "acs.memory.retrieval", &[RESULTS, MEMORY]),
    step(Method::TurnStart, "acs.turn", &[
        TURN_ID,
        ("acs.turn.triggered_by", Payload("/triggered_by")),
        ("acs.turn.parent_id", Params(&["/payload/parent_turn_id", "/metadata/parent_turn_id"])),
    ]),
    step(Method::TurnEnd, "acs.turn.end", &[
        TURN_ID,
        ("acs.turn.outcome", Payload("/outcome")),
        ("acs.turn.step_count", Payload("/step_count")),
    ]),
    step(Method::PreCompact, "acs.compact", &[
        ("acs.compact.entry_count", Count("/entries_to_compact")),
        ("acs.compact.triggered_by", Payload("/triggered_by")),
        ("acs.compact.estimated_input_tokens", Payload("/estimated_input_tokens")),
    ]),
    step(Method::PostCompact, "acs.compact.complete", &[
        ("acs.compact.entry_count", Count("/entries_compacted")),
        ("acs.compact.lineage_depth_after", Payload("/lineage_depth_after")),
    ]),
    step(Method::SubagentStart, "acs.subagent", &[
        SUBAGENT,
        ("acs.subagent.parent_session_id", Payload("/parent_session_id")),
        ("acs.subagent.intent_derivation", Payload("/intent_derivation")),
    ]),
    step(Method::SubagentStop, "acs.subagent.end", &[
        SUBAGENT,
        ("acs.subagent.outcome", Payload("/outcome")),
        ("acs.subagent.final_chain_hash", Payload("/final_chain_hash")),
    ]),
    step(Method::SkillRegister, "acs.skill.register", &[
        SKILL_ID,
        ("acs.skill.digest.algorithm", Payload("/definition/digest/algorithm")),
        ("acs.skill.digest.value", Payload("/definition/digest/value")),
        ("acs.skill.declared_capabilities", Payload("/declared_capabilities")),
    ]),
    step(Method::SkillLoad, "acs.skill.load", &[
        SKILL_ID,
        ("acs.skill.digest.algorithm", Payload("/digest/algorithm")),
        ("acs.skill.digest.value", Payload("/digest/value")),
        ("acs.skill.load_trigger", Payload("/load_trigger")),
        ("acs.skill.load_path", Each("/load_path", "skill_id")),
        ("acs.skill.digest_verified", Payload("/digest_verified")),
        ("acs.skill.registration_ref", Payload("/registration_ref")),
    ]),
    step(Method::SkillUnload, "acs.skill.unload", &[
        SKILL_ID,
        ("acs.skill.reason", Payload("/reason")),
        ("acs.skill.replaced_by", Payload("/replaced_by")),
    ]),
    step(Method::AgbomSnapshot, "acs.agbom", &[AGBOM_FORMAT, ("acs.agbom.component_count", Count("/agbom/components"))]),
    step(Method::AgbomChanged, "acs.agbom", &[AGBOM_FORMAT, ("acs.agbom.change_reason", Payload("/reason"))]),
];

const fn step(method: Method, span_name: &'static str, sources: &'static [Mapped]) -> Step {
    Step { method, span_name, sources }
}

impl Step {
    /// The row for `method`. A hello, a ping and wrapped MCP have none.
    pub(crate) fn find(method: &Value) -> Option<&'static Self> {
        STEPS.iter().find(|step| method == step.method.as_str())
    }

    /// The attributes of this step's span, from the request's `params`.
    pub(crate) fn attributes(&self, params: &Value) -> Attributes {
        let payload = &params["payload"];
        let mut attributes = Attributes::default();
        attributes.set("acs.session.id", &params["metadata"]["session_id"]);
        attributes.set("acs.request_id", &params["request_id"]);
        for &(key, source) in self.sources {
            let array = |path| payload.pointer(path).and_then(Value::as_array);
            match source {
                Payload(path) => attributes.set(key, payload.pointer(path).unwrap_or_default()),
                Params(paths) => {
                    let first = paths.iter().find_map(|path| params.pointer(path));
                    attributes.set(key, first.unwrap_or_default());
                }
                Count(path) => attributes.set(key, &array(path).map(Vec::len).into()),
                Each(path, member) => {
                    attributes.set_column(key, array(path).into_iter().flatten(), member);
                }
                Fixed(text) => attributes.set(key, &text.into()),
            }
        }
        let provenance: Vec<_> = provenance(payload).collect();
        attributes.set_column("acs.provenance.origin", provenance.clone(), "origin");
        attributes.set_column("acs.provenance.source_id", provenance, "source_id");
        attributes
    }
}

/// A payload's first 64 provenance records.
///
/// It looks only where the schemas place them: a `provenance` inside a value is the tool's own data.
pub fn provenance(payload: &Value) -> impl Iterator<Item = &Value> {
    let arguments = payload["arguments"].as_object().into_iter();
    let fields = ["query", "content", "outputs", "results", "summary"]
        .into_iter()
        .flat_map(|name| match &payload[name] {
            Value::Array(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        })
        .chain(arguments.flat_map(|arguments| arguments.values()));
    let others = [
        &payload["intent"]["parser_provenance"],
        &payload["subagent_intent"]["parser_provenance"],
        &payload["registration_provenance"],
    ];
    let records = fields.map(|field| &field["provenance"]).chain(others);
    records.filter(|record| record["origin"].is_string()).take(MAX_PROVENANCE)
}
