//! The first rules file, an upgrade in mid-session, and removing everything.

use std::fs;
use std::os::unix::fs::symlink;

use acs_config::local;
use acs_tests::{Sandbox, bin, repo, run};
use serde_json::json;

use crate::{CLAUDE, install, tree};

const RULES: &str = ".config/acs/rules.toml";

/// Puts a command through the adapter that an install has copied.
fn call(sandbox: &Sandbox, command: &str) -> String {
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": sandbox.project,
        "tool_name": "Bash", "tool_use_id": command, "tool_input": {"command": command},
    });
    run(&mut sandbox.command(sandbox.home.join(".local/bin/acs-claude-code")), event.to_string()).exits(0).stdout
}

#[test]
fn the_starter_rules_change_no_policy_until_they_are_uncommented() {
    let sandbox = Sandbox::new();
    install(&sandbox, &["claude-code", "--dry-run"]).exits(0).says("rules.toml");
    install(&sandbox, &["claude-code"]).exits(0).says("Created ~/.config/acs/rules.toml");
    let starter = sandbox.read(RULES);
    fs::remove_file(sandbox.home.join(RULES)).unwrap();
    sandbox.acs(&["doctor"]);
    let mut hashes = sandbox.acs(&["log", "--json"]).json_lines();
    hashes.dedup_by_key(|receipt| receipt["policy_hash"].clone());
    assert_eq!(hashes.len(), 1, "{hashes:#?}");

    let (_, examples) = starter.split_once("\n\n").unwrap();
    let uncommented = examples.replace("\n# ", "\n");
    sandbox.write(RULES, &uncommented);
    sandbox.acs(&["check", "rails db:migrate"]).exits(1).says("ask: migrations");
    sandbox.acs(&["check", "rm -r ~/site/public/a"]).exits(0).says("site-output");
    install(&sandbox, &["claude-code"]).exits(0);
    assert_eq!(sandbox.read(RULES), uncommented);
}

#[test]
fn an_install_upgrades_programs_that_are_running() {
    let sandbox = Sandbox::new();
    let upgrade =
        || sandbox.acs(&["install", "claude-code", "--bin-dir", &sandbox.home.join(".local/bin").to_string_lossy()]);
    upgrade().exits(0);
    sandbox.acs(&["guardian", "stop"]).exits(0);
    // Bytes after its end make it another release, which still runs.
    let acs = sandbox.home.join(".local/bin/acs");
    let make_older = r#"cp "$0" older && echo older >>older && mv older "$0""#;
    run(sandbox.command("sh").args(["-c", make_older]).arg(&acs), "").exits(0);
    assert_eq!(call(&sandbox, "echo before"), "");
    let old = local::instances(&sandbox.layout()).remove(0).pid;

    upgrade().exits(0).says("Copied the programs");
    assert_eq!(call(&sandbox, "echo after"), "");
    assert_eq!(acs.metadata().unwrap().len(), bin("acs").metadata().unwrap().len());
    assert!(local::instances(&sandbox.layout()).iter().all(|guardian| guardian.pid != old));
    sandbox.acs(&["verify"]).exits(0);
}

#[test]
fn a_purge_names_the_saved_work_takes_only_a_yes_and_leaves_nothing_of_ours() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE, "{\"model\": \"opus\"}\n");
    sandbox.write(".local/bin/other-tool", "");
    sandbox.write("project/notes.txt", "mine");
    let files = || tree(&sandbox.home).into_iter().filter(|(_, bytes)| bytes.is_some()).collect::<Vec<_>>();
    let before = files();
    sandbox.acs(&["install", "claude-code", "--bin-dir", &sandbox.home.join(".local/bin").to_string_lossy()]).exits(0);
    assert!(call(&sandbox, "rm notes.txt").contains("acs undo"));

    let purge =
        |args: &[&str], input| run(sandbox.command(bin("acs")).args(["uninstall", "--purge"]).args(args), input);
    purge(&[], "").exits(1).says("your saved work (1 save(s)").says("hmac.key, rules.toml").says("Nothing was changed");
    purge(&["--dry-run", "--yes"], "").exits(0).says("~/.local/state/acs");
    purge(&["claude-code", "--yes"], "").exits(2);
    sandbox.acs(&["status"]).exits(0).says("Saves     1");

    purge(&[], "y\n").exits(0).says("Deleted ~/.local/state/acs");
    assert!(files() == before, "{:?}", tree(&sandbox.home).keys());
    purge(&["--yes"], "").exits(0).says("nothing");
}

#[test]
fn a_purge_keeps_a_folder_that_may_hold_other_files() {
    let sandbox = Sandbox::new();
    let thesis = sandbox.write("Documents/thesis.txt", "mine");
    let config = sandbox.write("dotfiles/acs/config.toml", "[hook]\nstate_dir = '~/Documents'");
    fs::create_dir(sandbox.home.join(".config")).unwrap();
    symlink(config.parent().unwrap(), sandbox.home.join(".config/acs")).unwrap();
    install(&sandbox, &["claude-code"]).exits(0);
    sandbox.acs(&["uninstall", "--purge", "--yes"]).exits(0).says("It keeps ~/Documents").says("is a link");
    assert!(thesis.exists() && config.exists() && bin("acs").exists());
}

#[test]
fn a_purge_deletes_nothing_while_a_hook_is_left() {
    let sandbox = Sandbox::new();
    install(&sandbox, &["claude-code"]).exits(0);
    sandbox.write(CLAUDE, sandbox.read(CLAUDE) + "broken");
    sandbox.acs(&["uninstall", "--purge", "--yes"]).exits(1).says("nothing was deleted");
    assert!(sandbox.layout().key_file().exists());
}

#[test]
fn the_install_script_gives_its_help_with_no_toolchain() {
    let sandbox = Sandbox::new();
    let help = run(sandbox.command(repo("scripts/install")).args(["codex", "--help"]), "").exits(0).says("Usage:");
    assert_eq!(help.stderr, "");
    crate::HOSTS.iter().for_each(|(host, _)| assert!(help.stdout.contains(host), "{host}"));
}
