//! The content of a message as the `outputs` of a tool's result, and redactions of those as redactions of the message.

use serde_json::{Map, Value, json};

use crate::text::pointer_token;
use crate::wire::Redaction;
use crate::{Modifications, ModifyError};

/// Values that stay whole, since the names in them tell a password from other text.
const WHOLE: [&str; 5] = [
    "/result/structuredContent",
    "/result/result/structuredContent",
    "/params/result/structuredContent",
    "/error/data",
    "/params/data",
];
/// Members that the client must send back as they are, and that no model is shown.
const HANDLES: [&str; 4] = ["nextCursor", "progressToken", "requestState", "taskId"];
const TAGS: [&str; 8] = ["text", "image", "audio", "resource", "resource_link", "user", "assistant", "complete"];

/// Where in a message each output came from.
#[derive(Debug)]
pub struct Outputs {
    pointers: Vec<String>,
}

impl Outputs {
    /// The `outputs` for `message`, the main text first. Images, sounds and other bytes are left out.
    #[must_use]
    pub fn of(message: &Value) -> (Value, Self) {
        let mut found = Vec::new();
        for part in ["result", "error", "params"] {
            collect(&message[part], &mut format!("/{part}"), &mut found);
        }
        found.sort_by_key(|(pointer, _)| !(pointer.starts_with("/result/content") && pointer.ends_with("/text")));
        let mut values: Vec<Value> = found.iter().map(|(_, value)| json!({ "value": value })).collect();
        if values.is_empty() {
            values.push(json!({ "value": "" }));
        }
        (values.into(), Self { pointers: found.into_iter().map(|(pointer, _)| pointer).collect() })
    }

    /// The redactions in `changes`, with paths such as `/result/content/0/text` in place of `/outputs/0/value`.
    ///
    /// # Errors
    /// It holds another kind of change, or a path that is no output's.
    pub fn in_message(&self, changes: &Modifications) -> Result<Modifications, ModifyError> {
        let (Some(redactions), None) = (&changes.redactions, &changes.parameter_overrides) else {
            return Err(ModifyError::Inapplicable("anything but a redaction"));
        };
        let moved = |redaction: &Redaction| {
            let path = self.pointer_of(&redaction.path).ok_or(ModifyError::Inapplicable("a redaction of no output"))?;
            Ok(Redaction { path, replacement: redaction.replacement.clone() })
        };
        let redactions = redactions.iter().map(moved).collect::<Result<_, _>>()?;
        Ok(Modifications { redactions: Some(redactions), ..Modifications::new() })
    }

    fn pointer_of(&self, path: &str) -> Option<String> {
        let below = path.strip_prefix("/outputs/")?;
        let (index, rest) = below.split_once("/value").unwrap_or((below, ""));
        let pointer = self.pointers.get(index.parse::<usize>().ok()?)?;
        (rest.is_empty() || rest.starts_with('/')).then(|| format!("{pointer}{rest}"))
    }
}

/// The parser has bounded the depth.
fn collect<'a>(value: &'a Value, pointer: &mut String, found: &mut Vec<(String, &'a Value)>) {
    let is_whole = !value.is_null() && WHOLE.contains(&pointer.as_str());
    if is_whole || value.as_str().is_some_and(|text| !text.is_empty() && !TAGS.contains(&text)) {
        return found.push((pointer.clone(), value));
    }
    let mut descend = |token: &str, child: &'a Value| {
        let length = pointer.len();
        pointer.extend(["/", token]);
        collect(child, pointer, found);
        pointer.truncate(length);
    };
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| descend(&index.to_string(), item)),
        Value::Object(members) => {
            for (name, member) in members.iter().filter(|(name, member)| !member.is_string() || is_read(name, members))
            {
                descend(&pointer_token(name), member);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
    }
}

/// Whether the string called `name` among `members` is text that a model may read.
fn is_read(name: &str, members: &Map<String, Value>) -> bool {
    let says = |member: &str, word: &str| members.get(member).is_some_and(|value| value == word);
    match name {
        "data" => !says("type", "image") && !says("type", "audio"),
        "blob" => !members.contains_key("uri"),
        // The page that an elicitation sends the user to needs its token.
        "url" => !says("mode", "url"),
        _ => !HANDLES.contains(&name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_and_data_become_outputs_and_their_redactions_map_back() {
        let content = json!([{"type": "image", "data": "QUJD"}, {"type": "text", "text": "a"}]);
        let result =
            json!({"_meta": {"m": "c"}, "content": content, "structuredContent": {"pin": "b"}, "nextCursor": "d"});
        let message = json!({"id": "e", "result": result});
        let (values, outputs) = Outputs::of(&message);
        assert_eq!(values, json!([{"value": "a"}, {"value": "c"}, {"value": {"pin": "b"}}]));

        let redacting =
            |paths: &[&str]| Modifications::redacting(paths.iter().map(|path| ((*path).into(), "X".into())));
        let moved = outputs.in_message(&redacting(&["/outputs/0", "/outputs/2/value/pin"]));
        assert_eq!(moved, Ok(redacting(&["/result/content/1/text", "/result/structuredContent/pin"])));
        for path in ["/outputs", "/outputs/3/value", "/outputs/0/values", "/tool/name"] {
            assert!(outputs.in_message(&redacting(&[path])).is_err(), "{path}");
        }
    }
}
