//! A failed reload and observe mode show in `/healthz`, the metrics and `acs doctor`, even on an idle replica.

use std::fs;

use acs_core::{Key, SecretEncoding};
use acs_tests::{Client, Sandbox, Served, bin, eventually, run};
use serde_json::Value;

use crate::support::{configure, has, sh};

const RULES: &str = "[[rule]]\nid = 'r'\ncommand = 'deploy'\ndecision = 'deny'\n";

/// Asserts that `member` of `/healthz` and its gauge are both set, or both not.
#[track_caller]
pub(crate) fn assert_shows(client: &Client, member: &str, is_set: bool) {
    let (status, body) = client.get("/healthz");
    let value = &serde_json::from_str::<Value>(&body).unwrap()[member];
    assert_eq!((status, value.is_string() || value == true), (200, is_set), "{member} in {body}");
    let gauge = if member == "observing" { "observe_mode" } else { member };
    assert!(client.get("/metrics").1.contains(&format!("\nacs_{gauge} {}\n", u8::from(is_set))), "{gauge}");
}

fn install(sandbox: &Sandbox) {
    let mut command = sandbox.command(bin("acs"));
    run(command.args(["install", "claude-code", "--bin-dir"]).arg(bin("acs").parent().unwrap()), "").exits(0);
}

fn new_key(sandbox: &Sandbox, id: &str) -> Key {
    let secret = sandbox.acs(&["key", "new", id, "--keys-file", "keys.toml"]).exits(0).stdout;
    Key::new(id, secret.as_bytes(), SecretEncoding::Text).unwrap()
}

#[test]
fn a_keys_file_that_does_not_load_fails_readiness_until_it_is_mended() {
    for (harm, mend) in [
        ("chmod 666 keys.toml", "chmod 600 keys.toml"),
        ("echo '[[key' >>keys.toml", "sed -i '$d' keys.toml"),
        ("mv keys.toml away", "mv away keys.toml"),
    ] {
        let sandbox = Sandbox::new();
        let key = new_key(&sandbox, "ann");
        let served = sandbox.serve(&["--keys-file", "keys.toml"]);
        let ann = Client::open(&served.url, key);
        assert_shows(&ann, "keys_problem", false);

        sandbox.acs(&["key", "revoke", "ann", "--keys-file", "keys.toml"]).exits(0);
        sh(&sandbox, harm);
        assert_eq!(ann.get("/readyz"), (503, r#"{"status":"keys_stale"}"#.into()), "{harm}");
        assert_shows(&ann, "keys_problem", true);
        assert!(!ann.get("/healthz").1.contains("keys.toml") && served.stderr().contains("keys.toml"));

        sh(&sandbox, mend);
        eventually("it is ready", || (ann.get("/readyz").0 == 200).then_some(()));
        assert_shows(&ann, "keys_problem", false);
        ann.shell("ls").fails(-32004);
    }
}

#[test]
fn stale_keys_are_dropped_after_five_minutes() {
    if !has(&["faketime"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let key = new_key(&sandbox, "ann");
    let preload = sh(&sandbox, "faketime -m -f +0 sh -c 'printf %s \"$LD_PRELOAD\"'").stdout;
    let clock = sandbox.write("clock", "+0");
    let mut command = crate::support::guardian(&sandbox, &["--port", "0", "--keys-file", "keys.toml"]);
    command
        .args(["--skew-window-ms", "3600000", "--read-timeout", "1h"])
        .env("LD_PRELOAD", preload)
        .env("NO_FAKE_STAT", "1");
    let served = Served::start(command.env("FAKETIME_TIMESTAMP_FILE", clock).env("FAKETIME_NO_CACHE", "1"));
    let ann = Client::open(&served.url, key);

    sh(&sandbox, "chmod 666 keys.toml; echo >>keys.toml");
    ann.shell("ls").is("allow");
    sandbox.write("clock", "+6m");
    let refused = ann.shell("ls");
    assert!(refused.status == 503 && refused.body.to_string().contains("keys file"), "{refused:?}");
    sh(&sandbox, "chmod 600 keys.toml");
    eventually("it serves again", || (ann.shell("ls").result()["decision"] == "allow").then_some(()));
}

#[test]
fn a_broken_key_file_is_a_problem_and_a_removed_one_is_a_revocation() {
    let sandbox = Sandbox::new();
    let served = sandbox.serve(&[]);
    let client = Client::open(&served.url, sandbox.key("test").0);
    let file = sandbox.write("test.key", "short");
    assert_eq!(client.get("/readyz").0, 503);
    fs::remove_file(file).unwrap();
    assert_eq!(client.get("/readyz").0, 200);
    client.shell("ls").fails(-32004);
}

#[test]
fn doctor_asks_every_replica() {
    let sandbox = Sandbox::new();
    new_key(&sandbox, "ann");
    sandbox.write("project/rules.toml", RULES);
    let first = sandbox.serve(&[]);
    let second = sandbox.serve(&["--keys-file", "keys.toml", "--rules", "rules.toml"]);
    let client = Client::new(&second.url, None);
    configure(&sandbox, "URL", "");
    let config = sandbox.read(".config/acs/config.toml");
    sandbox.config(&config.replace("'URL'", &format!("['{}', '{}']", first.url, second.url)));
    install(&sandbox);
    let doctor = || sandbox.acs(&["doctor", "claude-code"]);
    assert!(!doctor().exits(0).stdout.contains("observe"));
    assert_shows(&client, "observing", false);

    sandbox.write("project/rules.toml", format!("mode = 'observe'\n{RULES}"));
    assert_shows(&client, "observing", true);
    doctor().says(&format!("{} is in observe mode", second.url));

    sandbox.write("project/rules.toml", "[[rule");
    assert_shows(&client, "policy_problem", true);
    assert_eq!(client.get("/readyz").0, 200);
    doctor().exits(1).says(&format!("{} keeps to the last good rules", second.url));

    sandbox.write("project/rules.toml", RULES);
    assert_shows(&client, "policy_problem", false);
    sh(&sandbox, "chmod 666 keys.toml; echo >>keys.toml");
    doctor().exits(1).says(&format!("{} has stale keys", second.url));
}

#[test]
fn doctor_tells_of_the_local_guardians_observe_mode() {
    let sandbox = Sandbox::new();
    install(&sandbox);
    sandbox.write(".config/acs/rules.toml", "mode = 'observe'\n");
    sandbox.acs(&["doctor", "claude-code"]).says("it is in observe mode");
}
