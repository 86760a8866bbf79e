//! The adapters with the real local Guardian, where the two must agree on what a step means.

use std::fs;

use acs_config::local;
use acs_tests::{Ran, Sandbox, bin, run};
use serde_json::{Value, json};

use crate::bench::{CLAUDE, DeadPort, SESSION, assert_denied, captured, shell_call, with};

const PATIENT: &str = "[hook]\ntimeout_ms = 25000\n";
const REFUNDS: &str =
    "[[rule]]\nid = 'refunds'\ntool = 'mcp__pay__refund'\ndecision = 'allow'\neffect = 'refund:{id}'\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.config(PATIENT);
    sandbox.write(".config/acs/rules.toml", REFUNDS);
    sandbox
}

fn send(sandbox: &Sandbox, name: &str, members: Value) -> Ran {
    let payload = with(with(captured(CLAUDE, name), json!({ "session_id": SESSION })), members);
    sandbox.hook(CLAUDE, payload.to_string()).exits(0)
}

fn refund(call_id: &str) -> Value {
    json!({ "tool_name": "mcp__pay__refund", "tool_input": { "id": "p1" }, "tool_use_id": call_id })
}

#[test]
fn a_call_delivered_twice_reserves_once_and_the_hosts_refusal_frees_it() {
    let sandbox = sandbox();
    for _ in 0..2 {
        assert_eq!(send(&sandbox, "PreToolUse.Bash", refund("first")).stdout, "");
    }
    assert_denied(&send(&sandbox, "PreToolUse.Bash", refund("second")), "refund:p1");
    send(&sandbox, "PermissionDenied.Bash", refund("first"));
    assert_eq!(send(&sandbox, "PreToolUse.Bash", refund("third")).stdout, "");
}

/// What a session that began in `project` is told about a command in `cwd`: empty for an allow.
fn told(sandbox: &Sandbox, project: &str, cwd: &str, command: &str) -> String {
    let members = json!({ "session_id": project, "cwd": sandbox.home.join(cwd), "tool_input": { "command": command } });
    let mut hook = sandbox.command(acs_tests::bin("acs-claude-code"));
    hook.args(["--config", "~/.config/acs/config.toml"]).env("CLAUDE_PROJECT_DIR", sandbox.home.join(project));
    acs_tests::run(&mut hook, with(captured(CLAUDE, "PreToolUse.Bash"), members).to_string()).exits(0).stdout
}

#[test]
fn a_repository_is_guarded_from_its_worktree_and_behind_a_link() {
    let sandbox = sandbox();
    let home = sandbox.home.display();
    sandbox.write("main/.git/worktrees/side/gitdir", format!("{home}/side/.git"));
    sandbox.write("side/.git", format!("gitdir: {home}/main/.git/worktrees/side"));
    sandbox
        .write("main/.acs/rules.toml", "[[rule]]\nid = 'm'\npath = 'migrations'\ndecision = 'deny'\nreason = 'Fixed.'");
    std::os::unix::fs::symlink(sandbox.home.join("main"), sandbox.home.join("link")).unwrap();
    for (project, cwd, command) in [
        ("side", "side", "rm -rf ../main"),
        ("side", "side", "rm -rf ../main/.git"),
        ("link", "main", "rm -rf *"),
        ("link", "link", "rm -rf ~/main/.git"),
    ] {
        assert!(told(&sandbox, project, cwd, command).contains("\"ask\""), "{project}: {command}");
    }
    assert!(told(&sandbox, "side", "side", "rm -r ../main/migrations").contains("Fixed."));
    assert_eq!(told(&sandbox, "side", "side", "rm -rf ../main/target"), "");
    assert_eq!(told(&sandbox, "main", "main", "rm -rf ../side"), "");
}

#[test]
fn a_repository_is_guarded_under_any_root() {
    let sandbox = sandbox();
    sandbox.config(&format!("{PATIENT}roots = ['~/lib', '~/scratch']"));
    for repository in ["lib", "code/infra", "scratch/a"] {
        sandbox.write(format!("{repository}/.git/HEAD"), "");
    }
    for command in ["rm -rf ../lib/.git", "rm -rf ../lib", "mv ~/scratch/a/.git /tmp", "rm -rf infra/.git"] {
        assert!(told(&sandbox, "code", "code", command).contains("deletes the repository"), "{command}");
    }
    assert!(told(&sandbox, "code", "code", "rm -rf ~/scratch").contains("a whole folder that the agent was given"));
    assert_eq!(told(&sandbox, "code", "code", "rm -rf ../lib/target ../lib/node_modules/a/.git ~/scratch/b"), "");
}

#[test]
fn a_hosts_folder_is_guarded_inside_the_project() {
    let sandbox = sandbox();
    sandbox.write("dotfiles/claude/plans/a.md", "");
    let real = sandbox.write("dotfiles/claude/settings.json", "{}");
    std::os::unix::fs::symlink(real.parent().unwrap(), sandbox.home.join(".claude")).unwrap();
    for command in ["rm -rf claude", "rm -rf claude/*", "mv claude old", "rsync -a backup/ claude/"] {
        assert!(told(&sandbox, "dotfiles", "dotfiles", command).contains("\"deny\""), "{command}");
    }
    let harmless = told(&sandbox, "dotfiles", "dotfiles", "cp a.md claude; rm claude/plans/*; chmod -R u+w .");
    assert!(!harmless.contains("permissionDecision"), "{harmless}");
}

#[test]
fn a_call_in_the_background_has_not_finished() {
    let sandbox = sandbox();
    send(&sandbox, "PreToolUse.Bash", refund("first"));
    send(&sandbox, "PostToolUse.Bash.background", refund("first"));
    assert_eq!(sandbox.acs(&["effects", "--json"]).json()["state"], "executing");
}

#[test]
fn a_session_goes_on_after_its_record_or_the_store_is_lost() {
    let sandbox = sandbox();
    let layout = sandbox.layout();
    let call = || assert_eq!(sandbox.hook(CLAUDE, shell_call().to_string()).exits(0).stdout, "");
    call();
    fs::remove_dir_all(layout.sessions_dir()).unwrap();
    call();
    send(&sandbox, "SessionEnd.other", json!({}));
    fs::remove_dir_all(layout.sessions_dir()).unwrap();
    call();

    sandbox.acs(&["guardian", "stop"]).exits(0);
    let files = fs::read_dir(&layout.state_dir).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.to_string_lossy().contains("guardian.db")).for_each(|path| fs::remove_file(path).unwrap());
    call();
}

#[test]
fn an_ungated_window_is_recorded_after_its_session_has_ended() {
    let sandbox = sandbox();
    let dead = DeadPort::new();
    sandbox.key("test");
    sandbox.config(&format!(
        "{PATIENT}url = '{}'\nkey_id = 'test'\nsecret_file = '~/test.key'\non_failure = 'proceed'",
        dead.url()
    ));
    send(&sandbox, "PreToolUse.Bash", json!({})).says("running ungated");
    send(&sandbox, "SessionEnd.other", json!({}));
    sandbox.config(PATIENT);
    for _ in 0..2 {
        sandbox.hook("codex", captured("codex", "pre-tool-use-shell").to_string()).exits(0);
    }
    let log = sandbox.acs(&["log", "--json"]).exits(0).stdout;
    assert_eq!(log.lines().filter(|line| line.contains("ungated_window")).count(), 1, "{log}");
}

#[test]
fn programs_replaced_in_the_middle_of_a_session_replace_the_guardian() {
    let sandbox = sandbox();
    let folder = sandbox.home.join("bin");
    fs::create_dir(&folder).unwrap();
    let upgrade_and_call = || {
        // A program of its own does the writing, so that no child of this one inherits the open file.
        run(sandbox.command("install").args([bin("acs"), bin("acs-claude-code")]).arg(&folder), "").exits(0);
        let mut adapter = sandbox.command(folder.join("acs-claude-code"));
        assert_eq!(
            run(adapter.args(["--config", "~/.config/acs/config.toml"]), shell_call().to_string()).exits(0).stdout,
            ""
        );
        local::instances(&sandbox.layout()).iter().map(|guardian| guardian.pid).collect::<Vec<_>>()
    };
    let before = upgrade_and_call();
    let after = upgrade_and_call();
    assert!(before.len() == 1 && after.len() == 1 && before != after, "{before:?}, then {after:?}");
    let log = sandbox.acs(&["log", "--json"]).exits(0).stdout;
    assert_eq!(
        log.lines().filter(|line| line.contains("toolCallRequest") && line.contains(SESSION)).count(),
        2,
        "{log}"
    );
    sandbox.acs(&["verify"]).exits(0);
}

#[test]
fn an_unwritable_home_blocks_and_says_what_to_mend() {
    let sandbox = sandbox();
    // Root can write anywhere, so a file stands where the state folder should be.
    sandbox.write(".local/state", "");
    assert_denied(&sandbox.hook(CLAUDE, shell_call().to_string()).exits(0), ".local/state/acs");
    fs::remove_file(sandbox.home.join(".local/state")).unwrap();
    assert_eq!(sandbox.hook(CLAUDE, shell_call().to_string()).exits(0).stdout, "");
}
