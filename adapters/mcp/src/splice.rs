//! Changes a JSON text in place. Writing it anew would round an integer such as 123456789012345678901234567890.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value};

/// `text`, which parses as `old`, made to parse as `new`.
pub(crate) fn splice(text: &str, old: &Value, new: &Value) -> String {
    let mut out = String::with_capacity(text.len());
    match copy(text.trim(), old, new, &mut out) {
        Some(()) => out,
        None => new.to_string(),
    }
}

/// `text` is exactly one value. The parser has bounded its depth.
fn copy(text: &str, old: &Value, new: &Value, out: &mut String) -> Option<()> {
    match (old, new) {
        _ if old == new => out.push_str(text),
        (Value::Object(old), Value::Object(new)) => {
            let mut rest = text.strip_prefix('{')?;
            out.push('{');
            for _ in 0..old.len() {
                let (name, name_text) = take::<String>(&mut rest)?;
                let (IgnoredAny, value_text) = take(&mut rest)?;
                let Some(new_value) = new.get(&name) else { continue };
                out.extend([name_text, ":"]);
                copy(value_text, old.get(&name)?, new_value, out)?;
                out.push(',');
            }
            for (name, value) in new.iter().filter(|(name, _)| !old.contains_key(*name)) {
                out.push_str(&format!("{}:{value},", Value::from(name.as_str())));
            }
            close(out, '}');
        }
        (Value::Array(old), Value::Array(new)) => {
            let mut rest = text.strip_prefix('[')?;
            out.push('[');
            for (index, new_item) in new.iter().enumerate() {
                match old.get(index) {
                    Some(old_item) => copy(take::<IgnoredAny>(&mut rest)?.1, old_item, new_item, out)?,
                    None => out.push_str(&new_item.to_string()),
                }
                out.push(',');
            }
            close(out, ']');
        }
        _ => out.push_str(&new.to_string()),
    }
    Some(())
}

/// Takes the next name or value off `rest`, with the blanks, comma or colon before it.
fn take<'t, T: DeserializeOwned>(rest: &mut &'t str) -> Option<(T, &'t str)> {
    let start = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
    let mut values = Deserializer::from_str(start).into_iter();
    let value = values.next()?.ok()?;
    let text;
    (text, *rest) = start.split_at(values.byte_offset());
    Some((value, text))
}

fn close(out: &mut String, bracket: char) {
    if out.ends_with(',') {
        out.pop();
    }
    out.push(bracket);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_did_not_change_keeps_its_digits_and_escapes() {
        let text = r#" { "n" : 123456789012345678901234567890, "a\u0062": [1.50, "x", {"gone": 1}], "s": "\u00e5" } "#;
        let old: Value = serde_json::from_str(text).unwrap();
        let mut new = old.clone();
        new["ab"] = json!([1.5, "y", {}, null]);
        new["more"] = true.into();
        let expected = r#"{"n":123456789012345678901234567890,"a\u0062":[1.50,"y",{},null],"s":"\u00e5","more":true}"#;
        assert_eq!(splice(text, &old, &new), expected);
    }

    fn random(generator: &mut fastrand::Rng, depth: u32) -> Value {
        let size = generator.usize(..4);
        match generator.u32(..3 + 2 * depth.min(1)) {
            0 => generator.i8(..).into(),
            1 => ["", ",", "\"]", "\\"][size].into(),
            2 => Value::Null,
            3 => (0..size).map(|_| random(generator, depth - 1)).collect(),
            _ => ["a", ":", "}"][..size].iter().map(|name| (*name, random(generator, depth - 1))).collect(),
        }
    }

    #[test]
    fn the_new_text_parses_as_the_new_value() {
        let mut generator = fastrand::Rng::with_seed(20);
        for _ in 0..20_000 {
            let (old, new) = (random(&mut generator, 3), random(&mut generator, 3));
            let mut text = String::new();
            copy(&format!("{old:#}"), &old, &new, &mut text).unwrap();
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), new, "{old}");
        }
    }
}
