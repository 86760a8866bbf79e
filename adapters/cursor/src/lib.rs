//! Cursor's hooks, in the editor and the CLI.
//!
//! Written from Cursor's documentation and its users' reports; it has not run against the real
//! program. Every event is answered with one JSON object, because under `failClosed` an empty
//! reply blocks. Cursor's prompts and input rewrites are reported to be skipped in some modes, so
//! neither is relied on.
//!
//! The library serves this adapter's program and `acs`. It is not for outside use.

pub mod wiring;

use std::path::{Path, PathBuf};

use acs_hook::host::{Action, Event, Gate, Hook, Payload, Places, ReplyContext};
use acs_hook::host::{Host, SHARED_SESSION, Status, ToolKind, Unreadable, read};
use acs_hook::marker;
use serde_json::{Value, json};

/// The adapter for Cursor.
#[derive(Debug)]
pub struct Cursor;

/// Our name for `postToolUse` on an MCP tool: the one result that Cursor lets a hook replace.
const MCP_RESULT: &str = "postToolUse of MCP";

static HOOKS: &[Hook] = &[
    Hook::new("preToolUse", Gate::Call, read::call),
    Hook::new(MCP_RESULT, Gate::Result, result).rewriting(),
    Hook::new("postToolUse", Gate::Nothing, result),
    Hook::new("postToolUseFailure", Gate::Nothing, failure),
    Hook::new("beforeSubmitPrompt", Gate::Prompt, read::prompt),
    Hook::new("afterAgentResponse", Gate::Nothing, read::response),
    Hook::new("stop", Gate::Nothing, read::turn_end),
    Hook::new("subagentStart", Gate::Call, read::subagent_start),
    Hook::new("subagentStop", Gate::Nothing, read::subagent_stop),
    Hook::new("preCompact", Gate::Nothing, read::pre_compact),
    Hook::new("sessionStart", Gate::Nothing, read::session_start),
    Hook::new("sessionEnd", Gate::Nothing, read::session_end),
    // These repeat preToolUse, so the installer leaves them out. Whoever wires one means a gate.
    Hook::new("beforeShellExecution", Gate::Call, |payload| lone_argument(payload, "Shell", "command")),
    Hook::new("beforeReadFile", Gate::Call, |payload| lone_argument(payload, "Read", "file_path")),
    Hook::new("beforeTabFileRead", Gate::Call, |payload| lone_argument(payload, "Read", "file_path")),
    Hook::new("beforeMCPExecution", Gate::Call, read::call),
];

/// Whether Cursor sent this to a hook in Claude Code's settings.
///
/// Its events begin in lower case. Members alone would not do: were Claude Code to add one of the
/// same name, its calls would become unknown events here, and be ignored.
pub fn sent_to_claude_hook(payload: &Payload) -> bool {
    let is_claudes = payload.text("hook_event_name").is_some_and(|name| name.starts_with(char::is_uppercase));
    !is_claudes && (payload.has("cursor_version") || payload.has("conversation_id"))
}

impl Host for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn tool(&self, name: &str) -> Option<ToolKind> {
        match name {
            "Shell" => Some(ToolKind::shell(&["cwd", "working_directory"])),
            "Read" | "Grep" | "Glob" | "List" => Some(ToolKind::Read),
            "Write" | "Edit" | "StrReplace" | "EditNotebook" | "ApplyPatch" => Some(ToolKind::Write),
            "Delete" => Some(ToolKind::Delete),
            "WebFetch" | "WebSearch" => Some(ToolKind::Fetch),
            "Task" => Some(ToolKind::Spawn),
            _ => None,
        }
    }

    fn uses_powershell_on_windows(&self) -> bool {
        true
    }

    fn places(&self, payload: &Payload, home: &Path) -> Places {
        Places {
            projects: workspace_roots(payload).map(str::to_owned).collect(),
            added: Vec::new(),
            workspaces: vec![home.join(".cursor/plans")],
            settings: vec![home.join(".cursor/hooks.json"), PathBuf::from(".cursor/hooks.json")],
        }
    }

    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value> {
        let Hook { name, gate, .. } = context.hook;
        // On a tool gate "allow" can lift Cursor's sandbox, so it is said only if the user opts in.
        let says_allow = *name == "subagentStart" || context.config.cursor_allow;
        Some(match action {
            Action::Pass => match gate {
                Gate::Call if says_allow => json!({ "permission": "allow" }),
                Gate::Prompt => json!({ "continue": true }),
                Gate::Call | Gate::Result | Gate::Nothing => json!({}),
            },
            Action::Block(reason) if *gate == Gate::Prompt => {
                json!({ "continue": false, "user_message": reason })
            }
            Action::Block(reason) | Action::Ask(reason) => {
                json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
            }
            Action::Rewrite(response) => match marker::explanation(&response) {
                Some(note) => json!({ "updated_mcp_tool_output": response, "additional_context": note }),
                None => json!({ "updated_mcp_tool_output": response }),
            },
            Action::Withhold { reason, .. } => json!({
                "updated_mcp_tool_output": { "content": [{ "type": "text", "text": reason }], "isError": true },
            }),
        })
    }

    fn translate(&self, payload: &mut Payload) {
        // The process's own directory is ~/.cursor, so an empty `cwd` falls back on the workspace.
        let cwd = payload.text("cwd").or_else(|| workspace_roots(payload).next()).map(str::to_owned);
        // Tool events at times have empty ids; those of one workspace then share a session.
        let session = payload.text("conversation_id").or_else(|| payload.text("session_id"));
        let workspace = || format!("{SHARED_SESSION}{}", workspace_roots(payload).next().unwrap_or_default());
        let session = session.map_or_else(workspace, str::to_owned);
        payload.set("session_id", session);
        payload.set("cwd", cwd);
        payload.rename("subagent_id", "agent_id");
        payload.rename("subagent_type", "agent_type");
        payload.rename("duration", "duration_ms");
        payload.unquote("tool_input");
        let is_mcp = payload.text("tool_name").is_some_and(|name| name.starts_with("MCP:"));
        if is_mcp && payload.text("hook_event_name") == Some("postToolUse") {
            payload.set("hook_event_name", MCP_RESULT);
        }
    }
}

fn workspace_roots(payload: &Payload) -> impl Iterator<Item = &str> {
    let roots = payload.get("workspace_roots").and_then(Value::as_array).into_iter().flatten();
    roots.filter_map(Value::as_str).filter(|root| !root.is_empty())
}

fn lone_argument(payload: &mut Payload, tool: &str, name: &'static str) -> Result<Event, Unreadable> {
    let value = payload.take_text(name).ok_or(Unreadable::Member(name))?;
    payload.set("tool_name", tool);
    payload.set("tool_input", json!({ name: value }));
    read::call(payload)
}

fn result(payload: &mut Payload) -> Result<Event, Unreadable> {
    payload.unquote("tool_output");
    let response = payload.take("tool_output");
    let failed = response["isError"] == true || response["exitCode"].as_i64().is_some_and(|code| code != 0);
    let status = if failed { Status::Failure } else { Status::Success };
    read::finished(payload, status, response, &["/output", "/stdout", "/content"])
}

fn failure(payload: &mut Payload) -> Result<Event, Unreadable> {
    let status = match payload.text("failure_type") {
        Some("permission_denied") if payload.text("tool_use_id").is_some() => Status::Blocked,
        Some("timeout") => Status::Timeout,
        _ => Status::Failure,
    };
    let error = payload.take("error_message");
    read::finished(payload, status, error, &[])
}
