//! The headers of Streamable HTTP. Since 2026-07-28, some of them repeat a part of the message.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use serde_json::Value;

use crate::message::Message;

pub(crate) const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub(crate) const REVISION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub(crate) const LAST_EVENT: HeaderName = HeaderName::from_static("last-event-id");
pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const ARGUMENT_PREFIX: &str = "mcp-param-";

/// An argument that a tool wants repeated in a header, by `x-mcp-header` in its schema.
#[derive(Clone)]
pub(crate) struct MirroredArgument {
    header: HeaderName,
    /// Its JSON Pointer in the arguments.
    pointer: String,
}

/// Those that `schema` declares. The parser has bounded its depth.
pub(crate) fn mirrored_arguments(schema: &Value, pointer: &str) -> Vec<MirroredArgument> {
    let header = schema["x-mcp-header"].as_str().and_then(|name| format!("{ARGUMENT_PREFIX}{name}").parse().ok());
    let mut found: Vec<_> =
        header.map(|header| MirroredArgument { header, pointer: pointer.to_owned() }).into_iter().collect();
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        found.extend(mirrored_arguments(inner, &format!("{pointer}/{}", acs_core::text::pointer_token(name))));
    }
    found
}

/// Sets the headers that repeat a part of `message`, in place of any that were there.
pub(crate) fn mirror(headers: &mut HeaderMap, message: &Message, arguments: &[MirroredArgument]) {
    let stale: Vec<HeaderName> =
        headers.keys().filter(|name| name.as_str().starts_with(ARGUMENT_PREFIX)).cloned().collect();
    stale.iter().for_each(|name| drop(headers.remove(name)));
    let Some(revision) = message.own_revision() else { return };
    headers.insert(REVISION, encoded(revision));
    headers.insert(METHOD, encoded(message.method()));
    if let Some(name) = named_thing(message) {
        headers.insert(NAME, encoded(name));
    }
    for MirroredArgument { header, pointer } in arguments {
        let text = match message.params()["arguments"].pointer(pointer) {
            Some(Value::String(text)) => text.clone(),
            Some(other @ (Value::Number(_) | Value::Bool(_))) => other.to_string(),
            _ => continue,
        };
        headers.insert(header, encoded(&text));
    }
}

/// The header that says something else than `message` does. A server might go by it.
pub(crate) fn mismatch(headers: &HeaderMap, message: &Message) -> Option<HeaderName> {
    let differs = |name: &HeaderName, expected: Option<&str>| {
        headers.get(name).is_some_and(|given| decoded(given).as_deref() != Some(expected.unwrap_or_default()))
    };
    let named = [(METHOD, Some(message.method())), (NAME, named_thing(message))];
    // Which argument a header repeats is known only once the tools have been listed.
    let is_no_argument = |value| !decoded(value).is_some_and(|text| holds(&message.params()["arguments"], &text));
    let stray =
        headers.iter().find(|(name, value)| name.as_str().starts_with(ARGUMENT_PREFIX) && is_no_argument(value));
    named
        .into_iter()
        .find_map(|(name, expected)| differs(&name, expected).then_some(name))
        .or(stray.map(|(name, _)| name.clone()))
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::Object(members) => members.values().any(|member| holds(member, text)),
        Value::String(given) => given == text,
        Value::Number(given) => given.as_f64() == text.parse().ok(),
        Value::Bool(given) => text.parse() == Ok(*given),
        Value::Array(_) | Value::Null => false,
    }
}

/// Whether `Content-Type` names this type.
pub(crate) fn has_type(headers: &HeaderMap, media_type: &str) -> bool {
    let given = headers.get(hyper::header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    given.split(';').next().is_some_and(|given| given.trim().eq_ignore_ascii_case(media_type))
}

fn named_thing(message: &Message) -> Option<&str> {
    let member = match message.method() {
        "tools/call" | "prompts/get" => "name",
        method if method.starts_with("tasks/") => "taskId",
        _ => "uri",
    };
    message.params()[member].as_str()
}

/// What a header cannot hold as it is goes in Base64: `=?base64?w6U=?=` for `å`.
fn encoded(text: &str) -> HeaderValue {
    let is_plain = text.is_ascii() && !text.is_empty() && text.trim() == text && !text.starts_with("=?base64?");
    HeaderValue::from_str(text).ok().filter(|_| is_plain).unwrap_or_else(|| {
        HeaderValue::from_str(&format!("=?base64?{}?=", BASE64_STANDARD.encode(text))).expect("Base64 is ASCII")
    })
}

fn decoded(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(digits) => String::from_utf8(BASE64_STANDARD.decode(digits).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}
