//! How much memory JSON takes once parsed. Small objects take a hundred times the size of their text.

/// The largest [`footprint`] that is parsed: some 400,000 small objects, or 7 million numbers.
pub const MAX_FOOTPRINT: usize = 320 << 20;

const OBJECT: usize = 640;
const ARRAY: usize = 128;
const ITEM: usize = 48;
const STRING: usize = 32;

/// About how many bytes `json` takes as a `Value`, besides the text of its strings.
#[must_use]
pub fn footprint(json: &[u8]) -> usize {
    let mut total = 0_usize;
    let mut rest = json;
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        total = total.saturating_add(match byte {
            b'{' => OBJECT,
            b'[' => ARRAY,
            b',' => ITEM,
            b'"' => {
                rest = after_string(rest);
                STRING
            }
            _ => 0,
        });
    }
    total
}

/// Whether the [`footprint`] of `json` is over `limit`. Short text is not even read.
#[must_use]
pub fn outgrows(json: &[u8], limit: usize) -> bool {
    // No text that parses costs more for each byte than nested objects with empty keys: `{"":{"":0}}`.
    let most_per_byte = (OBJECT + STRING) / r#"{"":}"#.len() + 1;
    json.len() > limit / most_per_byte && footprint(json) > limit
}

/// What follows the quote that closes the string in which `text` begins.
pub(crate) fn after_string(text: &[u8]) -> &[u8] {
    let is_escaped = |at: usize| text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    memchr::memchr_iter(b'"', text).find(|&at| !is_escaped(at)).map_or(&[], |at| &text[at + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{parse, repair};

    #[test]
    fn brackets_inside_a_string_are_text() {
        assert_eq!(footprint(br#"["\"{[,\\", {}]"#), ARRAY + STRING + ITEM + OBJECT);
        assert_eq!(footprint(br#""{{{ \"#), STRING);
    }

    #[test]
    fn neither_reader_builds_what_is_too_dense() {
        let nested = format!("{}0{},", r#"{"":"#.repeat(100), "}".repeat(100));
        let dense = format!("[{}0]", nested.repeat(MAX_FOOTPRINT / (100 * (OBJECT + STRING)) + 1));
        for read in [parse, repair] {
            assert!(read(dense.as_bytes()).unwrap_err().to_string().contains("320 MiB once parsed"));
            assert!(read(serde_json::to_string(&dense).unwrap().as_bytes()).is_ok());
        }
    }
}
