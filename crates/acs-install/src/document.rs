//! A settings file that is edited by splicing its text, so that every other byte stays as it was.

mod json;
mod toml;

use acs_hook::wiring::Syntax;
use serde_json::{Value, json};

const BOM: &str = "\u{feff}";

/// Why a text is not a settings file, or cannot take an edit.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The host's parser would refuse it.
    #[error("line {line}: {message}")]
    Syntax {
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
    /// It parses, but holds another kind of value where ours must go.
    #[error("{0}")]
    Shape(String),
}

impl Fault {
    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Self::Syntax { line, message: message.into() }
    }

    fn expected(path: &[Step], kind: &str) -> Self {
        let names: Vec<String> = path
            .iter()
            .map(|step| match step {
                Step::Key(key) => (*key).to_owned(),
                Step::Index(index) => index.to_string(),
            })
            .collect();
        Self::Shape(format!("\"{}\" must be {kind}", names.join(".")))
    }
}

/// One step of the way to a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// The way through nested objects by `keys`.
pub(crate) fn steps(keys: &[impl AsRef<str>]) -> Vec<Step<'_>> {
    keys.iter().map(|key| Step::Key(key.as_ref())).collect()
}

/// The value at `path` in `root`.
pub(crate) fn lookup<'a>(root: &'a Value, path: &[Step]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.get(index),
    })
}

/// Whether `value` is an empty list or object.
pub(crate) fn is_hollow(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(|map| map.is_empty())
}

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

/// The line end that `text` uses.
fn newline(text: &str) -> &'static str {
    match text.find('\n') {
        Some(at) if text[..at].ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// Where the line that holds `offset` starts.
fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}

/// Where the first line end at or after `offset` starts, or else the text's end.
fn line_end(text: &str, offset: usize) -> usize {
    let Some(length) = text[offset..].find('\n') else {
        return text.len();
    };
    offset + length - usize::from(text[offset..offset + length].ends_with('\r'))
}

/// Where the line end before the line that holds `offset` starts.
fn previous_line_end(text: &str, offset: usize) -> usize {
    let before = &text[..line_start(text, offset)];
    let before = before.strip_suffix('\n').unwrap_or(before);
    before.strip_suffix('\r').unwrap_or(before).len()
}

fn splice(text: &str, range: std::ops::Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}
