//! OpenCode, V1 and V2, by way of the plugin in `plugin.js`.
//!
//! The plugin sends `{hook, directory, input, output}`: the hook's name and its arguments as
//! OpenCode gave them. It adds `servers`, the names of the MCP servers, and for a subagent `root`, the session that the
//! user started. The reply is `{action}`, with a `reason` for `block` and `ask` and a `value` for `rewrite`.
//!
//! The library serves this adapter's program and `acs`. It is not for outside use.

pub mod wiring;

use std::path::{Path, PathBuf};

use acs_hook::host::{self, read};
use acs_hook::host::{Action, AddedFolders, Event, Gate, Hook, Payload, Places, ReplyContext};
use acs_hook::host::{Host, McpName, Status, ToolKind, Unreadable};
use acs_hook::marker;
use serde_json::{Value, json};

/// The adapter for OpenCode.
#[derive(Debug)]
pub struct OpenCode;

/// OpenCode's own tools whose names look like an MCP tool's.
const OWN_JOINED_NAMES: [&str; 2] = ["plan_enter", "plan_exit"];
/// Our name for the before hook of V2, which unlike V1 can prompt.
const V2_BEFORE: &str = "tool.execute.before of V2";

static HOOKS: &[Hook] = &[
    Hook::new("tool.execute.before", Gate::Call, read::call).rewriting(),
    Hook::new(V2_BEFORE, Gate::Call, read::call).asking().rewriting(),
    Hook::new("tool.execute.after", Gate::Result, result).rewriting(),
    Hook::new("tool.refused", Gate::Nothing, |payload| Ok(Event::Refused(vec![read::take_call(payload)?]))),
    Hook::new("permission.evaluate", Gate::Call, fetch_in_script).asking(),
    Hook::new("message.part.updated", Gate::Result, failed_part).rewriting(),
    Hook::new("chat.message", Gate::Prompt, prompt),
    Hook::new("session.prompt", Gate::Prompt, prompt),
    Hook::new("experimental.text.complete", Gate::Nothing, response),
    Hook::new("session.text.ended", Gate::Nothing, response),
    Hook::new("session.idle", Gate::Nothing, |payload| idle(payload, "completed")),
    Hook::new("session.experimental.idle", Gate::Nothing, |payload| idle(payload, "completed")),
    Hook::new("session.execution.interrupted", Gate::Nothing, |payload| idle(payload, "interrupted")),
    Hook::new("session.execution.failed", Gate::Nothing, |payload| idle(payload, "failed")),
    Hook::new("experimental.session.compacting", Gate::Nothing, read::pre_compact),
    Hook::new("session.compaction.started", Gate::Nothing, read::pre_compact),
    Hook::new("session.created", Gate::Nothing, created),
    Hook::new("session.deleted", Gate::Nothing, ended),
    Hook::new("dispose", Gate::Nothing, ended),
];

/// How V1 begins the error of a call that its own prompt or rules refused.
const V1_REFUSALS: &[&str] = &["The user rejected permission", "The user has specified a rule which prevents"];

impl Host for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn tool(&self, name: &str) -> Option<ToolKind> {
        match name {
            "bash" | "shell" => Some(ToolKind::shell(&["workdir"])),
            "read" | "glob" | "grep" | "list" => Some(ToolKind::Read),
            "write" | "edit" | "apply_patch" | "patch" => Some(ToolKind::Write),
            "webfetch" | "websearch" => Some(ToolKind::Fetch),
            "task" | "subagent" => Some(ToolKind::Spawn),
            _ => None,
        }
    }

    fn places(&self, _: &Payload, home: &Path) -> Places {
        let config = host::folder("XDG_CONFIG_HOME", home.join(".config")).join("opencode");
        let data = host::folder("XDG_DATA_HOME", home.join(".local/share")).join("opencode");
        let files = [config.join("opencode.json"), PathBuf::from("opencode.json")];
        let added = files.map(|file| AddedFolders::Setting(file, "/permission/external_directory")).into();
        let mut folders = vec![config, PathBuf::from(".opencode")];
        folders.extend(host::named_path("OPENCODE_CONFIG_DIR"));
        let names = ["plugin", "plugins", "config.json", "opencode.json", "opencode.jsonc"];
        let mut settings: Vec<PathBuf> =
            folders.iter().flat_map(|folder| names.map(|name| folder.join(name))).collect();
        settings.extend(host::named_path("OPENCODE_CONFIG"));
        settings.extend(host::named_path("OPENCODE_TEST_MANAGED_CONFIG_DIR"));
        Places { projects: Vec::new(), added, workspaces: vec![data.join("plans")], settings }
    }

    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value> {
        Some(match action {
            Action::Pass => json!({ "action": "pass" }),
            Action::Block(reason) | Action::Withhold { reason, .. } => json!({ "action": "block", "reason": reason }),
            Action::Ask(reason) => json!({ "action": "ask", "reason": reason }),
            Action::Rewrite(response) if context.hook.gate == Gate::Result => {
                json!({ "action": "rewrite", "value": with_markers_explained(response) })
            }
            Action::Rewrite(value) => json!({ "action": "rewrite", "value": value }),
        })
    }

    /// Spreads the hook's arguments, and an event's own members, over the top level.
    /// An MCP tool is called `SERVER_TOOL`. The plugin lists the servers, which tells where the one name ends.
    fn mcp_names(&self, tool: &str, payload: &Payload) -> Vec<McpName> {
        if OWN_JOINED_NAMES.contains(&tool) {
            return Vec::new();
        }
        let listed = payload.get("servers").and_then(Value::as_array).into_iter().flatten();
        let in_tool_names = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let servers: Vec<String> = listed.filter_map(Value::as_str).map(in_tool_names).collect();
        let all = McpName::splits(tool, '_');
        let is_listed = |name: &&McpName| name.server.as_ref().is_some_and(|server| servers.contains(server));
        let known: Vec<McpName> = all.iter().filter(is_listed).cloned().collect();
        if known.is_empty() { all } else { known }
    }

    fn translate(&self, payload: &mut Payload) {
        payload.flatten("input");
        payload.flatten("event");
        let name = match payload.text("hook") {
            Some("event") => payload.text("type"),
            Some("tool.execute.before") if payload.has("messageID") => Some(V2_BEFORE),
            name => name,
        };
        payload.set("hook_event_name", name.map(str::to_owned));
        for holder in ["properties", "data", "part", "state"] {
            payload.flatten(holder);
        }
        if payload.text("hook_event_name") != Some("tool.execute.after") {
            payload.flatten("output");
        }
        if payload.has("root") {
            payload.rename("sessionID", "agent_id");
        }
        for (from, to) in [
            ("sessionID", "session_id"),
            ("root", "session_id"),
            ("directory", "cwd"),
            ("tool", "tool_name"),
            ("input", "tool_input"),
            ("args", "tool_input"),
            // The id is the model provider's, and every call in one V2 script has the same.
            ("id", "shared_call_id"),
            ("callID", "shared_call_id"),
        ] {
            payload.rename(from, to);
        }
    }

    /// The plugin says so of a prompt that a program answered.
    fn is_unattended(&self, payload: &Payload) -> bool {
        payload.get("unattended") == Some(&Value::Bool(true))
    }

    fn notice_member(&self) -> Option<&'static str> {
        Some("notice")
    }
}

/// A plugin can tell the model nothing beside a result, so the explanation becomes part of it.
fn with_markers_explained(mut response: Value) -> Value {
    let Some(explanation) = marker::explanation(&response) else { return response };
    if let Some(blocks) = response.get_mut("content").and_then(Value::as_array_mut) {
        blocks.push(json!({ "type": "text", "text": explanation }));
        return response;
    }
    // V1's own tools have their text in `output`, and an error is only text.
    let pointer = if response.is_string() { "" } else { "/output" };
    if let Some(Value::String(text)) = response.pointer_mut(pointer) {
        *text = marker::explained(std::mem::take(text));
    }
    response
}

/// V1 has the result in `output`; V2 in `result`, or else an `error`.
fn result(payload: &mut Payload) -> Result<Event, Unreadable> {
    if let Some(error) = payload.get("error").filter(|error| !error.is_null()) {
        let message = error.get("message").unwrap_or(error).clone();
        let refused = error["cause"].as_str().is_some_and(|cause| cause.starts_with("Permission."));
        return failure(payload, refused, message);
    }
    payload.rename("result", "output");
    let response = payload.take("output");
    let metadata = &response["metadata"];
    let status = match metadata.get("exit") {
        _ if metadata["status"] == "running" => Status::Background,
        Some(Value::Null) => Status::Timeout,
        Some(code) if code != 0 => Status::Failure,
        _ => Status::Success,
    };
    read::finished(payload, status, response, &["/content", "/output"])
}

/// V1 fires no after hook for a tool that fails: the call's part of the message says so.
fn failed_part(payload: &mut Payload) -> Result<Event, Unreadable> {
    if payload.text("status") != Some("error") {
        return Ok(Event::Nothing);
    }
    let message = payload.take("error");
    let refused = message.as_str().is_some_and(|text| V1_REFUSALS.iter().any(|opening| text.starts_with(opening)));
    failure(payload, refused, message)
}

fn failure(payload: &mut Payload, refused: bool, message: Value) -> Result<Event, Unreadable> {
    read::finished(payload, if refused { Status::Blocked } else { Status::Failure }, message, &[])
}

/// A `fetch()` in a V2 script fires no tool hook, only the permission check of `webfetch`.
fn fetch_in_script(payload: &mut Payload) -> Result<Event, Unreadable> {
    if payload.text("action") != Some("webfetch") {
        return Ok(Event::Nothing);
    }
    payload.set("tool_name", "webfetch");
    payload.rename("metadata", "tool_input");
    read::call(payload)
}

fn prompt(payload: &mut Payload) -> Result<Event, Unreadable> {
    // A subagent's prompt was judged as an argument of the call that started it.
    if payload.has("agent_id") {
        return Ok(Event::Nothing);
    }
    let text = match (payload.take("prompt"), payload.take("parts")) {
        (Value::Object(mut prompt), _) => prompt.remove("text").unwrap_or_default(),
        (_, parts) => parts,
    };
    Ok(Event::Prompt(read::as_text(text)))
}

fn response(payload: &mut Payload) -> Result<Event, Unreadable> {
    if payload.has("agent_id") { Ok(Event::Nothing) } else { read::response(payload) }
}

fn idle(payload: &mut Payload, status: &str) -> Result<Event, Unreadable> {
    payload.set("status", status);
    if payload.has("agent_id") { read::subagent_stop(payload) } else { read::turn_end(payload) }
}

fn created(payload: &mut Payload) -> Result<Event, Unreadable> {
    payload.flatten("info");
    payload.rename("agent", "agent_type");
    if payload.has("agent_id") { read::subagent_start(payload) } else { read::session_start(payload) }
}

fn ended(payload: &mut Payload) -> Result<Event, Unreadable> {
    if payload.has("agent_id") { Ok(Event::Nothing) } else { read::session_end(payload) }
}
