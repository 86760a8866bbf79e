//! One JSON-RPC message: the text that is forwarded, and the value that is judged.

use acs_core::json;
use acs_core::mcp::{self, Kind};
use serde_json::{Value, json};

use crate::outline;
use crate::splice::splice;

/// The largest message, in either direction.
pub(crate) const MAX_BYTES: usize = 32 << 20;

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
/// Ours. MCP keeps -32020 to -32099 for itself, and its SDKs use -32000 to -32002.
pub(crate) const DENIED: i64 = -32010;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const UNSUPPORTED_REVISION: i64 = -32022;

const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

#[derive(Clone)]
pub(crate) struct Message {
    /// Until the message is changed, these are the sender's own bytes.
    text: String,
    value: Value,
    kind: Kind,
    is_changed: bool,
}

/// Why some bytes are no message.
pub(crate) struct Unreadable {
    pub(crate) why: String,
    /// The id that they seem to have, or null.
    pub(crate) id: Value,
    /// Whether they seem to be a request or a notification.
    pub(crate) has_method: bool,
    code: i64,
}

impl Message {
    pub(crate) fn parse(bytes: Vec<u8>) -> Result<Self, Unreadable> {
        let text = String::from_utf8(bytes).map_err(|error| Unreadable::new(error.as_bytes(), "it is not UTF-8"))?;
        let parsed = json::parse_with_any_number(json::without_lone_surrogates(&text).as_bytes());
        let value = parsed.map_err(|error| Unreadable::new(text.as_bytes(), &error.to_string()))?;
        let kind = Kind::of(&value).map_err(|why| Unreadable::new(text.as_bytes(), why))?;
        Ok(Self { text, value, kind, is_changed: false })
    }

    /// A message of the proxy's own.
    pub(crate) fn new(kind: Kind, value: Value) -> Self {
        Self { text: value.to_string(), value, kind, is_changed: true }
    }

    pub(crate) fn error(id: &Value, code: i64, message: &str) -> Self {
        Self::new(Kind::Response, json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }))
    }

    pub(crate) fn value(&self) -> &Value {
        &self.value
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// Empty for a response.
    pub(crate) fn method(&self) -> &str {
        self.value["method"].as_str().unwrap_or_default()
    }

    pub(crate) fn id(&self) -> &Value {
        &self.value["id"]
    }

    /// What pairs a request and its response.
    pub(crate) fn key(&self) -> String {
        mcp::id_key(self.id())
    }

    pub(crate) fn params(&self) -> &Value {
        &self.value["params"]
    }

    /// The revision that a message names itself. Since 2026-07-28 each request does, and there is no session.
    pub(crate) fn own_revision(&self) -> Option<&str> {
        self.params()["_meta"][REVISION_KEY].as_str()
    }

    /// Makes the message say `new`. What is the same in both keeps its bytes.
    pub(crate) fn change_to(&mut self, new: Value) {
        if new != self.value {
            self.text = splice(&json::without_lone_surrogates(&self.text), &self.value, &new);
            self.value = new;
            self.is_changed = true;
        }
    }

    /// Replaces the value at this JSON Pointer, if there is one.
    pub(crate) fn set(&mut self, pointer: &str, value: Value) {
        let mut new = self.value.clone();
        if let Some(old) = new.pointer_mut(pointer) {
            *old = value;
            self.change_to(new);
        }
    }

    /// Its text and a line's end. A break within JSON is only a blank, but a reader of lines would take what follows
    /// for a message that was never judged. Python's also breaks at a lone carriage return.
    pub(crate) fn line(&self) -> String {
        let (text, end) = self.text.strip_suffix('\r').map_or((self.text.as_str(), "\n"), |text| (text, "\r\n"));
        text.replace(['\r', '\n'], " ") + end
    }
}

impl Unreadable {
    fn new(bytes: &[u8], why: &str) -> Self {
        let code = if json::repair(bytes).is_ok() { INVALID_REQUEST } else { PARSE_ERROR };
        let id = outline::member(bytes, "id").filter(|id| id.is_string() || id.is_number()).unwrap_or_default();
        Self { why: why.to_owned(), id, has_method: outline::member(bytes, "method").is_some(), code }
    }

    pub(crate) fn too_large() -> Self {
        let why = format!("it is larger than {} MiB", MAX_BYTES >> 20);
        Self { why, id: Value::Null, has_method: false, code: INVALID_REQUEST }
    }

    /// What its sender is told.
    pub(crate) fn refusal(&self) -> Message {
        Message::error(&self.id, self.code, &format!("acs-mcp refused this message: {}", self.why))
    }
}
