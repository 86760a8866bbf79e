//! Readers for the dialect that most hosts share, for use in a [`Hook`](super::hook::Hook) table.
//!
//! They insist only on what a decision needs. A value that is new to them, such as an unknown
//! reason for ending, reads as the ordinary case.

use serde_json::Value;

use super::event::{CallId, Ending, Event, Status, ToolResult, ToolUse};
use super::payload::{Payload, Unreadable};

/// Reads `source`.
pub fn session_start(payload: &mut Payload) -> Result<Event, Unreadable> {
    Ok(Event::SessionStart { resumed: payload.text("source") == Some("resume") })
}

/// Reads `reason`.
pub fn session_end(payload: &mut Payload) -> Result<Event, Unreadable> {
    Ok(Event::SessionEnd(ending(payload.text("reason"))))
}

/// Reads `prompt`.
pub fn prompt(payload: &mut Payload) -> Result<Event, Unreadable> {
    match payload.take("prompt") {
        Value::String(text) => Ok(Event::Prompt(text)),
        _ => Err(Unreadable::Member("prompt")),
    }
}

/// Reads `text`.
pub fn response(payload: &mut Payload) -> Result<Event, Unreadable> {
    Ok(payload.take_text("text").map_or(Event::Nothing, Event::Response))
}

/// Reads `last_assistant_message` and `status`.
pub fn turn_end(payload: &mut Payload) -> Result<Event, Unreadable> {
    let response = payload.take_text("last_assistant_message");
    Ok(Event::TurnEnd { response, ending: ending(payload.text("status")) })
}

/// Reads `agent_id` and `agent_type`.
pub fn subagent_start(payload: &mut Payload) -> Result<Event, Unreadable> {
    let id = payload.take_text("agent_id").unwrap_or_default();
    Ok(Event::SubagentStart { id, kind: payload.take_text("agent_type") })
}

/// Reads `agent_id` and `status`.
pub fn subagent_stop(payload: &mut Payload) -> Result<Event, Unreadable> {
    let id = payload.take_text("agent_id").unwrap_or_default();
    Ok(Event::SubagentStop { id, ending: ending(payload.text("status")) })
}

/// Reads `trigger`.
pub fn pre_compact(payload: &mut Payload) -> Result<Event, Unreadable> {
    Ok(Event::PreCompact { manual: payload.text("trigger") == Some("manual") })
}

/// Reads `compact_summary`.
pub fn post_compact(payload: &mut Payload) -> Result<Event, Unreadable> {
    Ok(Event::PostCompact(payload.take_text("compact_summary").unwrap_or_default()))
}

/// Reads a call that is about to run: see [`take_call`].
pub fn call(payload: &mut Payload) -> Result<Event, Unreadable> {
    if !payload.has("tool_input") {
        return Err(Unreadable::Member("tool_input"));
    }
    take_call(payload).map(Event::Call)
}

/// Reads a call that failed, with its `error`.
pub fn failure(payload: &mut Payload) -> Result<Event, Unreadable> {
    let error = payload.take("error");
    finished(payload, Status::Failure, error, &[])
}

/// Takes `tool_name`, `tool_input`, `agent_id`, and `tool_use_id` or `shared_call_id`.
pub fn take_call(payload: &mut Payload) -> Result<ToolUse, Unreadable> {
    let unique = payload.take_text("tool_use_id").map(CallId::Unique);
    let shared = payload.take_text("shared_call_id").map(CallId::Shared);
    Ok(ToolUse {
        id: unique.or(shared).unwrap_or(CallId::Absent),
        tool: payload.take_text("tool_name").ok_or(Unreadable::Member("tool_name"))?,
        input: payload.take("tool_input"),
        agent: payload.take_text("agent_id"),
    })
}

/// Makes a result of `response`, the call in `payload` and its `duration_ms`.
pub fn finished(
    payload: &mut Payload,
    status: Status,
    response: Value,
    main: &'static [&'static str],
) -> Result<Event, Unreadable> {
    // Cursor's durations are fractional. The cast saturates, so any number gives a usable one.
    let duration_ms = payload.take("duration_ms").as_f64().map(|ms| u64::from(ms.round() as u32));
    let call = take_call(payload)?;
    Ok(Event::Finished(ToolResult { call, status, response, main, duration_ms }))
}

/// The member of `response` that has one of `names`. A response in a shape that is new to us is
/// kept whole, so that its text is still judged.
pub fn member_or_all(mut response: Value, names: &[&str]) -> Value {
    names.iter().find_map(|name| response.get_mut(name).map(Value::take)).unwrap_or(response)
}

/// The text blocks of an MCP result joined by newlines, or a string as it is.
///
/// For hosts that take a rewritten result only as text.
pub fn as_text(response: Value) -> String {
    match response {
        Value::String(text) => text,
        Value::Array(blocks) => {
            let texts = blocks.iter().filter_map(|block| block.get("text").unwrap_or(block).as_str());
            texts.collect::<Vec<_>>().join("\n")
        }
        Value::Object(mut members) if members.get("content").is_some_and(has_blocks) => {
            as_text(members.remove("content").unwrap_or_default())
        }
        other => other.to_string(),
    }
}

fn has_blocks(content: &Value) -> bool {
    content.as_array().is_some_and(|blocks| !blocks.is_empty())
}

fn ending(word: Option<&str>) -> Ending {
    match word {
        Some("aborted" | "abort" | "interrupted" | "cancelled") => Ending::Cancelled,
        Some("error" | "failed" | "timeout") => Ending::Failed,
        _ => Ending::Completed,
    }
}
