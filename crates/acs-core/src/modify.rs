//! Checking and applying a `modify` (§6.3).

use serde::Deserialize;
use serde_json::{Value, json};

use crate::wire::{Object, Redaction};
use crate::{Modifications, text};

const DEFAULT_REPLACEMENT: &str = "[REDACTED]";

/// Why a `modify` cannot be applied. The client then denies the step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModifyError {
    /// The members have the wrong types, or ask for no change.
    #[error("the modifications are missing, empty or of the wrong shape")]
    Malformed,
    /// New content came together with other changes.
    #[error("modified_content cannot go with redactions or parameter_overrides")]
    Mixed,
    /// Two changes touch the same value.
    #[error("two modifications overlap at {0}")]
    Overlap(String),
    /// A redaction names nothing in the payload.
    #[error("the redaction path {0} names nothing in the payload")]
    Unresolved(String),
    /// The change does not fit this kind of step.
    #[error("{0} cannot be applied to this step")]
    Inapplicable(&'static str),
}

impl Modifications {
    /// Replaces arguments of a call. Values are bare, not `{"value": …}`.
    #[must_use]
    pub fn overriding(arguments: Object) -> Self {
        Self { parameter_overrides: Some(arguments), ..Self::new() }
    }

    /// Replaces the value at each JSON Pointer with its text.
    #[must_use]
    pub fn redacting(replacements: impl IntoIterator<Item = (String, String)>) -> Self {
        let redaction = |(path, text)| Redaction { path, replacement: Some(text) };
        Self { redactions: Some(replacements.into_iter().map(redaction).collect()), ..Self::new() }
    }

    /// Reads and checks the `modifications` of a result.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn parse(value: &Value) -> Result<Self, ModifyError> {
        let object = value.as_object().ok_or(ModifyError::Malformed)?;
        let modifications = Self::deserialize(object).map_err(|_| ModifyError::Malformed)?;
        modifications.check()?;
        Ok(modifications)
    }

    /// Checks the rules that hold whatever the payload.
    ///
    /// # Errors
    /// No change, mixed kinds, or targets that equal or contain each other.
    pub fn check(&self) -> Result<(), ModifyError> {
        if self.modified_content.is_some() {
            let alone = self.redactions.is_none() && self.parameter_overrides.is_none();
            return if alone { Ok(()) } else { Err(ModifyError::Mixed) };
        }
        let redacted = self.redactions.iter().flatten().map(|redaction| format!("{}/", redaction.path));
        let overridden = self.parameter_overrides.iter().flatten();
        let overridden = overridden.map(|(name, _)| format!("/arguments/{}/", text::pointer_token(name)));
        let mut targets: Vec<String> = redacted.chain(overridden).collect();
        targets.sort_unstable();
        match targets.windows(2).find(|pair| pair[1].starts_with(&pair[0])) {
            Some(pair) => Err(ModifyError::Overlap(shown(pair[0].trim_end_matches('/')))),
            None if targets.is_empty() => Err(ModifyError::Malformed),
            None => Ok(()),
        }
    }

    /// Returns `payload` with the changes made.
    ///
    /// `modified_content` that is a JSON object with the payload's main member stands for the whole
    /// payload. Other text becomes the only output of a result or the only part of a message.
    ///
    /// # Errors
    /// As [`check`](Self::check), or a change that does not fit `payload`.
    pub fn apply(&self, mut payload: Value) -> Result<Value, ModifyError> {
        self.check()?;
        if let Some(content) = &self.modified_content {
            return replace_content(payload, content);
        }
        for Redaction { path, replacement } in self.redactions.iter().flatten() {
            // The empty pointer would name the whole payload.
            let target = if path.is_empty() { None } else { payload.pointer_mut(path) };
            let target = target.ok_or_else(|| ModifyError::Unresolved(shown(path)))?;
            *target = replacement.as_deref().unwrap_or(DEFAULT_REPLACEMENT).into();
        }
        for (name, value) in self.parameter_overrides.iter().flatten() {
            let arguments = payload.get_mut("arguments").and_then(Value::as_object_mut);
            let arguments = arguments.ok_or(ModifyError::Inapplicable("parameter_overrides"))?;
            arguments.insert(name.clone(), json!({"value": value}));
        }
        Ok(payload)
    }
}

fn replace_content(mut payload: Value, content: &str) -> Result<Value, ModifyError> {
    let inapplicable = ModifyError::Inapplicable("modified_content");
    let main = ["arguments", "outputs", "content", "summary"].into_iter().find(|name| payload.get(name).is_some());
    let main = main.ok_or_else(|| inapplicable.clone())?;
    let is_payload = |whole: &Value| whole.get(main).is_some() && whole["tool"] == payload["tool"];
    if let Some(whole) = serde_json::from_str(content).ok().filter(is_payload) {
        return Ok(whole);
    }
    match (main, &mut payload[main]) {
        ("outputs", outputs) => *outputs = json!([{"value": content}]),
        ("content", parts @ Value::Array(_)) => *parts = json!([{"type": "text", "value": content}]),
        ("content" | "summary", Value::Object(datum)) => {
            datum.insert("value".into(), content.into());
        }
        _ => return Err(inapplicable),
    }
    Ok(payload)
}

fn shown(path: &str) -> String {
    text::printable(&text::shorten(path, 120)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(modifications: Value, payload: Value) -> Result<Value, ModifyError> {
        Modifications::parse(&modifications)?.apply(payload)
    }

    fn call() -> Value {
        json!({"tool": {"name": "t"}, "arguments": {"a": {"value": 1}, "a/b": {"value": {"c": 2}}}})
    }

    #[test]
    fn overrides_merge_and_redactions_replace() {
        let changes = json!({"parameter_overrides": {"a": [3]}, "redactions": [{"path": "/arguments/a~1b/value/c"}]});
        let expected = json!({"a": {"value": [3]}, "a/b": {"value": {"c": "[REDACTED]"}}});
        assert_eq!(apply(changes, call()).unwrap()["arguments"], expected);
    }

    #[test]
    fn text_replaces_a_result_but_not_a_call() {
        let result = json!({"tool": {"name": "t"}, "outputs": [{"value": "a"}, {"value": "b"}]});
        let changed = apply(json!({"modified_content": "x"}), result).unwrap();
        assert_eq!(changed["outputs"], json!([{"value": "x"}]));
        assert_eq!(apply(json!({"modified_content": "x"}), call()), Err(ModifyError::Inapplicable("modified_content")));
    }

    #[test]
    fn a_whole_payload_replaces_a_call_to_the_same_tool_only() {
        let whole = |name| json!({"tool": {"name": name}, "arguments": {}});
        assert_eq!(apply(json!({"modified_content": whole("t").to_string()}), call()), Ok(whole("t")));
        assert!(apply(json!({"modified_content": whole("other").to_string()}), call()).is_err());
    }

    #[test]
    fn malformed_changes_are_refused() {
        let overlap = json!({"parameter_overrides": {"a": 1}, "redactions": [{"path": "/arguments/a/value"}]});
        for (changes, expected) in [
            (json!({}), ModifyError::Malformed),
            (json!({"redactions": []}), ModifyError::Malformed),
            (json!(["x"]), ModifyError::Malformed),
            (json!({"modified_content": "x", "redactions": []}), ModifyError::Mixed),
            (overlap, ModifyError::Overlap("/arguments/a".into())),
            (json!({"redactions": [{"path": "/nope"}]}), ModifyError::Unresolved("/nope".into())),
            (json!({"redactions": [{"path": ""}]}), ModifyError::Unresolved(String::new())),
        ] {
            assert_eq!(apply(changes, call()), Err(expected));
        }
    }
}
