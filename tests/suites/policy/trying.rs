//! Trying a rule: on cases, on live calls, and in one project.

use acs_core::CallContext;
use acs_policy::cases::shell_payload;
use acs_tests::{Ran, Sandbox, repo};
use serde_json::{Value, json};

use crate::rules::{open, rule};
use crate::{context_at, decide, expect, outcome, shell, tool};

const WITH_GROUPS: &str = "[guardian]\nidentity_header = 'x-user'\ngroups_header = 'x-groups'\n";

fn test(sandbox: &Sandbox, cases: &[Value], flags: &[&str]) -> Ran {
    let lines: Vec<String> = cases.iter().map(Value::to_string).collect();
    let file = sandbox.write("cases.jsonl", lines.join("\n"));
    sandbox.acs(&[&["policy", "test", file.to_str().unwrap()], flags].concat())
}

#[test]
fn a_case_keeps_its_groups_and_its_environment() {
    let sandbox = Sandbox::new();
    sandbox.config(&format!("{WITH_GROUPS}environment = 'staging'"));
    let rules = rule("g", "deny", "group = 'interns'") + &rule("e", "deny", "command = 'a'; environment = 'staging'");
    sandbox.write(".config/acs/rules.toml", rules);
    let cases = [
        json!({"command": "ls", "groups": ["interns"], "expect": "deny", "note": "no principal"}),
        json!({"command": "a", "expect": "deny"}),
        json!({"command": "a", "environment": "production", "expect": "pass"}),
    ];
    test(&sandbox, &cases, &[]).exits(0).says("3 passed");
    sandbox.acs(&["check", "a"]).exits(1);
    for (slip, right) in [("group", "groups"), ("enviroment", "environment"), ("env", "environment"), ("Rule", "rule")]
    {
        test(&sandbox, &[json!({"command": "ls", "expect": "pass", slip: "a"})], &[])
            .exits(2)
            .says(&format!("write `{right}`"));
    }
}

#[test]
fn a_file_that_the_configured_guardian_would_refuse_does_not_pass() {
    let sandbox = Sandbox::new();
    let text = rule("g", "deny", "group = 'interns'");
    let cases = [json!({"command": "ls", "expect": "pass"})];
    let [draft, config] = [sandbox.write("draft.toml", &text), sandbox.write("guardian.toml", "")];
    let [draft, config] = [draft.to_str().unwrap(), config.to_str().unwrap()];
    test(&sandbox, &cases, &["--rules", draft]).exits(0).says("would refuse");
    test(&sandbox, &cases, &["--rules", draft, "--config", config]).exits(2).says("line 1").says("name groups");
    sandbox.write(".config/acs/rules.toml", text);
    test(&sandbox, &cases, &[]).exits(2).says("name groups");
}

#[test]
fn what_can_have_no_effect_is_reported_and_not_refused() {
    let sandbox = Sandbox::new();
    let rules = [
        rule("git", "allow", "command = 'git'"),
        rule("push", "deny", "command = 'git push'"),
        rule("stage", "deny", "command = 'make'; environment = 'staging'"),
        rule("mcp", "ask", "tool = 'mcp__*'"),
        rule("chat", "deny", "mcp_server = 'chat'"),
        rule("keys", "deny", "path = 'data/keys'; access = 'read'"),
        rule("data", "ask", "path = 'data/**'"),
        rule("pii", "deny", "path = 'data/pii/*.csv'"),
    ];
    sandbox.write(".config/acs/rules.toml", rules.concat());
    sandbox.write("project/.acs/rules.toml", "\ndisable = ['git.clean']");
    let tested = test(&sandbox, &[json!({"command": "ls", "expect": "pass"})], &[]).exits(0);
    assert_eq!(tested.stderr.lines().count(), 5, "{}", tested.stderr);
    for said in [tested.stderr, sandbox.acs(&["doctor"]).stdout] {
        for expected in [
            r#"line 5: rule "push" has no effect: the earlier rule "git" hides it"#,
            r#""stage" has no effect: it is for the environment staging"#,
            r#""chat" has no effect: the earlier rule "mcp""#,
            r#""pii" has no effect: the earlier rule "data""#,
            ".acs/rules.toml, line 2: `disable` is ignored",
        ] {
            assert!(said.contains(expected), "{expected} is not in {said}");
        }
    }
}

#[test]
fn an_observed_rule_is_recorded_and_changes_no_answer() {
    let text = rule("try", "deny", "command = ['git', 'make']; mode = 'observe'")
        + &rule("loose", "allow", "path = '~/notes'; mode = 'observe'")
        + &rule("list", "allow", "tool = 'refund'; when = { n = { lt = 5 } }; effect = 'r:{id}'; mode = 'observe'")
        + &rule("push", "ask", "command = 'git push'");
    let (rules, _files) = open(&text);
    expect(&rules, &[("make", "allow try"), ("git push", "ask push"), ("rm -r ~/notes", "ask files.outside-project")]);
    assert_eq!(shell(&rules, "make").set_aside.map(|ruling| ruling.as_str()), Some("deny"));
    assert_eq!(shell(&rules, "git push").findings.iter().filter(|finding| finding.is_lifted).count(), 1);
    let refund = tool(&rules, "refund", json!({"n": 9}));
    assert_eq!((outcome(&refund), refund.set_aside.is_some(), refund.effect), ("allow list".to_owned(), true, None));

    let text = rule("a", "deny", "command = 'a'") + &rule("b", "deny", "command = 'b'; mode = 'enforce'");
    expect(&open(&format!("mode = 'observe'\n{text}")).0, &[("a", "allow a"), ("b", "deny b")]);
}

#[test]
fn a_project_limits_a_rule_from_wherever_in_it_the_agent_starts() {
    for project in ["~/work/shop", "/home/dev/work/shop/", "shop", "work/sh*"] {
        let text = rule("no", "deny", &format!("command = 'make'; project = '{project}'"))
            + &rule("yes", "allow", &format!("command = 'git clean'; project = '{project}'"));
        let (rules, _files) = open(&text);
        let from = |context: &CallContext, command| outcome(&decide(&rules, &shell_payload(command), context));
        for start in ["/home/dev/work/shop", "/home/dev/work/shop/api/src"] {
            let context = context_at(start, "/home/dev");
            assert_eq!(["make", "git clean -f"].map(|command| from(&context, command)), ["deny no", "allow yes"]);
            assert_eq!(from(&context, "cd ~/work/blog && git clean -f"), "ask git.clean", "{project}");
            assert_eq!(from(&context, "git -C ~/work/blog clean -f"), "ask git.clean", "{project}");
        }
        let other = context_at("/home/dev/work/blog", "/home/dev");
        let commands = ["make", "git clean -f", "cd ../shop && make", "cd ../shop && git clean -f", "make src/shop/a"];
        assert_eq!(
            commands.map(|command| from(&other, command)),
            ["allow", "ask git.clean", "deny no", "ask git.clean", "allow"]
        );
    }
}

#[test]
fn a_relative_path_starts_at_the_rules_project() {
    for project in ["~/shop", "shop"] {
        let (rules, _files) = open(&rule("pii", "deny", &format!(r"path = 'data\pii'; project = '{project}'")));
        for (start, command, expected) in [
            ("/home/dev/shop/api", "cat ../data/pii/a", "deny pii"),
            ("/home/dev/blog", "cat ../shop/data/pii/a", "deny pii"),
            ("/home/dev/blog", "cat data/pii/a ../shop/README.md", "allow"),
        ] {
            assert_eq!(
                outcome(&decide(&rules, &shell_payload(command), &context_at(start, "/home/dev"))),
                expected,
                "{command}"
            );
        }
    }
    let (rules, _files) = open(&rule("no", "deny", "command = 'make'; project = ['~/shop', 'dev']"));
    expect(&rules, &[("make -C ../shop", "deny no"), ("make", "allow")]);
}

#[test]
fn the_company_example_passes_its_cases_with_no_warning_and_fits_the_schemas() {
    let [config, cases, rules] =
        ["guardian.toml", "cases.jsonl", "rules.toml"].map(|name| repo(&format!("examples/company/{name}")));
    let tested = Sandbox::new().acs(&["policy", "test", "--config", config.to_str().unwrap(), cases.to_str().unwrap()]);
    assert_eq!(tested.exits(0).says("0 failed").stderr, "");
    for (file, schema) in [(config, "config"), (rules, "rules")] {
        let read = |path| std::fs::read_to_string(path).unwrap();
        let schema: Value = Sandbox::new().acs(&["policy", "schema", schema]).exits(0).json();
        assert!(jsonschema::is_valid(&schema, &acs_config::file::parse_toml(&read(file)).unwrap()));
        assert!(!jsonschema::is_valid(&schema, &json!({"disable": ["git.claen"]})));
    }
}
