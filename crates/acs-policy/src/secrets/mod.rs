//! Finds secrets in text and replaces them with a marker.

mod assignments;
mod bytes;
mod colours;
mod commands;
mod found;
mod labelled;
mod names;
mod pem;
mod programs;
mod tokens;
mod urls;
mod values;
mod words;

use std::borrow::Cow;
use std::collections::HashMap;

use acs_core::marker::START as MARKER_START;
use acs_core::text::pointer_token;
use serde_json::Value;

use colours::Uncoloured;
use found::{Found, Purpose};

/// The kind of a secret that is known by its name or its place.
const LABELLED: &str = "secret";

/// `text` fit for a model: without tokens, private keys, passwords in URLs, and the values of variables, headers
/// and settings that are named as secrets. Code, placeholders and makers' example keys are kept.
#[must_use]
pub fn redact(text: &str) -> Cow<'_, str> {
    replace(text, find(text, Purpose::Result))
}

/// `text` fit to be stored: as [`redact`], and also without the passwords that programs take on their command
/// lines. It errs toward masking, but keeps commands and their targets, since a person approves a call by this text.
#[must_use]
pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, find(text, Purpose::Record))
}

/// Whether a member or an argument called `name` holds a secret, given that its value is `value`.
#[must_use]
pub fn is_named_secret(name: &str, value: &str) -> bool {
    match names::secrecy(name) {
        Some(names::Secrecy::Password | names::Secrecy::Key) => {
            !values::is_reference(value) && values::look(value) >= values::Look::Mixed
        }
        Some(names::Secrecy::Possible) => names::is_capitals(name) && values::is_random(value),
        None => false,
    }
}

fn find(text: &str, purpose: Purpose) -> Vec<Found> {
    let Some(plain) = Uncoloured::new(text) else { return find_in_plain(text, purpose) };
    find_in_plain(&plain.text, purpose).iter().map(|(range, kind)| (plain.original(range), *kind)).collect()
}

fn find_in_plain(text: &str, purpose: Purpose) -> Vec<Found> {
    // A bare word or path, such as a tool's name, has no label, option or URL. Most of a receipt's texts are such.
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_./".contains(&byte)) {
        return tokens::find(text);
    }
    let mut ranges = labelled::find(text, purpose);
    if purpose == Purpose::Record {
        ranges = commands::find(text, ranges);
    }
    ranges.extend(urls::find(text, purpose));
    let mut found = tokens::find(text);
    found.extend(ranges.into_iter().filter(|range| !range.is_empty()).map(|range| (range, LABELLED)));
    found
}

/// The JSON Pointer and new text of each string in a result's outputs that holds a secret.
pub(crate) fn redactions(payload: &Value) -> Vec<(String, String)> {
    let mut secrets: HashMap<&str, &'static str> = HashMap::new();
    let mut redactions = HashMap::new();
    each_string(payload, &mut |pointer, name, text| {
        let mut found = find(text, Purpose::Result);
        if found.is_empty() && labelled::is_secret_member(name, text) {
            found.push((0..text.len(), LABELLED));
        }
        if !found.is_empty() {
            secrets.extend(found.iter().map(|(range, kind)| (&text[range.clone()], *kind)));
            redactions.insert(pointer.to_owned(), replace(text, found).into_owned());
        }
    });
    let mut in_order = Vec::new();
    if !redactions.is_empty() {
        // An MCP tool says the same as text and as data, and a hook sends the data's strings without their names.
        each_string(payload, &mut |pointer, _, text| {
            let repeated = || secrets.get(text).map(|kind| format!("{MARKER_START}{kind}]"));
            let redacted = redactions.remove(pointer).or_else(repeated);
            in_order.extend(redacted.map(|redacted| (pointer.to_owned(), redacted)));
        });
    }
    in_order
}

/// Whether `text` has a marker, even one that is escaped for `sed` or encoded for a URL.
pub(crate) fn holds_marker(text: &str) -> bool {
    let word = MARKER_START.trim_matches(['[', ':']);
    memchr::memmem::find_iter(text.as_bytes(), word).any(|at| {
        let rest = &text[at + word.len()..];
        let kind = [":", "\\:", "%3A", "%3a"].into_iter().find_map(|colon| rest.strip_prefix(colon));
        kind.is_some_and(|kind| tokens::kinds().chain([LABELLED]).any(|known| kind.starts_with(known)))
    })
}

/// Calls `visit` with the JSON Pointer, the member's name and the text of each string in a result's outputs.
fn each_string<'a>(payload: &'a Value, visit: &mut impl FnMut(&str, &str, &'a str)) {
    for (index, output) in payload["outputs"].as_array().into_iter().flatten().enumerate() {
        walk(&output["value"], "", &mut format!("/outputs/{index}/value"), visit);
    }
}

/// The parser of envelopes has bounded the depth.
fn walk<'a>(value: &'a Value, name: &str, pointer: &mut String, visit: &mut impl FnMut(&str, &str, &'a str)) {
    let mut descend = |token: &str, name: &str, inner: &'a Value| {
        let length = pointer.len();
        pointer.extend(["/", token]);
        walk(inner, name, pointer, visit);
        pointer.truncate(length);
    };
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| descend(&at.to_string(), name, item)),
        Value::Object(members) => members.iter().for_each(|(name, member)| descend(&pointer_token(name), name, member)),
        Value::String(text) => visit(pointer, name, text),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn replace(text: &str, mut found: Vec<Found>) -> Cow<'_, str> {
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    found.sort_by_key(|(range, _)| range.start);
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for (range, kind) in found {
        if range.start >= done {
            replaced.extend([&text[done..range.start], MARKER_START, kind, "]"]);
        }
        done = done.max(range.end);
    }
    replaced.push_str(&text[done..]);
    Cow::Owned(replaced)
}
