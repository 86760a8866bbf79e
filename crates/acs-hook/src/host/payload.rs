//! A hook's input as a bag of members, which readers take from without copying.

use std::fmt;

use acs_client::Fault;
use acs_config::file;
use acs_core::json;
use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

/// The members of the JSON object that a host sent. Those that no reader asks for are ignored.
#[derive(Debug, Default)]
pub struct Payload(Map<String, Value>);

/// Why a hook's input cannot be put before the Guardian.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// Standard input failed.
    #[error("standard input cannot be read: {0}")]
    Io(#[from] std::io::Error),
    /// The input is past the limit.
    #[error("it is too large: the limit is 16 MiB, 320 MiB once parsed, and 100,000 arguments")]
    TooLarge,
    /// The input did not end by the deadline.
    #[error("it timed out before its end")]
    Stalled,
    /// The input is empty.
    #[error("it is empty, where a JSON object was expected")]
    Empty,
    /// The input does not parse.
    #[error("it is not valid JSON: {0}")]
    Syntax(String),
    /// The input is JSON of another type.
    #[error("it is not a JSON object")]
    NotAnObject,
    /// A member that the event needs is absent or has the wrong type.
    #[error("it has no usable `{0}`")]
    Member(&'static str),
}

impl From<Unreadable> for Fault {
    fn from(unreadable: Unreadable) -> Self {
        let remedy = match &unreadable {
            Unreadable::TooLarge => "Do the work in smaller pieces.",
            Unreadable::Syntax(fault) if fault.starts_with("recursion limit") => Self::NESTING_REMEDY,
            _ => "If this repeats, a person can run `acs doctor` in a terminal, and upgrade acs.",
        };
        Self::own(format!("the hook's input is unreadable: {unreadable}"), remedy)
    }
}

impl Payload {
    /// The member `name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Whether there is a member `name`, of any value.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The member `name`, if it is a string and not empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// Removes the member `name`; null if there is none.
    pub fn take(&mut self, name: &str) -> Value {
        self.0.remove(name).unwrap_or_default()
    }

    /// Removes the member `name`, and returns it if it is a string and not empty.
    pub fn take_text(&mut self, name: &str) -> Option<String> {
        match self.take(name) {
            Value::String(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    /// Sets the member `name`.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    /// Moves the member `from`, if there is one, to `to`.
    pub fn rename(&mut self, from: &str, to: &str) {
        if let Some(value) = self.0.remove(from) {
            self.set(to, value);
        }
    }

    /// Replaces the member `name`, if it is an object, by its own members.
    pub fn flatten(&mut self, name: &str) {
        if let Value::Object(members) = self.take(name) {
            self.0.extend(members);
        }
    }

    /// Parses the member `name` if it is a JSON object or array inside a string.
    pub fn unquote(&mut self, name: &str) {
        let quoted = self.text(name).filter(|text| text.trim_start().starts_with(['{', '[']));
        if let Some(Ok(value)) = quoted.map(|text| parse_value(text.as_bytes())) {
            self.set(name, value);
        }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        match parse_value(bytes) {
            Ok(Value::Object(members)) => Ok(Self(members)),
            Ok(_) => Err(Unreadable::NotAnObject),
            Err(_) if file::decode_lossy(bytes).trim_ascii().is_empty() => Err(Unreadable::Empty),
            Err(unreadable) => Err(unreadable),
        }
    }

    /// What can be told of input that does not parse: its top-level members up to the fault.
    ///
    /// That is enough to block in the right event's terms. A text search would not do, because
    /// a tool's arguments could then pose as an event that is never blocked.
    pub(crate) fn salvage(bytes: &[u8]) -> Self {
        let mut payload = Self::default();
        let text = file::decode_lossy(bytes);
        let mut reader = serde_json::Deserializer::from_str(&text);
        // The fault is already known; the members before it are what is wanted.
        let _ = reader.deserialize_map(Salvage(&mut payload));
        payload
    }
}

/// The members of an object; any other value has none.
impl From<Value> for Payload {
    fn from(value: Value) -> Self {
        match value {
            Value::Object(members) => Self(members),
            _ => Self::default(),
        }
    }
}

/// Refuses arguments that are still inside a string only because they are past a limit. The host would
/// read them, while the rules saw one text that names no file.
pub(crate) fn check_unquoted(input: &str) -> Result<(), Unreadable> {
    let is_object = input.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(input).is_ok();
    if is_object { parse_value(input.as_bytes()).map(drop) } else { Ok(()) }
}

fn parse_value(bytes: &[u8]) -> Result<Value, Unreadable> {
    json::repair(bytes).map_err(|error| {
        if json::outgrows(bytes, json::MAX_FOOTPRINT) {
            Unreadable::TooLarge
        } else {
            Unreadable::Syntax(error.to_string())
        }
    })
}

/// Keeps the members that name an event, a tool or a session, and notes the others as `true`.
struct Salvage<'a>(&'a mut Payload);

impl<'de> Visitor<'de> for Salvage<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key::<String>()? {
            self.0.set(&name, true);
            if ["hook", "name", "Name", "_id", "Id"].iter().any(|end| name.ends_with(end)) {
                self.0.set(&name, members.next_value::<Value>()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn salvage_finds_the_event_before_a_cut() {
        let payload = Payload::salvage(br#"{"a":[1],"hook_event_name":"Stop","text":"unfini"#);
        assert_eq!(payload.text("hook_event_name"), Some("Stop"));
        assert!(payload.has("text"));
    }

    #[test]
    fn arguments_cannot_pose_as_the_event() {
        let payload = Payload::salvage(br#"{"tool_input":{"hook_event_name":"stop","x":"unfini"#);
        assert_eq!(payload.text("hook_event_name"), None);
    }
}
