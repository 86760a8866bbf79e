//! `acs install`, `doctor` and `uninstall`. Hooks that are lines run in the real PowerShell.

use std::fs;
use std::process::Stdio;

use acs_config::os;
use acs_tests::{Ran, Sandbox, bin, run};
use serde_json::{Value, json};

use crate::sandbox;

const HOSTS: [&str; 6] = ["claude-code", "cursor", "opencode", "codex", "gemini", "copilot"];
const AWKWARD_FOLDER: &str = "O'Neil’s (x86) å; $bin";

fn install(sandbox: &Sandbox, hosts: &[&str]) -> Ran {
    let mut command = sandbox.command(bin("acs"));
    command.arg("install").arg("--bin-dir").arg(sandbox.home.join(AWKWARD_FOLDER)).args(hosts);
    run(command.env("GEMINI_CLI_TRUST_WORKSPACE", "true"), "")
}

fn settings(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

fn powershell(sandbox: &Sandbox, line: &Value, stdin: &Value) -> Ran {
    let mut command = os::shell_command(line.as_str().unwrap());
    run(os::clear_environment(&mut command, &sandbox.home), stdin.to_string())
}

#[test]
fn every_host_is_wired_checked_and_unwired() {
    let sandbox = sandbox();
    let theirs = "\u{feff}{\r\n  \"model\": \"opus\"\r\n}\r\n";
    let file = sandbox.write(r".claude\settings.json", theirs);
    install(&sandbox, &HOSTS).exits(0).says("stopped  rm -rf ~").says("The gate is on");
    assert!(!sandbox.read(&file).contains(r"\\?\\"));
    let copilot = settings(&sandbox, r".copilot\hooks\acs.json");
    assert!(copilot["hooks"]["preToolUse"][0]["powershell"].is_string(), "{copilot}");

    let mut doctor = sandbox.command(bin("acs"));
    run(doctor.arg("doctor").env("GEMINI_CLI_TRUST_WORKSPACE", "true"), "").exits(0).says("is private");
    sandbox.acs(&["uninstall"]).exits(0);
    assert_eq!(sandbox.read(&file), theirs);
    assert!(!sandbox.home.join(".codex").exists());
}

#[test]
fn geminis_shell_is_powershell_and_its_gate_blocks_when_the_adapter_is_gone() {
    let sandbox = sandbox();
    install(&sandbox, &["gemini"]).exits(0);
    let hooks = &settings(&sandbox, r".gemini\settings.json")["hooks"];
    let line = |event: &str| &hooks[event][0]["hooks"][0]["command"];
    let call = json!({
        "hook_event_name": "BeforeTool",
        "session_id": "session",
        "cwd": sandbox.project,
        "tool_name": "run_shell_command",
        "tool_input": {"command": "Remove-Item -Recurse -Force $HOME"},
    });
    powershell(&sandbox, line("BeforeTool"), &call).exits(0).says("files.system");

    fs::remove_file(sandbox.home.join(AWKWARD_FOLDER).join("acs-gemini.exe")).unwrap();
    powershell(&sandbox, line("BeforeTool"), &call).exits(2).says("The ACS gate failed");
    powershell(&sandbox, line("AfterAgent"), &call).exits(0);
}

#[test]
fn a_program_that_is_running_is_upgraded() {
    let sandbox = sandbox();
    let folder = sandbox.home.join(AWKWARD_FOLDER);
    let adapter = folder.join("acs-claude-code.exe");
    fs::create_dir(&folder).unwrap();
    fs::copy(bin("acs-codex"), &adapter).unwrap();
    // It waits for its input.
    let mut old = sandbox.command(&adapter);
    old.arg("--config").arg(sandbox.layout().config_dir.join("config.toml"));
    let mut old = old.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let installed = install(&sandbox, &["claude-code"]);
    drop(old.stdin.take());
    old.wait().unwrap();
    installed.exits(0);
    run(sandbox.command(&adapter).arg("--version"), "").says("acs-claude-code");
}

#[test]
fn a_tree_for_linux_names_linuxs_paths() {
    let sandbox = sandbox();
    sandbox.acs(&["install", "--managed", "--root", "tree", "--os", "linux"]).exits(0).says("mode 755");
    let hooks = settings(&sandbox, r"project\tree\etc\cursor\hooks.json");
    assert_eq!(hooks["hooks"]["preToolUse"][0]["command"], "/usr/local/bin/acs-cursor --config /etc/acs/config.toml");
}

#[test]
fn a_purge_removes_the_program_that_runs_it() {
    let sandbox = sandbox();
    let folder = sandbox.home.join(r".local\bin");
    run(sandbox.command(bin("acs")).args(["install", "claude-code", "--bin-dir"]).arg(&folder), "").exits(0);
    run(sandbox.command(folder.join("acs.exe")).args(["uninstall", "--purge", "--yes"]), "").exits(0);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    assert!(!sandbox.layout().state_dir.exists());
}
