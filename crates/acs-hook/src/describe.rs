//! A tool call as an ACS payload with host-free facts, and a modified payload as a tool's input.

use acs_core::call::{Arguments, Capability, ToolCall, patch};
use acs_core::{CallContext, Modifications, ModifyError, json};
use serde_json::{Map, Value, json};

use crate::host::{ToolKind, Unreadable, check_unquoted};
use crate::paths;

/// The argument that holds the input of a tool that takes no object.
const FREE_FORM: &str = "input";
/// Each becomes an object on the wire.
const MAX_ARGUMENTS: usize = 100_000;

/// What it takes to turn a modified payload back into the tool's input.
#[derive(Debug)]
pub struct InputShape {
    is_free_form: bool,
    /// The argument that `raw_command` repeats.
    command: Option<&'static str>,
    /// The arguments that hold a number too large to sign, which goes on the wire as a string.
    exact: Map<String, Value>,
}

/// Builds the payload of a `toolCallRequest`, and adds what the call names to `context`.
///
/// # Errors
/// A hook would block the call unasked, as it does a shell call whose command is not a string.
pub fn describe(
    tool: &str,
    kind: Option<ToolKind>,
    input: Value,
    context: &mut CallContext,
) -> Result<(Value, InputShape), Unreadable> {
    input.as_str().map_or(Ok(()), check_unquoted)?;
    let (arguments, is_free_form) = match input {
        Value::Object(arguments) if arguments.len() > MAX_ARGUMENTS => return Err(Unreadable::TooLarge),
        Value::Object(arguments) => (arguments, false),
        // A built-in tool's facts would be missed, and the call judged as if it named nothing.
        other if kind.is_some() && !other.is_string() => return Err(Unreadable::Member("tool_input")),
        Value::Null => (Map::new(), false),
        other => (Map::from_iter([(FREE_FORM.to_owned(), other)]), true),
    };
    let mut payload = json!({ "tool": { "name": tool } });
    if let Some(kind) = kind {
        payload["capability"] = add_facts(kind, Arguments::of_input(&arguments), context).as_str().into();
    }
    let command = match kind {
        Some(ToolKind::Shell { command, .. }) => Some(if is_free_form { FREE_FORM } else { command }),
        _ => None,
    };
    if let Some(line) = command.and_then(|name| arguments.get(name)) {
        payload["raw_command"] = line.as_str().ok_or(Unreadable::Member("tool_input.command"))?.into();
    }
    let inexact = arguments.iter().filter(|(_, value)| has_large_number(value));
    let exact = inexact.map(|(name, value)| (name.clone(), value.clone())).collect();
    payload["arguments"] = Value::Object(arguments.into_iter().map(|(name, value)| (name, datum(value))).collect());
    context.shell = ToolCall::read(&payload, context).shell;
    Ok((payload, InputShape { is_free_form, command, exact }))
}

/// `{"value": value}`, without the copy that `json!` would make.
pub(crate) fn datum(value: Value) -> Value {
    Value::Object(Map::from_iter([("value".to_owned(), value)]))
}

/// The value of a datum. A redaction may have replaced the whole datum with its text.
pub(crate) fn datum_value(datum: Value) -> Option<Value> {
    match datum {
        Value::Object(mut members) => members.remove("value"),
        Value::String(_) => Some(datum),
        _ => None,
    }
}

impl InputShape {
    /// The tool's input once `modifications` are made to `payload`.
    ///
    /// # Errors
    /// They do not fit it, or change something that would not reach the tool.
    pub fn rewrite(self, payload: Value, modifications: &Modifications) -> Result<Value, ModifyError> {
        let outside = || ModifyError::Inapplicable("a change outside the arguments");
        let tool = payload["tool"].clone();
        let command = payload["raw_command"].clone();
        let mut modified = modifications.apply(payload)?;
        let Value::Object(data) = modified["arguments"].take() else {
            return Err(outside());
        };
        let bare = data.into_iter().map(|(name, datum)| Some((name, datum_value(datum)?)));
        let mut arguments: Map<String, Value> = bare.collect::<Option<_>>().ok_or_else(outside)?;
        // Only the arguments reach the tool, so a change to `raw_command` alone would be lost.
        let new_command = modified.get("raw_command").filter(|new| **new != command);
        let is_carried = |new| self.command.and_then(|name| arguments.get(name)) == Some(new);
        if modified["tool"] != tool || !new_command.is_none_or(is_carried) {
            return Err(outside());
        }
        for (name, exact) in self.exact {
            let mut sent = exact.clone();
            json::make_signable(&mut sent);
            if arguments.get(&name) == Some(&sent) {
                arguments.insert(name, exact);
            }
        }
        if !self.is_free_form {
            return Ok(Value::Object(arguments));
        }
        let only = arguments.remove(FREE_FORM).filter(|_| arguments.is_empty());
        only.ok_or(ModifyError::Inapplicable("a named argument"))
    }
}

/// Adds to `context` what a built-in tool's arguments name, and returns the tool's capability.
fn add_facts(kind: ToolKind, arguments: Arguments<'_>, context: &mut CallContext) -> Capability {
    let CallContext { cwd, home, paths: named, urls, .. } = context;
    let base = cwd.clone();
    let absolute = |path: &str| paths::absolute(path, base.as_deref(), home.as_deref().unwrap_or("~"));
    if matches!(kind, ToolKind::Read | ToolKind::Write | ToolKind::Delete) {
        named.extend(arguments.paths().map(absolute));
    }
    match kind {
        ToolKind::Shell { directory, .. } => {
            let mut folders = directory.iter().filter_map(|name| arguments.text(&[name]));
            if let Some(folder) = folders.find(|folder| !folder.is_empty()) {
                *cwd = Some(absolute(folder));
            }
            Capability::Execute
        }
        ToolKind::Read => Capability::Read,
        ToolKind::Write => {
            let patched: Vec<_> = arguments.patched_files().collect();
            let deletes_each = patched.iter().all(|(change, _)| *change == patch::Change::Delete);
            let only_deletes = named.is_empty() && !patched.is_empty() && deletes_each;
            named.extend(patched.into_iter().map(|(_, path)| absolute(path)));
            if only_deletes { Capability::Delete } else { Capability::Write }
        }
        ToolKind::Delete => Capability::Delete,
        ToolKind::Fetch | ToolKind::FetchFromPrompt => {
            urls.extend(arguments.urls().filter(|url| !url.is_empty()).map(str::to_owned));
            if kind == ToolKind::FetchFromPrompt {
                urls.extend(urls_in(arguments.text(&["prompt"]).unwrap_or_default()).map(str::to_owned));
            }
            Capability::Egress
        }
        ToolKind::Spawn => Capability::Spawn,
    }
}

/// The addresses in a text such as `Compare (https://a.example/x) with url=http://b.example.`
fn urls_in(prose: &str) -> impl Iterator<Item = &str> {
    prose.split_whitespace().filter_map(|word| {
        let scheme_end = word.find("://")?;
        let start = word[..scheme_end].trim_end_matches(|letter: char| letter.is_ascii_alphabetic()).len();
        Some(word[start..].trim_end_matches(['.', ',', ';', ')', ']', '>', '"', '\'']))
    })
}

fn has_large_number(value: &Value) -> bool {
    match value {
        Value::Number(_) => json::make_signable(&mut value.clone()) > 0,
        Value::Array(items) => items.iter().any(has_large_number),
        Value::Object(members) => members.values().any(has_large_number),
        Value::Null | Value::Bool(_) | Value::String(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(kind: ToolKind, input: Value) -> (Value, InputShape, CallContext) {
        let mut context = CallContext { cwd: Some("/work".into()), ..CallContext::default() };
        let (mut payload, shape) = describe("tool", Some(kind), input, &mut context).unwrap();
        json::make_signable(&mut payload);
        (payload, shape, context)
    }

    fn rewritten(input: Value, modifications: &Value) -> Result<Value, ModifyError> {
        let (payload, shape, _) = described(ToolKind::shell(&[]), input);
        shape.rewrite(payload, &Modifications::parse(modifications).unwrap())
    }

    #[test]
    fn a_patch_names_every_file() {
        let patch = "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: ../b\r\n+*** Add File: text\r\n *** Delete File: /c\r\n";
        let (payload, _, context) = described(ToolKind::Write, json!(patch));
        assert_eq!(context.paths, ["/work/a", "/work/../b", "/c"]);
        assert_eq!(payload["capability"], "filesystem.write");
        let (payload, ..) = described(ToolKind::Write, json!({ "patchText": "*** Delete File: a" }));
        assert_eq!(payload["capability"], "filesystem.delete");
    }

    #[test]
    fn addresses_are_found_in_a_prompt() {
        let prompt = "Compare (https://a.example/x) with url=http://b.example.";
        let (_, _, context) = described(ToolKind::FetchFromPrompt, json!({ "prompt": prompt }));
        assert_eq!(context.urls, ["https://a.example/x", "http://b.example"]);
    }

    #[test]
    fn a_rewrite_keeps_the_other_arguments_exactly() {
        let input = json!({ "command": "a", "id": u64::MAX });
        let new = rewritten(input, &json!({ "parameter_overrides": { "command": "b" } }));
        assert_eq!(new.unwrap(), json!({ "command": "b", "id": u64::MAX }));
    }

    #[test]
    fn a_change_that_would_not_reach_the_tool_is_refused() {
        for path in ["/raw_command", "/tool/name", "/arguments"] {
            assert!(
                rewritten(json!({ "command": "a" }), &json!({ "redactions": [{ "path": path }] })).is_err(),
                "{path}"
            );
        }
        assert!(rewritten(json!("a"), &json!({ "parameter_overrides": { "command": "b" } })).is_err());
    }
}
