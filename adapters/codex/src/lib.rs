//! OpenAI Codex CLI's command hooks.
//!
//! Codex runs the tool if a reply has a key that it does not know, so replies hold nothing extra.
//!
//! The library serves this adapter's program and `acs`. It is not for outside use.

mod transcript;
pub mod wiring;

use std::path::{Path, PathBuf};

use acs_hook::host::{self, read};
use acs_hook::host::{Action, AddedFolders, Event, Gate, Hook, Payload, Places, ReplyContext};
use acs_hook::host::{Host, Status, ToolKind, Unreadable};
use acs_hook::marker;
use serde_json::{Value, json};

/// The adapter for Codex.
#[derive(Debug)]
pub struct Codex;

static HOOKS: &[Hook] = &[
    Hook::new("PreToolUse", Gate::Call, read::call).rewriting(),
    Hook::new("PostToolUse", Gate::Result, result).rewriting(),
    Hook::new("UserPromptSubmit", Gate::Prompt, read::prompt),
    Hook::new("Stop", Gate::Nothing, read::turn_end),
    Hook::new("SubagentStart", Gate::Nothing, read::subagent_start),
    Hook::new("SubagentStop", Gate::Nothing, read::subagent_stop),
    Hook::new("PreCompact", Gate::Nothing, read::pre_compact),
    Hook::new("PostCompact", Gate::Nothing, read::post_compact),
    Hook::new("SessionStart", Gate::Nothing, read::session_start),
    Hook::new("SessionEnd", Gate::Nothing, read::session_end),
];

impl Host for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn tool(&self, name: &str) -> Option<ToolKind> {
        match name {
            "Bash" => Some(ToolKind::shell(&[])),
            "view_image" => Some(ToolKind::Read),
            "apply_patch" => Some(ToolKind::Write),
            "spawn_agent" | "collaborationspawn_agent" => Some(ToolKind::Spawn),
            _ => None,
        }
    }

    fn uses_powershell_on_windows(&self) -> bool {
        true
    }

    fn places(&self, _: &Payload, home: &Path) -> Places {
        let folders = [host::folder("CODEX_HOME", home.join(".codex")), PathBuf::from(".codex")];
        let files = |folder: PathBuf| [folder.join("hooks.json"), folder.join("config.toml")];
        let writable = AddedFolders::Setting(folders[0].join("config.toml"), "/sandbox_workspace_write/writable_roots");
        let added = vec![AddedFolders::Option("--add-dir"), writable];
        Places { added, settings: folders.into_iter().flat_map(files).collect(), ..Places::default() }
    }

    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value> {
        let gates_call = context.hook.gate == Gate::Call;
        let permission = |decision: &str, name: &str, value: Value| {
            json!({
                "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": decision, name: value },
            })
        };
        let block = |reason: String| json!({ "decision": "block", "reason": reason });
        Some(match action {
            Action::Pass => return None,
            Action::Block(reason) | Action::Ask(reason) if gates_call => {
                permission("deny", "permissionDecisionReason", reason.into())
            }
            Action::Block(reason) | Action::Ask(reason) | Action::Withhold { reason, .. } => block(reason),
            // A rewrite needs this "allow", which does not skip Codex's own approval prompt.
            Action::Rewrite(input) if gates_call => permission("allow", "updatedInput", input),
            // A block's reason replaces all that the model would get. An empty one would make the reply invalid.
            Action::Rewrite(response) => match (marker::explained(read::as_text(response)), context.exit_code) {
                (text, Some(code)) => block(format!("Process exited with code {code}\nOutput:\n{text}")),
                (text, None) if text.trim().is_empty() => block("(no output)".to_owned()),
                (text, None) => block(text),
            },
        })
    }

    /// A command's result comes without its exit code, which only the transcript has.
    fn translate(&self, payload: &mut Payload) {
        if payload.text("hook_event_name") == Some("PostToolUse") && payload.text("tool_name") == Some("Bash") {
            let call = payload.text("transcript_path").zip(payload.text("tool_use_id"));
            let code = call.and_then(|(path, id)| transcript::exit_code(Path::new(path), id));
            payload.set("exit_code", code);
        }
    }

    fn notice_member(&self) -> Option<&'static str> {
        Some("systemMessage")
    }
}

/// Codex fires nothing for a failed patch or MCP call.
fn result(payload: &mut Payload) -> Result<Event, Unreadable> {
    let response = payload.take("tool_response");
    let status = match payload.get("exit_code").and_then(Value::as_i64) {
        Some(0) => Status::Success,
        Some(_) => Status::Failure,
        None if payload.text("tool_name") == Some("Bash") => Status::Unknown,
        None if response["isError"] == true => Status::Failure,
        None => Status::Success,
    };
    read::finished(payload, status, response, &["/content"])
}
