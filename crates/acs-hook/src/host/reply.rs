//! What a host is to be told, before it is put in that host's words.

use acs_config::HookConfig;
use serde_json::Value;

use super::hook::Hook;

/// What a reply answers.
#[derive(Clone, Debug)]
pub struct ReplyContext<'a> {
    /// The event.
    pub hook: &'static Hook,
    /// The tool's name; empty if the event is not about a tool.
    pub tool: String,
    /// The `exit_code` of a command that has run, for a host that must be told it again.
    pub exit_code: Option<i64>,
    /// The user's config, some of whose keys change how a host is answered.
    pub config: &'a HookConfig,
}

/// What the host is to do. It is only ever given one that its [`Hook`] can carry out.
#[derive(Debug, PartialEq)]
#[must_use]
pub enum Action {
    /// No opinion: the user's own permission rules still apply.
    Pass,
    /// Stop the call or the prompt, for this reason.
    Block(String),
    /// Ask the user, with this reason.
    Ask(String),
    /// Go on with this input, response or prompt in place of the original.
    Rewrite(Value),
    /// Keep a result from the model.
    Withhold {
        /// What the model is told.
        reason: String,
        /// The response in its own shape with the reason as its only text, if it was readable.
        stand_in: Option<Value>,
    },
}
