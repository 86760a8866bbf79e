//! Only our own entries change, in files as people really save them.

use std::fs;
use std::os::unix::fs::symlink;

use acs_tests::{Sandbox, repo, run};
use serde_json::json;

use crate::{CLAUDE, HOSTS, chmod, edit, install, installer, json, mode, tree};

fn assert_round_trip(host: &str, text: &str) {
    let (_, path) = HOSTS.iter().find(|(name, _)| *name == host).unwrap();
    let sandbox = Sandbox::new();
    chmod(&sandbox.write(path, text), 0o640);

    install(&sandbox, &[host]).exits(0);
    let installed = sandbox.read(path);
    assert!(installed.contains(&format!("acs-{host}")), "{installed}");
    assert_eq!(text.starts_with('\u{feff}'), installed.starts_with('\u{feff}'));
    assert_eq!(mode(&sandbox.home.join(path)), 0o640);

    install(&sandbox, &[host]).exits(0).says("already wired");
    assert_eq!(sandbox.read(path), installed);
    sandbox.acs(&["uninstall", host]).exits(0);
    assert_eq!(sandbox.read(path), text);
}

fn assert_refused(host: &str, text: &[u8], message: &str) {
    let (_, path) = HOSTS.iter().find(|(name, _)| *name == host).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write(path, text);
    let before = tree(&sandbox.home);
    install(&sandbox, &[host]).exits(1).says(path).says(message);
    assert_eq!(tree(&sandbox.home), before);
}

#[test]
fn every_sample_comes_back_byte_for_byte_or_is_refused_untouched() {
    let samples = tree(&repo("tests/settings"));
    assert!(samples.len() >= 6);
    for (name, bytes) in samples {
        let name = name.to_str().unwrap();
        let bytes = bytes.unwrap();
        let host = name.split('.').next().unwrap();
        if name.ends_with(".broken.json") {
            assert_refused(host, &bytes, "line 6");
        } else {
            assert_round_trip(host, &String::from_utf8(bytes).unwrap());
        }
    }
}

#[test]
fn hollow_files_come_back_byte_for_byte() {
    for text in ["{ }", " \n", r#"{"hooks":null}"#, "{\n  \"hooks\": {\n    \"PreToolUse\": [ ]\n  }\n}"] {
        assert_round_trip("claude-code", text);
    }
    assert_round_trip("gemini", "// mine\n{\n  \"ui\": {} // dark\n}\n");
}

#[test]
fn a_file_that_its_host_would_drop_is_refused() {
    assert_refused("claude-code", b"{\n// mine\n}", "line 2: a comment");
    assert_refused("claude-code", b"{\n\"model\": \"a\",\n}", "line 2: a trailing comma");
    assert_refused("claude-code", b"{\"model\": 5}", "\"model\" must be a string");
    assert_refused("claude-code", br#"{"hooks": {"PreToolUse": [{"command": "x"}]}}"#, "item 1 of");
    assert_refused("claude-code", b"{\n\"model\": \"\xE5\"}", "line 2: the text is not UTF-8");
    let hook = |handler: &str| format!(r#"{{"hooks": {{"PreToolUse": [{{"hooks": [{handler}]}}]}}}}"#).into_bytes();
    for host in ["claude-code", "codex"] {
        assert_refused(host, &hook(r#"{"type": "command", "command": "x", "timeout": "5"}"#), "timeout");
    }
    assert_refused("claude-code", &hook(r#"{"type": "agent"}"#), "prompt");
    assert_refused("gemini", b"{\"ui\": {},}", "a trailing comma");
    assert_refused("codex", b"\xEF\xBB\xBF{}", "byte order mark");
    assert_refused("codex", b"{\"version\": 1}", "\"version\" is not a key");
    assert_refused("opencode", b"export default {};", "is not ours");
    assert_refused("cursor", &vec![b' '; (8 << 20) + 1], "over 8 MiB");
}

#[test]
fn after_an_edit_uninstall_removes_only_ours() {
    let sandbox = Sandbox::new();
    let theirs = json!({"type": "command", "command": "notify-send acs-claude-code"});
    sandbox.write(CLAUDE, r#"{"model": "opus"}"#);
    install(&sandbox, &["claude-code"]).exits(0);
    edit(&sandbox, CLAUDE, |settings| {
        settings["model"] = json!("sonnet");
        settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    });
    install(&sandbox, &["claude-code"]).exits(0).says("already wired");
    sandbox.acs(&["uninstall"]).exits(0);
    assert_eq!(json(&sandbox, CLAUDE), json!({"model": "sonnet", "hooks": {"Stop": [{"hooks": [theirs]}]}}));
}

#[test]
fn uninstall_needs_no_state_and_no_sound_config() {
    let sandbox = Sandbox::new();
    let original = fs::read_to_string(repo("tests/settings/claude-code.other-hooks.json")).unwrap();
    sandbox.write(CLAUDE, &original);
    install(&sandbox, &["claude-code"]).exits(0);
    sandbox.write(".local/state/acs/installed.json", "{ damaged");
    sandbox.config("[hook");
    sandbox.acs(&["uninstall"]).exits(0);
    assert_eq!(sandbox.read(CLAUDE), original);
}

#[test]
fn a_journal_from_a_newer_release_is_left_alone() {
    let sandbox = Sandbox::new();
    let journal = sandbox.write(".local/state/acs/installed.json", r#"{"format": 2}"#);
    install(&sandbox, &["claude-code"]).exits(2).says("a newer acs");
    assert_eq!(sandbox.read(journal), r#"{"format": 2}"#);
}

#[test]
fn a_symlink_stays_one_and_is_warned_of() {
    for original in [Some("{}\n"), None] {
        let sandbox = Sandbox::new();
        let link = sandbox.home.join(CLAUDE);
        let real = sandbox.home.join("dotfiles/claude.json");
        original.map(|text| sandbox.write(&real, text));
        fs::create_dir(link.parent().unwrap()).unwrap();
        symlink("../dotfiles/claude.json", &link).unwrap();

        install(&sandbox, &["claude-code"]).exits(0).says("is a symlink");
        assert!(link.is_symlink() && sandbox.read(&real).contains("acs-claude-code"));
        sandbox.acs(&["uninstall"]).exits(0);
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).ok().as_deref(), original);
    }
}

#[test]
fn a_file_that_git_tracks_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{}");
    let git = |args: &[&str]| run(sandbox.command("git").current_dir(&sandbox.home).args(args), "").exits(0);
    git(&["init"]);
    assert!(!install(&sandbox, &["claude-code"]).exits(0).stdout.contains("tracked"));
    git(&["add", CLAUDE]);
    install(&sandbox, &["claude-code"]).exits(0).says("is tracked by git");
}

#[test]
fn each_hosts_variable_moves_its_settings() {
    for (host, variable, file) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "hooks/acs.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "plugins/acs.js"),
    ] {
        let sandbox = Sandbox::new();
        let moved = sandbox.home.join("moved");
        run(installer(&sandbox).arg(host).env(variable, &moved), "").exits(0);
        assert!(moved.join(file).exists(), "{host}");
        sandbox.acs(&["uninstall"]).exits(0).says(variable);
        run(sandbox.command(acs_tests::bin("acs")).arg("uninstall").env(variable, &moved), "").exits(0);
        assert!(!moved.exists(), "{host}");
    }
}

#[test]
fn one_broken_file_does_not_keep_other_hosts_ungated() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{");
    let ran = install(&sandbox, &["claude-code", "cursor"]).exits(1).says("Cursor: wired");
    assert!(!ran.stdout.contains("The gate is on"));
}

#[test]
fn the_old_bytes_come_back_though_none_of_the_users_text_is_stored() {
    let sandbox = Sandbox::new();
    let stale = format!("{}:stop:0:0", sandbox.home.join(".codex/hooks.json").display());
    let files = [
        (CLAUDE, r#"{"hooks": {"Stop": [ ]}, "env": {"KEY": "hunter2"}, "permissions": { }}"#.to_owned()),
        (
            ".cursor/hooks.json",
            r#"{"hooks": {"stop": [{"command": "notify hunter2"}], "preCompact": [  ]}}"#.to_owned(),
        ),
        (
            ".codex/config.toml",
            format!("key = 'hunter2'\n[hooks.state.'{stale}']\nenabled = true\ntrusted_hash = 'x'\n"),
        ),
    ];
    for (path, text) in &files {
        sandbox.write(path, text);
    }
    install(&sandbox, &["claude-code", "cursor", "codex"]).exits(0);
    for (path, bytes) in tree(&sandbox.layout().state_dir) {
        assert!(!String::from_utf8_lossy(&bytes.unwrap_or_default()).contains("hunter2"), "{path:?}");
    }
    sandbox.acs(&["uninstall"]).exits(0);
    for (path, text) in &files {
        assert_eq!(sandbox.read(path), *text);
    }
}

#[test]
fn a_broken_file_fails_an_uninstall_only_if_it_may_hold_our_hook() {
    let sandbox = Sandbox::new();
    sandbox.write(".cursor/hooks.json", "{");
    install(&sandbox, &["claude-code"]).exits(0);
    let installed = sandbox.read(CLAUDE);
    sandbox.acs(&["uninstall"]).exits(0);
    sandbox.write(CLAUDE, format!("]{installed}"));
    sandbox.acs(&["uninstall"]).exits(1).says("settings.json: line 1");
}
