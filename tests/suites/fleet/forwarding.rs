//! Calls that only the company's Guardian can let through.

use std::thread;

use acs_tests::Client;

use crate::relay::{Mode, Relay};
use crate::rig::{Company, Laptop, approval};

on_both_stores! {
    fn an_approve_rule_takes_another_person_at_the_company(company) {
        company.token("ann", "approver");
        company.token("bo", "approver");
        let laptop = company.laptop("ann");
        let reply = laptop.shell("reboot-prod");
        let id = approval(&reply);
        laptop.acs(&["approve", id, "--yes"]).exits(2).says("send that id to one of its approvers");
        laptop.acs(&["allow", "last", "--yes"]).exits(2).says("approvers");
        laptop.acs(&["wait", id, "--timeout", "1s"]).exits(1).says("no answer yet");
        company.remotely("ann", &["approve", id, "--yes"]).exits(2).says("your own request");

        thread::scope(|scope| {
            let waiting = scope.spawn(|| laptop.acs(&["wait", id]));
            company.remotely("bo", &["approve", id, "--yes"]).exits(0).says("reboot-prod");
            waiting.join().unwrap().exits(0).says("granted");
        });
        assert_eq!(company.laptop("cy").verdict("reboot-prod"), "deny");
        assert_eq!(laptop.verdict("reboot-prod"), "pass");
        let again = laptop.shell("reboot-prod");
        company.remotely("bo", &["deny", approval(&again)]).exits(0);
        laptop.acs(&["wait", approval(&again)]).exits(1).says("denied");
        laptop.acs(&["wait", "apr_000000000000"]).exits(2).says("no approval");
    }

    fn an_effect_happens_once_in_the_whole_fleet(company) {
        let [ann, bo] = ["ann", "bo"].map(|owner| company.laptop(owner));
        assert_eq!(ann.refund("PreToolUse", "1", "p"), "");
        assert!(bo.refund("PreToolUse", "1", "p").contains("deny"));
        ann.refund("PostToolUse", "1", "p");
        company.acs(&["effects"]).says("committed  refund:p");
        assert!(ann.refund("PreToolUse", "2", "p").contains("deny"));
        [&ann, &bo].into_iter().for_each(Laptop::sync);
        company.acs(&["verify"]).exits(0);
    }
}

#[test]
fn offline_they_are_denied_and_a_result_arrives_later() {
    let company = Company::sqlite();
    let relay = Relay::to(company.url());
    let laptop = Laptop::new();
    laptop.enroll(&[&relay.url], &company.invite(&["--owner", "ann"])).exits(0);
    assert_eq!(laptop.refund("PreToolUse", "1", "p"), "");
    relay.set(Mode::Cut);
    assert_eq!(laptop.refund("PostToolUse", "1", "p"), "");
    for reply in [laptop.shell("reboot-prod"), laptop.refund("PreToolUse", "2", "q")] {
        assert!(reply.contains("deny") && reply.contains("Only the company's Guardian"), "{reply}");
    }
    company.acs(&["effects"]).says("executing");
    relay.set(Mode::Open);
    laptop.sync();
    company.acs(&["effects"]).says("committed  refund:p");
}

#[test]
fn a_grant_is_for_the_script_as_it_was_read() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    laptop.sandbox.write("project/go.sh", "reboot-prod one\n");
    company.acs(&["approve", approval(&laptop.shell("sh go.sh")), "--yes"]).exits(0);
    laptop.sandbox.write("project/go.sh", "reboot-prod one\necho more\n");
    assert_eq!(laptop.verdict("sh go.sh"), "deny");
}

#[test]
fn under_a_teams_guardian_a_developer_is_told_whom_to_ask_and_can_wait() {
    let company = Company::sqlite();
    let (key, file) = company.sandbox.key("test");
    let laptop = Laptop::new();
    laptop.sandbox.config(&format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = {file:?}", company.url()));
    let id = Client::open(company.url(), key).shell("reboot-prod").approval();
    laptop.acs(&["approve", &id]).exits(2).says("send that id to one of its approvers");
    company.acs(&["approve", &id, "--yes"]).exits(0);
    laptop.acs(&["wait", &id]).exits(0);
}

#[test]
fn a_call_that_a_manifest_at_home_rewrites_is_not_forwarded() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/agt/manifest.yaml");
    laptop.sandbox.config(&format!("[guardian]\nmanifest = '{manifest}'"));
    let reply = laptop.shell(&format!("reboot-prod tok_{}", "a".repeat(20)));
    assert!(reply.contains("rewrites this call"), "{reply}");
    assert!(company.acs(&["approvals", "--json"]).json_lines().is_empty());
}

#[test]
fn a_projects_effect_takes_no_key_of_the_companys_and_a_revocation_ends_its_question() {
    let company = Company::sqlite();
    let [ann, bo] = ["ann", "bo"].map(|owner| company.laptop(owner));
    let rule = "[[rule]]\nid = 'mine'\ncommand = 'reboot-prod'\ndecision = 'ask'\neffect = 'refund:p'";
    ann.sandbox.write("project/.acs/rules.toml", rule);
    company.acs(&["approve", approval(&ann.shell("reboot-prod")), "--yes"]).exits(0);
    assert_eq!(ann.verdict("reboot-prod"), "pass");
    assert_eq!(bo.refund("PreToolUse", "1", "p"), "");
    company.acs(&["effects"]).says(&format!("{}/refund:p", ann.id()));

    let reply = bo.shell("reboot-prod");
    company.acs(&["approvals"]).says(approval(&reply));
    company.acs(&["devices", "revoke", &bo.id()]).exits(0);
    assert!(!company.acs(&["approvals"]).stdout.contains(approval(&reply)));
}
