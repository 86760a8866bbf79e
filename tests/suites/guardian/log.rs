//! `acs log` tells what each call was and what became of it.

use std::time::Duration;

use acs_tests::{Client, Sandbox, bin, run};
use serde_json::json;

use crate::rig::{Rig, hook, line_with};

fn call_in(client: &Client, project: &str, command: &str) {
    let mut envelope = client.call_envelope("Bash", json!({"command": command}));
    envelope["params"]["metadata"]["x_context"] = json!({"cwd": project, "roots": [project], "home": "/home/dev"});
    client.send(envelope);
}

on_both_stores! {
    fn each_call_has_one_line_with_what_became_of_it(rig) {
        let (_served, client) = rig.start(&[]);
        client.finish(&client.shell("make one"), "success");
        client.finish(&client.shell("make two"), "failure");
        client.finish(&client.shell("deploy three"), "success");
        client.finish(&client.shell("deploy four"), "blocked");
        rig.approve(&client.shell("deploy five"));
        rig.acs(&["deny", &client.shell("deploy six").approval()]);
        client.shell("deploy seven");
        client.shell("rm -rf /");

        let log = rig.acs(&["log"]).exits(0).stdout;
        let lines: Vec<&str> = log.lines().filter(|line| line.contains("  tester  project  ")).collect();
        let outcomes: Vec<&str> = lines.iter().map(|line| line.split_whitespace().nth(4).unwrap()).collect();
        assert_eq!(outcomes, ["ran", "failed", "ran", "declined", "approved", "refused", "waiting", "stopped"], "{log}");
        assert_eq!(log.matches("Bash").count(), 8, "{log}");
        assert!(lines[4].contains("by local:"), "{log}");
    }

    fn project_and_grep_choose_calls_however_many_lie_between(rig) {
        let (_served, client) = rig.start(&[]);
        call_in(&client, "/srv/app", "echo 100%_Done");
        call_in(&client, "/srv/app-two", "echo second");
        (0..220).for_each(|number| drop(client.shell(&format!("echo filler {number}"))));
        let found = |filter: &[&str]| rig.acs(&[&["log"], filter].concat()).exits(0).stdout.matches("Bash").count();
        assert_eq!([found(&["--project", "/srv/app/"]), found(&["--project", "app"]), found(&["--project", "/srv"])], [1, 1, 2]);
        assert_eq!([found(&["--grep", "0%_done"]), found(&["--grep", "%"]), found(&["--grep", "summary"])], [1, 1, 0]);
        assert_eq!(found(&["--grep", "filler", "--since", "yesterday"]), 220);
        assert_eq!(rig.acs(&["log", "--json", "--grep", "second"]).json()["project"], "/srv/app-two");

        assert!(rig.acs(&["log"]).says("Earlier entries are left out").stdout.contains("filler 219"));
        assert_eq!(rig.acs(&["log", "-n", "222"]).stderr, "");
    }

    fn what_observe_mode_would_have_stopped_is_not_called_allow(rig) {
        let rule = "[[rule]]\nid = 'no-make'\ncommand = 'make'\ndecision = 'deny'";
        rig.sandbox.write(".config/acs/rules.toml", format!("mode = 'observe'\n{rule}"));
        let (_served, client) = rig.start(&[]);
        client.shell("ls").is("allow");
        client.shell("make; git stash drop").is("allow");
        rig.acs(&["report", "--since", "1h"]).exits(0).says("1 call(s) would have been stopped").says("make; git");
        client.shell("make; rm -rf ~").is("deny");

        let summary = rig.acs(&["log", "--summary"]).stdout;
        let rows: Vec<String> = summary.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        assert_eq!(rows, ["2 would deny no-make", "1 deny files.system", "1 would ask git.drop-stash"]);
        let count = |filter: &[&str]| rig.acs(&[&["log", "--json"], filter].concat()).json_lines().len();
        assert_eq!([count(&["--decision", "deny"]), count(&["--decision", "ask"]), count(&["--rule", "no-make"])], [2, 1, 2]);
        assert_eq!(count(&["--decision", "ask", "--rule", "no-make"]), 0);
        let log = rig.acs(&["log"]).says("[files.system, no-make would be deny]").stdout;
        assert!(!line_with(&log, "git stash drop").contains("allow"), "{log}");
        let totals = rig.acs(&["report", "--since", "1h", "--json"]).exits(1).json();
        assert_eq!([&totals["stops"], &totals["would_stop"]], [1, 2]);
    }
}

#[test]
fn one_observed_rule_shows_beside_the_rules_that_enforce() {
    let rig = Rig::sqlite();
    let rule = "[[rule]]\nid = 'no-make'\ncommand = 'make'\ndecision = 'deny'\nmode = 'observe'";
    rig.sandbox.write(".config/acs/rules.toml", rule);
    let (_served, client) = rig.start(&[]);
    rig.approve(&client.shell("make; git stash drop").is("ask"));
    client.shell("make; git stash drop").is("allow");

    let summary = rig.acs(&["log", "--summary", "--decision", "deny"]).stdout;
    assert_eq!(summary.split_whitespace().collect::<Vec<_>>(), ["2", "would", "deny", "no-make"]);
    rig.acs(&["log", "--decision", "deny"]).says("[git.drop-stash, no-make would be deny");
    assert_eq!(rig.acs(&["report", "--since", "1h", "--json"]).json()["would_stop"], 2);
}

#[test]
fn entries_are_grouped_by_session_in_local_time() {
    let rig = Rig::sqlite();
    let (served, first) = rig.start(&[]);
    let second = rig.client(&served);
    let earliest = first.shell("echo a1");
    second.shell("echo b1");
    first.shell("echo a2");
    let at = acs_core::Timestamp::parse(rig.receipt(&earliest)["at"].as_str().unwrap()).unwrap();
    let in_zone =
        |zone: &str, args: &[&str]| run(rig.sandbox.command(bin("acs")).env("TZ", zone).args(args), "").stdout;

    // A zone in which it is about noon, so that all three calls are on one day.
    let hours = 12 - at.millis() / 3_600_000 % 24;
    let zone = format!("LOC{}:00", -hours);
    let local =
        (at + Duration::from_secs((24 + hours).unsigned_abs() * 3600) - Duration::from_secs(24 * 3600)).to_string();
    let log = in_zone(&zone, &["log", "--since", "today"]);
    assert!(log.lines().next().unwrap().ends_with(&format!("{} (LOC)", &local[..10])), "{log}");
    assert!(line_with(&log, "echo a1").contains(&local[11..19]), "{log}");
    let order = [&first.session[..8], "a1", "echo a2", &second.session[..8], "echo b1"].map(|text| log.find(text));
    assert!(order[0].is_some() && order[0] < order[2] && order[2..].is_sorted(), "{log}");
    assert_eq!(in_zone(&zone, &["log", "--since", "yesterday", "--until", "today"]), "");
}

#[test]
fn a_receipt_keeps_the_programs_paths_and_hosts_of_a_long_call_and_no_secret() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let padding = "echo some more words\n".repeat(40);
    let middle =
        "git -C . push origin main; scp dump.sql ann@db.example:/in; tool --password ./x7Kq2mVw9z /etc/tool.conf";
    let receipt = rig.receipt(&client.shell(&format!("{padding}{middle}\n{padding}npm publish")));
    assert_eq!(receipt["programs"], json!(["echo", "git push", "scp", "tool", "npm publish"]));
    assert_eq!(receipt["hosts"], json!(["db.example"]));
    let paths = receipt["paths"].as_array().unwrap();
    assert!(
        paths.contains(&json!("/home/dev/project/dump.sql")) && paths.contains(&json!("/etc/tool.conf")),
        "{paths:?}"
    );
    assert!(!receipt.to_string().to_lowercase().contains("x7kq"), "{receipt}");
    assert!(receipt["summary"].as_str().unwrap().ends_with("npm publish"));
    rig.acs(&["log", "--grep", "git push"]).says("Also runs git push, scp, tool. Contacts db.example.");
    rig.acs(&["verify"]).exits(0);
}

#[test]
fn our_own_test_calls_are_only_in_the_json() {
    let sandbox = Sandbox::new();
    sandbox.acs(&["install", "claude-code"]).exits(0);
    for view in [&["log", "--all"][..], &["log", "--summary"], &["log", "--format", "ocsf"], &["receipts"]] {
        assert_eq!(sandbox.acs(view).exits(0).stdout, "", "{view:?}");
    }
    sandbox.acs(&["log", "--json"]).says("rm -rf ~ # a test of the gate");

    // An agent that borrows such a session's id gains nothing.
    let session = "00000000-7e57-4000-8000-000000000001";
    let call = crate::rig::event(&sandbox, "PreToolUse", session, "c", "Bash", json!({"command": "make secretly"}));
    sandbox.hook("claude-code", call).exits(0);
    sandbox.acs(&["log"]).says("make secretly");
}

#[test]
fn json_escapes_what_could_control_a_terminal() {
    let sandbox = Sandbox::new();
    let command = "dropdb 'a\u{9b}2K\u{202e}\u{7f}b'";
    hook(&sandbox, command);
    for listing in [&["log"][..], &["receipts"], &["approvals"], &["status"], &["check", command]] {
        let printed = sandbox.acs(&[listing, &["--json"]].concat()).says(r"a\u009b2K\u202e\u007fb");
        assert!(!printed.stdout.contains(['\u{9b}', '\u{202e}', '\u{7f}']), "{listing:?}");
    }
    assert_eq!(sandbox.acs(&["approvals", "--json"]).json()["summary"], command);
}

#[test]
fn a_report_says_what_it_leaves_out() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    (0..23).for_each(|number| drop(client.shell(&format!("deploy {number}"))));
    rig.acs(&["report", "--since", "yesterday"]).exits(1).says("23 stopped").says("3 more are left out");
}

#[test]
fn every_rule_of_a_call_is_found_and_no_secret_that_a_variable_spreads() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    client.shell(
        "export TOKEN=k9Zq27xLw4Rt91; dropdb shop; git push -f https://$TOKEN@$TOKEN.example.com/r > /tmp/$TOKEN",
    );
    rig.acs(&["log", "--rule", "git.force-push"]).says("[data.drop, git.force-push");
    rig.acs(&["log", "--summary"]).says("data.drop").says("git.force-push");
    for listing in ["log", "approvals"] {
        let shown = rig.acs(&[listing, "--json"]).says("example.com").stdout.to_lowercase();
        assert!(!shown.contains("k9zq27xlw4rt91"), "{shown}");
    }
}
