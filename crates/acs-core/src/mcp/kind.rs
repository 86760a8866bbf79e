//! The three kinds of JSON-RPC message, and what each must hold.

use serde_json::Value;

const TWINS: &str = "it has names that differ only in letter case, and the server may read the other";

/// What a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It has a method and an id.
    Request,
    /// It has a method, and gets no response.
    Notification,
    /// It has a result or an error.
    Response,
}

impl Kind {
    /// Reads a message.
    ///
    /// # Errors
    /// What is wrong with it. Whatever two readers might take differently is wrong: Go's takes `Method` for `method`.
    pub fn of(message: &Value) -> Result<Self, &'static str> {
        let members = match message {
            Value::Object(members) => members,
            Value::Array(_) => return Err("it is a batch; send each message by itself"),
            _ => return Err("it is not an object"),
        };
        if message["jsonrpc"] != "2.0" {
            return Err("its `jsonrpc` is not \"2.0\"");
        }
        let has = |name: &str| members.contains_key(name);
        let (kind, allowed) = match (message.get("method"), has("id")) {
            (Some(Value::String(_)), true) => (Self::Request, ["method", "params"]),
            (Some(Value::String(_)), false) => (Self::Notification, ["method", "params"]),
            (Some(_), _) => return Err("its `method` is not a string"),
            (None, _) if has("result") != has("error") => (Self::Response, ["result", "error"]),
            (None, _) => return Err("it needs one of `method`, `result` and `error`"),
        };
        if members.keys().any(|name| name != "jsonrpc" && name != "id" && !allowed.contains(&name.as_str())) {
            return Err("it has a member that JSON-RPC does not define there");
        }
        // An error has no id if its request could not be read.
        let may_lack_id = kind == Self::Notification || has("error");
        match &message["id"] {
            Value::String(_) | Value::Number(_) => {}
            Value::Null if may_lack_id => {}
            _ => return Err("its `id` is neither a string nor a number"),
        }
        if !matches!(message["params"], Value::Object(_) | Value::Null) {
            return Err("its `params` is not an object");
        }
        if has_twins(&message["params"]) {
            return Err(TWINS);
        }
        if kind != Self::Response && message["method"] == super::names::CALL {
            check_call(kind, &message["params"])?;
        }
        Ok(kind)
    }

    /// As much of that as a schema can say.
    #[cfg(feature = "schema")]
    pub(crate) fn schema() -> Value {
        serde_json::json!({ "type": "object", "required": ["jsonrpc"], "properties": { "jsonrpc": { "const": "2.0" } } })
    }
}

fn check_call(kind: Kind, params: &Value) -> Result<(), &'static str> {
    if kind == Kind::Notification {
        return Err("a `tools/call` needs an `id`");
    }
    if params["name"].as_str().is_none_or(str::is_empty) {
        return Err("a `tools/call` needs a `name`");
    }
    if !matches!(params["arguments"], Value::Object(_) | Value::Null) {
        return Err("its `arguments` is not an object");
    }
    let mut names = params.as_object().into_iter().flat_map(|members| members.keys());
    let has_lookalike = names.any(|name| name != "arguments" && folded(name) == "arguments");
    if has_lookalike || has_twins(&params["arguments"]) {
        return Err(TWINS);
    }
    Ok(())
}

fn has_twins(object: &Value) -> bool {
    let mut names: Vec<String> = object.as_object().into_iter().flatten().map(|(name, _)| folded(name)).collect();
    names.sort_unstable();
    names.windows(2).any(|pair| pair[0] == pair[1])
}

/// By way of capitals, so that `ſ` becomes `s`.
fn folded(name: &str) -> String {
    name.to_uppercase().to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_server_may_read_otherwise_is_refused() {
        let call = |params| json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        assert_eq!(Kind::of(&call(json!({"name": "a", "arguments": {"b": 1}}))), Ok(Kind::Request));
        for message in [
            json!([call(json!({"name": "a"}))]),
            json!({"jsonrpc": "2.0", "id": 1, "method": "ping", "Method": "tools/call"}),
            json!({"jsonrpc": "2.0", "id": 1, "result": {}, "params": {}}),
            json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "a"}}),
            call(json!({"name": "a", "Name": "b"})),
            call(json!({"name": "a", "argument\u{17F}": {}})),
            call(json!({"name": "a", "arguments": {"path": "a", "PATH": "b"}})),
            call(json!({"name": "a", "arguments": "{}"})),
            call(json!(["a"])),
            json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": "a", "URI": "b"}}),
        ] {
            assert!(Kind::of(&message).is_err(), "{message}");
        }
    }
}
