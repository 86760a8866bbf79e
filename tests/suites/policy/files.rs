//! Where rules come from: IT's file, the user's, a project's and Rego; edits; the last good policy.

use acs_policy::cases::shell_payload;
use acs_policy::{Policy, Rules, Sources};
use acs_tests::Sandbox;

use crate::rules::rule;
use crate::{context_at, decide, expect, outcome, shell};

fn sources(sandbox: &Sandbox) -> Sources {
    let at = |name| Some(sandbox.root().join(name));
    Sources {
        rules: at("user.toml"),
        rego_dir: at("policy"),
        managed: at("managed.toml"),
        project_rules: true,
        last_good: at("last-good.json"),
        saves_last_good: true,
        ..Sources::default()
    }
}

fn write(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(sandbox.root().join(name), text);
}

#[test]
fn under_its_rules_a_user_can_only_tighten() {
    let sandbox = Sandbox::new();
    write(&sandbox, "managed.toml", &format!("disable = ['git.clean']\n{}", rule("it", "ask", "command = 'deploy'")));
    let loosening = rule("mine", "allow", "command = ['deploy', 'git']") + &rule("rm", "ask", "command = 'rm'");
    write(&sandbox, "user.toml", &format!("mode = 'observe'\ndisable = ['data.drop']\n{loosening}"));
    expect(
        &Rules::open(sources(&sandbox)).unwrap(),
        &[
            ("deploy", "ask it"),
            ("git push -f", "ask git.force-push"),
            ("dropdb a", "ask data.drop"),
            ("rm -rf /", "deny files.system"),
            ("rm a", "ask rm"),
            ("git clean -f", "allow mine"),
        ],
    );
}

#[test]
fn a_project_can_only_tighten_and_a_broken_one_asks() {
    let sandbox = Sandbox::new();
    let rules = Rules::open(sources(&sandbox)).unwrap();
    let context = context_at(sandbox.root().join("app").to_str().unwrap(), "/home/dev");
    let check = |command| outcome(&decide(&rules, &shell_payload(command), &context));
    let text = rule("loose", "allow", "command = 'git'") + &rule("tight", "deny", "command = 'make'");
    write(&sandbox, "app/.acs/rules.toml", &format!("mode = 'observe'\ndisable = ['git.clean']\n{text}"));
    assert_eq!([check("git clean -f"), check("make")], ["ask git.clean", "deny tight"]);
    write(&sandbox, "app/.acs/rules.toml", "[[rule");
    assert_eq!(
        [check("ls"), check("make"), check("rm -rf /")],
        ["ask broken-rules", "deny tight", "deny files.system"]
    );
    expect(&rules, &[("ls", "allow")]);
    let restarted = Rules::open(sources(&sandbox)).unwrap();
    assert_eq!(outcome(&decide(&restarted, &shell_payload("make"), &context)), "deny tight");
}

#[test]
fn edits_apply_at_once_and_a_broken_file_leaves_the_last_good_one() {
    let sandbox = Sandbox::new();
    let rules = Rules::open(sources(&sandbox)).unwrap();
    let bare = rules.hash();
    write(&sandbox, "user.toml", &rule("a", "deny", "command = 'make'"));
    expect(&rules, &[("make", "deny a")]);
    let good = rules.hash();
    assert!(good != bare && rules.problem().is_none());

    write(&sandbox, "user.toml", "\n[[rule");
    for rules in [&rules, &Rules::open(sources(&sandbox)).unwrap()] {
        expect(rules, &[("make", "deny a"), ("ls", "ask broken-rules")]);
        assert!(rules.problem().unwrap().contains("user.toml, line 2") && rules.hash() == good);
    }
    assert!(Rules::open(Sources { saves_last_good: false, ..sources(&sandbox) }).is_err());

    // A user's broken file must not hold back IT's new rules.
    write(&sandbox, "managed.toml", &rule("it", "deny", "command = 'ls'"));
    expect(&rules, &[("ls", "deny it"), ("make", "deny a")]);
    write(&sandbox, "user.toml", "# None.");
    expect(&rules, &[("make", "allow")]);
    assert_eq!(rules.problem(), None);
}

#[test]
fn a_typo_makes_calls_ask_even_in_a_first_file_or_in_observe_mode() {
    for before in [None, Some("mode = 'observe'")] {
        let sandbox = Sandbox::new();
        before.inspect(|text| write(&sandbox, "user.toml", text));
        let rules = Rules::open(sources(&sandbox)).unwrap();
        write(&sandbox, "user.toml", "\nmode = 'enfroce'");
        for rules in [&rules, &Rules::open(sources(&sandbox)).unwrap()] {
            let verdict = shell(rules, "ls");
            assert_eq!(outcome(&verdict), "ask broken-rules");
            assert!(verdict.reason.contains("user.toml, line 2") && !rules.observes(), "{verdict:?}");
        }
    }
}

#[test]
fn its_observe_mode_leaves_a_users_own_deny() {
    let sandbox = Sandbox::new();
    write(&sandbox, "managed.toml", &format!("mode = 'observe'\n{}", rule("it", "deny", "command = 'deploy'")));
    write(&sandbox, "user.toml", &rule("mine", "deny", "command = 'make'"));
    let rules = Rules::open(sources(&sandbox)).unwrap();
    expect(&rules, &[("deploy", "allow it"), ("git clean -f", "allow git.clean"), ("make", "deny mine")]);
}

#[test]
fn nothing_stands_in_for_its_rules_if_they_never_loaded() {
    let sandbox = Sandbox::new();
    write(&sandbox, "managed.toml", "[[rule");
    assert!(Rules::open(sources(&sandbox)).is_err());
}

#[test]
fn rego_sees_the_facts_and_reloads() {
    let sandbox = Sandbox::new();
    let rules = Rules::open(sources(&sandbox)).unwrap();
    let module = "package acs\nask contains {\"id\": \"lock\", \"reason\": \"No.\"} if {\n some command in input.commands\n \
        some file in command.files\n file.access == \"delete\"\n endswith(file.path, \".lock\")\n}\n";
    write(&sandbox, "policy/a.rego", module);
    expect(&rules, &[("sudo rm a.lock", "ask lock"), ("cat a.lock", "allow")]);
    write(&sandbox, "policy/b.rego", "package other\ndeny if input.commands[_].argv[0] == \"make\"\n");
    expect(&rules, &[("make", "deny other.deny")]);
    write(&sandbox, "policy/b.rego", "package other\ndeny if {{");
    for rules in [&rules, &Rules::open(sources(&sandbox)).unwrap()] {
        expect(rules, &[("make", "deny other.deny")]);
        assert!(rules.problem().unwrap().contains("b.rego"));
    }
}

#[test]
fn with_gate_only_just_the_gate_is_guarded() {
    let rules = Rules::open(Sources { gate_only: true, ..Sources::default() }).unwrap();
    expect(&rules, &[("git push -f", "allow"), ("acs uninstall", "deny gate.command")]);
}
