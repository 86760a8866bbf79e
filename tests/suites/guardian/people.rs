//! Two people are two people, whatever credentials they hold.

use acs_tests::{Client, Reply};
use serde_json::json;

use crate::team::Team;

/// A call by the account with this home and user id.
fn as_account(client: &Client, home: &str, uid: u32, command: &str) -> Reply {
    let mut envelope = client.call_envelope("Bash", json!({"command": command}));
    let context = &mut envelope["params"]["metadata"]["x_context"];
    context["home"] = home.into();
    context["account"] = format!("uid {uid} on laptop").into();
    client.send(envelope)
}

#[test]
fn an_approvers_credential_needs_an_owner() {
    Team::start().key(&["new", "ann-phone", "--approver"]).exits(2).says("--owner");
}

#[test]
fn a_hooks_key_with_no_owner_is_known_by_its_label() {
    let team = Team::start();
    let secret = team.key(&["new", "bo-laptop"]).exits(0).stdout;
    let id = team.laptop("bo-laptop", &secret).shell("deploy").approval();
    team.remotely("bo-approver", &["approve", &id, "--yes"]).exits(2).says("your own request");
    team.remotely("ann-approver", &["approve", &id, "--yes"]).exits(0);
}

#[test]
fn under_one_key_a_grant_and_a_waiver_stay_with_their_account() {
    let team = Team::start();
    let fleet = team.ann();
    let id = as_account(&fleet, "/home/cy", 1, "deploy").approval();
    assert_ne!(as_account(&fleet, "/home/di", 1, "deploy").approval(), id);
    team.remotely("bo-approver", &["approve", &id, "--yes", "--for", "1h"]).exits(0).says("/home/cy");
    as_account(&fleet, "/home/di", 1, "deploy").is("ask");
    as_account(&fleet, "/home/cy", 2, "deploy").is("ask");
    as_account(&fleet, "/home/cy", 1, "deploy").is("allow");

    let own = as_account(&fleet, "/home/bo", 3, "deploy").approval();
    team.remotely("bo-approver", &["approve", &own, "--yes"]).exits(2).says("your own request");
}

#[test]
fn a_revoked_approvers_grants_and_waivers_end() {
    let team = Team::start();
    let ann = team.ann();
    let [waived, granted] = ["deploy a", "deploy b"].map(|command| ann.shell(command).approval());
    team.remotely("bo-approver", &["approve", &waived, "--yes", "--for", "8h"]).exits(0);
    team.remotely("bo-approver", &["approve", &granted, "--yes"]).exits(0);
    ann.shell("deploy a").is("allow");
    ann.shell("deploy a").is("allow");

    // A new credential for the same person does not bring back what the old one gave.
    team.key(&["new", "bo-new", "--owner", "bo", "--approver"]).exits(0);
    team.key(&["revoke", "bo-approver"]).exits(0);
    team.remotely("ann-approver", &["approvals"]).says("Nothing waits");
    ann.shell("deploy a").is("ask");
    ann.shell("deploy b").is("ask");
}
