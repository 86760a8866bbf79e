//! RFC 8785 canonical JSON, written in one pass.
//!
//! `serde_json_canonicalizer` spells the numbers and judges this writer in tests. It buffers every
//! member of every object, which a 16 MiB payload cannot afford.

use std::ops::Range;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::json::MAX_SAFE_INTEGER;

/// The canonical bytes of `value`.
#[must_use]
pub fn to_vec(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(size_hint(value));
    write(value, &mut out);
    out
}

/// The canonical text of `value`.
#[must_use]
pub fn to_string(value: &Value) -> String {
    String::from_utf8(to_vec(value)).expect("JSON written from strings is UTF-8")
}

/// The lowercase hex SHA-256 of the canonical bytes of `value`.
#[must_use]
pub fn hash(value: &Value) -> String {
    hash_bytes(&to_vec(value))
}

/// The lowercase hex SHA-256 of `bytes`.
#[must_use]
pub fn hash_bytes(bytes: &[u8]) -> String {
    to_hex(Sha256::digest(bytes).into())
}

/// Several times faster than `hex::encode`, which goes character by character. A step spells six hashes.
pub(crate) fn to_hex(hash: [u8; 32]) -> String {
    let mut digits = vec![0; 2 * hash.len()];
    hex::encode_to_slice(hash, &mut digits).expect("there are two digits for each byte");
    String::from_utf8(digits).expect("digits are ASCII")
}

/// A canonical envelope, with the places that signing and hashing need.
pub(crate) struct Marked {
    pub(crate) bytes: Vec<u8>,
    /// The value of the root member that holds the signature.
    pub(crate) holder: Range<usize>,
    /// The `signature` member and one comma: without this range, the bytes are what is signed.
    pub(crate) signature: Range<usize>,
}

pub(crate) fn mark(envelope: &Value, holder_name: &str) -> Marked {
    let mut bytes = Vec::with_capacity(size_hint(envelope));
    let mut holder = 0..0;
    let mut signature = 0..0;
    let Value::Object(root) = envelope else {
        write(envelope, &mut bytes);
        return Marked { bytes, holder, signature };
    };
    write_object(root, &mut bytes, |name, value, _, out| match value {
        Value::Object(members) if name == holder_name => {
            let start = out.len();
            write_object(members, out, |name, value, member_start, out| {
                write(value, out);
                if name == "signature" {
                    let takes_next_comma = member_start == start + 1 && members.len() > 1;
                    signature = member_start..out.len() + usize::from(takes_next_comma);
                }
            });
            holder = start..out.len();
        }
        _ => write(value, out),
    });
    Marked { bytes, holder, signature }
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Object(members) => write_object(members, out, |_, value, _, out| write(value, out)),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write(item, out);
            }
            out.push(b']');
        }
        Value::Number(number) if number.as_i64().is_none_or(|n| n.unsigned_abs() > MAX_SAFE_INTEGER) => {
            serde_json_canonicalizer::to_writer(number, out).expect("a JSON number is finite");
        }
        // `serde_json` spells these, and escapes strings, exactly as the RFC does.
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => write_plain(value, out),
    }
}

fn write_plain(value: &(impl serde::Serialize + ?Sized), out: &mut Vec<u8>) {
    serde_json::to_writer(out, value).expect("writing to memory cannot fail");
}

/// Writes the braces and names. `each` writes a value, and learns where its member began.
fn write_object(
    members: &Map<String, Value>,
    out: &mut Vec<u8>,
    mut each: impl FnMut(&str, &Value, usize, &mut Vec<u8>),
) {
    let mut sorted: Vec<_> = members.iter().collect();
    // Names sort by their UTF-16 code units. For ASCII that is the order of their bytes.
    if !(members.keys().all(|name| name.is_ascii()) && members.keys().is_sorted()) {
        sorted.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
    }
    out.push(b'{');
    for (index, (name, value)) in sorted.into_iter().enumerate() {
        let start = out.len();
        if index > 0 {
            out.push(b',');
        }
        write_plain(name, out);
        out.push(b':');
        each(name, value, start, out);
    }
    out.push(b'}');
}

/// Roughly the canonical size, so that a large buffer is allocated once.
fn size_hint(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + text.len() / 8 + 3,
        Value::Array(items) => 3 + items.iter().map(size_hint).sum::<usize>(),
        Value::Object(members) => 3 + members.iter().map(|(k, v)| k.len() + 3 + size_hint(v)).sum::<usize>(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 8,
    }
}
