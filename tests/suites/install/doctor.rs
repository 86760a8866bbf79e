//! Each way in which a gate is off or stuck shows in `acs doctor`, with its remedy.

use std::fs;

use acs_tests::{Ran, Sandbox, bin, repo, run};
use serde_json::json;

use crate::{CLAUDE, bin_dir, chmod, edit, install, json};

fn gated(host: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write(".gemini/trustedFolders.json", json!({sandbox.project.to_str().unwrap(): "TRUST_FOLDER"}).to_string());
    install(&sandbox, &[host]).exits(0);
    sandbox.acs(&["doctor", host]).exits(0).says("The gate is on.");
    sandbox
}

#[track_caller]
fn assert_fails(ran: Ran, problem: &str) {
    let lines = ran.exits(1).json_lines();
    let failures: Vec<_> = lines.iter().filter(|line| line["level"] == "failure").collect();
    assert!(failures.iter().any(|line| line["text"].as_str().unwrap().contains(problem)), "{problem}: {failures:#?}");
    assert!(failures.iter().all(|line| line["remedy"].is_string()), "{failures:#?}");
}

#[track_caller]
fn assert_finds(sandbox: &Sandbox, host: &str, problem: &str) {
    assert_fails(sandbox.acs(&["doctor", "--json", host]), problem);
}

#[test]
fn an_ungated_host_fails() {
    let sandbox = Sandbox::new();
    let doctor = || run(sandbox.command(bin("acs")).args(["doctor", "--json"]).env("PATH", ""), "");
    assert_fails(doctor(), "none is gated");
    sandbox.write(CLAUDE, "{}");
    assert_fails(doctor(), "not gated");
}

#[test]
fn settings_that_the_host_would_drop_or_that_weaken_the_hook_fail() {
    let sandbox = gated("claude-code");
    let good = sandbox.read(CLAUDE);
    for (damaged, problem) in [
        (format!("// mine\n{good}"), "line 1: a comment"),
        (good.replacen('{', "{\"model\": 5,", 1), "\"model\" must be a string"),
        (good.replace("\"onFailure\": \"block\"", "\"async\": true"), "altered"),
        (good.replacen('{', "{\"env\": {\"CLAUDE_CODE_SIMPLE\": \"1\"},", 1), "env.CLAUDE_CODE_SIMPLE"),
        (good.replace("PreToolUse", "Notification"), "incomplete"),
        (good.replace(bin_dir().to_str().unwrap(), "/gone"), "/gone/acs-claude-code does not run"),
    ] {
        sandbox.write(CLAUDE, damaged);
        assert_finds(&sandbox, "claude-code", problem);
    }
    install(&sandbox, &["claude-code"]).exits(0);
    assert_eq!(sandbox.read(CLAUDE), good);
}

#[test]
fn a_project_that_turns_hooks_off_fails() {
    let deny = r#"{"policies": [{"action": "plugin.use", "resource": "*", "effect": "deny"}]}"#;
    for (host, file, text) in [
        ("claude-code", ".claude/settings.local.json", r#"{"disableAllHooks": true}"#),
        ("opencode", "opencode.jsonc", deny),
        ("opencode", ".opencode/opencode.json", r#"{"plugins": ["-*"]}"#),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("gemini", ".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#),
        ("copilot", ".github/copilot/settings.json", r#"{"disableAllHooks": true}"#),
    ] {
        let sandbox = gated(host);
        sandbox.write(sandbox.project.join(file), text);
        assert_finds(&sandbox, host, file);
    }
}

#[test]
fn a_variable_that_turns_hooks_off_fails() {
    for (host, variable) in [("claude-code", "CLAUDE_CODE_SAFE_MODE"), ("opencode", "OPENCODE_PURE")] {
        let sandbox = gated(host);
        let doctor = |value| run(sandbox.command(bin("acs")).args(["doctor", "--json", host]).env(variable, value), "");
        assert_fails(doctor("1"), variable);
        doctor("0").exits(0);
    }
}

#[test]
fn gemini_fails_in_an_untrusted_folder_and_with_our_command_disabled() {
    let sandbox = gated("gemini");
    let settings = ".gemini/settings.json";
    let command = json(&sandbox, settings)["hooks"]["BeforeTool"][0]["hooks"][0]["command"].clone();
    edit(&sandbox, settings, |file| file["hooksConfig"] = json!({"disabled": [command]}));
    assert_finds(&sandbox, "gemini", "hooksConfig.disabled");

    let [home, project] = [&sandbox.home, &sandbox.project].map(|path| path.to_str().unwrap());
    sandbox.write(".gemini/trustedFolders.json", json!({home: "TRUST_FOLDER", project: "DO_NOT_TRUST"}).to_string());
    assert_finds(&sandbox, "gemini", "not a trusted folder");
}

#[test]
fn a_host_too_old_to_fail_closed_fails() {
    let sandbox = gated("claude-code");
    let doctor = |version: &str| {
        let script = format!("printf '#!/bin/sh\\necho {version} \"(Claude Code)\"' >claude && chmod +x claude");
        run(sandbox.command("sh").args(["-c", &script]), "").exits(0);
        run(sandbox.command(bin("acs")).args(["doctor", "--json", "claude-code"]).env("PATH", &sandbox.project), "")
    };
    assert_fails(doctor("2.1.294"), "version 2.1.294");
    doctor("2.1.295").exits(0);
    doctor("2.10.0").exits(0);
}

#[test]
fn an_open_key_and_a_broken_config_fail() {
    let sandbox = gated("claude-code");
    chmod(&sandbox.layout().key_file(), 0o644);
    assert_finds(&sandbox, "claude-code", "hmac.key");
    sandbox.config("[hook]\ntimeuot_ms = 1\n");
    assert_finds(&sandbox, "claude-code", "line 2");
}

#[test]
fn a_broken_rules_file_fails_with_its_line() {
    let sandbox = gated("claude-code");
    sandbox.write(".config/acs/rules.toml", "\n[[rule\n");
    assert_finds(&sandbox, "claude-code", "rules.toml");
    sandbox.acs(&["doctor", "claude-code"]).says("line 2");
}

#[test]
fn a_corrupt_store_fails() {
    let sandbox = gated("claude-code");
    sandbox.acs(&["guardian", "stop"]).exits(0);
    for suffix in ["db-wal", "db-shm"] {
        let _ = fs::remove_file(sandbox.layout().store().with_extension(suffix));
    }
    sandbox.write(sandbox.layout().store(), [7; 8192]);
    assert_finds(&sandbox, "claude-code", "guardian.db");
}

#[test]
fn the_last_call_is_a_real_one_and_not_the_proof() {
    let sandbox = gated("claude-code");
    sandbox.acs(&["doctor", "claude-code"]).says("no call has been gated yet");
    let payload = fs::read(repo("tests/payloads/claude-code/PreToolUse.Bash.json")).unwrap();
    sandbox.hook("claude-code", payload).exits(0);
    sandbox.acs(&["doctor", "claude-code"]).says("the last call was gated");
}

#[test]
fn a_guardian_that_could_not_be_started_again_fails() {
    let sandbox = Sandbox::new();
    sandbox.acs(&["install", "cursor", "--bin-dir", "../bin"]).exits(0);
    fs::remove_file(sandbox.home.join("bin/acs")).unwrap();
    assert_finds(&sandbox, "cursor", "the hooks cannot start it");
}

#[test]
fn a_store_without_its_receipt_key_fails() {
    let sandbox = gated("claude-code");
    let key = sandbox.layout().state_dir.join("receipt.key");
    fs::remove_file(&key).unwrap();
    let lines = sandbox.acs(&["doctor", "--json", "claude-code"]).exits(1).json_lines();
    let about_store: Vec<_> = lines.iter().filter(|line| line["subject"] == "Store").collect();
    assert_eq!(about_store.len(), 1, "{lines:#?}");
    assert_eq!(about_store[0]["level"], "failure");
    assert!(about_store[0]["remedy"].as_str().unwrap().contains("restore receipt.key"));
    assert!(!key.exists());
}
