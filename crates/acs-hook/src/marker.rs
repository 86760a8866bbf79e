//! Tells the model what a redaction marker is. One that does not know takes it for the value, and writes it back.

use acs_core::marker::{EXPLANATION, START};
use serde_json::Value;

/// What to say beside `response`, if it holds a marker.
#[must_use]
pub fn explanation(response: &Value) -> Option<&'static str> {
    response.to_string().contains(START).then_some(EXPLANATION)
}

/// `text`, followed by the explanation if it holds a marker. For a host that has no other way to the model.
#[must_use]
pub fn explained(text: String) -> String {
    if text.contains(START) { format!("{text}\n\n({EXPLANATION})") } else { text }
}
