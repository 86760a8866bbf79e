//! JSON Schemas, generated from the types. The repository's `schemas/` folder holds their output.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::Method;
use crate::wire::{ClientHello, agbom, steps};

/// The schema of `T`, in which an optional member may be absent but never null.
#[must_use]
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(tighten));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The schema of `method`'s payload.
#[must_use]
pub fn payload(method: Method) -> Value {
    match method {
        Method::Hello => of::<ClientHello>(),
        Method::Ping => of::<steps::Ping>(),
        Method::SessionStart => of::<steps::SessionStart>(),
        Method::SessionEnd => of::<steps::SessionEnd>(),
        Method::AgentTrigger => of::<steps::AgentTrigger>(),
        Method::TurnStart => of::<steps::TurnStart>(),
        Method::TurnEnd => of::<steps::TurnEnd>(),
        Method::UserMessage => of::<steps::UserMessage>(),
        Method::AgentResponse => of::<steps::AgentResponse>(),
        Method::ToolCallRequest => of::<steps::ToolCallRequest>(),
        Method::ToolCallResult => of::<steps::ToolCallResult>(),
        Method::KnowledgeRetrieval => of::<steps::KnowledgeRetrieval>(),
        Method::MemoryContextRetrieval => of::<steps::MemoryContextRetrieval>(),
        Method::MemoryStore => of::<steps::MemoryStore>(),
        Method::PreCompact => of::<steps::PreCompact>(),
        Method::PostCompact => of::<steps::PostCompact>(),
        Method::SubagentStart => of::<steps::SubagentStart>(),
        Method::SubagentStop => of::<steps::SubagentStop>(),
        Method::SkillRegister => of::<steps::SkillRegister>(),
        Method::SkillLoad => of::<steps::SkillLoad>(),
        Method::SkillUnload => of::<steps::SkillUnload>(),
        Method::AgbomSnapshot => of::<agbom::Snapshot>(),
        Method::AgbomChanged => of::<agbom::Changed>(),
        Method::Mcp => crate::mcp::Kind::schema(),
    }
}

/// The schema of `method`'s payload from a client that promised provenance on every data field.
#[must_use]
pub fn payload_with_provenance(method: Method) -> Value {
    let mut schema = payload(method);
    for name in ["Datum", "Content", "Query", "Retrieved", "Memory"] {
        if let Some(Value::Array(required)) = schema.pointer_mut(&format!("/$defs/{name}/required")) {
            required.push(json!("provenance"));
        }
    }
    schema
}

/// Drops the `null` that `Option` admits, and the formats that only name Rust's number types.
fn tighten(schema: &mut Schema) {
    if schema.get("format").and_then(Value::as_str).is_some_and(|format| format.contains("int") || format == "double") {
        schema.remove("format");
    }
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (_, property) in properties.iter_mut().filter(|(name, _)| !required.iter().any(|member| member == *name)) {
        let Some(keywords) = property.as_object_mut() else { continue };
        if let Some(Value::Array(types)) = keywords.get("type")
            && let [only, null] = types.as_slice()
            && null == "null"
        {
            keywords.insert("type".into(), only.clone());
        }
        if let Some(Value::Array(choices)) = keywords.get("anyOf")
            && let [Value::Object(only), null] = choices.as_slice()
            && null["type"] == "null"
        {
            let only = only.clone();
            keywords.remove("anyOf");
            keywords.extend(only);
        }
    }
}
