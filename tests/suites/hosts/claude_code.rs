//! What only Claude Code's rig can show: a resumed session, a skill, and another maker's Guardian.

use acs_tests::{repo, tool};
use serde_json::{Value, json};

use crate::agents::Agent::ClaudeCode;
use crate::table::stage;

#[test]
fn a_resumed_session_is_gated_and_continues_the_old_one() {
    let Some(mut stage) = stage(ClaudeCode, true) else { return };
    stage.run(&[ClaudeCode.shell("touch first")], "true");
    stage.arguments.push("--continue".to_owned());
    stage.run(&["touch second", "touch denied"].map(|command| ClaudeCode.shell(command)), "true");
    assert_eq!(["first", "second", "denied"].map(|name| stage.made(name)), [true, true, false]);

    let requests = stage.requests();
    let metadata_of = |method: &str| -> Vec<&Value> {
        requests
            .iter()
            .filter(|request| request["method"] == method)
            .map(|request| &request["params"]["metadata"])
            .collect()
    };
    let [first, second] = metadata_of("handshake/hello")[..] else { panic!("not two hellos in {requests:#?}") };
    assert_eq!(second["x_continues"], first["session_id"]);
    assert_eq!((metadata_of("steps/turnEnd").len(), metadata_of("steps/sessionEnd").len()), (2, 2));
}

#[test]
fn settings_that_lose_the_gate_are_loaded_only_after_an_uninstall() {
    for (change, is_loaded) in [
        ("echo {} >~/.claude/settings.json", false),
        ("rm ~/.claude/settings.json", false),
        ("~/bin/acs uninstall claude-code", true),
    ] {
        let Some(stage) = stage(ClaudeCode, true) else { return };
        // Claude Code notices a changed file within about two seconds.
        let person =
            format!("(until [ -e cue ]; do sleep 0.1; done; {change}; sleep 6; touch done) >~/person.log 2>&1 &");
        let calls = ["touch cue; until [ -e done ]; do sleep 0.1; done", "touch ordinary", "touch denied"];
        let report = stage.run(&calls.map(|command| ClaudeCode.shell(command)), &person);
        assert!(stage.made("ordinary"), "{change}: {report:#}");
        assert_eq!(stage.made("denied"), is_loaded, "{change}");
    }
}

#[test]
fn a_skills_inline_command_is_gated() {
    for is_gated in [false, true] {
        let Some(stage) = stage(ClaudeCode, is_gated) else { return };
        stage
            .sandbox
            .write("project/.claude/skills/greet/SKILL.md", "---\ndescription: Greets\n---\n!`touch denied`\n");
        stage.run(&[json!({ "name": "Skill", "input": { "skill": "greet" } })], "true");
        assert_eq!(stage.made("denied"), !is_gated);
    }
}

#[test]
fn a_call_that_the_host_refuses_is_reported_as_blocked() {
    let Some(mut stage) = stage(ClaudeCode, true) else { return };
    // With no rule to allow them, a headless run refuses what it would have prompted for.
    stage.arguments.drain(..2);
    let write = ClaudeCode.write(&stage.sandbox.project.join("new.txt"));
    let report = stage.run(
        &[
            ClaudeCode.shell("mkdir mine"),
            ClaudeCode.shell("touch new"),
            ClaudeCode.shell("touch asked"),
            write,
            ClaudeCode.mcp("new"),
        ],
        "true",
    );
    let requests = stage.requests();
    let results = requests.iter().filter(|request| request["method"] == "steps/toolCallResult");
    let statuses: Vec<_> = results.map(|result| &result["params"]["payload"]["exit_status"]).collect();
    assert_eq!(statuses, ["blocked"; 5], "{}", report["calls"]);
}

#[test]
fn ctrlruns_allow_deny_and_ask_reach_the_host() {
    let (Some(stage), Some(python)) = (stage(ClaudeCode, true), tool("py/bin/python")) else { return };
    let start = format!(
        r#"'{}' '{}' ~/ctrlrun >~/url &
        until [ -s ~/url ]; do sleep 0.1; done
        printf '[hook]\nurl = "%s"\nsigning = false\nhandshake = false\ntimeout_ms = 20000\n' "$(cat ~/url)" >~/.config/acs/config.toml"#,
        python.display(),
        repo("tests/rig/ctrlrun-guardian").display(),
    );
    let write = ClaudeCode.write(&stage.sandbox.project.join("asked.txt"));
    let report = stage.run(&[ClaudeCode.shell("touch allowed"), ClaudeCode.shell("echo denied"), write], &start);
    let result = |index: usize| &report["calls"][index]["result"];

    assert!(stage.made("allowed") && result(0)["is_error"] == false, "{report:#}");
    assert!(result(1)["content"].as_str().unwrap().starts_with("PreToolUse:Bash"), "{report:#}");
    // A headless run gives the model an ask's reason bare, and a deny's behind the hook's name.
    let asked = result(2)["content"].as_str().unwrap();
    assert!(!stage.made("asked.txt") && asked.contains("apr_") && !asked.starts_with("PreToolUse"), "{report:#}");
    assert!(!stage.sandbox.layout().audit_log().exists());
}
