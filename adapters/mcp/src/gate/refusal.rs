//! Why a message goes no further, and the response that says so.

use acs_client::Fault;
use acs_core::mcp::{self, Kind};
use acs_core::{Decided, Modifications, ModifyError, Outcome};
use serde_json::{Value, json};

use crate::message::{DENIED, INTERNAL_ERROR, Message};

/// The gate has stopped a message.
#[derive(Clone)]
pub(super) enum Stop {
    /// The Guardian's reason. For an ask, it names the approval.
    Denied(String),
    /// There was no decision.
    Failed(Box<Fault>),
}

/// Why a request that the gate passed gets no response.
pub(crate) enum Loss {
    /// The server certainly did not run it.
    NotSent(String),
    /// It may have run.
    Unanswered(String),
    /// The client no longer wants one. It may have run.
    Cancelled,
}

/// How a request is told that it has failed.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// As a tool's own error, which a model is shown. Since 2026-07-28, each result must name its type.
    ToolError { names_type: bool },
    /// As a JSON-RPC error.
    Error,
}

impl Stop {
    /// The changes that `decided` asks for, if it lets the message go on. A step that is not evaluated is allowed.
    pub(super) fn unless_allowed(decided: Option<Decided>) -> Result<Option<Modifications>, Self> {
        let Some(Decided { outcome, reason, .. }) = decided else { return Ok(None) };
        match outcome {
            Outcome::Allow => Ok(None),
            Outcome::Modify(changes) => Ok(Some(changes?)),
            Outcome::Deny | Outcome::Ask => Err(Self::Denied(reason)),
            Outcome::Defer => {
                Err(Self::Denied(format!("{reason} (The Guardian deferred its decision, so this was stopped.)")))
            }
        }
    }

    /// The same stop of a response, whose request the server has already carried out.
    pub(super) fn of_result(self) -> Self {
        match self {
            Self::Denied(reason) => {
                Self::Denied(format!("The server has answered, and its answer was withheld. {reason}"))
            }
            Self::Failed(fault) => Self::Failed(Box::new(fault.mended_by(
                "The request did reach the server, so do not repeat it. A person can run `acs doctor` in a terminal.",
            ))),
        }
    }

    /// A `consequence` is such as "this was blocked".
    pub(super) fn explain(&self, consequence: &str) -> String {
        match self {
            Self::Denied(reason) => reason.clone(),
            Self::Failed(fault) => fault.message(consequence),
        }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Failed(Box::new(fault))
    }
}

impl From<ModifyError> for Stop {
    fn from(error: ModifyError) -> Self {
        Self::Denied(format!("The Guardian asked for a change that cannot be made, so this was stopped: {error}."))
    }
}

impl Loss {
    /// What the client is told, unless it has cancelled.
    pub(super) fn explain(&self) -> Option<String> {
        match self {
            Self::NotSent(why) => Some(format!("acs-mcp could not deliver this request: {why}. It did not run.")),
            Self::Unanswered(why) => Some(format!(
                "acs-mcp got no answer to this request: {why}. It may have run, so check before you repeat it."
            )),
            Self::Cancelled => None,
        }
    }
}

impl Form {
    pub(super) fn of(request: &Message) -> Self {
        // A call that asks for a task expects a task, and no tool's result.
        if request.method() != mcp::CALL || !request.params()["task"].is_null() {
            return Self::Error;
        }
        Self::ToolError { names_type: request.own_revision().is_some() }
    }

    pub(super) fn refusal(self, id: &Value, stop: &Stop, consequence: &str) -> Message {
        let code = if matches!(stop, Stop::Denied(_)) { DENIED } else { INTERNAL_ERROR };
        self.response(id, code, &stop.explain(consequence))
    }

    pub(super) fn failure(self, id: &Value, text: &str) -> Message {
        self.response(id, INTERNAL_ERROR, text)
    }

    /// It has no `structuredContent`: a client would check that against the tool's schema, and hide the reason.
    fn response(self, id: &Value, code: i64, text: &str) -> Message {
        let Self::ToolError { names_type } = self else { return Message::error(id, code, text) };
        let mut result = json!({ "content": [{ "type": "text", "text": text }], "isError": true });
        if names_type {
            result["resultType"] = "complete".into();
        }
        Message::new(Kind::Response, json!({ "jsonrpc": "2.0", "id": id, "result": result }))
    }
}
