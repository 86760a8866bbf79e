//! Finds secrets in text and replaces them with a marker.

mod labelled;
mod pem;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

use acs_core::text::pointer_token;
use serde_json::Value;

const MARKER_START: &str = "[ACS-REDACTED:";

/// Where a secret is, and the name of its kind.
type Found = (Range<usize>, &'static str);

/// `text` with well-known token formats and private keys replaced. All else is kept.
#[must_use]
pub fn redact(text: &str) -> Cow<'_, str> {
    replace(text, tokens::find(text))
}

/// `text` fit to be stored: as [`redact`], and also without whatever is labelled as a secret, such as
/// a password in a URL, an option, a variable or a header. It errs toward masking, but keeps a value
/// that may be code, since a person approves a call by this text.
#[must_use]
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut found = tokens::find(text);
    found.extend(labelled::find(text).into_iter().map(|range| (range, "secret")));
    replace(text, found)
}

/// The JSON Pointer and new text of each string in a result's outputs that holds a secret.
pub(crate) fn redactions(payload: &Value) -> Vec<(String, String)> {
    let outputs = payload["outputs"].as_array().into_iter().flatten().enumerate();
    let mut found = Vec::new();
    for (index, output) in outputs {
        collect(&output["value"], &mut format!("/outputs/{index}/value"), &mut found);
    }
    found
}

pub(crate) fn holds_marker(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), MARKER_START).any(|at| {
        let rest = &text[at + MARKER_START.len()..];
        tokens::kinds().any(|kind| rest.strip_prefix(kind).is_some_and(|after| after.starts_with(']')))
    })
}

/// The parser of envelopes has bounded the depth.
fn collect(value: &Value, pointer: &mut String, found: &mut Vec<(String, String)>) {
    let mut descend = |token: &str, inner: &Value| {
        let length = pointer.len();
        pointer.extend(["/", token]);
        collect(inner, pointer, found);
        pointer.truncate(length);
    };
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| descend(&index.to_string(), item)),
        Value::Object(members) => members.iter().for_each(|(name, member)| descend(&pointer_token(name), member)),
        Value::String(text) => {
            if let Cow::Owned(redacted) = redact(text) {
                found.push((pointer.clone(), redacted));
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn replace(text: &str, mut found: Vec<Found>) -> Cow<'_, str> {
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    found.sort_by_key(|(range, _)| range.start);
    let (mut replaced, mut done) = (String::with_capacity(text.len()), 0);
    for (range, kind) in found {
        if range.start >= done {
            replaced.extend([&text[done..range.start], MARKER_START, kind, "]"]);
        }
        done = done.max(range.end);
    }
    replaced.push_str(&text[done..]);
    Cow::Owned(replaced)
}
