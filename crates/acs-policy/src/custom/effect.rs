//! Effect templates, such as `refund:{payment_id}`, and the keys that they give.

use std::fmt::Write;

use acs_core::call::Arguments;
use serde::Deserialize;
use serde_json::Value;

pub(crate) const LONGEST_VALUE: usize = 256;

/// Literal text with `{argument}` in it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template {
    /// Each argument's name, with the text before it.
    fields: Vec<(String, String)>,
    end: String,
}

impl TryFrom<String> for Template {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const BRACES: &str = "an effect is text with {argument} names in it, and its braces must pair up";
        let mut fields = Vec::new();
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or(BRACES)?;
            if name.is_empty()
                || before.contains('}')
                || !name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
            {
                return Err(BRACES);
            }
            if !fields.is_empty() && !before.contains(is_separator) {
                return Err(
                    "an effect needs a mark such as `:` between two arguments, or different calls could share a key",
                );
            }
            fields.push((before.to_owned(), name.to_owned()));
            rest = after;
        }
        if text.trim().is_empty() || rest.contains('}') {
            return Err(BRACES);
        }
        Ok(Self { fields, end: rest.to_owned() })
    }
}

impl Template {
    /// The key for a call, or else the name of the argument that is missing or unfit.
    ///
    /// A value is percent-encoded wherever it holds a colon or one of the template's own marks, so
    /// that it cannot pass for two values or for another template's text.
    pub(crate) fn render(&self, arguments: Arguments<'_>) -> Result<String, &str> {
        let is_own_mark =
            |c| is_separator(c) && (self.end.contains(c) || self.fields.iter().any(|(text, _)| text.contains(c)));
        let mut key = String::new();
        for (before, name) in &self.fields {
            key.push_str(before);
            for c in arguments.get(name).and_then(key_text).ok_or(name.as_str())?.chars() {
                if matches!(c, '%' | ':') || c.is_control() || c.is_whitespace() || is_own_mark(c) {
                    c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(key, "%{byte:02X}"));
                } else {
                    key.push(c);
                }
            }
        }
        Ok(key + &self.end)
    }
}

/// `%` starts an encoded byte, so it separates nothing.
fn is_separator(c: char) -> bool {
    !c.is_alphanumeric() && c != '%'
}

/// `7`, `7.0` and `"7"` name the same thing.
fn key_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() && text.len() <= LONGEST_VALUE => Some(text.clone()),
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        Value::Number(number) => number
            .as_f64()
            .filter(|float| float.fract() == 0.0 && float.abs() < 9e15)
            .map(|float| (float + 0.0).to_string()),
        _ => None,
    }
}
