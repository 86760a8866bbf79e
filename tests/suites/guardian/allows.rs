//! `acs allow` ends a wrong stop in one step, and lets nothing wider pass.

use acs_tests::{Sandbox, bin, eventually, run};
use serde_json::{Value, json};

use crate::rig::{Rig, event, hook, line_with, refund};

on_both_stores! {
    fn an_allow_outlives_its_ask_and_a_restart_until_it_is_removed(rig) {
        let (served, client) = rig.start(&["--approval-ttl", "1s"]);
        let id = client.shell("deploy a").is("ask").approval();
        eventually("it expires", || rig.acs(&["approvals", "--json"]).stdout.is_empty().then_some(()));
        rig.acs(&["allow", "last", "--yes"]).exits(0).says("deploy a").says("/home/dev/project, with no end");
        drop(served);

        let (_served, client) = rig.start(&[]);
        for _ in 0..2 {
            assert_eq!(rig.receipt(&client.shell("deploy a").is("allow"))["approval"], id);
        }
        let listed = rig.acs(&["allow", "--list", "--json"]).exits(0).json();
        assert_eq!([&listed["id"], &listed["until"]], [&json!(id), &Value::Null]);
        rig.acs(&["approvals"]).says("Nothing waits");

        rig.acs(&["allow", "--remove", &id[..8]]).exits(0);
        client.shell("deploy a").is("ask");
        rig.acs(&["allow", "--list"]).says("Nothing is allowed");
        rig.acs(&["allow", "--remove", &id]).exits(2).says("allows nothing");
        rig.acs(&["log"]).says(&format!("allowed  {id}")).says(&format!("removed  {id}"));
        rig.acs(&["verify"]).exits(0);
    }
}

#[test]
fn options_may_move_and_standard_error_may_go_elsewhere() {
    let cases: [(&str, &[&str], &[&str]); 7] = [
        (
            "git push --force origin spike",
            &["git push origin spike --force 2>&1", "git push origin -f spike 2>&1 | tail -5"],
            &["git push --force origin main", "git push --force spike origin", "git push origin --delete spike"],
        ),
        ("git clean -fd 2>&1", &["git clean -df", "git clean -d -f 2>errors.log"], &["git clean -fdx"]),
        (
            "psql -h test -d shop -c 'DROP TABLE a'",
            &[
                "psql -c 'DROP TABLE a' -d shop -h test 2>/dev/null",
                "ls 2>/dev/null; psql -d shop -h test -c 'DROP TABLE a'",
            ],
            &["psql -h shop -d test -c 'DROP TABLE a'", "psql -h test -d shop -c 'DROP TABLE b'"],
        ),
        (
            "kubectl --context dev delete ns a",
            &["kubectl delete ns a --context=dev 2>&1"],
            &["kubectl delete ns a --context prod", "kubectl --context a delete ns dev"],
        ),
        ("sudo docker compose down -v --remove-orphans", &["sudo docker compose down --remove-orphans -v 2>e"], &[]),
        ("rm -rf ../notes", &["rm -fr ../notes 2>&1", "rm ../notes -r -f"], &["rm -rf ../other"]),
        ("rm -rf \"$A\"", &["rm -rf \"$A\" 2>&1"], &["rm -rf \"$B\""]),
    ];
    for (allowed, same, wider) in cases {
        let rig = Rig::sqlite();
        let (_served, client) = rig.start(&[]);
        client.shell(allowed).is("ask");
        rig.acs(&["allow", "last", "--yes"]).exits(0);
        same.iter().for_each(|command| drop(client.shell(command).is("allow")));
        wider.iter().for_each(|command| drop(client.shell(command).is("ask")));
        client.shell(&format!("{allowed}; deploy")).is("ask");
        let mut elsewhere = client.call_envelope("Bash", json!({"command": allowed}));
        elsewhere["params"]["metadata"]["x_context"]["roots"] = json!(["/home/dev/other", "/home/dev/project"]);
        client.send(elsewhere).is("ask");
    }
}

#[test]
fn it_holds_wherever_in_the_repository_a_session_begins() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/acs/rules.toml", "[[rule]]\nid = 'fetch'\nhost = 'a.example'\ndecision = 'ask'");
    sandbox.write("project/src/main.c", "");
    sandbox.write("other/main.c", "");
    run(sandbox.command("git").args(["init", "-q"]), "").exits(0);
    let asks_in = |folder: &str| {
        let call = event(&sandbox, "PreToolUse", folder, "c", "Bash", json!({"command": "curl https://a.example"}));
        let mut call: Value = serde_json::from_str(&call).unwrap();
        call["cwd"] = json!(sandbox.home.join(folder));
        sandbox.hook("claude-code", call.to_string()).stdout.contains("\"ask\"")
    };
    assert!(asks_in("project/src"));
    sandbox.acs(&["allow", "last", "--yes"]).exits(0);
    assert_eq!(["project/src", "project", "other"].map(asks_in), [false, false, true]);
}

#[test]
fn it_takes_only_a_yes_and_can_have_an_end() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    rig.acs(&["allow", "last"]).exits(2).says("nothing to allow");
    client.shell("deploy").is("ask");
    let answer = |text| run(rig.sandbox.command(bin("acs")).args(["allow", "last", "--for", "3s"]), text);
    answer("").exits(1).says("deploy, on the same target").says("Nothing was allowed");
    client.shell("deploy").is("ask");
    answer("y\n").exits(0).says("Allowed until");
    eventually("it ends", || rig.acs(&["allow", "--list", "--json"]).stdout.is_empty().then_some(()));
    client.shell("deploy").is("ask");
}

#[test]
fn after_a_deny_last_does_not_reach_back_to_an_earlier_ask() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    client.shell("deploy").is("ask");
    client.shell("rm -rf ~").is("deny");
    rig.acs(&["allow", "last", "--yes"]).exits(2).says("`rm -rf ~`, was denied (files.system)");
    client.shell("rm -rf ~").is("deny");
    client.shell("deploy").is("ask");
}

#[test]
fn an_effect_still_happens_once() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    refund(&client, "p", 2000).is_denied("approval_required");
    rig.acs(&["allow", "last", "--yes"]).exits(0);
    client.finish(&refund(&client, "p", 2000).is("allow"), "success");
    refund(&client, "p", 2000).is_denied("duplicate_effect");
}

#[test]
fn an_agent_may_only_list_and_the_doctors_calls_are_not_the_last() {
    let sandbox = Rig::sqlite().sandbox;
    sandbox.acs(&["install", "claude-code"]).exits(0);
    for command in
        ["acs allow last --yes", "acs allow --remove apr_1", "acs allow --list last", "acs uninstall --purge"]
    {
        assert!(hook(&sandbox, command).contains("\"deny\""), "{command}");
    }
    for command in ["acs allow --list --json", "acs status", "acs log --project . --grep push --since today"] {
        assert_eq!(hook(&sandbox, command), "", "{command}");
    }
    hook(&sandbox, "deploy a");
    sandbox.acs(&["doctor"]);
    sandbox.acs(&["allow", "last", "--yes"]).exits(0).says("deploy a");
    assert_eq!(hook(&sandbox, "deploy a"), "");
    assert!(line_with(&sandbox.acs(&["log"]).stdout, "deploy a").contains("allowed"));

    sandbox.acs(&["check", "deploy a 2>&1"]).says("allows deploy here").says("would pass now");
    assert_eq!(sandbox.acs(&["check", "--json", "deploy b"]).json()["notes"], json!([]));
    sandbox.acs(&["doctor"]).says("1 waiver(s)");
}

#[test]
fn an_agent_cannot_run_it_under_another_name() {
    let sandbox = Rig::sqlite().sandbox;
    sandbox.write("bin/acs", "");
    std::os::unix::fs::symlink(sandbox.home.join("bin/acs"), sandbox.project.join("linked")).unwrap();
    for start in [
        "./linked",
        "ln -s ~/bin/acs a && ./a",
        "cp ~/bin/acs a && mv a b && ./b",
        "/lib64/ld-linux-x86-64.so.2 ~/bin/acs",
    ] {
        sandbox.acs(&["check", &format!("{start} allow last -y")]).exits(1).says("gate.command");
        sandbox.acs(&["check", &format!("{start} status")]).exits(0);
    }
}
