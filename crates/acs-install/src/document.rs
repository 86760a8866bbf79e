//! A settings file that is edited by splicing its text, so that every other byte stays as it was.

mod fault;
mod json;
mod path;
mod text;
mod toml;

use acs_wiring::Syntax;
use serde_json::{Value, json};

pub use self::fault::Fault;
pub(crate) use self::path::{Step, is_hollow, lookup, steps};

const BOM: &str = "\u{feff}";

/// A text and what it means. Each edit is parsed again, so the two never part.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    syntax: Syntax,
    bom: &'static str,
    body: String,
    value: Value,
}

impl Document {
    /// Reads `text` as a host with `syntax` would. A blank text is an empty object.
    pub(crate) fn parse(text: &str, syntax: Syntax) -> Result<Self, Fault> {
        let (bom, body) = text.strip_prefix(BOM).map_or(("", text), |body| (BOM, body));
        let value = match syntax {
            Syntax::Json { bom: false, .. } if !bom.is_empty() => {
                return Err(Fault::at(text, 0, "a byte order mark (save it as UTF-8 without BOM)"));
            }
            Syntax::Json { comments, trailing_commas, .. } => json::parse(body, comments, trailing_commas)?,
            Syntax::Toml => toml::parse(body)?,
        };
        Ok(Self { syntax, bom, body: body.to_owned(), value })
    }

    /// The value of `text` as the most tolerant host reads it. `Null` if there is none or it does not parse.
    pub(crate) fn lenient_value(text: Option<&str>, syntax: Syntax) -> Value {
        let document = text.and_then(|text| Self::parse(text, syntax.lenient()).ok());
        document.map_or(Value::Null, |document| document.value)
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", self.bom, self.body)
    }

    pub(crate) fn value(&self) -> &Value {
        &self.value
    }

    pub(crate) fn get(&self, path: &[Step]) -> Option<&Value> {
        lookup(&self.value, path)
    }

    /// Whether nothing is left, not even a comment.
    pub(crate) fn is_bare(&self) -> bool {
        self.body.chars().all(|c| c.is_whitespace() || matches!(c, '{' | '}'))
    }

    /// Puts `value` at `path`, making the objects on the way.
    pub(crate) fn set(&mut self, path: &[Step], value: &Value) -> Result<(), Fault> {
        if self.get(path) == Some(value) {
            return Ok(());
        }
        self.replace(match self.syntax {
            Syntax::Json { .. } => json::set(&self.body, path, value)?,
            Syntax::Toml => toml::set(&self.body, path, value)?,
        })
    }

    /// Adds `item` to the end of the list at `path`, making the list if need be.
    pub(crate) fn push(&mut self, path: &[Step], item: &Value) -> Result<(), Fault> {
        match self.get(path) {
            None | Some(Value::Null) => self.set(path, &json!([item])),
            Some(Value::Array(list)) => self.set(&[path, &[Step::Index(list.len())]].concat(), item),
            Some(_) => Err(Fault::expected(path, "a list")),
        }
    }

    /// Deletes the value at `path`, if there is one.
    pub(crate) fn remove(&mut self, path: &[Step]) -> Result<(), Fault> {
        if self.get(path).is_none() {
            return Ok(());
        }
        self.replace(match self.syntax {
            Syntax::Json { .. } => json::remove(&self.body, path)?,
            Syntax::Toml => toml::remove(&self.body, path)?,
        })
    }

    fn replace(&mut self, body: String) -> Result<(), Fault> {
        *self = Self::parse(&format!("{}{body}", self.bom), self.syntax)?;
        Ok(())
    }
}
