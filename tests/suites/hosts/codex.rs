//! Codex's hooks are not told a command's exit code.

use serde_json::json;

use crate::agents::Agent::Codex;
use crate::table::stage;

#[test]
fn a_failed_command_keeps_its_exit_code_and_does_not_commit_its_effect() {
    let Some(stage) = stage(Codex, true) else { return };
    let rule = |program: &str| {
        format!("[[rule]]\nid = '{program}'\ncommand = '{program}'\ndecision = 'allow'\neffect = '{program}'\n")
    };
    stage.sandbox.write(".config/acs/rules.toml", rule("true") + &rule("false"));
    let report = stage.run(&["true", "false", "cat token.txt; exit 3"].map(|command| Codex.shell(command)), "true");

    let redacted = report["calls"][2]["result"].to_string();
    assert!(redacted.contains("exited with code 3") && redacted.contains("[token]"), "{redacted}");
    let effects = stage.sandbox.acs(&["effects", "--json"]).exits(0).json_lines();
    let mut states: Vec<_> = effects.iter().map(|effect| json!([effect["key"], effect["state"]]).to_string()).collect();
    states.sort();
    assert_eq!(states, [r#"["false","ambiguous"]"#, r#"["true","committed"]"#]);
}
