//! Parses YAML, but not the kinds that take minutes or gigabytes from a small file.

use std::cell::Cell;
use std::fmt;

use anyhow::ensure;
use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde_json::Value;

/// The scanner's time grows with the square of this. The count does not know quotes, so it catches accidents only.
const MAX_OPEN_BRACKETS: usize = 10_000;
/// Of lines, commas and opening brackets together. The parser holds all of a document before any is weighed.
const MAX_PARTS: usize = 1_000_000;
/// What a document may come to once its aliases are copied out.
const MAX_EXPANDED_BYTES: usize = 256 << 20;
/// About what a value takes in memory, besides its text.
const VALUE_BYTES: usize = 100;
const MAP_BYTES: usize = 800;

/// Goes through YAML's own value type, which refuses a repeated key and knows `<<`.
pub(crate) fn parse(text: &str) -> anyhow::Result<Value> {
    let still_open = |open: usize, byte| match byte {
        b'[' | b'{' => (open < MAX_OPEN_BRACKETS).then_some(open + 1),
        b']' | b'}' => Some(open.saturating_sub(1)),
        _ => Some(open),
    };
    ensure!(text.bytes().try_fold(0, still_open).is_some(), "over {MAX_OPEN_BRACKETS} brackets are open at once");
    let parts = text.bytes().filter(|byte| b"\n,[{".contains(byte)).count();
    ensure!(parts <= MAX_PARTS, "it has over {MAX_PARTS} lines, commas and opening brackets");
    Weigh(&Cell::new(0)).deserialize(serde_norway::Deserializer::from_str(text))?;
    let mut yaml: serde_norway::Value = serde_norway::from_str(text)?;
    yaml.apply_merge()?;
    Ok(serde_json::to_value(yaml)?)
}

/// Walks a document, keeps none of it, and adds up its size.
#[derive(Clone, Copy)]
struct Weigh<'a>(&'a Cell<usize>);

impl Weigh<'_> {
    fn add<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.0.set(self.0.get() + bytes);
        let too_large = || E::custom(format!("it expands to over {} MiB", MAX_EXPANDED_BYTES >> 20));
        (self.0.get() <= MAX_EXPANDED_BYTES).then_some(()).ok_or_else(too_large)
    }
}

impl<'de> DeserializeSeed<'de> for Weigh<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        self.add(VALUE_BYTES).and_then(|()| reader.deserialize_any(self))
    }
}

/// Values with no text of their own.
macro_rules! weightless {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $type)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Weigh<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML value")
    }

    weightless!(visit_unit(), visit_none(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.add(MAP_BYTES)?;
        while members.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    /// A value with a `!tag`.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn weighing_refuses_nothing_ordinary() {
        let text = "a: &a {b: [1, -2, 0.5, true, ~, '[']}\nc: {<<: *a}\nd: !tag text\n";
        let inner = json!({"b": [1, -2, 0.5, true, null, "["]});
        assert_eq!(parse(text).unwrap(), json!({"a": inner, "c": inner, "d": {"!tag": "text"}}));
        assert_eq!(parse("# nothing\n").unwrap(), Value::Null);
    }
}
