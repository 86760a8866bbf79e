//! `acs check` and the real hook give one verdict.

use acs_tests::{Sandbox, bin, run};
use serde_json::{Value, json};

use crate::bench::{CLAUDE, captured, with};

/// The verdicts of the hook and of `acs check`, from `~/main`, with Claude Code's settings moved to `~/agent`.
fn verdicts(sandbox: &Sandbox, command: &str) -> [String; 2] {
    let project = sandbox.home.join("main");
    let start = |program: &str| {
        let mut started = sandbox.command(bin(program));
        started.current_dir(&project).env("CLAUDE_CONFIG_DIR", sandbox.home.join("agent"));
        started
    };
    let members = json!({ "cwd": project, "tool_input": { "command": command } });
    let payload = with(captured(CLAUDE, "PreToolUse.Bash"), members).to_string();
    let reply = run(start("acs-claude-code").args(["--config", "~/.config/acs/config.toml"]), payload).exits(0).stdout;
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    let by_hook = reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("allow");

    let report = run(start("acs").args(["check", "--json", command]), "").stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    [by_hook.to_owned(), report["decision"].as_str().unwrap().to_owned()]
}

#[test]
fn check_knows_what_the_hook_knows() {
    let sandbox = Sandbox::new();
    sandbox.config("[hook]\ntimeout_ms = 25000\n");
    let home = sandbox.home.display();
    sandbox.write("main/.git/worktrees/side/gitdir", format!("{home}/side/.git"));
    sandbox.write("side/.git", format!("gitdir: {home}/main/.git/worktrees/side"));
    sandbox.write("other/build/notes.txt", "mine");
    sandbox.write("agent/old.tmpé", "mine");
    for (command, expected) in [
        ("echo {} >> ~/agent/settings.json", "deny"),
        (&format!("echo > {}", bin("acs-codex").display()), "deny"),
        ("rm -rf .github", "allow"),
        ("rm -rf ../side/build", "allow"),
        ("rm -rf ../other/build", "ask"),
        ("find ~/agent -name '*.tmpé' -delete", "ask"),
    ] {
        assert_eq!(verdicts(&sandbox, command), [expected; 2], "{command}");
    }
}

#[test]
fn check_guards_every_agents_moved_settings_unless_one_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("main/notes.txt", "");
    let check = |flags: &[&str]| {
        let mut acs = sandbox.command(bin("acs"));
        acs.current_dir(sandbox.home.join("main")).env("CODEX_HOME", sandbox.home.join("moved"));
        run(acs.arg("check").args(flags).arg("echo {} >> ~/moved/hooks.json"), "").stdout
    };
    assert!(check(&[]).starts_with("deny"));
    assert!(check(&["--agent", "codex"]).starts_with("deny"));
    assert!(!check(&["--agent", "gemini"]).starts_with("deny"));
}
