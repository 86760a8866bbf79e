//! Reading JSON: strictly for what is signed, forgivingly for what a host wrote.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

use crate::footprint::after_string;
pub use crate::footprint::{MAX_FOOTPRINT, footprint, outgrows};

/// The largest integer that every JSON reader holds exactly.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Parses JSON that can be signed, refusing what two readers could read differently.
///
/// # Errors
/// Bad syntax, a duplicate key, a lone surrogate, an integer beyond ±(2^53−1), nesting of 128, or a
/// [`footprint`] over [`MAX_FOOTPRINT`].
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    let saw_large = Cell::new(false);
    let value = parse_strictly(bytes, &saw_large)?;
    // `1e20` is a fine double and `100000000000000000000` an oversized integer. Only the text tells.
    if saw_large.get() && has_oversized_integer(bytes) {
        return Err(de::Error::custom("an integer is beyond ±(2^53−1); send it as a string"));
    }
    Ok(value)
}

/// The same, but any number is taken, as near as a [`Value`] can hold it.
///
/// # Errors
/// As [`parse`].
pub fn parse_with_any_number(bytes: &[u8]) -> serde_json::Result<Value> {
    parse_strictly(bytes, &Cell::new(false))
}

fn parse_strictly(bytes: &[u8], saw_large: &Cell<bool>) -> serde_json::Result<Value> {
    check_footprint(bytes)?;
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let value = Strict { saw_large }.deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

/// Parses what a host wrote: a BOM is dropped, and bad UTF-8 and lone surrogates become U+FFFD.
///
/// # Errors
/// Bad syntax, nesting of 128, or a [`footprint`] over [`MAX_FOOTPRINT`].
pub fn repair(bytes: &[u8]) -> serde_json::Result<Value> {
    check_footprint(bytes)?;
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(bytes))))
}

/// Turns each number beyond ±(2^53−1) into its decimal string, and counts them.
pub fn make_signable(value: &mut Value) -> usize {
    match value {
        Value::Number(number) if is_large(number) => {
            *value = Value::String(number.to_string());
            1
        }
        Value::Array(items) => items.iter_mut().map(make_signable).sum(),
        Value::Object(members) => members.values_mut().map(make_signable).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => 0,
    }
}

/// The JSON form of one of this workspace's wire or record types.
///
/// # Panics
/// If `value` has a map whose keys are not strings, which none of those types has.
pub fn to_value(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).expect("every key is a string")
}

fn check_footprint(bytes: &[u8]) -> serde_json::Result<()> {
    if outgrows(bytes, MAX_FOOTPRINT) {
        let limit = MAX_FOOTPRINT >> 20;
        return Err(de::Error::custom(format!("it has too many values: the limit is {limit} MiB once parsed")));
    }
    Ok(())
}

fn is_large(number: &Number) -> bool {
    number.as_f64().is_none_or(|float| float.abs() > MAX_SAFE_INTEGER as f64)
}

/// Looks for an integer literal beyond the safe range, in text that is known to be valid JSON.
fn has_oversized_integer(json: &[u8]) -> bool {
    let mut rest = json;
    while let Some((&byte, after)) = rest.split_first() {
        if byte == b'"' {
            rest = after_string(after);
        } else if byte.is_ascii_digit() {
            let length = rest.iter().take_while(|b| b"0123456789.eE+-".contains(b)).count();
            let (literal, tail) = rest.split_at(length);
            let fits = || str::from_utf8(literal).ok()?.parse().ok().filter(|&n: &u64| n <= MAX_SAFE_INTEGER);
            if literal.iter().all(u8::is_ascii_digit) && fits().is_none() {
                return true;
            }
            rest = tail;
        } else {
            rest = after;
        }
    }
    false
}

/// JSON text with U+FFFD for each half of a surrogate pair, which JavaScript leaves when it cuts an emoji.
#[must_use]
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    if !json.contains("\\u") {
        return Cow::Borrowed(json);
    }
    let mut out = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, lone) = match unit(rest) {
            Some(0xD800..=0xDBFF) if matches!(unit(&rest[6..]), Some(0xDC00..=0xDFFF)) => (12, false),
            Some(0xD800..=0xDFFF) => (6, true),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        out.push_str(if lone { "\u{FFFD}" } else { &rest[..length] });
        rest = &rest[length..];
    }
    Cow::Owned(out + rest)
}

/// Builds a [`Value`] as `serde_json` does, but refuses a repeated key and notes large numbers.
#[derive(Clone, Copy)]
struct Strict<'a> {
    saw_large: &'a Cell<bool>,
}

impl Strict<'_> {
    fn number(self, number: Number) -> Value {
        self.saw_large.set(self.saw_large.get() || is_large(&number));
        Value::Number(number)
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(self.number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(self.number(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        let number = Number::from_f64(value).ok_or_else(|| E::custom("a number is not finite"))?;
        Ok(self.number(number))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = source.next_key::<String>()? {
            if members.insert(key, source.next_value_seed(self)?).is_some() {
                return Err(de::Error::custom("an object repeats a key"));
            }
        }
        Ok(Value::Object(members))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn large_digits_inside_a_string_are_text() {
        let value = parse(br#"[1e20, "a\\", "\" 100000000000000000000"]"#).unwrap();
        assert_eq!(value[2], "\" 100000000000000000000");
        assert!(parse(br#"["a\\", -9007199254740992]"#).is_err());
    }

    #[test]
    fn repair_mends_only_what_is_broken() {
        let value = repair(b"\xEF\xBB\xBF[\"\\ud800 \\ud83d\\ude00 \\\\ud800 \\udc00\xFF\"]").unwrap();
        assert_eq!(value, json!(["\u{FFFD} \u{1F600} \\ud800 \u{FFFD}\u{FFFD}"]));
        assert!(repair(b"{\"a\":\"\\u").is_err());
    }

    #[test]
    fn large_numbers_become_strings() {
        let mut value = json!({"id": 9_007_199_254_740_993_u64, "list": [1.5, -9_007_199_254_740_991_i64]});
        assert_eq!(make_signable(&mut value), 1);
        assert_eq!(value["id"], "9007199254740993");
    }
}
