//! Wrapped MCP messages. A call, and a read of a resource, are decided as the tool steps that they amount to, so that
//! rules, approvals and effects hold for them. The policy sees any other message as it is.

use acs_core::mcp::{self, Kind, Outputs, READ, READ_TOOL};
use acs_core::steps::ExitStatus;
use acs_core::wire::Redaction;
use acs_core::{CallContext, Envelope, Method, Modifications, ModifyError, canonical};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::schemas::SchemaError;

/// The mark in which a session keeps the wrapped methods that were negotiated, one to a line.
pub(super) const NEGOTIATED: &str = "wrapped methods";

/// With a change to one of these, it would be another message.
const FIXED: [&str; 5] = ["/jsonrpc", "/id", "/method", "/params", "/params/name"];

/// A valid wrapped message.
pub(super) struct Wrapped {
    pub(super) mcp_method: String,
    pub(super) kind: Kind,
    /// The mark that pairs a call or a read with its response.
    pub(super) pairing: Option<String>,
    /// The payload of the tool step that it amounts to.
    pub(super) payload: Option<Value>,
    outputs: Option<Outputs>,
}

/// The value of a pairing mark.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenRequest {
    pub(super) request_id: String,
    pub(super) tool: String,
}

impl Wrapped {
    pub(super) fn read(envelope: &Envelope, context: &CallContext) -> Result<Self, SchemaError> {
        let mcp_method = mcp::method_of(envelope.method()).unwrap_or_default();
        let message = envelope.payload();
        let invalid = |why: &str| SchemaError(format!("it is no MCP message of this method: {why}"));
        let kind = Kind::of(message).map_err(invalid)?;
        if kind != Kind::Response && message["method"] != mcp_method {
            return Err(invalid("it names another"));
        }
        let mut wrapped = Self { mcp_method: mcp_method.to_owned(), kind, pairing: None, payload: None, outputs: None };
        if ![mcp::CALL, READ].contains(&mcp_method) {
            return Ok(wrapped);
        }
        // Clients that share a proxy's session may use the same ids, so a proxy names each exchange itself.
        let exchange = envelope.call().map_or_else(|| mcp::id_key(&message["id"]), |call| format!("call {call}"));
        wrapped.pairing = Some(format!("{mcp_method} {}", &canonical::hash_bytes(exchange.as_bytes())[..32]));
        wrapped.payload = Some(if kind == Kind::Response {
            let (values, outputs) = Outputs::of(message);
            wrapped.outputs = Some(outputs);
            let status = if mcp::is_failure(message) { ExitStatus::Failure } else { ExitStatus::Success };
            json!({ "tool": { "name": READ_TOOL }, "exit_status": status, "outputs": values })
        } else {
            call_payload(message, context).ok_or_else(|| invalid("it needs a `uri`"))?
        });
        Ok(wrapped)
    }

    /// The step that the policy is asked about.
    pub(super) fn method(&self) -> Method {
        match (&self.payload, self.kind) {
            (None, _) => Method::Mcp,
            (Some(_), Kind::Response) => Method::ToolCallResult,
            (Some(_), Kind::Request | Kind::Notification) => Method::ToolCallRequest,
        }
    }

    /// Makes a response the result of the request that `mark` describes.
    pub(super) fn pair_with(&mut self, mark: &str) {
        if let (Some(payload), Ok(open)) = (&mut self.payload, serde_json::from_str::<OpenRequest>(mark)) {
            payload["tool"]["name"] = open.tool.into();
            payload["request_id_ref"] = open.request_id.into();
        }
    }

    /// The policy's `changes` as changes to `message`.
    pub(super) fn in_message(&self, changes: &Modifications, message: &Value) -> Result<Modifications, ModifyError> {
        let changes = match (&self.payload, &self.outputs) {
            (None, _) => changes.clone(),
            (Some(_), Some(outputs)) => outputs.in_message(changes)?,
            (Some(_), None) if self.mcp_method == mcp::CALL => in_call(changes)?,
            (Some(_), None) => return Err(ModifyError::Inapplicable("a change to a read")),
        };
        let keeps_fixed = match changes.modified_content.as_deref().map(serde_json::from_str::<Value>) {
            Some(Ok(new)) => {
                let is_kept = |path: &&str| *path == "/params" || new.pointer(path) == message.pointer(path);
                Kind::of(&new) == Ok(self.kind) && FIXED.iter().all(is_kept)
            }
            Some(Err(_)) => false,
            None => changes.redactions.iter().flatten().all(|redaction| !FIXED.contains(&redaction.path.as_str())),
        };
        if keeps_fixed { Ok(changes) } else { Err(ModifyError::Inapplicable("a change to the message's id or method")) }
    }
}

/// The message does not name its server. A client may, in `x_context.mcp`.
fn call_payload(request: &Value, context: &CallContext) -> Option<Value> {
    let server = context.mcp.first().and_then(|name| name.server.as_deref());
    if request["method"] == READ {
        return mcp::read_as_call(request, server);
    }
    let params = &request["params"];
    let tool = params["name"].as_str()?;
    // Without a server, the prefix still keeps a tool called `Bash` from passing for the host's own.
    let name = server.map_or_else(|| format!("MCP:{tool}"), |server| format!("mcp__{server}__{tool}"));
    let given = params["arguments"].as_object().into_iter().flatten();
    let arguments: Map<_, _> = given.map(|(name, value)| (name.clone(), json!({ "value": value }))).collect();
    Some(json!({ "tool": { "name": name }, "arguments": arguments }))
}

/// `/arguments/to/value` becomes `/params/arguments/to`. An override's name is the same in both.
fn in_call(changes: &Modifications) -> Result<Modifications, ModifyError> {
    let outside = || ModifyError::Inapplicable("a change outside the arguments");
    if changes.modified_content.is_some() {
        return Err(outside());
    }
    let mut moved = changes.clone();
    for Redaction { path, .. } in moved.redactions.iter_mut().flatten() {
        let below = path.strip_prefix("/arguments/").ok_or_else(outside)?;
        *path = format!("/params/arguments/{}", below.replacen("/value", "", 1));
    }
    Ok(moved)
}
