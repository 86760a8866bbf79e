//! The payload of each step, and of `system/ping`.

use std::collections::BTreeMap;

use serde_json::Value;

#[cfg(feature = "schema")]
use super::pattern;
use super::{FailureClass, Object, Provenance, ProvenanceSummary, UserContext};

object! {
    /// `system/ping`.
    Ping {} optional { echo: String ["maxLength" = 256], };

    /// `steps/sessionStart`.
    SessionStart {} optional {
        user_identity: UserContext,
        policy_mode: PolicyMode,
        intent: Intent,
        platform_context: Object,
    };

    /// `steps/sessionEnd`.
    SessionEnd {
        reason: SessionEndReason,
    } optional {
        summary: SessionSummary,
        final_chain_hash: String,
    };

    /// How a session went.
    SessionSummary {} optional {
        outcome: String,
        step_count: u64,
        errors: Vec<String>,
        decision_failures: BTreeMap<FailureClass, u64>,
    };

    /// `steps/agentTrigger`.
    AgentTrigger {
        trigger_type: TriggerType,
    } optional {
        trigger_source: Object,
        intent: Intent,
    };

    /// `steps/turnStart`.
    TurnStart {
        turn_id: String,
        triggered_by: TurnTrigger,
    } optional {
        parent_turn_id: String,
        expected_inputs: Vec<String>,
    };

    /// `steps/turnEnd`.
    TurnEnd {
        turn_id: String,
        outcome: TurnOutcome,
    } optional {
        step_count: u64,
        summary: SourcedText,
        tool_call_count: u64,
    };

    /// `steps/userMessage`.
    UserMessage { content: Vec<Content> ["minItems" = 1], };

    /// `steps/agentResponse`.
    AgentResponse {
        content: Vec<Content> ["minItems" = 1],
    } optional {
        reasoning: String,
    };

    /// `steps/toolCallRequest`.
    ToolCallRequest {
        tool: Tool,
        arguments: BTreeMap<String, Datum>,
    } optional {
        operation: String,
        capability: String,
        raw_command: String,
        intent: CallIntent,
    };

    /// `steps/toolCallResult`.
    ToolCallResult {
        tool: Tool,
        exit_status: ExitStatus,
        outputs: Vec<Datum>,
    } optional {
        operation: String,
        request_id_ref: String ["format" = "uuid"],
        duration_ms: u64,
    };

    /// `steps/knowledgeRetrieval`.
    KnowledgeRetrieval {
        query: Query,
        results: Vec<Retrieved>,
    } optional {
        source: KnowledgeSource,
    };

    /// `steps/memoryContextRetrieval`.
    MemoryContextRetrieval {
        results: Vec<Memory>,
    } optional {
        query: MemoryQuery,
        memory_store: MemoryLocation,
    };

    /// `steps/memoryStore`.
    MemoryStore {
        content: Datum,
    } optional {
        memory_id: String,
        memory_store: MemoryLocation,
        operation: MemoryOperation,
        metadata: Object,
    };

    /// `steps/preCompact`.
    PreCompact {
        entries_to_compact: Vec<String> ["minItems" = 1],
        triggered_by: CompactTrigger,
    } optional {
        pre_compact_provenance_summary: ProvenanceSummary,
        estimated_input_tokens: u64,
        target_summary_tokens: u64,
    };

    /// `steps/postCompact`.
    PostCompact {
        summary: SourcedText,
        entries_compacted: Vec<String> ["minItems" = 1],
        pre_compact_chain_hash: String ["pattern" = pattern::SHA256],
        post_compact_chain_hash: String ["pattern" = pattern::SHA256],
    } optional {
        lineage_depth_after: u64,
    };

    /// `steps/subagentStart`.
    SubagentStart {
        subagent_session_id: String ["format" = "uuid"],
        parent_session_id: String ["format" = "uuid"],
        parent_step_id: String,
        intent_derivation: IntentDerivation,
    } optional {
        subagent_intent: Intent,
        subagent_descriptor: SubagentDescriptor,
    };

    /// `steps/subagentStop`.
    SubagentStop {
        subagent_session_id: String ["format" = "uuid"],
        outcome: SubagentOutcome,
    } optional {
        final_chain_hash: String ["pattern" = pattern::SHA256],
        summary: SourcedDatum,
        subagent_step_count: u64,
    };

    /// `steps/skillRegister`.
    SkillRegister {
        skill_id: String,
        definition: SkillDefinition,
        declared_capabilities: Vec<String>,
    } optional {
        skill: SkillName,
        composition: SkillComposition,
        registration_provenance: Provenance,
    };

    /// `steps/skillLoad`.
    SkillLoad {
        skill_id: String,
        load_trigger: LoadTrigger,
        load_path: Vec<LoadStep> ["minItems" = 1],
        digest: Digest,
    } optional {
        registration_ref: String,
        parent_step_id: String,
        digest_verified: bool,
        declared_capabilities: Vec<String>,
    };

    /// `steps/skillUnload`.
    SkillUnload {
        skill_id: String,
        reason: UnloadReason,
    } optional {
        replaced_by: String,
    };

    /// A tool, by the host's name for it.
    Tool { name: String, } optional { version: String, provider: String, };

    /// An argument, an output or stored content.
    Datum { value: Value, } optional { provenance: Provenance, };

    /// One part of a message.
    Content { r#type: ContentType, value: Value, } optional { provenance: Provenance, };

    /// Text that must say where it came from.
    SourcedText { value: String, provenance: Provenance, };

    /// Any value that must say where it came from.
    SourcedDatum { value: Value, provenance: Provenance, };

    /// Why the agent says that it makes a call.
    CallIntent {} optional { description: String, goal: String, };

    /// What the user set out to do.
    Intent ["dependentRequired" = {"parsed": ["parser_provenance"]}] {} optional {
        raw: String,
        parsed: Vec<Capability>,
        parser_provenance: Provenance,
        scope_mode: PolicyMode,
    };

    /// One thing that an intent permits.
    Capability {} optional { tool: String, operation: String, resource: String, };

    /// A knowledge query.
    Query { value: String, } optional { provenance: Provenance, };

    /// A memory query.
    MemoryQuery {} optional { value: String, provenance: Provenance, };

    /// One hit of a knowledge query.
    Retrieved { value: Value, } optional { source_id: String, score: f64, provenance: Provenance, };

    /// Where knowledge came from.
    KnowledgeSource {} optional { name: String, r#type: SourceType, version: String, };

    /// One remembered item.
    Memory { value: Value, } optional {
        memory_id: String,
        stored_at: String ["format" = "date-time"],
        provenance: Provenance,
    };

    /// Where memories are kept.
    MemoryLocation {} optional { name: String, scope: MemoryScope, };

    /// Who a subagent is.
    SubagentDescriptor {} optional { agent_id: String, agent_name: String, model_id: String, };

    /// A skill's name and maker.
    SkillName {} optional { name: String, version: String, provider: String, };

    /// A skill's content.
    SkillDefinition { digest: Digest, } optional { r#ref: String ["format" = "uri"], body: String, };

    /// What a skill uses.
    SkillComposition {} optional {
        tools: Vec<String>,
        mcp_servers: Vec<String>,
        a2a_peers: Vec<String>,
        models: Vec<String>,
        composed_skills: Vec<String>,
    };

    /// One skill on the way to a loaded one.
    LoadStep { skill_id: String, } optional { step_id: String, };

    /// The hash of a whole artifact.
    Digest { algorithm: DigestAlgorithm, value: String, };
}

words! {
    /// How a call ended. `Blocked` means that it did not run.
    ExitStatus { Success = "success", Failure = "failure", Timeout = "timeout", Blocked = "blocked" }

    /// The kind of a message part.
    ContentType { Text = "text", Image = "image", Audio = "audio", File = "file" }

    /// How tightly an intent binds.
    PolicyMode { Strict = "strict", Moderate = "moderate", Permissive = "permissive" }

    /// Why a session ended.
    SessionEndReason {
        Completed = "completed", Cancelled = "cancelled", Error = "error", Timeout = "timeout",
        Abandoned = "abandoned",
    }

    /// What woke an agent.
    TriggerType {
        UserMessage = "user_message", Scheduled = "scheduled", ExternalEvent = "external_event",
        A2aInbound = "a2a_inbound", System = "system",
    }

    /// What began a turn.
    TurnTrigger {
        UserMessage = "user_message", AutoContinuation = "auto_continuation", AgentLoop = "agent_loop",
        SubagentReturn = "subagent_return", Scheduled = "scheduled", ExternalEvent = "external_event",
    }

    /// How a turn ended.
    TurnOutcome {
        Completed = "completed", Deferred = "deferred", Error = "error", Interrupted = "interrupted",
        DeniedAtStart = "denied_at_start",
    }

    /// What began a compaction.
    CompactTrigger {
        SizeThreshold = "size_threshold", Manual = "manual", AgentInitiated = "agent_initiated",
        FrameworkInitiated = "framework_initiated",
    }

    /// How a subagent's intent follows from its parent's.
    IntentDerivation {
        InheritFull = "inherit_full", InheritSubset = "inherit_subset",
        DerivedFromParent = "derived_from_parent", Fresh = "fresh",
    }

    /// How a subagent ended.
    SubagentOutcome {
        Completed = "completed", Failed = "failed", Cancelled = "cancelled", Timeout = "timeout",
        DeniedAtSpawn = "denied_at_spawn",
    }

    /// The kind of a knowledge source.
    SourceType {
        VectorDb = "vector_db", SearchIndex = "search_index", KnowledgeBase = "knowledge_base",
        WebSearch = "web_search", Other = "other",
    }

    /// Who shares a memory store.
    MemoryScope { Session = "session", User = "user", Tenant = "tenant", Global = "global" }

    /// A change to a memory.
    MemoryOperation { Create = "create", Update = "update", Delete = "delete" }

    /// What loaded a skill.
    LoadTrigger {
        User = "user", AgentDecision = "agent_decision", SkillComposition = "skill_composition",
        System = "system",
    }

    /// Why a skill was unloaded.
    UnloadReason {
        SessionEnd = "session_end", ExplicitUnload = "explicit_unload", Replaced = "replaced",
        Error = "error",
    }

    /// The hash of a [`Digest`].
    DigestAlgorithm { Sha256 = "sha-256", Sha512 = "sha-512" }
}
