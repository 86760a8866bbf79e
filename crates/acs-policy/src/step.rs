//! What a policy is asked about.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use acs_core::call::ToolCall;
use acs_core::{CallContext, Method};
use acs_shell::Disk;
use serde_json::Value;

/// One authenticated, valid step and what the Guardian knows around it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The method.
    pub method: Method,
    /// MCP's own method, such as `prompts/get`, if the step wraps a message of it. Otherwise it is empty.
    pub mcp_method: &'a str,
    /// `params.payload`. A wrapped call or read of a resource comes as the tool step that it amounts to.
    pub payload: &'a Value,
    /// `metadata.x_context`; empty if the client sent none.
    pub context: &'a CallContext,
    /// `params.request_id`.
    pub request_id: &'a str,
    /// Who the identity provider says is acting.
    pub principal: Option<&'a Principal>,
    /// The Guardian's own setting, never the envelope's.
    pub environment: &'a str,
    /// The session so far, for a policy that [reads it](crate::Policy::reads_session).
    pub session: Option<&'a SessionFacts>,
    /// The machine on which the call would run, if it can be seen. Without it, a call is judged by its text.
    pub disk: Option<&'a Arc<dyn Disk>>,
    call: Option<ToolCall<'a>>,
}

impl<'a> Step<'a> {
    /// A step with no principal and no session, in production.
    #[must_use]
    pub fn new(method: Method, payload: &'a Value, context: &'a CallContext) -> Self {
        let call = (method == Method::ToolCallRequest).then(|| ToolCall::read(payload, context));
        let environment = "production";
        Self {
            method,
            mcp_method: "",
            payload,
            context,
            request_id: "",
            principal: None,
            environment,
            session: None,
            disk: None,
            call,
        }
    }

    /// The payload as a type, if the step is a tool call.
    #[must_use]
    pub fn call(&self) -> Option<ToolCall<'a>> {
        if self.method != Method::ToolCallRequest {
            return None;
        }
        // A policy that wraps another may hand it a copy of the step with a rewritten payload.
        let is_current =
            |call: &ToolCall<'_>| ptr::eq(call.payload, self.payload) && ptr::eq(call.context, self.context);
        Some(self.call.filter(is_current).unwrap_or_else(|| ToolCall::read(self.payload, self.context)))
    }
}

/// Who is acting.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Principal {
    /// The provider's name for them.
    pub id: String,
    /// The other names that the provider gives them, such as an e-mail address. Rules do not see these.
    pub aliases: Vec<String>,
    /// Their groups, if the provider names any.
    pub groups: Vec<String>,
    /// They may be in groups that are not listed, as when a token says that its groups are held elsewhere.
    /// A group's deny then applies to them, and its allow does not.
    pub groups_unreadable: bool,
}

/// What a session has done before this step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SessionFacts {
    /// The information-flow labels of the last verdict that gave any.
    pub labels: Option<Vec<String>>,
    /// How many tool calls were let through.
    pub tool_calls: u64,
    /// The time since the session began.
    pub elapsed: Duration,
}
