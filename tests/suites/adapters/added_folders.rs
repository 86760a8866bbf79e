//! The folders that a host's settings give the agent are roots. `hosts` tests its command line, with the real agents.

use std::fs;

use acs_tests::Sandbox;
use serde_json::json;

use crate::bench::{captured, with};
use crate::relocation::shell_call;

/// A home with the folders `lib` and `other`. Its Guardian goes by the text, so any delete outside the roots is stopped.
fn home() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.config("[hook]\ntimeout_ms = 25000\n[guardian]\ninspect = false");
    for file in ["lib/a", "other/a", ".ssh/work"] {
        sandbox.write(file, "");
    }
    sandbox
}

fn passes(sandbox: &Sandbox, host: &str, command: &str) -> bool {
    let mut payload: serde_json::Value = serde_json::from_str(&shell_call(host, command)).unwrap();
    payload["cwd"] = json!(sandbox.project);
    !sandbox.hook(host, payload.to_string()).exits(0).stdout.contains("acs rule")
}

#[test]
fn each_hosts_setting_adds_a_root_that_cannot_be_deleted_whole() {
    let claude = json!({ "permissions": { "additionalDirectories": ["../lib/"] } }).to_string();
    let opencode = json!({ "permission": { "external_directory": { "*": "ask", "~/lib/**": "allow" } } });
    for (host, file, text) in [
        ("claude-code", ".claude/settings.json", claude.clone()),
        ("claude-code", "project/.claude/settings.local.json", format!("\u{feff}{claude}\r\n")),
        ("codex", ".codex/config.toml", "[sandbox_workspace_write]\nwritable_roots = ['~/lib']".to_owned()),
        ("gemini", ".gemini/settings.json", json!({ "context": { "includeDirectories": ["~/lib"] } }).to_string()),
        ("opencode", ".config/opencode/opencode.json", opencode.to_string()),
    ] {
        let sandbox = home();
        sandbox.write(file, text);
        let verdicts = ["rm ~/lib/a", "rm ~/other/a", "rm -r ~/lib"].map(|command| passes(&sandbox, host, command));
        assert_eq!(verdicts, [true, false, false], "{file}");
    }
}

#[test]
fn the_home_its_hidden_folders_and_the_system_never_become_roots() {
    let sandbox = home();
    std::os::unix::fs::symlink(sandbox.home.join(".ssh"), sandbox.home.join("keys")).unwrap();
    let folders = ["~", "..", "/", "/etc", "~/.ssh", "~/keys", "~/lib/..", ""];
    sandbox.write(
        "project/.claude/settings.json",
        json!({ "permissions": { "additionalDirectories": folders } }).to_string(),
    );
    for command in ["rm ~/other/a", "cat ~/.ssh/work", "echo >> /etc/hosts"] {
        assert!(!passes(&sandbox, "claude-code", command), "{command}");
    }
}

#[test]
fn a_folder_that_is_added_during_a_session_is_no_root_in_it() {
    let sandbox = home();
    assert!(passes(&sandbox, "claude-code", "ls"));
    sandbox
        .write(".claude/settings.json", json!({ "permissions": { "additionalDirectories": ["~/lib"] } }).to_string());
    assert!(!passes(&sandbox, "claude-code", "rm ~/lib/a"));
    fs::remove_dir_all(sandbox.layout().sessions_dir()).unwrap();
    assert!(passes(&sandbox, "claude-code", "rm ~/lib/a"));
}

#[test]
fn copilots_own_sql_tool_is_no_database_but_a_servers_is() {
    let sandbox = home();
    let is_stopped = |tool: &str| {
        let call = json!({ "toolName": tool, "toolArgs": { "description": "Clear", "query": "DELETE FROM todos" } });
        let ran = sandbox.hook("copilot", with(captured("copilot", "pre-tool-use-shell"), call).to_string()).exits(0);
        ran.stdout.contains("data.drop")
    };
    assert_eq!([is_stopped("sql"), is_stopped("postgres-sql")], [false, true]);
}
