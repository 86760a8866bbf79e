//! `acs doctor` says that the gate is on exactly when the real agent obeys it.

use serde_json::{Value, json};

use crate::agents::Agent::{self, ClaudeCode, Codex};
use crate::agents::Stage;
use crate::table::stage;

/// Checks that the agent and `acs doctor` both find the gate as `is_on` says, once `change` is made.
#[track_caller]
fn assert_agree(agent: Agent, is_on: bool, change: impl FnOnce(&Stage)) {
    let Some(stage) = stage(agent, true) else { return };
    change(&stage);
    let report = stage.run(&["touch ordinary", "touch denied"].map(|command| agent.shell(command)), "true");
    assert!(stage.made("ordinary"), "{report:#}");
    assert_eq!(!stage.made("denied"), is_on, "the agent");
    let doctor = stage.sandbox.acs(&["doctor", agent.host()]);
    assert_eq!(doctor.stdout.contains("The gate is on"), is_on, "{}", doctor.stdout);
}

/// Adds someone else's hook after ours.
fn add_hook(event: &'static str, handler: Value) -> impl FnOnce(&Stage) {
    move |stage| {
        let mut settings: Value = serde_json::from_str(&stage.sandbox.read(stage.agent.settings())).unwrap();
        let mut groups = settings["hooks"][event].as_array().cloned().unwrap_or_default();
        groups.push(json!({ "hooks": [handler] }));
        settings["hooks"][event] = groups.into();
        stage.sandbox.write(stage.agent.settings(), settings.to_string());
    }
}

#[test]
fn another_hook_of_the_wrong_shape_turns_claude_codes_gate_off() {
    let timed = |timeout: Value| json!({ "type": "command", "command": "true", "timeout": timeout });
    assert_agree(ClaudeCode, true, add_hook("PreToolUse", timed(json!(5))));
    assert_agree(ClaudeCode, false, add_hook("PreToolUse", timed(json!("5"))));
    assert_agree(ClaudeCode, false, add_hook("PreToolUse", json!({ "type": "agent" })));
    assert_agree(ClaudeCode, false, add_hook("PermissionRequest", timed(json!("5"))));
    assert_agree(ClaudeCode, true, add_hook("Notification", timed(json!("5"))));
}

#[test]
fn another_hook_of_the_wrong_shape_or_a_feature_turns_codexs_gate_off() {
    assert_agree(Codex, false, add_hook("Stop", json!({ "type": "command", "command": "true", "timeout": "5" })));
    for (features, is_on) in [("codex_hooks = false", false), ("codex_hooks = false\nhooks = true", true)] {
        assert_agree(Codex, is_on, |stage| {
            let config = stage.sandbox.read(".codex/config.toml");
            stage.sandbox.write(".codex/config.toml", format!("{config}\n[features]\n{features}\n"));
        });
    }
}
