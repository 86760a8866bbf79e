//! An agent's bill of materials, and the two methods that report it.

use super::steps::{Digest, MemoryScope, SourceType};
use super::{Object, Provenance};
#[cfg(feature = "schema")]
use super::{pattern, requires};

object! {
    /// `agbom/snapshot`.
    Snapshot { agbom: Document, } optional { trigger: SnapshotTrigger, };

    /// `agbom/changed`: a difference or a whole new document.
    Changed ["oneOf" = [{"required": ["diff"]}, {"required": ["full_snapshot"]}]] {} optional {
        diff: Diff,
        full_snapshot: Document,
        reason: ChangeReason,
        trigger_step_id: String,
    };

    /// What changed.
    Diff ["anyOf" = [{"required": ["added"]}, {"required": ["removed"]}, {"required": ["changed"]}]] {} optional {
        added: Vec<Component>,
        removed: Vec<Removed>,
        changed: Vec<Replaced>,
    };

    /// A component that is gone.
    Removed { id: String, r#type: String, };

    /// A component before and after a change.
    Replaced { id: String, r#type: String, before: Component, after: Component, };

    /// All that an agent is made of.
    Document {
        agbom_version: String ["pattern" = pattern::VERSION],
        agent: Agent,
        components: Vec<Component>,
    } optional {
        generated_at: String ["format" = "date-time"],
        agbom_hash: String ["pattern" = pattern::SHA256],
    };

    /// The agent that a document describes.
    Agent { agent_id: String, } optional {
        name: String,
        version: String,
        vendor: String,
        description: String,
    };

    /// One part of an agent. Its type says which members it needs.
    Component ["allOf" = [
        requires("type", "model", &["name", "version", "provider", "endpoint", "model_fields"]),
        requires("type", "mcp_server", &["name", "version", "endpoint", "mcp_server_fields"]),
        requires("type", "a2a_peer", &["endpoint", "a2a_peer_fields"]),
        requires("type", "tool", &["name", "version", "provider", "tool_fields"]),
        requires("type", "knowledge_source", &["name", "knowledge_source_fields"]),
        requires("type", "memory_store", &["name", "memory_store_fields"]),
        requires("type", "agent_capability", &["name", "agent_capability_fields"]),
        requires("type", "skill", &["name", "skill_fields"]),
    ]] {
        id: String,
        r#type: ComponentType,
    } optional {
        name: String,
        version: String,
        provider: String,
        endpoint: String ["format" = "uri"],
        registration_provenance: Provenance,
        model_fields: ModelFields,
        mcp_server_fields: McpServerFields,
        a2a_peer_fields: PeerFields,
        tool_fields: ToolFields,
        knowledge_source_fields: KnowledgeFields,
        memory_store_fields: MemoryFields,
        agent_capability_fields: CapabilityFields,
        skill_fields: SkillFields,
    };

    /// A model's details.
    ModelFields { context_window: u64, } optional { args: Object, };

    /// An MCP server's details.
    McpServerFields { tools: Vec<String>, };

    /// A peer agent's details.
    PeerFields { protocol_version: String, } optional { agent_card_ref: String ["format" = "uri"], };

    /// A tool's details.
    ToolFields { capability: String, };

    /// A knowledge source's details.
    KnowledgeFields { source_type: SourceType, } optional { schema_ref: String ["format" = "uri"], };

    /// A memory store's details.
    MemoryFields { scope: MemoryScope, store_type: String, } optional {
        path: String ["format" = "uri"],
        window_size: u64,
    };

    /// An agent capability's details.
    CapabilityFields { description: String, } optional {
        tools: Vec<String>,
        mcp_servers: Vec<String>,
        a2a_peers: Vec<String>,
    };

    /// A skill's details.
    SkillFields { description: String, definition: Definition, } optional {
        declared_capabilities: Vec<String>,
        tools: Vec<String>,
        mcp_servers: Vec<String>,
        a2a_peers: Vec<String>,
        models: Vec<String>,
        composed_skills: Vec<String>,
    };

    /// Where a skill's content is, and its hash.
    Definition { r#ref: String ["format" = "uri"], digest: Digest, };
}

words! {
    /// The kinds of component.
    ComponentType {
        Model = "model", McpServer = "mcp_server", A2aPeer = "a2a_peer", Tool = "tool",
        KnowledgeSource = "knowledge_source", MemoryStore = "memory_store",
        AgentCapability = "agent_capability", Skill = "skill",
    }

    /// Why a snapshot was sent.
    SnapshotTrigger {
        SessionStart = "session_start", Renegotiation = "renegotiation", PolicyRequest = "policy_request",
    }

    /// Why an agent's parts changed.
    ChangeReason {
        ComponentAdded = "component_added", ComponentRemoved = "component_removed",
        ComponentUpgraded = "component_upgraded", ConfigurationChanged = "configuration_changed",
        Discovery = "discovery", UserAction = "user_action", PolicyAction = "policy_action",
    }
}
