//! A part of a manifest that knows its own key, so that every error can name it.

use std::fmt::Display;
use std::path::Path;

use acs_core::text;
use serde_json::Value;

use crate::rego::Fault;

/// A missing member is a section too: it reads as null, and as an empty mapping or list.
#[derive(Debug, Clone)]
pub(super) struct Section<'a> {
    file: &'a Path,
    key: String,
    pub(super) value: &'a Value,
}

impl<'a> Section<'a> {
    pub(super) fn root(file: &'a Path, value: &'a Value) -> Self {
        let key = String::new();
        Self { file, key, value }
    }

    pub(super) fn get(&self, name: &str) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        self.child(format_args!("{dot}{name}"), &self.value[name])
    }

    /// `None` if the manifest leaves this out.
    pub(super) fn present(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub(super) fn text(&self) -> Result<&'a str, Fault> {
        match self.value {
            Value::String(text) if !text.is_empty() => Ok(text),
            Value::Null => Err(self.fault("is missing")),
            _ => Err(self.fault("must be a string that is not empty")),
        }
    }

    pub(super) fn members(&self) -> Result<Vec<(&'a str, Self)>, Fault> {
        match self.value {
            Value::Object(members) => Ok(members.keys().map(|name| (&**name, self.get(name))).collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.fault("must be a mapping")),
        }
    }

    pub(super) fn items(&self) -> Result<Vec<Self>, Fault> {
        let item = |(index, value)| self.child(format_args!("[{index}]"), value);
        match self.value {
            Value::Array(items) => Ok(items.iter().enumerate().map(item).collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.fault("must be a list")),
        }
    }

    /// Refuses any member but the `known` ones.
    pub(super) fn only(&self, known: &[&str]) -> Result<(), Fault> {
        match (self.members()?.iter()).find(|(name, _)| !known.contains(name)) {
            Some((_, other)) => Err(other.fault(format!("is not supported; the keys here are {}", known.join(", ")))),
            None => Ok(()),
        }
    }

    pub(super) fn fault(&self, what: impl Display) -> Fault {
        let message = match self.key.as_str() {
            "" => format!("the manifest {what}"),
            key => format!("`{}` {what}", text::printable(key)),
        };
        Fault::new(self.file.display(), None, message)
    }

    fn child(&self, step: impl Display, value: &'a Value) -> Self {
        let key = format!("{}{step}", self.key);
        Self { key, value, ..*self }
    }
}
