//! `acs check` and `acs policy`, with no Guardian and no config.

use acs_tests::{Sandbox, repo};
use serde_json::json;

#[test]
fn check_gives_the_verdict_the_rule_and_the_facts() {
    let sandbox = Sandbox::new();
    sandbox
        .acs(&["check", "sudo rm -rf /etc"])
        .exits(1)
        .says("deny: files.system")
        .says("delete      /etc (recursive)");
    sandbox.acs(&["check", "rm -rf target"]).exits(0).says("allow");
    let report =
        sandbox.acs(&["check", "--json", "--tool", "Read", "--input", r#"{"file_path": ".env"}"#]).exits(1).json();
    assert_eq!((&report["decision"], &report["rule"]), (&json!("ask"), &json!("credentials.read")));
    sandbox.acs(&["check", "--tool", "Read", "--input", "[]"]).exits(2).says("JSON object");
    sandbox.acs(&["check", "--rules", "missing.toml", "ls"]).exits(2).says("missing.toml");
    assert!(!sandbox.layout().state_dir.exists());
}

#[test]
fn check_says_that_it_ignores_a_manifest() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.acs(&["check", "ls"]).exits(0).stderr, "");
    let config = sandbox.config("[guardian]\nmanifest = \"agt.yaml\"\n");
    let ran = sandbox.acs(&["check", "--config", config.to_str().unwrap(), "--json", "ls"]);
    assert_eq!(ran.exits(0).says("ignores the manifest").says("agt.yaml").json()["decision"], "allow");
}

#[test]
fn the_users_own_file_is_read_as_an_editor_saved_it() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.layout().rules_file(), "\u{feff}# mine\r\ndisable = [\"git.clean\"]\r\n");
    sandbox.acs(&["check", "git clean -f"]).exits(0);
    let listed = sandbox.acs(&["policy", "list", "--json"]).exits(0).json_lines();
    let disabled: Vec<_> = listed.iter().filter(|rule| rule["enabled"] == false).map(|rule| &rule["id"]).collect();
    assert_eq!(disabled, ["git.clean", "git.push-default-branch", "infrastructure.apply", "packages.publish"]);
    sandbox.write(sandbox.layout().rules_file(), "\n[[rule]\n");
    sandbox.acs(&["policy", "list"]).exits(2).says("rules.toml, line 2");
}

#[test]
fn policy_test_reports_wrong_cases_and_bad_lines() {
    let sandbox = Sandbox::new();
    let run = |text: &str| sandbox.acs(&["policy", "test", sandbox.write("cases.jsonl", text).to_str().unwrap()]);
    run("\u{feff}{\"command\": \"ls\", \"expect\": \"Pass\"}\r\n\r\n{\"command\": \"ls\", \"expect\": \"stop\"}")
        .exits(1)
        .says("cases.jsonl:3: expected stop, got allow")
        .says("1 passed, 1 failed");
    run("\n{\"command\": \"ls\"}").exits(2).says("line 2").says("expect");
    run("").exits(2).says("no cases");
}

#[test]
fn the_example_rules_pass_their_own_cases_and_fit_the_schema() {
    let [rules, cases] = ["examples/rules.toml", "examples/rules.test.jsonl"].map(repo);
    Sandbox::new()
        .acs(&["policy", "test", "--rules", rules.to_str().unwrap(), cases.to_str().unwrap()])
        .exits(0)
        .says("0 failed");
    let example: serde_json::Value = acs_config::file::parse_toml(&std::fs::read_to_string(rules).unwrap()).unwrap();
    let schema = acs_policy::rules_schema();
    assert!(jsonschema::is_valid(&schema, &example) && !jsonschema::is_valid(&schema, &json!({"rule": [{"id": "a"}]})));
}
