//! Lifts the texts out of a tool's response, and puts changed ones back in the same shape.
//!
//! Each text is one output, the main one first. A Guardian that reads only `/outputs/0/value`
//! then sees what matters, and no redaction can break the shape that a host insists on.

use std::mem::discriminant;

use acs_core::text::pointer_token;
use acs_core::{Modifications, ModifyError};
use serde_json::{Map, Value};

use crate::describe::{datum, datum_value};

/// The texts past the first 63 share the last output, as an array.
const MAX_OUTPUTS: usize = 64;
/// Members that hold a word of the host's own, which a replacement must keep to be accepted.
const TAGS: &[&str] = &[
    "type",
    "status",
    "mode",
    "mimeType",
    "media_type",
    "mime",
    "encoding",
    "cellType",
    "cell_type",
    "old_cell_type",
    "output_type",
    "edit_mode",
];
const MAX_TAG_BYTES: usize = 20;
/// Members that no model is shown: the whole file behind an edit.
const UNSHOWN: &[&str] = &["originalFile", "original_file", "updated_file"];
/// Where a response with `content` blocks says the same again as data, which a model may be given too.
const TWINS: &[&str] = &["structuredContent", "output"];

/// A response with its texts taken out.
#[derive(Debug)]
pub(crate) struct Skeleton {
    response: Value,
    /// A JSON pointer to each emptied string, in the order of the outputs.
    holes: Vec<String>,
    /// It holds an image or the like, which the Guardian is not sent.
    has_media: bool,
}

/// Splits `response` into the `outputs` of a `toolCallResult` and what is left of it.
///
/// `main` lists where the main text may be, the likeliest first.
pub(crate) fn split(mut response: Value, main: &[&str]) -> (Value, Skeleton) {
    let mut texts = Vec::new();
    let has_media = lift(&mut response, &mut String::new(), &mut texts);
    texts.sort_by_key(|(pointer, _)| main.iter().position(|start| is_within(pointer, start)).unwrap_or(main.len()));
    let (holes, mut values): (Vec<_>, Vec<_>) = texts.into_iter().unzip();
    if values.len() >= MAX_OUTPUTS {
        let rest = values.split_off(MAX_OUTPUTS - 1);
        values.push(Value::Array(rest));
    }
    let mut skeleton = Skeleton { response, holes, has_media };
    if values.is_empty() {
        // With no text at all, the one output is the place where the main text would be.
        let blank = main.iter().find(|pointer| skeleton.response.pointer(pointer).is_some_and(Value::is_string));
        let pointer = blank.copied().unwrap_or_default();
        let shown = if has_media { None } else { skeleton.response.pointer(pointer) };
        values.push(shown.cloned().unwrap_or_else(|| "".into()));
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
        let replaces_all = modifications.modified_content.is_some();
        if replaces_all && self.has_media {
            return Err(ModifyError::Inapplicable("text in place of an image"));
        }
        let sent = self.values(payload["outputs"].clone()).ok_or_else(misfit)?;
        let values = self.values(modifications.apply(payload)?["outputs"].take()).ok_or_else(misfit)?;
        // A host ignores a replacement in another shape, and gives the model the original.
        let fits = |(value, hole): (&Value, &String)| {
            self.response.pointer(hole).is_some_and(|old| discriminant(old) == discriminant(value))
        };
        if values.len() > self.holes.len() || !values.iter().zip(&self.holes).all(fits) {
            return Err(misfit());
        }
        let changed = self.holes.iter().zip(sent.iter().zip(&values)).filter(|(_, (old, new))| old != new);
        let changed: Vec<&String> = changed.map(|(hole, _)| hole).collect();
        let mut response = self.filled(values);
        if let Some(members) =
            response.as_object_mut().filter(|members| members.get("content").is_some_and(Value::is_array))
        {
            // A twin that the Guardian passed over may still hold what it took out of the text.
            let is_redacted = |name: &str| changed.iter().any(|hole| is_within(hole, &format!("/{name}")));
            members.retain(|name, _| !TWINS.contains(&name.as_str()) || !replaces_all && is_redacted(name));
        }
        Ok(response)
    }

    /// The bare values of `outputs`, one for each hole.
    fn values(&self, outputs: Value) -> Option<Vec<Value>> {
        let Value::Array(outputs) = outputs else { return None };
        let mut values: Vec<Value> = outputs.into_iter().map(datum_value).collect::<Option<_>>()?;
        if let Some(Value::Array(rest)) = values.pop_if(|last| last.is_array() && self.holes.len() >= MAX_OUTPUTS) {
            values.extend(rest);
        }
        Some(values)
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

/// Moves the texts of `value` to `texts`, and says whether it left an image or the like behind.
fn lift(value: &mut Value, pointer: &mut String, texts: &mut Vec<(String, Value)>) -> bool {
    let mut has_media = false;
    let mut descend = |token: &str, child: &mut Value| {
        let length = pointer.len();
        pointer.extend(["/", token]);
        has_media |= lift(child, pointer, texts);
        pointer.truncate(length);
    };
    match value {
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| descend(&index.to_string(), item)),
        Value::Object(members) => {
            let media = media_member(members);
            for (name, member) in members {
                if !(is_tag(name, member) || UNSHOWN.contains(&name.as_str()) || media == Some(name)) {
                    descend(&pointer_token(name), member);
                }
            }
            has_media |= media.is_some();
        }
        Value::String(text) if !text.is_empty() => texts.push((pointer.clone(), std::mem::take(text).into())),
        Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    has_media
}

/// The member that holds encoded bytes, if the others say that this is a picture, a sound or a PDF.
fn media_member(members: &Map<String, Value>) -> Option<&'static str> {
    let mut kinds = ["type", "mimeType", "media_type"].into_iter().filter_map(|name| members.get(name)?.as_str());
    let is_media = |kind: &str| matches!(kind.split('/').next(), Some("image" | "audio")) || kind == "application/pdf";
    // Claude Code's `Read` gives a PDF a size and no type.
    let is_described = kinds.any(is_media) || members.contains_key("originalSize");
    ["data", "base64"].into_iter().find(|name| is_described && members.get(*name).is_some_and(Value::is_string))
}

/// A tool's own data can use these names too, so the value must also look like a mere word.
fn is_tag(name: &str, value: &Value) -> bool {
    let is_word = |text: &str| {
        text.len() <= MAX_TAG_BYTES && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-/8".contains(&byte))
    };
    TAGS.contains(&name) && value.as_str().is_some_and(|text| is_word(text) || text == "base64")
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
    fn a_twin_stays_only_if_it_was_redacted_too() {
        let response = || json!({ "content": [{ "text": "pin 1 a" }], "structuredContent": { "pin": 1, "b": "a" } });
        let text_alone = json!({ "content": [{ "text": "X" }] });
        for change in [redaction("/outputs/0/value"), json!({ "modified_content": "X" })] {
            assert_eq!(rewritten(response(), &["/content"], &change).unwrap(), text_alone);
        }
        let both = json!({ "redactions": [{ "path": "/outputs/0/value" }, { "path": "/outputs/1/value" }] });
        assert_eq!(rewritten(response(), &["/content"], &both).unwrap()["structuredContent"]["b"], "[REDACTED]");
    }

    #[test]
    fn an_image_is_not_sent_and_does_not_outlive_a_replacement() {
        for image in [
            json!({ "type": "image", "file": { "type": "image/png", "base64": "QUJD" } }),
            json!([{ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": "QUJD" } }]),
            json!({ "content": [{ "type": "image", "data": "QUJD" }, { "type": "text", "text": "a" }] }),
            json!({ "inlineData": { "mimeType": "image/png", "data": "QUJD" } }),
        ] {
            assert!(!split(image.clone(), &[]).0.to_string().contains("QUJD"), "{image}");
            assert!(rewritten(image, &[], &json!({ "modified_content": "X" })).is_err());
        }
    }

    #[test]
    fn a_response_with_no_text_keeps_its_shape_or_is_refused() {
        assert!(rewritten(json!({ "pin": 1 }), &[], &redaction("/outputs/0/value")).is_err());
        assert_eq!(
            rewritten(json!({ "pin": 1 }), &[], &redaction("/outputs/0/value/pin")).unwrap(),
            json!({ "pin": "X" })
        );
    }

    #[test]
    fn a_secret_cannot_hide_as_a_tag() {
        assert_eq!(split(json!({ "base64": "secret" }), &[]).0, json!([{ "value": "secret" }]));
        assert_eq!(
            split(json!({ "type": "AKIA0123456789ABCDEF" }), &[]).0,
            json!([{ "value": "AKIA0123456789ABCDEF" }])
        );
    }
}
