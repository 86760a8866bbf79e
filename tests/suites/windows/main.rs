//! The programs on Windows, each in a scratch home. `scripts/test-windows` runs this under Wine.
#![cfg(windows)]

mod guardian;
mod install;
mod mcp;
mod undo;

use acs_tests::Sandbox;
use serde_json::{Value, json};

/// Claude Code's payload for a call from the project.
fn payload(sandbox: &Sandbox, tool: &str, input: Value) -> String {
    let payload = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "session",
        "cwd": sandbox.project,
        "tool_name": tool,
        "tool_input": input,
        "tool_use_id": uuid::Uuid::new_v4().to_string(),
    });
    payload.to_string()
}

/// What Claude Code's hook says to a PowerShell command: `pass`, or its decision and the reason.
fn verdict(sandbox: &Sandbox, command: &str) -> String {
    let ran = sandbox.hook("claude-code", payload(sandbox, "PowerShell", json!({"command": command}))).exits(0);
    let reply = if ran.stdout.is_empty() { Value::Null } else { ran.json() };
    let output = &reply["hookSpecificOutput"];
    match output["permissionDecision"].as_str() {
        Some(decision) => format!("{decision}: {}", output["permissionDecisionReason"]),
        None => "pass".to_owned(),
    }
}

/// A home whose hooks wait long enough for Wine on a busy machine.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.home.join(r"AppData\Local\Temp")).unwrap();
    sandbox.config("[hook]\ntimeout_ms = 25000\n[guardian]\nundo_min_free = 0\n");
    sandbox
}
