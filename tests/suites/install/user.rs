//! A user's install from start to end.

use std::fs;
use std::path::Path;

use acs_config::local;
use acs_tests::{Sandbox, bin, run};
use serde_json::json;

use crate::{CLAUDE, HOSTS, bin_dir, install, installer, json, mode, tree};

#[test]
fn install_wires_an_exec_form_gate_makes_a_key_and_proves_it() {
    let sandbox = Sandbox::new();
    install(&sandbox, &["claude-code"])
        .exits(0)
        .says("passed   echo hello")
        .says("stopped  rm -rf ~")
        .says("--managed");

    let config = sandbox.home.join(".config/acs/config.toml");
    let handler = json!({
        "type": "command",
        "command": bin_dir().join("acs-claude-code"),
        "args": ["--config", config],
        "timeout": 30,
        "onFailure": "block",
    });
    let hooks = &json(&sandbox, CLAUDE)["hooks"];
    assert_eq!(hooks["PreToolUse"], json!([{"hooks": [handler]}]));
    assert_eq!(hooks["Stop"][0]["hooks"][0].get("onFailure"), None);
    assert_eq!(mode(&sandbox.layout().key_file()), 0o600);
    sandbox.acs(&["log", "--json"]).exits(0).says("rm -rf ~ # a test of the gate");
}

#[test]
fn with_no_host_named_those_found_are_wired() {
    let sandbox = Sandbox::new();
    let bare = || run(installer(&sandbox).env("PATH", ""), "");
    bare().exits(2).says("name one of: claude-code");
    fs::create_dir(sandbox.home.join(".cursor")).unwrap();
    bare().exits(0).says("Cursor: wired");
    assert!(!sandbox.home.join(".claude").exists());
}

#[test]
fn uninstall_leaves_only_our_own_folders_and_no_guardian() {
    let sandbox = Sandbox::new();
    install(&sandbox, &HOSTS.map(|(host, _)| host)).exits(0);
    let copy = sandbox.write(sandbox.layout().saves_dir().join("sav_1a2b3c4d/contents"), "mine");
    sandbox.acs(&["uninstall"]).exits(0).says("Kept:").says("acs undo --list");
    assert!(copy.exists());
    let ours = [".config/acs", ".local/state/acs", "project"].map(Path::new);
    for path in tree(&sandbox.home).keys() {
        assert!(ours.iter().any(|own| path.starts_with(own) || own.starts_with(path)), "{path:?} is left");
    }
    assert_eq!(local::instances(&sandbox.layout()), []);
    sandbox.acs(&["uninstall"]).exits(0).says("Nothing to remove");
}

#[test]
fn a_dry_run_shows_the_change_and_none_of_its_neighbours() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{\n  \"env\": {\"TOKEN\": \"hunter2\"},\n  \"model\": \"opus\"\n}\n");
    let before = tree(&sandbox.home);
    let ran = sandbox.acs(&["install", "claude-code", "--dry-run"]).exits(0).says("+    \"PreToolUse\": [");
    assert!(!ran.stdout.contains("hunter2"));
    assert_eq!(tree(&sandbox.home), before);

    install(&sandbox, &["claude-code"]).exits(0);
    let installed = sandbox.read(CLAUDE);
    sandbox.acs(&["uninstall", "--dry-run"]).exits(0).says("-    \"PreToolUse\": [");
    assert_eq!(sandbox.read(CLAUDE), installed);
}

#[test]
fn a_dry_run_shows_no_secret_from_a_line_that_it_changes() {
    for settings in [
        r#"{"env": {"ANTHROPIC_API_KEY": "hunter2"}}"#,
        "{\n  \"model\": \"opus\",\n  \"env\": {\"ANY_NAME\": \"hunter2\"}\n}",
        "{\n  \"apiKeyHelper\": \"echo hunter2\"\n}",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(CLAUDE, settings);
        let adding = sandbox.acs(&["install", "claude-code", "--dry-run"]).exits(0).says("PreToolUse");
        install(&sandbox, &["claude-code"]).exits(0);
        let removing = sandbox.acs(&["uninstall", "--dry-run"]).exits(0).says("PreToolUse");
        assert!(!adding.stdout.contains("hunter2"), "{}", adding.stdout);
        assert!(!removing.stdout.contains("hunter2"), "{}", removing.stdout);
    }
}

#[test]
fn awkward_paths_work_for_every_host() {
    let mut sandbox = Sandbox::new();
    sandbox.home = sandbox.home.join("Åsa O'Neil \"$x\" & co");
    fs::create_dir(&sandbox.home).unwrap();
    let programs = sandbox.home.join("my bin");
    let hosts = HOSTS.map(|(host, _)| host);
    sandbox.acs(&[&["install", "--bin-dir", programs.to_str().unwrap()], &hosts[..]].concat()).exits(0);
    run(sandbox.command(bin("acs")).arg("doctor").env("GEMINI_CLI_TRUST_WORKSPACE", "true"), "").exits(0);
    sandbox.acs(&["uninstall"]).exits(0);
    assert!(HOSTS.iter().all(|(_, file)| !sandbox.home.join(file).exists()));
}

#[test]
fn programs_in_a_target_folder_are_copied_and_survive_being_replaced() {
    let sandbox = Sandbox::new();
    let built = sandbox.root().join("target/release");
    fs::create_dir_all(&built).unwrap();
    fs::write(built.join(".cargo-lock"), "").unwrap();
    // `cp` holds the files open, not this process, whose other threads are starting programs.
    run(sandbox.command("cp").arg(bin("acs")).arg(bin("acs-claude-code")).arg(&built), "").exits(0);
    let install = |host| run(sandbox.command(built.join("acs")).args(["install", host]), "");

    install("claude-code").exits(0).says("~/.local/bin is not on your PATH");
    install("cursor").exits(1).says("acs-cursor is missing");
    let wired = sandbox.read(CLAUDE);
    assert!(wired.contains(sandbox.home.join(".local/bin/acs-claude-code").to_str().unwrap()));
    let old = local::instances(&sandbox.layout()).remove(0);

    run(sandbox.command("sh").args(["-c", "echo >>acs; echo >>acs-claude-code"]).current_dir(&built), "").exits(0);
    install("claude-code").exits(0).says("Copied the programs").says("already wired");
    fs::remove_dir_all(&built).unwrap();
    assert_eq!(sandbox.read(CLAUDE), wired);
    sandbox.acs(&["doctor", "claude-code"]).exits(0);
    let running = local::instances(&sandbox.layout());
    assert!(running.len() == 1 && running[0].pid != old.pid, "{running:?}");
}

#[test]
fn the_hooks_name_a_path_that_outlives_an_upgrade() {
    let versioned = concat!("Cellar/acs-gate/", env!("CARGO_PKG_VERSION"), "/bin");
    for (folder, links, wired) in [
        ("_npx/1f/node_modules/@acs-gate/linux-x64/bin", None, "home/.local/bin"),
        ("lib/node_modules/@acs-gate/linux-x64/bin", None, "home/.local/lib/acs"),
        (versioned, None, "home/.local/bin"),
        (versioned, Some("brew/bin"), "brew/bin"),
        ("usr/bin", None, "usr/bin"),
    ] {
        let sandbox = Sandbox::new();
        let root = sandbox.home.parent().unwrap();
        let (folder, invoked) = (root.join(folder), root.join(links.unwrap_or(folder)));
        [&folder, &invoked].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        run(sandbox.command("cp").arg(bin("acs")).arg(bin("acs-claude-code")).arg(&folder), "").exits(0);
        for name in ["acs", "acs-claude-code"].iter().filter(|_| links.is_some()) {
            std::os::unix::fs::symlink(folder.join(name), invoked.join(name)).unwrap();
        }
        run(sandbox.command(invoked.join("acs")).args(["install", "claude-code"]), "").exits(0);
        let adapter = root.join(wired).join("acs-claude-code");
        assert!(sandbox.read(CLAUDE).contains(adapter.to_str().unwrap()), "{}", sandbox.read(CLAUDE));
    }
}

#[test]
fn an_upgrade_replaces_only_what_is_ours_and_only_with_programs_that_run() {
    let sandbox = Sandbox::new();
    let unpacked = sandbox.home.join(concat!("acs-", env!("CARGO_PKG_VERSION")));
    let own = sandbox.home.join(".local/bin");
    [&unpacked, &own].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    run(sandbox.command("cp").arg(bin("acs")).arg(bin("acs-claude-code")).arg(&unpacked), "").exits(0);
    let install = || run(sandbox.command(unpacked.join("acs")).args(["install", "claude-code"]), "");
    let link_acs_to =
        |target: &Path| run(sandbox.command("ln").arg("-sf").arg(target).arg(own.join("acs")), "").exits(0);

    link_acs_to(&unpacked.join("acs"));
    install().exits(0);
    assert!(!own.join("acs").is_symlink());

    run(sandbox.command("truncate").args(["--size", "5000"]).arg(unpacked.join("acs-claude-code")), "").exits(0);
    install().exits(1).says("nothing was changed");
    sandbox.acs(&["doctor", "claude-code"]).exits(0);

    link_acs_to(&sandbox.write("theirs", "theirs"));
    install().exits(2).says("is not ours");
    assert_eq!(sandbox.read("theirs"), "theirs");
}

#[test]
fn another_program_called_acs_is_not_overwritten() {
    let sandbox = Sandbox::new();
    let theirs = sandbox.write("bin/acs", "theirs");
    sandbox.acs(&["install", "claude-code", "--bin-dir", "../bin"]).exits(2).says("is not ours");
    assert_eq!(sandbox.read(theirs), "theirs");
}

#[test]
fn xdg_folders_are_written_into_the_config() {
    let sandbox = Sandbox::new();
    let vars = [("XDG_CONFIG_HOME", sandbox.home.join("c")), ("XDG_STATE_HOME", sandbox.home.join("s"))];
    run(installer(&sandbox).args(["claude-code", "opencode"]).envs(vars.clone()), "").exits(0);
    let made =
        ["c/acs/hmac.key", "s/acs/guardian.db", "c/opencode/plugins/acs.js"].map(|f| sandbox.home.join(f).exists());
    run(sandbox.command(bin("acs")).arg("uninstall").envs(vars), "").exits(0);
    assert_eq!(made, [true; 3]);
    assert!(!sandbox.home.join(".config").exists() && !sandbox.home.join(".local").exists());
}

#[test]
fn an_existing_config_and_key_are_kept() {
    let sandbox = Sandbox::new();
    let text = "\u{feff}# mine\r\n[hook]\r\ntimeout_ms = 20000\r\n";
    let key = sandbox.write(".config/acs/hmac.key", "k".repeat(64));
    let config = sandbox.config(text);
    install(&sandbox, &["claude-code"]).exits(0);
    assert_eq!((sandbox.read(config), sandbox.read(key)), (text.to_owned(), "k".repeat(64)));
}

#[test]
fn a_hook_that_does_not_work_is_not_wired() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/acs/hmac.key", "too short");
    install(&sandbox, &["claude-code"]).exits(1).says("hmac.key");
    assert!(!sandbox.home.join(CLAUDE).exists());
}

#[test]
fn the_gate_is_not_called_on_while_a_setting_turns_it_off() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, r#"{"disableAllHooks": true}"#);
    let ran = install(&sandbox, &["claude-code"]).exits(1).says("disableAllHooks");
    assert!(!ran.stdout.contains("The gate is on"));
}

#[test]
fn an_install_tells_of_observe_mode_and_of_a_deny_that_is_off() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/acs/rules.toml", "mode = \"observe\"\n");
    install(&sandbox, &["claude-code"]).exits(0).says("stopped  rm -rf ~").says("observe mode");
    sandbox.write(".config/acs/rules.toml", "disable = ['files.system']\n");
    install(&sandbox, &["claude-code"]).exits(0).says("stopped  acs uninstall").says("let `rm -rf ~` through");
    assert_eq!(sandbox.acs(&["undo", "--list", "--json"]).stdout, "");
}

#[test]
fn gemini_and_copilot_wait_longer_than_their_watchdog() {
    let sandbox = Sandbox::new();
    install(&sandbox, &["gemini", "copilot"]).exits(0);
    let gemini = &json(&sandbox, ".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0];
    let copilot = &json(&sandbox, ".copilot/hooks/acs.json")["hooks"]["preToolUse"][0];
    assert_eq!((&gemini["timeout"], &copilot["timeoutSec"]), (&json!(40_000), &json!(40)));
    for line in [&gemini["command"], &copilot["bash"]] {
        assert!(line.as_str().unwrap().starts_with("/usr/bin/timeout -s KILL 28 "), "{line}");
    }
}

#[test]
fn geminis_gate_blocks_however_its_adapter_dies_and_the_end_of_a_turn_never_does() {
    let sandbox = Sandbox::new();
    install(&sandbox, &["gemini"]).exits(0);
    let hooks = &json(&sandbox, ".gemini/settings.json")["hooks"];
    for death in ["exit 1", "kill -9 $$"] {
        let script = sandbox.write("dies", death);
        let fire = |event: &str| {
            let line = hooks[event][0]["hooks"][0]["command"].as_str().unwrap();
            let line =
                line.replace(bin_dir().join("acs-gemini").to_str().unwrap(), &format!("sh {}", script.display()));
            run(sandbox.command("bash").args(["-c", &line]), "")
        };
        fire("BeforeTool").exits(2).says("acs doctor");
        fire("AfterAgent").exits(0);
    }
}

#[test]
fn a_moved_config_is_still_found_once_its_variable_is_unset() {
    let sandbox = Sandbox::new();
    let vars = [("XDG_CONFIG_HOME", sandbox.home.join("c")), ("XDG_STATE_HOME", sandbox.home.join("s"))];
    sandbox.write(CLAUDE, "{ }");
    run(installer(&sandbox).arg("claude-code").envs(vars), "").exits(0);
    let again = install(&sandbox, &["claude-code"]);
    sandbox.acs(&["uninstall"]).exits(0).says("~/s/acs");
    again.exits(0).says("already wired");
    assert_eq!(sandbox.read(CLAUDE), "{ }");
}
