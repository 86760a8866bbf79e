//! What a host reported, in terms that hold for every host.

use acs_core::Method;
use serde_json::Value;

/// One thing that happened, or is about to, in an agent's session.
#[derive(Debug)]
pub enum Event {
    /// Nothing that ACS has a step for.
    Nothing,
    /// The session began.
    SessionStart {
        /// It carries on an earlier conversation.
        resumed: bool,
    },
    /// A prompt begins a turn.
    Prompt(String),
    /// A tool is about to run.
    Call(ToolUse),
    /// A tool ran, or failed to.
    Finished(ToolResult),
    /// The host refused these calls after the gate had answered.
    Refused(Vec<ToolUse>),
    /// The agent said something to the user.
    Response(String),
    /// The turn is over.
    TurnEnd {
        /// The agent's last words, where this event carries them.
        response: Option<String>,
        /// How it ended.
        ending: Ending,
    },
    /// A subagent begins.
    SubagentStart {
        /// The host's id for it.
        id: String,
        /// The name of its kind.
        kind: Option<String>,
    },
    /// A subagent is done.
    SubagentStop {
        /// The host's id for it.
        id: String,
        /// How it ended.
        ending: Ending,
    },
    /// The conversation is about to be summarised.
    PreCompact {
        /// The user asked for it.
        manual: bool,
    },
    /// The conversation was replaced by this summary.
    PostCompact(String),
    /// The host is about to load settings that have changed.
    SettingsChange,
    /// The session is over.
    SessionEnd(Ending),
}

impl Event {
    /// The step that this event is chiefly about.
    pub(crate) fn method(&self) -> Option<Method> {
        Some(match self {
            Self::Nothing | Self::SettingsChange => return None,
            Self::SessionStart { .. } => Method::SessionStart,
            Self::Prompt(_) => Method::UserMessage,
            Self::Call(_) => Method::ToolCallRequest,
            Self::Finished(_) | Self::Refused(_) => Method::ToolCallResult,
            Self::Response(_) => Method::AgentResponse,
            Self::TurnEnd { .. } => Method::TurnEnd,
            Self::SubagentStart { .. } => Method::SubagentStart,
            Self::SubagentStop { .. } => Method::SubagentStop,
            Self::PreCompact { .. } => Method::PreCompact,
            Self::PostCompact(_) => Method::PostCompact,
            Self::SessionEnd(_) => Method::SessionEnd,
        })
    }
}

/// A tool call, with the host's own tool name and arguments.
#[derive(Debug)]
pub struct ToolUse {
    /// What tells this call from others.
    pub id: CallId,
    /// The tool's name.
    pub tool: String,
    /// The arguments: an object, or for a free-form tool a string.
    pub input: Value,
    /// The subagent that makes the call.
    pub agent: Option<String>,
}

/// How far a host's call id can be trusted to name one call.
#[derive(Debug, PartialEq, Eq)]
pub enum CallId {
    /// No other call in the session has it.
    Unique(String),
    /// Other calls may have it too.
    Shared(String),
    /// The host sends none.
    Absent,
}

/// A tool call's result.
#[derive(Debug)]
pub struct ToolResult {
    /// The call, as the host repeats it.
    pub call: ToolUse,
    /// How it went.
    pub status: Status,
    /// What the model will be given, in the tool's own shape.
    pub response: Value,
    /// JSON pointers to where the response's main text may be, the likeliest first.
    pub main: &'static [&'static str],
    /// How long it ran.
    pub duration_ms: Option<u64>,
}

/// How a tool call went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It finished without an error.
    Success,
    /// It ended in an error, perhaps after doing part of its work.
    Failure,
    /// It was stopped for taking too long.
    Timeout,
    /// It never started.
    Blocked,
    /// It is still running.
    Background,
    /// It is over, and the host does not say how it went.
    Unknown,
}

impl Status {
    pub(crate) fn exit_status(self) -> &'static str {
        match self {
            // ACS has no word for "still running" or "not known"; `x_context` says those.
            Self::Success | Self::Background | Self::Unknown => "success",
            Self::Failure => "failure",
            Self::Timeout => "timeout",
            Self::Blocked => "blocked",
        }
    }
}

/// How a turn, a subagent or a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// In the ordinary way.
    Completed,
    /// The user stopped it.
    Cancelled,
    /// The user stopped it, and not by declining a prompt. A call may have been running.
    Stopped,
    /// In an error.
    Failed,
}
