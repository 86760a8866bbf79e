//! GitHub Copilot CLI's command hooks, in its camelCase dialect and its PascalCase one.
//!
//! Copilot's "allow" overrides the user's `--deny-tool`, so it is never said.
//!
//! The library serves this adapter's program and `acs`. It is not for outside use.

pub mod wiring;

use std::path::{Path, PathBuf};

use acs_hook::host::{self, read};
use acs_hook::host::{Action, AddedFolders, Event, Gate, Hook, Payload, Places, ReplyContext};
use acs_hook::host::{Host, McpName, Status, ToolKind, Unreadable};
use acs_hook::marker;
use serde_json::{Value, json};

/// The adapter for Copilot CLI.
#[derive(Debug)]
pub struct Copilot;

static HOOKS: &[Hook] = &[
    Hook::new("preToolUse", Gate::Call, read::call).asking().rewriting(),
    Hook::new("postToolUse", Gate::Result, result).rewriting(),
    Hook::new("postToolUseFailure", Gate::Nothing, read::failure),
    Hook::new("userPromptSubmitted", Gate::Prompt, read::prompt).rewriting(),
    Hook::new("agentStop", Gate::Nothing, read::turn_end),
    Hook::new("subagentStart", Gate::Nothing, read::subagent_start),
    Hook::new("subagentStop", Gate::Nothing, read::subagent_stop),
    Hook::new("preCompact", Gate::Nothing, read::pre_compact),
    Hook::new("sessionStart", Gate::Nothing, read::session_start),
    Hook::new("sessionEnd", Gate::Nothing, read::session_end),
    Hook::new("PreToolUse", Gate::Call, read::call).asking().rewriting(),
    Hook::new("PostToolUse", Gate::Result, result).rewriting(),
    Hook::new("PostToolUseFailure", Gate::Nothing, read::failure),
    Hook::new("UserPromptSubmit", Gate::Prompt, read::prompt),
    Hook::new("Stop", Gate::Nothing, read::turn_end),
    Hook::new("SubagentStart", Gate::Nothing, read::subagent_start),
    Hook::new("SubagentStop", Gate::Nothing, read::subagent_stop),
    Hook::new("PreCompact", Gate::Nothing, read::pre_compact),
    Hook::new("SessionStart", Gate::Nothing, read::session_start),
    Hook::new("SessionEnd", Gate::Nothing, read::session_end),
];

/// A camelCase payload names no event. Without `--event`, the first of these members tells it.
const EVENT_BY_MEMBER: &[(&str, &str)] = &[
    ("toolResult", "postToolUse"),
    ("toolName", "preToolUse"),
    ("toolArgs", "preToolUse"),
    ("transformedPrompt", "userPromptTransformed"),
    ("prompt", "userPromptSubmitted"),
    ("response", "subagentStop"),
    ("stopReason", "agentStop"),
    ("agentName", "subagentStart"),
    ("trigger", "preCompact"),
    ("source", "sessionStart"),
    ("reason", "sessionEnd"),
    ("sessionId", "unknown"),
];

/// Whether Copilot sent this to a hook in a project's Claude Code settings.
///
/// Its PascalCase payloads have a `timestamp`, which Claude Code's lack, and never a call id.
pub fn sent_to_claude_hook(payload: &Payload) -> bool {
    let by_copilot = std::env::var_os("COPILOT_CLI").is_some();
    payload.has("timestamp") && !payload.has("tool_use_id") && (by_copilot || !payload.has("transcript_path"))
}

impl Host for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn tool(&self, name: &str) -> Option<ToolKind> {
        match name {
            "bash" | "powershell" | "Bash" => Some(ToolKind::shell(&[])),
            "write_bash" | "write_powershell" => Some(ToolKind::Shell { command: "input", directory: &[] }),
            "view" | "grep" | "rg" | "glob" | "Read" | "Grep" | "Glob" => Some(ToolKind::Read),
            "create" | "edit" | "apply_patch" | "Write" | "Edit" => Some(ToolKind::Write),
            "web_fetch" | "web_search" | "WebFetch" | "WebSearch" => Some(ToolKind::Fetch),
            // Its database is the session's own list of things to do. It reaches no file and no server of the user's.
            "sql" => Some(ToolKind::Read),
            "task" | "Agent" => Some(ToolKind::Spawn),
            _ => None,
        }
    }

    fn places(&self, payload: &Payload, home: &Path) -> Places {
        let folder = host::folder("COPILOT_HOME", home.join(".copilot"));
        let plans = payload.text("session_id").map(|id| folder.join("session-state").join(id));
        let in_project = [".github/hooks", ".github/copilot/settings.json"].map(PathBuf::from);
        Places {
            projects: Vec::new(),
            added: vec![AddedFolders::Option("--add-dir")],
            workspaces: plans.into_iter().collect(),
            settings: in_project
                .into_iter()
                .chain(["hooks", "settings.json", "config.json"].map(|name| folder.join(name)))
                .collect(),
        }
    }

    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value> {
        let Hook { name, gate, .. } = context.hook;
        // A hook in Claude Code's settings says it in Claude Code's words as well.
        let in_both_dialects = |mut reply: Value, mut specific: Value| {
            if *name == "PreToolUse" {
                specific["hookEventName"] = json!(name);
                reply["hookSpecificOutput"] = specific;
            }
            reply
        };
        let permission = |decision: &str, reason: String| {
            let reply = json!({ "permissionDecision": decision, "permissionDecisionReason": reason });
            in_both_dialects(reply.clone(), reply)
        };
        Some(match action {
            Action::Pass => return None,
            Action::Block(reason) if *gate == Gate::Call => permission("deny", reason),
            Action::Block(reason) | Action::Withhold { reason, .. } => {
                json!({ "decision": "block", "reason": reason })
            }
            Action::Ask(reason) => permission("ask", reason),
            Action::Rewrite(value) => match gate {
                Gate::Call => in_both_dialects(json!({ "modifiedArgs": value }), json!({ "updatedInput": value })),
                Gate::Prompt => json!({ "modifiedPrompt": value }),
                Gate::Result | Gate::Nothing => {
                    let text = marker::explained(read::as_text(value));
                    json!({ "modifiedResult": { "resultType": "success", "textResultForLlm": text } })
                }
            },
        })
    }

    /// An MCP tool is called `SERVER-TOOL`. No built-in tool has a hyphen.
    fn mcp_names(&self, tool: &str, _payload: &Payload) -> Vec<McpName> {
        McpName::splits(tool, '-')
    }

    fn translate(&self, payload: &mut Payload) {
        if !payload.has("hook_event_name") {
            let name = infer_event(payload).map(str::to_owned);
            payload.set("hook_event_name", name);
        }
        for (from, to) in [
            ("sessionId", "session_id"),
            // A subagent's calls have a session id of their own; they belong to the parent's.
            ("parentAgentId", "session_id"),
            ("agentId", "agent_id"),
            ("agentType", "agent_type"),
            ("toolName", "tool_name"),
            ("toolArgs", "tool_input"),
            ("toolResult", "tool_result"),
        ] {
            if payload.get(from).is_some_and(|value| !value.is_null()) {
                payload.rename(from, to);
            }
        }
        // Earlier versions send the arguments as JSON inside a string.
        payload.unquote("tool_input");
    }
}

fn infer_event(payload: &Payload) -> Option<&str> {
    // A call that gains a null `error` or `toolResult` must not pass for its own result.
    let has = |member: &str| payload.get(member).is_some_and(|value| !value.is_null());
    if has("toolName") && has("error") {
        return Some("postToolUseFailure");
    }
    let first_match = EVENT_BY_MEMBER.iter().find(|(member, _)| has(member));
    payload.text("hookName").or(first_match.map(|(_, event)| *event))
}

fn result(payload: &mut Payload) -> Result<Event, Unreadable> {
    let whole = payload.take("tool_result");
    let failed =
        ["resultType", "result_type"].iter().any(|name| whole[name].as_str().is_some_and(|kind| kind != "success"));
    let text = read::member_or_all(whole, &["textResultForLlm", "text_result_for_llm"]);
    let status = match payload.text("tool_name").and_then(|name| Copilot.tool(name)) {
        _ if failed => Status::Failure,
        Some(ToolKind::Shell { .. }) => shell_status(text.as_str().unwrap_or_default()),
        _ => Status::Success,
    };
    read::finished(payload, status, text, &[])
}

/// Every command is a "success"; its last line tells how it ended, if it has.
fn shell_status(text: &str) -> Status {
    let last = text.lines().next_back().unwrap_or_default();
    match last.rsplit_once("with exit code ") {
        Some((_, "0>")) => Status::Success,
        Some(_) => Status::Failure,
        None if last.starts_with('<') && last.contains("shellId") => Status::Background,
        None => Status::Success,
    }
}
