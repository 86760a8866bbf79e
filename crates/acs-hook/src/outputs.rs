//! Lifts the texts out of a tool's response, and puts changed ones back in the same shape.
//!
//! Each text is one output, the main one first. A Guardian that reads only `/outputs/0/value`
//! then sees what matters, and no redaction can break the shape that a host insists on.

use acs_core::text::pointer_token;
use acs_core::{Modifications, ModifyError};
use serde_json::Value;

use crate::describe::{datum, datum_value};

/// The texts past the first 63 share the last output, as an array.
const MAX_OUTPUTS: usize = 64;
/// Members that hold a word of the host's own, which a replacement must keep to be accepted.
const TAGS: &[&str] =
    &["type", "status", "mode", "mimeType", "mime", "encoding", "cellType", "cell_type", "old_cell_type", "edit_mode"];
const MAX_TAG_BYTES: usize = 20;
/// Members that no model is shown as text: an image, or the whole file behind an edit.
const UNSHOWN: &[&str] = &["base64", "originalFile", "original_file", "updated_file"];

/// A response with its texts taken out.
#[derive(Debug)]
pub(crate) struct Skeleton {
    response: Value,
    /// A JSON pointer to each emptied string, in the order of the outputs.
    holes: Vec<String>,
}

/// Splits `response` into the `outputs` of a `toolCallResult` and what is left of it.
///
/// `main` lists where the main text may be, the likeliest first.
pub(crate) fn split(mut response: Value, main: &[&str]) -> (Value, Skeleton) {
    let mut texts = Vec::new();
    lift(&mut response, &mut String::new(), &mut texts);
    texts.sort_by_key(|(pointer, _)| main.iter().position(|start| is_within(pointer, start)).unwrap_or(main.len()));
    let (holes, mut values): (Vec<_>, Vec<_>) = texts.into_iter().unzip();
    if values.len() >= MAX_OUTPUTS {
        let rest = values.split_off(MAX_OUTPUTS - 1);
        values.push(Value::Array(rest));
    }
    let mut skeleton = Skeleton { response, holes };
    if values.is_empty() {
        // With no text at all, the one output is the place where the main text would be.
        let blank = main.iter().find(|pointer| skeleton.response.pointer(pointer).is_some_and(Value::is_string));
        let pointer = blank.copied().unwrap_or_default();
        values.push(skeleton.response.pointer(pointer).cloned().unwrap_or_default());
        skeleton.holes.push(pointer.to_owned());
    }
    (values.into_iter().map(datum).collect(), skeleton)
}

impl Skeleton {
    /// The response with `text` as its only text.
    pub(crate) fn stand_in(&self, text: &str) -> Value {
        self.filled(vec![text.into()])
    }

    /// The response once `modifications` are made to `payload`, which held its texts.
    pub(crate) fn rewrite(&self, payload: Value, modifications: &Modifications) -> Result<Value, ModifyError> {
        let misfit = || ModifyError::Inapplicable("a change to the shape of the outputs");
        let Value::Array(outputs) = modifications.apply(payload)?["outputs"].take() else {
            return Err(misfit());
        };
        let mut values: Vec<Value> = outputs.into_iter().map(datum_value).collect::<Option<_>>().ok_or_else(misfit)?;
        if let Some(Value::Array(rest)) = values.pop_if(|last| last.is_array() && self.holes.len() >= MAX_OUTPUTS) {
            values.extend(rest);
        }
        let fits = |(value, hole): (&Value, &String)| value.is_string() || hole.is_empty();
        if values.len() > self.holes.len() || !values.iter().zip(&self.holes).all(fits) {
            return Err(misfit());
        }
        Ok(self.filled(values))
    }

    /// Holes past the end of `values` stay empty.
    fn filled(&self, values: Vec<Value>) -> Value {
        let mut response = self.response.clone();
        for (pointer, value) in self.holes.iter().zip(values) {
            if let Some(hole) = response.pointer_mut(pointer) {
                *hole = value;
            }
        }
        response
    }
}

fn lift(value: &mut Value, pointer: &mut String, texts: &mut Vec<(String, Value)>) {
    let mut descend = |token: &str, child: &mut Value| {
        let length = pointer.len();
        pointer.extend(["/", token]);
        lift(child, pointer, texts);
        pointer.truncate(length);
    };
    match value {
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| descend(&index.to_string(), item)),
        Value::Object(members) => {
            let is_media = members.get("type").is_some_and(|kind| kind == "image" || kind == "audio");
            for (name, member) in members {
                if !(is_tag(name, member) || UNSHOWN.contains(&name.as_str()) || is_media && name == "data") {
                    descend(&pointer_token(name), member);
                }
            }
        }
        Value::String(text) if !text.is_empty() => texts.push((pointer.clone(), std::mem::take(text).into())),
        Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// A tool's own data can use these names too, so the value must also look like a mere word.
fn is_tag(name: &str, value: &Value) -> bool {
    let is_word = |text: &str| {
        text.len() <= MAX_TAG_BYTES && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-/8".contains(&byte))
    };
    TAGS.contains(&name) && value.as_str().is_some_and(is_word)
}

fn is_within(pointer: &str, start: &str) -> bool {
    pointer.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rewritten(response: Value, main: &[&str], modifications: &Value) -> Result<Value, ModifyError> {
        let (outputs, skeleton) = split(response, main);
        skeleton.rewrite(json!({ "outputs": outputs }), &Modifications::parse(modifications).unwrap())
    }

    fn redaction(path: &str) -> Value {
        json!({ "redactions": [{ "path": path, "replacement": "X" }] })
    }

    #[test]
    fn the_first_output_is_the_main_text_and_maps_back() {
        let read = |content| json!({ "type": "text", "file": { "a/path": "/p", "content": content, "numLines": 1 } });
        assert_eq!(split(read("secret"), &["/file/content"]).0, json!([{ "value": "secret" }, { "value": "/p" }]));
        assert_eq!(rewritten(read("secret"), &["/file/content"], &redaction("/outputs/0/value")).unwrap(), read("X"));
    }

    #[test]
    fn new_content_replaces_every_text() {
        let new = rewritten(json!({ "stdout": "a", "stderr": "b" }), &["/stdout"], &json!({ "modified_content": "X" }));
        assert_eq!(new.unwrap(), json!({ "stdout": "X", "stderr": "" }));
    }

    #[test]
    fn an_empty_response_still_has_one_output() {
        let (outputs, skeleton) = split(json!({ "stdout": "", "stderr": "" }), &["/stdout"]);
        assert_eq!(outputs, json!([{ "value": "" }]));
        assert_eq!(skeleton.stand_in("why"), json!({ "stdout": "why", "stderr": "" }));
    }

    #[test]
    fn many_texts_share_the_last_output() {
        let mut names: Vec<String> = (0..100).map(|index| index.to_string()).collect();
        assert_eq!(split(json!(names), &[]).0.as_array().unwrap().len(), MAX_OUTPUTS);
        let new = rewritten(json!(names), &[], &redaction("/outputs/63/value/36")).unwrap();
        names[99] = "X".to_owned();
        assert_eq!(new, json!(names));
    }

    #[test]
    fn a_secret_cannot_hide_as_a_tag() {
        assert_eq!(
            split(json!({ "type": "AKIA0123456789ABCDEF" }), &[]).0,
            json!([{ "value": "AKIA0123456789ABCDEF" }])
        );
    }
}
