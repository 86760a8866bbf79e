//! Trees for macOS and Windows, built here.

use std::fs;
use std::path::Path;

use acs_tests::{Ran, Sandbox, run};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::{json, tree};

fn managed(sandbox: &Sandbox, verb: &str, os: &str, args: &[&str]) -> Ran {
    sandbox.acs(&[&[verb, "--managed", "--root", ".", "--os", os], args].concat())
}

fn files(sandbox: &Sandbox) -> Vec<String> {
    let files = tree(&sandbox.project).into_iter().filter(|(_, bytes)| bytes.is_some());
    files.map(|(path, _)| path.display().to_string()).collect()
}

/// The payload of a profile, as Python's `plistlib` reads it.
fn payload(sandbox: &Sandbox, host: &str) -> Value {
    let script = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
    let file = format!("etc/acs/mdm/{host}.mobileconfig");
    run(sandbox.command("python3").args(["-c", script, &file]), "").exits(0).json()["PayloadContent"][0].take()
}

#[test]
fn a_tree_for_windows_has_its_folders_and_its_forms() {
    let sandbox = Sandbox::new();
    managed(&sandbox, "install", "windows", &[]).exits(0).says("the tree lacks the programs");
    assert_eq!(
        files(&sandbox),
        [
            "Program Files/ClaudeCode/managed-settings.d/50-acs.json",
            "Program Files/GitHubCopilot/managed-settings.json",
            "ProgramData/Cursor/hooks.json",
            "ProgramData/GitHub/Copilot/policy.d/50-acs.json",
            "ProgramData/OpenAI/Codex/hooks.json",
            "ProgramData/OpenAI/Codex/requirements.toml",
            "ProgramData/acs/config.toml",
            "ProgramData/acs/mdm/claude-code.reg",
            "ProgramData/acs/mdm/copilot.reg",
            "ProgramData/gemini-cli/settings.json",
            "ProgramData/opencode/acs/index.js",
            "ProgramData/opencode/opencode.json",
        ]
    );
    assert_eq!(
        json(&sandbox, "project/ProgramData/Cursor/hooks.json")["hooks"]["preToolUse"][0]["command"],
        r"& 'C:\Program Files\acs\acs-cursor.exe' --config 'C:\ProgramData\acs\config.toml'"
    );
    let before = tree(&sandbox.project);
    managed(&sandbox, "install", "windows", &[]).exits(0).says("already wired");
    assert!(tree(&sandbox.project) == before, "a second install changed the tree");
    managed(&sandbox, "uninstall", "windows", &[]).exits(0);
    assert_eq!(files(&sandbox), ["ProgramData/acs/config.toml"]);
}

#[test]
fn a_tree_for_macos_has_profiles_and_needs_no_timeout_program() {
    let sandbox = Sandbox::new();
    managed(&sandbox, "install", "macos", &["--bin-dir", "/opt/R&D <acs>"]).exits(0);
    let support = Path::new("project/Library/Application Support");
    assert_eq!(json(&sandbox, support.join("GitHubCopilot/managed-settings.json"))["allowManagedHooksOnly"], true);
    let gemini = sandbox.read(support.join("GeminiCli/settings.json"));
    assert!(gemini.contains("--give-up-after 28") && !gemini.contains("bin/timeout"), "{gemini}");

    let claude = payload(&sandbox, "claude-code");
    assert_eq!(claude["PayloadType"], "com.anthropic.claudecode");
    assert_eq!(claude["hooks"], json(&sandbox, support.join("ClaudeCode/managed-settings.d/50-acs.json"))["hooks"]);
    let codex = payload(&sandbox, "codex");
    let requirements = STANDARD.decode(codex["requirements_toml_base64"].as_str().unwrap()).unwrap();
    assert_eq!(String::from_utf8(requirements).unwrap(), sandbox.read("project/etc/codex/requirements.toml"));
    assert_eq!(payload(&sandbox, "opencode")["plugin"][0], "/Library/Application Support/opencode/acs");
}

#[test]
fn another_systems_programs_and_key_are_shipped() {
    let sandbox = Sandbox::new();
    let served = sandbox.serve(&[]);
    let key = sandbox.key("test").1;
    let stage = |more: &[&str]| {
        let args = ["cursor", "--programs", "../built", "--guardian", &served.url, "--key-id", "test"];
        managed(&sandbox, "install", "windows", &[&args[..], more].concat())
    };
    let with_key = ["--secret-file", key.to_str().unwrap()];
    stage(&with_key).exits(1).says("acs-cursor.exe is missing");
    for name in ["acs.exe", "acs-cursor.exe"] {
        sandbox.write(Path::new("built").join(name), name);
    }
    stage(&with_key).exits(0).says(r"shipped as C:\ProgramData\acs\hmac.key");
    assert_eq!(sandbox.read("project/Program Files/acs/acs-cursor.exe"), "acs-cursor.exe");
    assert_eq!(fs::read(sandbox.project.join("ProgramData/acs/hmac.key")).unwrap(), fs::read(&key).unwrap());
    stage(&[]).exits(0).says("answers");
    stage(&["--bin-dir", "/usr/bin"]).exits(2).says("not a folder of that system");
}
