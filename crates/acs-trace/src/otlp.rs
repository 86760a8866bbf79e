//! Spans, and their encoding as OTLP/JSON.

use std::time::{SystemTime, UNIX_EPOCH};

use acs_core::ids;
use serde_json::{Value, json};
use uuid::Uuid;

const MAX_STRING_CHARS: usize = 4096;
const MAX_ARRAY_ITEMS: usize = 1024;
const STATUS_ERROR: u8 = 2;

/// Who saw a step. The numbers are OTLP's span kinds.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Side {
    Guardian = 2,
    Agent = 3,
}

/// A span whose end is not yet known.
#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) name: &'static str,
    pub(crate) side: Side,
    pub(crate) trace_id: Uuid,
    pub(crate) started: SystemTime,
    pub(crate) attributes: Attributes,
}

/// Something that happened at a span's end.
#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) name: &'static str,
    pub(crate) attributes: Attributes,
}

/// Keys and values, in the order in which they were set.
#[derive(Debug, Default)]
pub(crate) struct Attributes(Vec<Value>);

/// The text that surrounds spans to make an export request.
#[derive(Debug, Clone)]
pub(crate) struct Wrapper {
    opening: String,
}

/// A session is one trace, so the Guardian's spans and the adapter's meet without any propagation.
pub(crate) fn trace_id(session_id: &str) -> Uuid {
    let parsed = ids::parse(session_id).filter(|id| !id.is_nil());
    parsed.unwrap_or_else(|| ids::named(session_id))
}

impl Draft {
    /// Ends the span and encodes it.
    pub(crate) fn finish(self, ended: SystemTime, events: Vec<Event>, failed: bool) -> String {
        // The clock may have been set back meanwhile.
        let ended = nanoseconds(ended.max(self.started));
        let encode =
            |event: Event| json!({"name": event.name, "timeUnixNano": ended, "attributes": event.attributes.0});
        let span = json!({
            "traceId": self.trace_id.simple().to_string(),
            "spanId": format!("{:016x}", Uuid::new_v4().as_u64_pair().1),
            "name": self.name,
            "kind": self.side as u8,
            "startTimeUnixNano": nanoseconds(self.started),
            "endTimeUnixNano": ended,
            "attributes": self.attributes.0,
            "events": events.into_iter().map(encode).collect::<Vec<_>>(),
            "status": if failed { json!({"code": STATUS_ERROR}) } else { json!({}) },
        });
        span.to_string()
    }
}

impl Attributes {
    /// Sets `key`, unless the value is null, an object or an empty array.
    pub(crate) fn set(&mut self, key: &str, value: &Value) {
        if let Some(value) = any_value(value) {
            self.0.push(json!({"key": key, "value": value}));
        }
    }

    /// Sets `key` to a double, even where the number is whole.
    pub(crate) fn set_double(&mut self, key: &str, value: &Value) {
        if let Some(double) = value.as_f64() {
            let value = json!({"doubleValue": double});
            self.0.push(json!({"key": key, "value": value}));
        }
    }

    /// Sets `key` to one member of each item, with `""` for a gap, unless every one is a gap.
    pub(crate) fn set_column<'a>(&mut self, key: &str, items: impl IntoIterator<Item = &'a Value>, member: &str) {
        let cells: Vec<_> = items.into_iter().map(|it| it[member].as_str()).collect();
        if cells.iter().any(Option::is_some) {
            self.set(key, &cells.iter().map(|it| it.unwrap_or("")).collect());
        }
    }
}

impl Wrapper {
    pub(crate) fn new(resource: &Attributes) -> Self {
        let resource = json!({"attributes": resource.0});
        let scope = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        let opening =
            format!(r#"{{"resourceSpans":[{{"resource":{resource},"scopeSpans":[{{"scope":{scope},"spans":["#);
        Self { opening }
    }

    /// One export request, on one line with its line end.
    pub(crate) fn request(&self, spans: &[impl AsRef<str>]) -> String {
        let spans: Vec<_> = spans.iter().map(AsRef::as_ref).collect();
        format!("{}{}]}}]}}]}}\n", self.opening, spans.join(","))
    }
}

fn any_value(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Null | Value::Object(_) => return None,
        Value::Array(items) if items.is_empty() => return None,
        Value::Array(items) => {
            let values = items.iter().take(MAX_ARRAY_ITEMS).filter_map(any_value);
            json!({"arrayValue": {"values": values.collect::<Vec<_>>()}})
        }
        Value::Bool(flag) => json!({"boolValue": flag}),
        // Protobuf's JSON form spells a 64-bit integer as a string.
        Value::Number(number) => match number.as_i64() {
            Some(integer) => json!({"intValue": integer.to_string()}),
            None => json!({"doubleValue": number}),
        },
        Value::String(text) => {
            let cut = text.char_indices().nth(MAX_STRING_CHARS);
            json!({"stringValue": &text[..cut.map_or(text.len(), |(at, _)| at)]})
        }
    })
}

fn nanoseconds(time: SystemTime) -> String {
    let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since_epoch.as_nanos().to_string()
}
