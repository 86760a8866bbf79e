//! The rules on a machine hold while its hooks use a remote Guardian: ours, or another maker's.

use acs_config::local;
use acs_tests::{Ran, Sandbox, Served, bin, run};
use serde_json::json;

use crate::bench::{Bench, CLAUDE, DeadPort, assert_denied, captured, denial, with};
use crate::mock::{Act, CALL, RESULT};

const RULES: &str = "
[[rule]]
id = 'no-terraform'
command = 'terraform'
decision = 'deny'
[[rule]]
id = 'look'
command = 'migrate'
decision = 'ask'
[[rule]]
id = 'two-people'
command = 'deploy'
decision = 'approve'
[[rule]]
id = 'trial'
command = 'make'
decision = 'deny'
mode = 'observe'
[[rule]]
id = 'loose'
command = 'git clean'
decision = 'allow'
";

/// The reply to a shell call. Codex cannot prompt, so there an ask needs `acs approve`.
fn call(sandbox: &Sandbox, host: &str, command: &str) -> Ran {
    let id = uuid::Uuid::new_v4().to_string();
    let members = json!({"cwd": sandbox.project, "tool_input": {"command": command}, "tool_use_id": id});
    let name = if host == CLAUDE { "PreToolUse.Bash" } else { "pre-tool-use-shell" };
    sandbox.hook(host, with(captured(host, name), members).to_string()).exits(0)
}

fn decision(sandbox: &Sandbox, command: &str) -> String {
    let ran = call(sandbox, CLAUDE, command);
    let said = (!ran.stdout.is_empty()).then(|| ran.json()["hookSpecificOutput"]["permissionDecision"].clone());
    said.as_ref().and_then(|said| said.as_str()).unwrap_or("pass").to_owned()
}

/// The one approval that a stop names.
fn approval(host: &str, ran: &Ran) -> String {
    let reason = denial(host, ran).unwrap();
    let mut ids: Vec<&str> =
        reason.split([' ', '`', ';', '.', '(', ')']).filter(|word| word.starts_with("apr_")).collect();
    ids.dedup();
    assert_eq!(ids.len(), 1, "{reason}");
    ids[0].to_owned()
}

/// A laptop, and a company's Guardian that has a home of its own.
fn company(arguments: &[&str]) -> (Sandbox, Sandbox, Served) {
    let [laptop, server] = [Sandbox::new(), Sandbox::new()];
    let served = server.serve(arguments);
    let key = server.key("test").1;
    laptop
        .config(&format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = {key:?}\ntimeout_ms = 25000", served.url));
    (laptop, server, served)
}

#[test]
fn with_our_guardian_they_tighten_are_in_its_record_and_need_one_approval() {
    let (laptop, server, _served) = company(&[]);
    laptop.write(".config/acs/rules.toml", "# No rules yet.\n");
    assert_eq!((decision(&laptop, "terraform plan"), local::instances(&laptop.layout()).len()), ("pass".into(), 0));

    laptop.write(".config/acs/rules.toml", RULES);
    laptop.write("project/.acs/rules.toml", "[[rule]]\nid = 'pii'\npath = 'data/pii'\ndecision = 'deny'");
    laptop.write(".config/acs/policy/a.rego", "package a\nask contains \"No.\" if input.raw_command == \"rego\"");
    let commands =
        ["ls", "terraform plan", "migrate", "deploy", "make", "git clean -f", "rego", "grep -r a .", "cat data/pii/a"];
    let expected = ["pass", "deny", "ask", "deny", "pass", "ask", "ask", "pass", "deny"];
    assert_eq!(commands.map(|command| decision(&laptop, command)), expected);
    server.acs(&["log", "--json"]).says("no-terraform").says("trial");

    // The first finding is the laptop's, and the second the company's.
    let both = "deploy && git push -f origin main";
    let id = approval("codex", &call(&laptop, "codex", both));
    server.acs(&["approve", "--yes", &id]).exits(0).says("two-people").says("git.force-push");
    assert_eq!(call(&laptop, "codex", both).stdout, "");
    assert!(denial("codex", &call(&laptop, "codex", both)).is_some());
    laptop.acs(&["doctor"]).says("the rules on this machine load");
}

#[test]
fn they_see_the_principal_and_the_environment_of_the_remote_guardian() {
    let (laptop, _server, served) = company(&["--environment", "staging"]);
    let rule = |id: &str, key: &str| format!("[[rule]]\nid = '{id}'\ncommand = '{id}'\ndecision = 'deny'\n{key}\n");
    let keys = ["principal = 'test'", "principal = 'ann'", "environment = 'staging'", "environment = 'production'"];
    let ids = ["a", "b", "c", "d"];
    laptop.write(".config/acs/rules.toml", ids.iter().zip(keys).map(|(id, key)| rule(id, key)).collect::<String>());
    assert_eq!(ids.map(|command| decision(&laptop, command)), ["deny", "pass", "deny", "pass"]);
    assert_eq!(ids.map(|command| laptop.acs(&["check", command]).code), [1, 0, 1, 0].map(Some));
    assert!(!laptop.acs(&["doctor"]).says(r#""d" has no effect"#).stdout.contains(r#""c" has no effect"#));

    // A session that never reaches the Guardian goes by what it said last.
    drop(served);
    laptop.config(&format!("{}\non_failure = 'proceed'", laptop.read(".config/acs/config.toml")));
    let stops = ids.map(|command| denial("codex", &call(&laptop, "codex", command)).is_some());
    assert_eq!(stops, [true, false, true, false]);
}

#[test]
fn with_another_makers_guardian_the_stricter_answer_holds_and_one_approval_is_enough() {
    let Bench { sandbox, guardian } = &Bench::new("");
    sandbox.write(".config/acs/rules.toml", RULES);
    // The built-in rules are the remote Guardian's business.
    let commands = ["ls", "terraform plan", "migrate", "make", "git push -f"];
    assert_eq!(commands.map(|command| decision(sandbox, command)), ["pass", "deny", "ask", "pass", "pass"]);
    assert_eq!(
        guardian.take().iter().find(|seen| seen.method() == RESULT).unwrap().payload()["exit_status"],
        "blocked"
    );

    guardian.on(CALL, |seen| Act::Signed(seen.result(json!({"decision": "ask", "reasoning": "REMOTE"}))));
    call(sandbox, CLAUDE, "migrate").says("REMOTE").says("look").says("\"ask\"");
    let id = approval("codex", &call(sandbox, "codex", "deploy"));
    sandbox.acs(&["approve", "--yes", &id]).exits(0);
    assert_eq!(call(sandbox, "codex", "deploy").stdout, "");
    assert!(denial("codex", &call(sandbox, "codex", "deploy")).is_some());

    guardian.on(CALL, |seen| seen.deny("no"));
    assert_denied(&call(sandbox, CLAUDE, "migrate"), "REASON");
}

#[test]
fn they_hold_while_the_remote_guardian_is_away_and_calls_proceed() {
    let bench = Bench::new("");
    let dead = DeadPort::new();
    bench.configure(&[dead.url()], "on_failure = 'proceed'");
    bench.sandbox.write(".config/acs/rules.toml", RULES);
    assert_eq!(
        ["ls", "terraform plan", "migrate"].map(|command| decision(&bench.sandbox, command)),
        ["pass", "deny", "ask"]
    );
}

#[test]
fn they_do_not_lapse_in_silence_when_they_are_broken_or_cannot_be_asked() {
    let bench = Bench::new("");
    let sandbox = &bench.sandbox;
    sandbox.write(".config/acs/rules.toml", "[[rule]]\nid = 'a'\ndecision = 'deny'\ntool = 'mcp__chat'");
    call(sandbox, CLAUDE, "ls").says("\"ask\"").says("line 1");
    sandbox.acs(&["doctor"]).exits(1).says("names only a server");

    // An adapter with no `acs` beside it.
    let alone = sandbox.root().join("acs-claude-code");
    std::fs::copy(bin("acs-claude-code"), &alone).unwrap();
    let hook = |settings: &str| {
        let config = bench.configure(&[bench.guardian.url()], settings);
        run(sandbox.command(&alone).arg("--config").arg(config), captured(CLAUDE, "PreToolUse.Bash").to_string())
    };
    assert_denied(&hook(""), "need the local Guardian");
    hook("on_failure = 'proceed'").says("the rules on this machine are not in force");
    assert_eq!(bench.guardian.take_last().metadata()["x_ungated"][0]["cause"], "local_rules_unavailable");
}
