//! Where Cursor's settings live and what to put there.

use std::path::{Path, PathBuf};

use acs_wiring::{
    Entry, File, HookCommand, HostInfo, Obstacle, Os, Sample, SampleCall, Scope, Syntax, System, TIMEOUT, Wiring,
};
use serde_json::json;

// One unknown event name voids the whole file, so these are only events that Cursor documents.
const GATES: [&str; 3] = ["preToolUse", "beforeSubmitPrompt", "subagentStart"];
const REPORTS: [&str; 8] = [
    "postToolUse",
    "postToolUseFailure",
    "afterAgentResponse",
    "stop",
    "subagentStop",
    "preCompact",
    "sessionStart",
    "sessionEnd",
];

/// Cursor's wiring.
#[derive(Debug)]
pub struct Setup;

impl Wiring for Setup {
    fn info(&self) -> &'static HostInfo {
        &HostInfo {
            id: "cursor",
            name: "Cursor",
            adapter: "acs-cursor",
            programs: &["cursor", "cursor-agent"],
            folder: ".cursor",
            moved_by: &[],
            fails_closed_since: None,
            reason_at: &["/user_message"],
            caveat: Some("this adapter follows Cursor's documentation and is untested in the editor"),
            exclusive_setting: None,
            needs_root_files: false,
            central_settings: None,
        }
    }

    fn user_files(&self, folder: &Path, hook: &HookCommand) -> Vec<File> {
        vec![hooks(folder.join("hooks.json"), hook)]
    }

    fn managed_files(&self, os: Os, hook: &HookCommand, _: bool) -> Vec<File> {
        let path = match os {
            Os::Linux => "/etc/cursor/hooks.json",
            Os::MacOs => "/Library/Application Support/Cursor/hooks.json",
            Os::Windows => "C:/ProgramData/Cursor/hooks.json",
        };
        vec![hooks(path.into(), hook)]
    }

    fn sample(&self, hook: &HookCommand, call: &SampleCall) -> Sample {
        let stdin = json!({
            "hook_event_name": "preToolUse",
            "cursor_version": "0",
            "conversation_id": call.session,
            "workspace_roots": [call.cwd],
            "tool_name": "Shell",
            "tool_input": {"command": call.command},
            "tool_use_id": call.id,
        });
        Sample::through_shell(hook.line(), stdin)
    }

    /// Cursor runs the hooks of every source, and documents no setting that turns one off.
    fn obstacles(&self, _: &dyn System, _: Scope, _: &HookCommand) -> Vec<Obstacle> {
        Vec::new()
    }
}

fn hooks(path: PathBuf, hook: &HookCommand) -> File {
    let report = json!({"command": hook.line(), "timeout": TIMEOUT});
    let gate = json!({"command": hook.line(), "timeout": TIMEOUT, "failClosed": true});
    let mut entries = vec![Entry::Required("version", json!(1))];
    entries.extend(GATES.map(|event| Entry::Hook(event, gate.clone())));
    entries.extend(REPORTS.map(|event| Entry::Hook(event, report.clone())));
    File::settings(path, Syntax::JSONC, entries)
}
