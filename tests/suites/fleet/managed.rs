//! One package for every machine.

use acs_tests::{Ran, Sandbox, bin, run, skip};
use serde_json::json;

use crate::rig::Company;

fn build(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let bin_dir = ["--bin-dir", "/opt/acs", "--programs", "programs"];
    sandbox.write("project/programs/acs-claude-code", "");
    sandbox.acs(&[&["install", "claude-code", "--managed", "--root", "tree"], &bin_dir[..], args].concat())
}

/// Runs `script` with the tree's `/etc`. `call COMMAND` prints a decision.
fn on_managed_machine(sandbox: &Sandbox, script: &str) -> Option<Ran> {
    if run(sandbox.command("unshare").args(["-rm", "true"]), "").code != Some(0) {
        skip("a private mount namespace");
        return None;
    }
    let event = json!({
        "session_id": "s", "cwd": sandbox.project, "hook_event_name": "PreToolUse", "tool_name": "Bash",
        "tool_input": {"command": "COMMAND"}, "tool_use_id": "CALL",
    });
    sandbox.write("project/call.json", event.to_string());
    let prelude = r#"mount -t tmpfs tmpfs /etc && cp -r tree/etc/acs /etc/acs || exit 9
        acs=$0
        call() {
            sed "s/COMMAND/$1/; s/CALL/$(date +%N)/" call.json | "$acs-claude-code" --config /etc/acs/config.toml |
                grep -o '"deny"\|"ask"' || echo pass
        }"#;
    let script = format!("{prelude}\n{script}\n\"$acs\" guardian stop >&2");
    Some(run(sandbox.command("unshare").args(["-rm", "sh", "-c", &script]).arg(bin("acs")), "").exits(0))
}

#[test]
fn each_user_enrols_at_the_first_call_and_cannot_leave() {
    let company = Company::sqlite();
    let sandbox = Sandbox::new();
    sandbox.write("project/token", company.invite(&["--uses", "100"]));
    build(&sandbox, &["--guardian", company.url(), "--token-file", "token"]).exits(0).says("accepts the token");
    assert!(company.devices(&[]).is_empty());

    let script = r#"call terraform; call ls; "$acs" sync >&2; "$acs" enroll --leave; call terraform"#;
    let Some(ran) = on_managed_machine(&sandbox, script) else { return };
    assert_eq!(ran.says("only IT can").stdout, "\"deny\"\npass\n\"deny\"\n");
    let [device] = &company.devices(&[])[..] else { panic!("there is not one device") };
    assert!(device["verified"] == false && device["owner"].as_str().unwrap().contains('@'));
    assert_eq!(company.receipts(&["--grep", "terraform"])[0]["unverified"], true);
}

#[test]
fn a_machine_that_starts_offline_has_the_rules_of_its_package() {
    let mut company = Company::sqlite();
    let [with_rules, without] = [Sandbox::new(), Sandbox::new()];
    let token = company.invite(&["--uses", "100"]);
    let url = company.url().to_owned();
    let stage = |sandbox: &Sandbox| {
        sandbox.write("project/token", &token);
        build(sandbox, &["--guardian", &url, "--token-file", "token"]).exits(0)
    };
    stage(&with_rules);
    company.replicas[0].kill();
    stage(&without).says("no rules are shipped");
    for (sandbox, expected) in [(&with_rules, "\"deny\"\npass\n"), (&without, "\"ask\"\n\"ask\"\n")] {
        let Some(ran) = on_managed_machine(sandbox, "call terraform; call ls") else { return };
        assert_eq!(ran.stdout, expected);
    }
}

#[test]
fn a_bad_token_builds_nothing() {
    let company = Company::sqlite();
    let sandbox = Sandbox::new();
    sandbox.write("project/token", Company::sqlite().invite(&[]));
    build(&sandbox, &["--guardian", company.url(), "--token-file", "token"]).exits(1).says("nothing was changed");
    sandbox.write("project/token", company.invite(&["--owner", "ann", "--uses", "100"]));
    build(&sandbox, &["--guardian", company.url(), "--token-file", "token"]).exits(1).says("everyone would be ann");
    sandbox.write("project/token", company.invite(&[]));
    let mistyped = company.url().replace("/acs", "/acz");
    build(&sandbox, &["--guardian", &mistyped, "--token-file", "token"]).exits(1).says("check the URL");
    assert!(!sandbox.project.join("tree").exists());
}

#[test]
fn a_list_of_replicas_is_kept_and_one_kind_of_guardian_replaces_the_other() {
    let company = Company::sqlite();
    let sandbox = Sandbox::new();
    let other = "http://127.0.0.1:1/acs";
    let key = company.sandbox.key("test").1.display().to_string();
    let config = || toml::from_str::<toml::Value>(&sandbox.read("project/tree/etc/acs/config.toml")).unwrap();
    let both = toml::Value::from(vec![company.url(), other]);
    build(&sandbox, &["--guardian", company.url(), "--guardian", other, "--key-id", "test", "--secret-file", &key])
        .exits(0);
    build(&sandbox, &["--guardian", company.url()]).exits(0);
    assert_eq!(config()["hook"]["url"], both);

    sandbox.write("project/token", company.invite(&[]));
    build(&sandbox, &["--guardian", company.url(), "--guardian", other, "--token-file", "token"])
        .exits(0)
        .says("hmac.key");
    assert!(config()["fleet"]["url"] == both && config()["hook"].get("url").is_none());
    build(&sandbox, &["--local"]).exits(0).says("enroll.token");
    assert!(config().get("fleet").is_none());
}
