//! Makes the changes that a Guardian asks for in a tool's result.

use acs_core::mcp::Outputs;
use acs_core::{Modifications, ModifyError, marker};
use serde_json::{Value, json};

/// The most bytes that are searched to compare a result's data with its text.
const MAX_SEARCHED_BYTES: usize = 1 << 28;

/// `response` after `changes`, which are spelled for its `outputs`.
pub(super) fn of_result(response: &Value, outputs: &Outputs, changes: &Modifications) -> Result<Value, ModifyError> {
    if changes.modified_content.is_some() {
        return replaced(response, changes);
    }
    let mut changed = outputs.in_message(changes)?.apply(response.clone())?;
    let texts = [text_of(response), text_of(&changed)];
    if let Some(data) = changed.pointer_mut("/result/structuredContent").filter(|_| texts[0] != texts[1]) {
        redact_like_text(data, &texts, &mut { MAX_SEARCHED_BYTES })?;
    }
    if let Some(Value::Array(content)) = changed.pointer_mut("/result/content")
        && changes
            .redactions
            .iter()
            .flatten()
            .filter_map(|it| it.replacement.as_ref())
            .any(|it| it.contains(marker::START))
    {
        content.push(json!({ "type": "text", "text": marker::EXPLANATION }));
    }
    Ok(changed)
}

/// A result of new text alone. One that had data becomes an error, which is the only result that may lack it.
fn replaced(response: &Value, changes: &Modifications) -> Result<Value, ModifyError> {
    let old = &response["result"];
    if !old["content"].is_array() {
        return Err(ModifyError::Inapplicable("modified_content"));
    }
    let payload = changes.apply(json!({ "outputs": [] }))?;
    let text = |output: &Value| output["value"].as_str().map_or_else(|| output["value"].to_string(), str::to_owned);
    let outputs = payload["outputs"].as_array().into_iter().flatten();
    let content: Value = outputs.map(|output| json!({ "type": "text", "text": text(output) })).collect();
    let mut result =
        json!({ "content": content, "isError": old["isError"] == true || old.get("structuredContent").is_some() });
    if let Some(kind) = old.get("resultType") {
        result["resultType"] = kind.clone();
    }
    Ok(json!({ "jsonrpc": "2.0", "id": response["id"], "result": result }))
}

fn text_of(response: &Value) -> String {
    let blocks = response["result"]["content"].as_array().into_iter().flatten();
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// A tool says the same as text and as data, and some Guardians look only at the text. So a string or a number that
/// has gone from the text goes from the data too.
fn redact_like_text(data: &mut Value, texts: &[String; 2], budget: &mut usize) -> Result<(), ModifyError> {
    let [old, new] = texts;
    let in_json = match data {
        Value::Array(items) => return items.iter_mut().try_for_each(|item| redact_like_text(item, texts, budget)),
        Value::Object(members) => {
            return members.values_mut().try_for_each(|member| redact_like_text(member, texts, budget));
        }
        Value::Null | Value::Bool(_) => return Ok(()),
        Value::String(_) | Value::Number(_) => data.to_string(),
    };
    *budget = budget.checked_sub(old.len()).ok_or(ModifyError::Inapplicable("a redaction of this much data"))?;
    let has_gone = |spelling: &str| !new.contains(spelling) && old.contains(spelling);
    if has_gone(in_json.trim_matches('"')) || data.as_str().is_some_and(has_gone) {
        *data = if data.is_string() { "[REDACTED]".into() } else { 0.into() };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_leaves_the_text_leaves_the_data() {
        let result = json!({"content": [{"type": "text", "text": "ann 4711 a\"b"}], "structuredContent": {"user": "ann", "pin": 4711, "key": "a\"b"}});
        let response = json!({"id": 1, "result": result});
        let changes = Modifications::redacting([("/outputs/0/value".into(), "ann X".into())]);
        let changed = of_result(&response, &Outputs::of(&response).1, &changes).unwrap();
        assert_eq!(changed["result"]["structuredContent"], json!({"user": "ann", "pin": 0, "key": "[REDACTED]"}));
    }
}
