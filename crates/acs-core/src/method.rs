//! The methods of the standard, and the decisions that each may get.

#![allow(missing_docs, reason = "each variant is the method that it spells")]

use crate::{Decision, mcp};

words! {
    /// A JSON-RPC method of ACS v0.1.0.
    Method {
        Hello = "handshake/hello",
        Ping = "system/ping",
        SessionStart = "steps/sessionStart",
        SessionEnd = "steps/sessionEnd",
        AgentTrigger = "steps/agentTrigger",
        TurnStart = "steps/turnStart",
        TurnEnd = "steps/turnEnd",
        UserMessage = "steps/userMessage",
        AgentResponse = "steps/agentResponse",
        ToolCallRequest = "steps/toolCallRequest",
        ToolCallResult = "steps/toolCallResult",
        KnowledgeRetrieval = "steps/knowledgeRetrieval",
        MemoryContextRetrieval = "steps/memoryContextRetrieval",
        MemoryStore = "steps/memoryStore",
        PreCompact = "steps/preCompact",
        PostCompact = "steps/postCompact",
        SubagentStart = "steps/subagentStart",
        SubagentStop = "steps/subagentStop",
        SkillRegister = "steps/skillRegister",
        SkillLoad = "steps/skillLoad",
        SkillUnload = "steps/skillUnload",
        AgbomSnapshot = "agbom/snapshot",
        AgbomChanged = "agbom/changed",
        /// Any wrapped MCP message. On the wire, MCP's own method follows: `protocols/MCP/prompts/get`.
        Mcp = "protocols/MCP",
    }
}

impl Method {
    /// The method that a request or a receipt names.
    #[must_use]
    pub fn of_wire(name: &str) -> Option<Self> {
        match mcp::method_of(name) {
            Some(_) => Some(Self::Mcp),
            None => Self::parse(name).filter(|method| *method != Self::Mcp),
        }
    }

    /// The standard's own methods, each of which has one name and a schema.
    pub fn native() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|method| *method != Self::Mcp)
    }

    /// Whether this method is decided and chained, as all but the hello and the ping are.
    #[must_use]
    pub fn is_step(self) -> bool {
        !matches!(self, Self::Hello | Self::Ping)
    }

    /// Whether a Guardian may answer this method with `decision`.
    #[must_use]
    pub fn permits(self, decision: Decision) -> bool {
        use Decision::{Allow, Deny, Modify};
        let legal: &[Decision] = match self {
            Self::ToolCallRequest => Decision::ALL,
            Self::AgentTrigger
            | Self::UserMessage
            | Self::AgentResponse
            | Self::KnowledgeRetrieval
            | Self::MemoryContextRetrieval
            | Self::MemoryStore
            | Self::ToolCallResult
            | Self::Mcp => &[Allow, Deny, Modify],
            Self::SessionStart
            | Self::TurnStart
            | Self::PreCompact
            | Self::SubagentStart
            | Self::SkillRegister
            | Self::SkillLoad
            | Self::AgbomSnapshot
            | Self::AgbomChanged => &[Allow, Deny],
            Self::PostCompact => &[Allow, Modify],
            Self::SubagentStop | Self::SkillUnload | Self::TurnEnd | Self::SessionEnd | Self::Ping => &[Allow],
            Self::Hello => &[],
        };
        legal.contains(&decision)
    }
}
