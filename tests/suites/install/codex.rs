//! Codex's trust records: ours are written, and everyone else's go on meaning what they meant.

use acs_tests::Sandbox;
use serde_json::json;

use crate::{edit, install};

const HOOKS: &str = ".codex/hooks.json";
const CONFIG: &str = ".codex/config.toml";

fn record(sandbox: &Sandbox, group: usize) -> String {
    format!("[hooks.state.\"{}:pre_tool_use:{group}:0\"]", sandbox.home.join(HOOKS).display())
}

#[test]
fn trust_is_recorded_for_our_entries_only_and_the_rest_of_the_config_stays() {
    let sandbox = Sandbox::new();
    let config = "# mine\r\nmodel = 'gpt' # fast\r\n\r\n[projects.\"/p\"]\r\ntrust_level = \"trusted\"\r\n";
    sandbox.write(CONFIG, config);
    sandbox.write(HOOKS, r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "x"}]}]}}"#);

    install(&sandbox, &["codex"]).exits(0).says("recorded trust");
    let written = sandbox.read(CONFIG);
    assert!(written.starts_with(config) && written.contains(&record(&sandbox, 1)), "{written}");
    assert!(!written.contains(&record(&sandbox, 0)));
    sandbox.acs(&["uninstall"]).exits(0);
    assert_eq!(sandbox.read(CONFIG), config);
}

#[test]
fn a_later_hook_keeps_its_trust_when_ours_is_removed() {
    let sandbox = Sandbox::new();
    install(&sandbox, &["codex"]).exits(0);
    let theirs = json!({"hooks": [{"type": "command", "command": "x"}]});
    edit(&sandbox, HOOKS, |file| file["hooks"]["PreToolUse"].as_array_mut().unwrap().push(theirs));
    let trusted = |group| format!("{}\ntrusted_hash = \"sha256:theirs\"\n", record(&sandbox, group));
    sandbox.write(CONFIG, format!("{}\n{}", sandbox.read(CONFIG), trusted(1)));

    sandbox.acs(&["uninstall"]).exits(0);
    assert_eq!(sandbox.read(CONFIG).trim_start(), trusted(0));
}

#[test]
fn doctor_sees_lost_trust_and_install_mends_it() {
    let sandbox = Sandbox::new();
    install(&sandbox, &["codex"]).exits(0);
    let ours = record(&sandbox, 0);
    for damaged in [String::new(), sandbox.read(CONFIG).replace(&ours, &format!("{ours}\nenabled = false"))] {
        sandbox.write(CONFIG, damaged);
        sandbox.acs(&["doctor", "codex"]).exits(1).says("does not trust our hooks");
        install(&sandbox, &["codex"]).exits(0);
        sandbox.acs(&["doctor", "codex"]).exits(0);
    }
}

#[test]
fn a_config_that_does_not_parse_stops_the_wiring() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "model = 'gpt'\n[broken\n");
    install(&sandbox, &["codex"]).exits(1).says("config.toml: line 2");
    assert!(!sandbox.home.join(HOOKS).exists());
}
