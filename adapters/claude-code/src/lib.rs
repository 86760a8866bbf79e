//! Claude Code's command hooks.
//!
//! The library serves this adapter's program and `acs`. It is not for outside use.

mod settings;
pub mod wiring;

use std::path::{Path, PathBuf};

use acs_hook::host::{self, McpName, read};
use acs_hook::host::{Action, AddedFolders, Ending, Event, Gate, Hook, Installation, Payload, Places, ReplyContext};
use acs_hook::host::{Host, Status, ToolKind, Unreadable};
use acs_hook::marker;
use serde_json::{Value, json};

/// The adapter for Claude Code.
#[derive(Debug)]
pub struct ClaudeCode;

static HOOKS: &[Hook] = &[
    Hook::new("PreToolUse", Gate::Call, read::call).asking().rewriting(),
    // A skill's inline shell command fires this, and not PreToolUse.
    Hook::new("PreSkillShellCommand", Gate::Call, read::call),
    Hook::new("PostToolUse", Gate::Result, result).rewriting(),
    Hook::new("PostToolUseFailure", Gate::Nothing, read::failure),
    Hook::new("PostToolBatch", Gate::Nothing, refusals_in_batch),
    Hook::new("PermissionDenied", Gate::Nothing, refusal),
    Hook::new("UserPromptSubmit", Gate::Prompt, read::prompt),
    Hook::new("Stop", Gate::Nothing, read::turn_end),
    Hook::new("StopFailure", Gate::Nothing, failed_turn),
    Hook::new("Interrupt", Gate::Nothing, interrupted_turn),
    Hook::new("SubagentStart", Gate::Nothing, read::subagent_start),
    Hook::new("SubagentStop", Gate::Nothing, subagent_stop),
    Hook::new("PreCompact", Gate::Prompt, read::pre_compact),
    Hook::new("PostCompact", Gate::Nothing, read::post_compact),
    Hook::new("ConfigChange", Gate::Prompt, |_| Ok(Event::SettingsChange)),
    Hook::new("SessionStart", Gate::Nothing, read::session_start),
    Hook::new("SessionEnd", Gate::Nothing, read::session_end),
];

/// What Claude Code says in place of the result of a call that it never started.
///
/// A tool could print the same, so these count only for a call that had no PostToolUse. Nor is that
/// absence enough by itself: our hook may have missed the event, and a paid effect would be freed.
const REFUSALS: &[&str] = &[
    "The user doesn't want to",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    " needs approval",
    " require approval",
    " requires approval",
    " was blocked. For security",
    "PreToolUse:",
    // A headless run answers an ask with the Guardian's own words.
    "acs approve apr_",
];

impl Host for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn tool(&self, name: &str) -> Option<ToolKind> {
        match name {
            "Bash" | "PowerShell" | "Monitor" => Some(ToolKind::shell(&[])),
            "Read" | "Glob" | "Grep" | "LS" | "NotebookRead" => Some(ToolKind::Read),
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => Some(ToolKind::Write),
            "WebFetch" | "WebSearch" => Some(ToolKind::Fetch),
            "Agent" | "Task" => Some(ToolKind::Spawn),
            _ => None,
        }
    }

    /// A server's own name may hold the `__` that ends it in a tool's.
    fn mcp_names(&self, tool: &str, payload: &Payload) -> Vec<McpName> {
        let server = payload.get("mcp_server").and_then(|server| server["name"].as_str());
        let server = server.filter(|server| server.contains("__"));
        let name = |server| Some(McpName::new(server, tool.strip_prefix(&format!("mcp__{server}__"))?));
        Vec::from_iter(server.and_then(name))
    }

    fn places(&self, payload: &Payload, home: &Path) -> Places {
        let folder = host::folder("CLAUDE_CONFIG_DIR", home.join(".claude"));
        let transcripts = payload.text("transcript_path").and_then(|path| Path::new(path).parent());
        let memory = transcripts.map(|transcripts| transcripts.join("memory"));
        let in_project = [".claude/settings.json", ".claude/settings.local.json"].map(PathBuf::from);
        let settings: Vec<PathBuf> = in_project.into_iter().chain([folder.join("settings.json")]).collect();
        let lists =
            settings.iter().map(|file| AddedFolders::Setting(file.clone(), "/permissions/additionalDirectories"));
        Places {
            added: lists.chain([AddedFolders::ListOption("--add-dir")]).collect(),
            projects: std::env::var("CLAUDE_PROJECT_DIR").into_iter().collect(),
            workspaces: memory.into_iter().chain([folder.join("plans")]).collect(),
            settings,
        }
    }

    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value> {
        let Hook { name, gate, .. } = context.hook;
        let specific = |mut members: Value| {
            members["hookEventName"] = json!(name);
            json!({ "hookSpecificOutput": members })
        };
        let permission = |decision: &str, reason: String| {
            specific(json!({ "permissionDecision": decision, "permissionDecisionReason": reason }))
        };
        Some(match action {
            Action::Pass => return None,
            Action::Block(reason) if *gate == Gate::Call => permission("deny", reason),
            Action::Block(reason) => json!({ "decision": "block", "reason": reason }),
            Action::Ask(reason) => permission("ask", reason),
            Action::Rewrite(input) if *gate == Gate::Call => specific(json!({ "updatedInput": input })),
            Action::Rewrite(response) => match marker::explanation(&response) {
                Some(note) => specific(json!({ "updatedToolOutput": response, "additionalContext": note })),
                None => specific(json!({ "updatedToolOutput": response })),
            },
            Action::Withhold { reason, stand_in } => {
                let response = withheld(&context.tool, &reason, stand_in);
                let mut reply = specific(json!({ "updatedToolOutput": response }));
                reply["decision"] = json!("block");
                reply["reason"] = json!(reason);
                reply
            }
        })
    }

    fn objects_to_settings(&self, payload: &Payload, installation: &Installation) -> Option<String> {
        settings::objection(payload, installation)
    }

    /// Cursor and Copilot CLI both load Claude Code's settings, and send their own payloads.
    fn guest(&self, payload: &Payload) -> Option<&'static dyn Host> {
        if acs_cursor::sent_to_claude_hook(payload) {
            Some(&acs_cursor::Cursor)
        } else if acs_copilot::sent_to_claude_hook(payload) {
            Some(&acs_copilot::Copilot)
        } else {
            None
        }
    }

    /// `claude -p` sets this. It decides only how an ask is worded and whether its approval stays open.
    fn is_unattended(&self, _: &Payload) -> bool {
        std::env::var_os("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry == "sdk-cli")
    }

    fn notice_member(&self) -> Option<&'static str> {
        Some("systemMessage")
    }
}

fn result(payload: &mut Payload) -> Result<Event, Unreadable> {
    let response = payload.take("tool_response");
    let status = if response["backgroundTaskId"].is_string() || response["status"] == "async_launched" {
        Status::Background
    } else if response["interrupted"] == true {
        Status::Failure
    } else {
        Status::Success
    };
    let main = &["/stdout", "/stderr", "/file/content", "/file/cells/0/source", "/content", "/result", "/filenames"];
    read::finished(payload, status, response, main)
}

/// The only event with both the call's id and the news that a prompt or a rule refused it.
fn refusals_in_batch(payload: &mut Payload) -> Result<Event, Unreadable> {
    let Value::Array(calls) = payload.take("tool_calls") else {
        return Ok(Event::Nothing);
    };
    let refused = calls.into_iter().filter(|call| {
        let text = call["tool_response"].as_str().unwrap_or_default();
        let opening = &text[..text.floor_char_boundary(2000)];
        REFUSALS.iter().any(|phrase| opening.contains(phrase))
    });
    let calls: Vec<_> = refused.filter_map(|call| read::take_call(&mut call.into()).ok()).collect();
    Ok(if calls.is_empty() { Event::Nothing } else { Event::Refused(calls) })
}

fn refusal(payload: &mut Payload) -> Result<Event, Unreadable> {
    Ok(Event::Refused(vec![read::take_call(payload)?]))
}

fn failed_turn(_: &mut Payload) -> Result<Event, Unreadable> {
    Ok(Event::TurnEnd { response: None, ending: Ending::Failed })
}

/// The only event after a plain No at a prompt. Esc during a call or an answer gives the reason `stop`.
fn interrupted_turn(payload: &mut Payload) -> Result<Event, Unreadable> {
    let is_declined = payload.text("reason") == Some("permission_denied");
    Ok(Event::TurnEnd { response: None, ending: if is_declined { Ending::Cancelled } else { Ending::Stopped } })
}

/// Compaction fires this too, with an empty `agent_type` and no start.
fn subagent_stop(payload: &mut Payload) -> Result<Event, Unreadable> {
    match payload.get("agent_type").and_then(Value::as_str) {
        Some("") => Ok(Event::Nothing),
        _ => read::subagent_stop(payload),
    }
}

/// A built-in tool's replacement must have that tool's shape, or the model gets the original.
fn withheld(tool: &str, reason: &str, stand_in: Option<Value>) -> Value {
    match tool {
        "Bash" | "PowerShell" => json!({ "stdout": reason, "stderr": "", "interrupted": false }),
        // Whatever was read, an image too, becomes one line of text.
        "Read" => json!({
            "type": "text",
            "file": { "filePath": "", "content": reason, "numLines": 1, "startLine": 1, "totalLines": 1 },
        }),
        _ if tool.starts_with("mcp__") => json!([{ "type": "text", "text": reason }]),
        _ => stand_in.unwrap_or_else(|| json!(reason)),
    }
}
