//! What can be told of a message that is not JSON, such as one with Python's `NaN` in it.

use serde::Deserialize;
use serde_json::{Deserializer, Value};

/// The value of the top-level member `name`, if that value at least can be read.
pub(crate) fn member(bytes: &[u8], name: &str) -> Option<Value> {
    let quoted = format!("\"{name}\"");
    let mut rest = bytes.trim_ascii_start().strip_prefix(b"{")?;
    let mut depth = 0_usize;
    while let Some((byte, after)) = rest.split_first() {
        let value = rest.strip_prefix(quoted.as_bytes()).and_then(|after| after.trim_ascii_start().strip_prefix(b":"));
        rest = match (byte, value) {
            (_, Some(value)) if depth == 0 => return Value::deserialize(&mut Deserializer::from_slice(value)).ok(),
            (b'"', _) => after_string(after)?,
            _ => after,
        };
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

fn after_string(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        rest = match rest {
            [b'"', after @ ..] => return Some(after),
            [b'\\', _, after @ ..] | [_, after @ ..] => after,
            [] => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_top_level_counts() {
        let text = br#" {"result": {"id": 1, "a": [NaN, "\"id\": 2 }"]}, "x": "id", "id" : 3}"#;
        assert_eq!(member(text, "id"), Some(3.into()));
        assert_eq!(member(text, "a"), None);
        assert_eq!(member(br#"log: {"id": 1}"#, "id"), None);
    }
}
