//! `acs status` says on one screen whether the gate is on, and exits 1 unless it enforces.

use std::fs;

use acs_config::local;
use acs_tests::Sandbox;
use serde_json::json;

use crate::rig::{Rig, hook, line_with};

fn installed() -> Sandbox {
    let sandbox = Rig::sqlite().sandbox;
    sandbox.acs(&["install", "claude-code"]).exits(0);
    sandbox
}

#[test]
fn with_nothing_installed_it_says_so_and_makes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.acs(&["status"]).exits(1).says("The gate is off");
    assert!(!sandbox.layout().state_dir.exists());
}

#[test]
fn it_sums_up_the_day_and_starts_no_guardian() {
    let sandbox = installed();
    fs::create_dir(sandbox.home.join(".cursor")).unwrap();
    sandbox.acs(&["status"]).exits(0).says("no call yet").says("0 passed, 0 asked, 0 denied").says("Cursor: not gated");
    sandbox.write("project/notes.txt", "mine");
    for command in ["ls", "rm notes.txt", "rm -rf ~", "restart-mine", "deploy a"] {
        hook(&sandbox, command);
    }
    sandbox.acs(&["allow", "last", "--yes"]).exits(0);
    sandbox.acs(&["guardian", "stop"]).exits(0);

    let screen = sandbox.acs(&["status"]).exits(0).says("on and enforcing").says("Claude Code: gated, last on").stdout;
    assert!(line_with(&screen, "Today").ends_with("2 passed, 2 asked, 1 denied, 1 saved"), "{screen}");
    assert!(line_with(&screen, "Waiting").contains("restart-mine"), "{screen}");
    assert!(line_with(&screen, "Allowed").contains("deploy a"), "{screen}");
    let status = sandbox.acs(&["status", "--json"]).exits(0).json();
    assert_eq!([&status["ok"], &status["mode"], &status["saves"]], [&json!(true), &json!("enforcing"), &json!(1)]);
    assert!(status["store_bytes"].as_u64() > Some(0) && status["saves_bytes"].as_u64() > Some(0));
    assert_eq!(local::instances(&sandbox.layout()), []);
}

#[test]
fn a_pause_is_known_to_status_doctor_check_and_the_agents_user() {
    let sandbox = installed();
    sandbox.acs(&["pause", "15m"]).exits(0);
    sandbox.acs(&["status"]).exits(1).says("The gate is paused").says("Paused    until");
    sandbox.acs(&["doctor"]).says("the gate is paused until");
    sandbox.acs(&["check", "deploy"]).says("which lifts deploy").says("would pass now");
    assert!(!sandbox.acs(&["check", "deploy; rm -rf ~"]).stdout.contains("would pass"));

    assert!(hook(&sandbox, "ls").contains(r#"{"systemMessage":"ACS is paused for 15 more minute(s)"#));
    assert_eq!(hook(&sandbox, "ls"), "");
    assert!(hook(&sandbox, "deploy").contains("so deploy did not stop `deploy`"));
    sandbox.acs(&["pause", "off"]).exits(0);
    sandbox.acs(&["status"]).exits(0).says("1 would have been stopped");
}

#[test]
fn whatever_keeps_the_gate_from_enforcing_is_named() {
    let sandbox = installed();
    let gone = sandbox.serve(&[]).url.clone();
    let remote = format!("[hook]\nurl = '{gone}'\nkey_id = 'test'\nsecret_file = '~/test.key'");
    for (file, text, said) in [
        (".config/acs/rules.toml", "mode = 'observe'", "only observing"),
        (".config/acs/rules.toml", "[[rule]", "the rules do not load"),
        (".config/acs/config.toml", "[hook", "config.toml"),
        (".config/acs/config.toml", &remote, "Problems"),
        (".claude/settings.json", "{}", "The gate is off"),
    ] {
        let before = sandbox.read(file);
        sandbox.write(file, text);
        sandbox.acs(&["status"]).exits(1).says(said);
        sandbox.write(file, before);
        sandbox.acs(&["status"]).exits(0);
    }
    sandbox.write("project/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    sandbox.acs(&["status"]).exits(1).says("disableAllHooks");
}
