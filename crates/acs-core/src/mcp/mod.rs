//! Wrapped MCP: a whole message of the Model Context Protocol as the payload of a step.
//!
//! The Guardian and the MCP proxy share this, so that they read a message in the same way.

mod kind;
mod names;
mod outputs;

pub use kind::Kind;
pub use names::{CALL, READ, READ_TOOL, SERVER_REQUESTS};
pub use outputs::Outputs;
use serde_json::{Value, json};

const PREFIX: &str = "protocols/MCP/";
const LONGEST_METHOD: usize = 128;

/// The step's name for an MCP method: `protocols/MCP/ping` for `ping`.
#[must_use]
pub fn wire_name(method: &str) -> String {
    format!("{PREFIX}{method}")
}

/// `ping` for `protocols/MCP/ping` and for `wrapped:mcp-2025-11-25/ping`.
#[must_use]
pub fn method_of(wire_name: &str) -> Option<&str> {
    let with_revision = || Some(wire_name.strip_prefix("wrapped:mcp-")?.split_once('/')?.1);
    let method = wire_name.strip_prefix(PREFIX).or_else(with_revision)?;
    let is_plain = wire_name.len() <= LONGEST_METHOD && wire_name.bytes().all(|byte| byte.is_ascii_graphic());
    (is_plain && !method.is_empty()).then_some(method)
}

/// Whether a message of `method` may be on its way to the agent. The message itself does not say.
#[must_use]
pub fn may_reach_agent(method: &str, kind: Kind) -> bool {
    match kind {
        Kind::Request => SERVER_REQUESTS.contains(&method),
        Kind::Response => !SERVER_REQUESTS.contains(&method),
        Kind::Notification => true,
    }
}

/// What pairs a response with its request. The ids `3` and `3.0` are the same, and `"3"` is another.
#[must_use]
pub fn id_key(id: &Value) -> String {
    match id.as_f64() {
        Some(number) => number.to_string(),
        None => id.to_string(),
    }
}

/// A member of `policy_data` in the answer to a proxy's call. It says that the Guardian takes a second request with the
/// same `x_call` for the same call.
pub const KNOWS_REPEATS: &str = "knows_repeats";

/// Whether a response says that its request failed.
#[must_use]
pub fn is_failure(response: &Value) -> bool {
    response.get("error").is_some() || response["result"]["isError"] == true
}

/// Whether a response to a call leaves that call unfinished: the server wants more input, or has started a task.
#[must_use]
pub fn is_unfinished(response: &Value) -> bool {
    response["result"]["resultType"] == "input_required" || task_id(response).is_some()
}

/// The task that a response to a call hands over in place of its result.
#[must_use]
pub fn task_id(response: &Value) -> Option<&str> {
    let result = &response["result"];
    let task = if result["resultType"] == "task" { result.get("task").unwrap_or(result) } else { &result["task"] };
    task["taskId"].as_str()
}

/// For a request that reads a resource, the payload of the tool call that a host's hook makes of it.
#[must_use]
pub fn read_as_call(request: &Value, server: Option<&str>) -> Option<Value> {
    let uri = request["params"]["uri"].as_str().filter(|_| request["method"] == READ)?;
    let mut payload = json!({ "tool": { "name": READ_TOOL }, "arguments": { "uri": { "value": uri } } });
    if let Some(server) = server {
        payload["arguments"]["server"] = json!({ "value": server });
    }
    Some(payload)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_name_a_method() {
        assert_eq!(method_of("protocols/MCP/tools/list"), Some("tools/list"));
        assert_eq!(method_of("wrapped:mcp-2025-11-25/tools/list"), Some("tools/list"));
        for other in ["protocols/MCP", "protocols/MCP/", "protocols/A2A/send", "protocols/MCP/a\nb", "steps/turnEnd"] {
            assert_eq!(method_of(other), None, "{other}");
        }
    }

    #[test]
    fn an_id_is_a_number_or_a_string() {
        assert_eq!(id_key(&json!(3)), id_key(&json!(3.0)));
        assert_ne!(id_key(&json!(3)), id_key(&json!("3")));
    }
}
