//! Approvals bind to the exact action, serve once and expire.

use acs_tests::{bin, eventually, run};
use serde_json::{Value, json};

use crate::rig::{Rig, refund};

on_both_stores! {
    fn a_grant_lets_exactly_its_action_through_once(rig) {
        let (served, client) = rig.start(&[]);
        let asked = client.call("Bash", json!({"command": "deploy a", "description": "one"})).is("ask");
        assert_eq!(client.shell("deploy a").is("ask").approval(), asked.approval());
        rig.approve(&asked);

        assert_ne!(client.shell("deploy b").is("ask").approval(), asked.approval());
        let mut elsewhere = client.call_envelope("Bash", json!({"command": "deploy a"}));
        elsewhere["params"]["metadata"]["x_context"]["cwd"] = "/home/dev/project/sub".into();
        client.send(elsewhere).is("ask");

        let retry = rig.client(&served).call("Bash", json!({"command": "deploy a", "description": "two"})).is("allow");
        assert!(rig.receipt(&retry)["approver"].as_str().unwrap().starts_with("local:"));
        assert_ne!(client.shell("deploy a").is("ask").approval(), asked.approval());
        rig.acs(&["approve", &asked.approval(), "--yes"]).exits(2).says("used up");
        rig.acs(&["verify"]).exits(0);
    }

    fn a_denial_holds_until_it_is_taken_back(rig) {
        let (_served, client) = rig.start(&[]);
        let id = client.shell("deploy").approval();
        rig.acs(&["deny", &id]).exits(0);
        client.shell("deploy").is_denied("approval_denied");
        client.shell("deploy other").is("ask");
        rig.acs(&["approve", &id, "--yes"]).exits(0);
        client.shell("deploy").is("allow");
        client.shell("deploy").is("ask");
    }

    fn a_waiver_covers_one_target_in_one_project_until_it_is_taken_back(rig) {
        let (_served, client) = rig.start(&[]);
        let id = client.shell("deploy a").approval();
        rig.acs(&["approve", &id, "--for", "8h", "--yes"]).exits(0);
        for command in ["deploy a", "deploy a", "make && deploy a --yes"] {
            assert_eq!(rig.receipt(&client.shell(command).is("allow"))["approval"], id);
        }
        client.shell("deploy b").is("ask");
        client.shell("deploy a && git reset --hard").is("ask");
        let mut elsewhere = client.call_envelope("Bash", json!({"command": "deploy a"}));
        elsewhere["params"]["metadata"]["x_context"]["roots"] = json!(["/home/dev/other"]);
        client.send(elsewhere).is("ask");
        rig.acs(&["approvals"]).says("waived");
        rig.acs(&["deny", &id]).exits(0);
        client.shell("make && deploy a").is("ask");
    }

    fn of_racing_retries_one_spends_the_grant(rig) {
        let (served, client) = rig.start(&[]);
        rig.approve(&client.shell("deploy"));
        let clients: Vec<_> = (0..8).map(|_| rig.client(&served)).collect();
        let racers: Vec<_> = clients.into_iter().map(|client| std::thread::spawn(move || client.shell("deploy"))).collect();
        let replies = racers.into_iter().map(|racer| racer.join().unwrap());
        assert_eq!(replies.filter(|reply| reply.result()["decision"] == "allow").count(), 1);
    }
}

#[test]
fn a_grant_is_the_principals_own() {
    let rig = Rig::sqlite();
    let (other_key, other_file) = rig.sandbox.key("other");
    let (served, client) = rig.start(&["--key", &format!("other={}", other_file.display())]);
    rig.approve(&refund(&client, "p", 2000).is_denied("approval_required"));
    refund(&acs_tests::Client::open(&served.url, other_key), "p", 2000).is_denied("approval_required");
    refund(&client, "p", 5000).is_denied("approval_required");
    refund(&client, "p", 2000).is("allow");
}

#[test]
fn silence_is_a_no_and_a_grant_expires() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&["--approval-ttl", "3s"]);
    let granted = client.shell("deploy a");
    rig.approve(&granted);
    let ignored = client.shell("deploy b");
    eventually("both expire", || rig.acs(&["approvals", "--json"]).stdout.is_empty().then_some(()));
    rig.acs(&["approve", &ignored.approval(), "--yes"]).exits(2).says("expired");
    assert_ne!(client.shell("deploy a").is("ask").approval(), granted.approval());
}

#[test]
fn approve_shows_the_action_escaped_and_takes_only_a_yes() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let command = "deploy 'a\u{1b}[2K\r\u{202e}\u{9b}b'";
    let id = client.shell(command).approval();
    let answer = |text| run(rig.sandbox.command(bin("acs")).args(["approve", &id]), text);
    for refusal in ["", "\n", "no\n"] {
        let shown = answer(refusal).exits(1).says(r"deploy 'a\u001b[2K\r\u{202e}\u{9b}b'").says("/home/dev/project");
        assert!(!shown.stdout.contains(['\u{1b}', '\r', '\u{202e}', '\u{9b}']));
    }
    client.shell(command).is("ask");
    answer("Y\n").exits(0);
    client.shell(command).is("allow");
}

#[test]
fn a_result_after_an_ask_is_recorded_with_no_approver() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    let refused = client.shell("deploy");
    assert_eq!(rig.receipt(&client.finish(&refused, "blocked"))["outcome"], Value::Null);
    let asked = client.shell("deploy");
    assert_eq!(asked.approval(), refused.approval());
    let receipt = rig.receipt(&client.finish(&asked, "failure"));
    assert_eq!((&receipt["outcome"], &receipt["approver"]), (&json!("ran_after_ask"), &Value::Null));
    assert_ne!(client.shell("deploy").is("ask").approval(), asked.approval());
}

#[test]
fn a_pause_means_nothing_to_a_shared_guardian() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    rig.acs(&["pause", "15m"]).exits(0);
    client.shell("deploy").is("ask");
}
