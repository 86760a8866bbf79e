//! Many keys, and operators who work through the API.

use acs_core::{Key, SecretEncoding};
use acs_tests::{Client, Ran, Served};

use crate::rig::{Rig, refund};

pub(crate) struct Team {
    pub(crate) rig: Rig,
    pub(crate) served: Served,
}

impl Team {
    pub(crate) fn start() -> Self {
        let rig = Rig::sqlite();
        rig.sandbox.write("project/keys.toml", "# Ask the platform team.\n");
        for (id, owner, kind) in
            [("ann-approver", "ann", "--approver"), ("bo-approver", "bo", "--approver"), ("ann-laptop", "ann", "--")]
        {
            rig.sandbox
                .acs(&["key", "new", id, "--owner", owner, "--keys-file", "keys.toml", "--out", id, kind])
                .exits(0);
        }
        Self { served: rig.serve(&["--keys-file", "keys.toml"]), rig }
    }

    pub(crate) fn key(&self, args: &[&str]) -> Ran {
        self.rig.sandbox.acs(&[&["key", "--keys-file", "keys.toml"], args].concat())
    }

    pub(crate) fn laptop(&self, id: &str, secret: &str) -> Client {
        Client::open(&self.served.url, Key::new(id, secret.as_bytes(), SecretEncoding::Text).unwrap())
    }

    pub(crate) fn ann(&self) -> Client {
        self.laptop("ann-laptop", &self.rig.sandbox.read("project/ann-laptop"))
    }

    pub(crate) fn remotely(&self, credential: &str, args: &[&str]) -> Ran {
        self.rig.sandbox.acs(&[args, &["--guardian", &self.served.url, "--token-file", credential]].concat())
    }
}

#[test]
fn keys_are_added_rotated_and_revoked_with_no_restart() {
    let team = Team::start();
    let old = team.ann();
    let new = team.laptop("ann-laptop-2", &team.key(&["new", "ann-laptop-2", "--owner", "ann"]).exits(0).stdout);
    old.shell("ls").is("allow");
    team.key(&["revoke", "ann-laptop"]).exits(0);
    old.shell("ls").fails(-32004);
    assert_eq!(team.rig.receipt(&new.shell("ls").is("allow"))["principal"], "ann");
    team.key(&["new", "ann-laptop"]).exits(2).says("taken");

    let file = team.rig.sandbox.read("project/keys.toml");
    assert!(
        file.contains("# Ask the platform team.")
            && !file.contains(team.rig.sandbox.read("project/bo-approver").trim())
    );
    assert!(!team.key(&["list", "--json"]).says("ann-laptop-2").stdout.contains("secret"));
    team.rig.sandbox.write("project/keys.toml", file + "\n[[key");
    new.shell("ls").is("allow");
    assert!(team.served.stderr().contains("reload_failed"));
}

#[test]
fn an_approver_works_remotely_and_is_named_in_the_receipt() {
    let team = Team::start();
    let ann = team.ann();
    let bo = |args: &[&str]| team.remotely("bo-approver", args).exits(0);
    let id = refund(&ann, "p", 2000).approval();
    bo(&["approvals"]).says(&id);
    bo(&["approve", &id, "--yes"]).says("2000");
    ann.finish(&refund(&ann, "p", 2000).is("allow"), "timeout");
    bo(&["effects"]).says("ambiguous");
    bo(&["resolve", "refund:p", "--committed"]);
    bo(&["deny", &ann.shell("deploy").approval()]);
    bo(&["log"]).says("deploy");
    let receipts = bo(&["receipts", "--json"]).json_lines();
    let named: Vec<_> =
        receipts.iter().filter(|receipt| receipt["approver"] == "bo").map(|receipt| &receipt["outcome"]).collect();
    assert_eq!(named, ["granted", "executing", "committed", "denied"]);
}

#[test]
fn no_one_approves_their_own_request_unless_the_rule_permits_it() {
    let team = Team::start();
    let ann = team.ann();
    team.remotely("ann-approver", &["approve", &ann.shell("deploy").approval(), "--yes"])
        .exits(2)
        .says("your own request");
    ann.shell("deploy").is("ask");
    team.remotely("ann-approver", &["approve", &ann.shell("restart-mine").approval(), "--yes"]).exits(0);
    ann.shell("restart-mine").is("allow");
}

#[test]
fn an_allow_takes_another_person_and_only_the_one_who_denied_takes_that_back() {
    let team = Team::start();
    let ann = team.ann();
    ann.shell("deploy").is("ask");
    team.remotely("ann-approver", &["allow", "last", "--yes"]).exits(2).says("your own request");
    team.remotely("bo-approver", &["allow", "last", "--yes"]).exits(0);
    ann.shell("deploy").is("allow");

    let id = ann.shell("restart-mine").approval();
    team.remotely("bo-approver", &["deny", &id]).exits(0);
    for command in ["approve", "allow"] {
        team.remotely("ann-approver", &[command, &id, "--yes"]).exits(2).says("was denied by bo");
    }
    team.remotely("bo-approver", &["approve", &id, "--yes"]).exits(0);
    ann.shell("restart-mine").is("allow");

    team.key(&["revoke", "bo-approver"]).exits(0);
    ann.shell("deploy").is("ask");
}

#[test]
fn an_approval_follows_rules_that_are_tightened_after_it_was_opened() {
    let team = Team::start();
    let ann = team.ann();
    let approve = |id: &str| team.remotely("ann-approver", &["approve", id, "--yes"]);
    let rules = |id: &str, reason: &str| {
        let rule =
            format!("[[rule]]\nid = '{id}'\ncommand = 'restart-mine'\ndecision = 'approve'\nreason = '{reason}'");
        team.rig.sandbox.write(".config/acs/rules.toml", rule);
    };
    let [open, granted, waived, by_bo] =
        ["a", "b", "c", "d"].map(|name| ann.shell(&format!("restart-mine {name}")).approval());
    approve(&granted).exits(0);
    team.remotely("ann-approver", &["approve", &waived, "--yes", "--for", "1h"]).exits(0);
    team.remotely("bo-approver", &["approve", &by_bo, "--yes"]).exits(0);
    ann.shell("ls; restart-mine c").is("allow");

    rules("own", "Two people now");
    assert_eq!(ann.shell("restart-mine a").approval(), open);
    approve(&open).exits(2).says("your own request");
    assert_ne!(ann.shell("restart-mine b").is("deny").approval(), granted);
    ann.shell("restart-mine d").is("allow");
    ann.shell("ls; restart-mine c").is("deny");

    rules("freeze", "Frozen until Monday");
    let new = ann.shell("restart-mine a").approval();
    team.remotely("bo-approver", &["approve", &open, "--yes"]).exits(2).says("has expired");
    team.remotely("bo-approver", &["approve", &new, "--yes"]).exits(0).says("Frozen until Monday");
    ann.shell("restart-mine a").is("allow");
    team.rig.acs(&["verify"]).exits(0);
}

#[test]
fn a_hooks_key_and_a_revoked_token_can_do_nothing() {
    let team = Team::start();
    let id = team.ann().shell("deploy").approval();
    team.key(&["revoke", "bo-approver"]).exits(0);
    for credential in ["ann-laptop", "bo-approver"] {
        for args in
            [&["approvals"][..], &["deny", &id], &["effects"], &["resolve", "k", "--failed"], &["log"], &["receipts"]]
        {
            team.remotely(credential, args).exits(2).says("approver's token");
        }
    }
}

#[test]
fn a_revocation_that_the_guardian_would_not_load_is_no_success() {
    let team = Team::start();
    let broken = team.rig.sandbox.read("project/keys.toml") + "\n[[key]]\nid = 'weak'\nowner = 'x'\nsecret = 'short'\n";
    team.rig.sandbox.write("project/keys.toml", broken);
    team.key(&["revoke", "ann-laptop"]).exits(2).says("weak");
}
