//! Gemini CLI's command hooks.
//!
//! The library serves this adapter's program and `acs`. It is not for outside use.

pub mod wiring;

use std::path::Path;

use acs_hook::host::{self, read};
use acs_hook::host::{Action, AddedFolders, Event, Gate, Hook, Payload, Places, ReplyContext};
use acs_hook::host::{Host, McpName, Status, ToolKind, Unreadable};
use acs_hook::marker;
use serde_json::{Value, json};

/// The adapter for Gemini CLI.
#[derive(Debug)]
pub struct Gemini;

// PreCompress is left out: it fires before every model request, not only before a compression.
static HOOKS: &[Hook] = &[
    Hook::new("BeforeTool", Gate::Call, read::call).rewriting(),
    Hook::new("AfterTool", Gate::Result, result).rewriting(),
    Hook::new("BeforeAgent", Gate::Prompt, read::prompt),
    Hook::new("AfterAgent", Gate::Nothing, read::turn_end),
    Hook::new("SessionStart", Gate::Nothing, read::session_start),
    Hook::new("SessionEnd", Gate::Nothing, read::session_end),
];

impl Host for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn tool(&self, name: &str) -> Option<ToolKind> {
        match name {
            "run_shell_command" => Some(ToolKind::shell(&["dir_path"])),
            "read_file" | "read_many_files" | "list_directory" | "glob" | "grep_search" | "search_file_content" => {
                Some(ToolKind::Read)
            }
            "write_file" | "replace" => Some(ToolKind::Write),
            "web_fetch" => Some(ToolKind::FetchFromPrompt),
            "google_web_search" => Some(ToolKind::Fetch),
            "invoke_agent" => Some(ToolKind::Spawn),
            _ => None,
        }
    }

    fn uses_powershell_on_windows(&self) -> bool {
        true
    }

    fn places(&self, payload: &Payload, home: &Path) -> Places {
        let folder = host::folder("GEMINI_CLI_HOME", home.to_owned()).join(".gemini");
        let mut settings =
            vec![folder.join("settings.json"), folder.join("trustedFolders.json"), ".gemini/settings.json".into()];
        for file in ["SYSTEM_SETTINGS", "SYSTEM_DEFAULTS", "TRUSTED_FOLDERS"] {
            settings.extend(host::named_path(&format!("GEMINI_CLI_{file}_PATH")));
        }
        // The transcript is in `chats`, beside the project's plans and memory.
        let own = payload.text("transcript_path").and_then(|path| Path::new(path).ancestors().nth(2));
        let files = [folder.join("settings.json"), ".gemini/settings.json".into()];
        let lists = files.map(|file| AddedFolders::Setting(file, "/context/includeDirectories"));
        Places {
            added: lists.into_iter().chain([AddedFolders::ListOption("--include-directories")]).collect(),
            projects: std::env::var("GEMINI_PROJECT_DIR").into_iter().collect(),
            workspaces: own.filter(|own| own.starts_with(folder.join("tmp"))).map(Path::to_owned).into_iter().collect(),
            settings,
        }
    }

    fn reply(&self, context: &ReplyContext, action: Action) -> Option<Value> {
        let deny = |reason: String| json!({ "decision": "deny", "reason": reason });
        Some(match action {
            Action::Pass => return None,
            Action::Block(reason) | Action::Withhold { reason, .. } => deny(reason),
            // The prompt shows `systemMessage`, not `reason`.
            Action::Ask(reason) => json!({ "decision": "ask", "reason": reason, "systemMessage": reason }),
            Action::Rewrite(input) if context.hook.gate == Gate::Call => {
                json!({ "hookSpecificOutput": { "hookEventName": "BeforeTool", "tool_input": input } })
            }
            // A deny's reason is the only thing that replaces a result, and it arrives as an error.
            Action::Rewrite(response) => {
                let text = marker::explained(read::as_text(response));
                deny(format!("The tool ran, and its output was redacted:\n{text}"))
            }
        })
    }

    fn mcp_names(&self, _tool: &str, payload: &Payload) -> Vec<McpName> {
        let part = |name: &str| payload.get("mcp_context")?[name].as_str();
        Vec::from_iter(part("server_name").zip(part("tool_name")).map(|(server, tool)| McpName::new(server, tool)))
    }

    fn translate(&self, payload: &mut Payload) {
        payload.rename("prompt_response", "last_assistant_message");
    }

    /// An ask breaks a headless run, and no payload says whether this is one.
    fn can_ask(&self, context: &ReplyContext) -> bool {
        context.hook.gate == Gate::Call && context.config.gemini_prompts
    }

    fn notice_member(&self) -> Option<&'static str> {
        Some("systemMessage")
    }
}

fn result(payload: &mut Payload) -> Result<Event, Unreadable> {
    let mut whole = payload.take("tool_response");
    let error = whole.get_mut("error").filter(|error| error.is_object()).map(Value::take);
    let response = read::member_or_all(whole, &["llmContent"]);
    if let Some(error) = error {
        // The model is given the error's message, which often says more than `llmContent`.
        let message = Payload::from(error).take("message");
        let texts = if message == response { vec![message] } else { vec![message, response] };
        return read::finished(payload, Status::Failure, texts.into(), &[]);
    }
    let is_shell = payload.text("tool_name") == Some("run_shell_command");
    let status = if is_shell && payload.get("tool_input").is_some_and(|input| input["is_background"] == true) {
        Status::Background
    } else if is_shell {
        shell_status(response.as_str().unwrap_or_default())
    } else {
        Status::Success
    };
    read::finished(payload, status, response, &[])
}

/// A failed command has no `error`: only a line among the last few says how it ended.
fn shell_status(text: &str) -> Status {
    let failed =
        |line: &str| line.starts_with("Signal: ") || line.strip_prefix("Exit Code: ").is_some_and(|code| code != "0");
    if text.lines().take(2).any(|line| line.starts_with("Command was automatically cancelled")) {
        Status::Timeout
    } else if text.lines().rev().take(5).any(failed) {
        Status::Failure
    } else {
        Status::Success
    }
}
