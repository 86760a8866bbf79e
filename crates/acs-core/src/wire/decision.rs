//! The response envelope: a decision with its details, a ServerHello or an error.

use serde_json::Value;

#[cfg(feature = "schema")]
use super::pattern;
use super::steps::Capability;
use super::{
    ApproverType, AuthMethod, Decision, DeferReason, Evaluator, ExtensionScope, Object, Provenance, ResolutionMethod,
    ResultType, ServerHello, Signature, TimeoutDecision, TimeoutDisposition,
};

/// The schema rule that the word in `member` makes other members required.
#[cfg(feature = "schema")]
pub(crate) fn requires(member: &str, word: &str, members: &[&str]) -> Value {
    serde_json::json!({
        "if": {"properties": {member: {"const": word}}, "required": [member]},
        "then": {"required": members},
    })
}

/// What a successful response holds.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum ResultBody {
    Step(Box<StepResult>),
    Hello(Box<ServerHello>),
}

object! {
    /// A JSON-RPC response: a result or an error, never both.
    #[serde(deny_unknown_fields)]
    ResponseEnvelope ["oneOf" = [
        {"required": ["result"], "not": {"required": ["error"]}, "properties": {"id": {"type": ["string", "number"]}}},
        {"required": ["error"], "not": {"required": ["result"]}},
    ]] {
        jsonrpc: String ["const" = "2.0"],
        id: Value ["type" = ["string", "number", "null"]],
    } optional {
        result: ResultBody,
        error: RpcError,
    };

    /// A JSON-RPC error.
    RpcError {
        code: i64,
        message: String,
    } optional {
        data: Value,
    };

    /// The decision on one step.
    StepResult ["allOf" = [
        requires("decision", "deny", &["reasoning"]),
        requires("decision", "modify", &["reasoning", "modifications"]),
        requires("decision", "ask", &["reasoning", "ask_details"]),
        requires("decision", "defer", &["reasoning", "defer_details"]),
    ]] {
        r#type: ResultType,
        acs_version: String ["pattern" = pattern::VERSION],
        request_id: String ["format" = "uuid"],
        decision: Decision,
    } optional {
        reasoning: String,
        reason_codes: Vec<String> ["uniqueItems" = true],
        policy_references: Vec<PolicyReference>,
        policy_data: Object,
        cited_provenance_ids: Vec<String> ["uniqueItems" = true],
        modifications: Modifications,
        ask_details: AskDetails,
        defer_details: DeferDetails,
        payload: Object,
        chain_hash: String ["pattern" = pattern::SHA256],
        signature: Signature,
        metadata: Evaluation,
    };

    /// The rule behind a decision.
    PolicyReference {} optional {
        policy_id: String ["minLength" = 1],
        policy_version: String ["minLength" = 1],
        policy_name: String ["minLength" = 1],
        rule_id: String ["minLength" = 1],
    };

    /// How a decision was reached.
    Evaluation {} optional {
        evaluator: Evaluator,
        evaluator_version: String,
        evaluation_duration_ms: u64,
        model_id: String,
        confidence: f64 ["minimum" = 0, "maximum" = 1],
    };

    /// The changes of a `modify`: new content alone, or redactions and overrides.
    Modifications ["oneOf" = [
        {"required": ["modified_content"], "not": {"anyOf": [{"required": ["redactions"]}, {"required": ["parameter_overrides"]}]}},
        {"not": {"required": ["modified_content"]}, "anyOf": [{"required": ["redactions"]}, {"required": ["parameter_overrides"]}]},
    ]] {} optional {
        modified_content: String,
        redactions: Vec<Redaction>,
        parameter_overrides: Object,
    };

    /// Replaces the value at `path`, a JSON Pointer into the payload.
    Redaction {
        path: String,
    } optional {
        replacement: String,
    };

    /// Whom an `ask` asks, and for how long.
    AskDetails {
        approver: Approver,
        question: String,
        timeout_seconds: u64 ["minimum" = 1],
    } optional {
        context: String,
        options: Vec<String>,
        timeout_disposition: TimeoutDisposition,
        intent_extension: IntentExtension,
    };

    /// Who may answer an `ask`.
    Approver {
        r#type: ApproverType,
        id: String,
    } optional {
        endpoint: String ["format" = "uri"],
        auth: ApproverAuth,
    };

    /// How an approver authenticates.
    ApproverAuth {} optional { method: AuthMethod, };

    /// Capabilities that an approval would add.
    IntentExtension {
        capabilities: Vec<Capability> ["minItems" = 1],
        scope: ExtensionScope,
    } optional {
        provenance: Provenance,
    };

    /// How a `defer` ends.
    DeferDetails {
        reason: DeferReason,
        resolution_method: ResolutionMethod,
        resolution_timeout_ms: u64,
    } optional {
        timeout_decision: TimeoutDecision,
        required_context: Vec<String>,
    };
}
