//! Tokens, devices and their credentials.

use acs_tests::{Sandbox, eventually};

use crate::rig::{Company, Laptop};

on_both_stores! {
    fn a_token_enrols_as_often_as_it_says_until_it_expires_or_is_withdrawn(company) {
        let enroll = |token: &str| Laptop::new().enroll(&[company.url()], token);
        let twice = company.invite(&["--uses", "2"]);
        assert_eq!(twice.lines().count(), 1);
        enroll(&format!("\u{feff}{}\r\n", twice.trim())).exits(0).says("unverified");
        enroll(&twice).exits(0);
        enroll(&twice).exits(2).says("used up");

        let withdrawn = company.acs(&["invite", "--json"]).exits(0).json();
        company.acs(&["invite", "--withdraw", withdrawn["id"].as_str().unwrap()]).exits(0);
        enroll(withdrawn["token"].as_str().unwrap()).exits(2).says("withdrawn");
        let brief = company.invite(&["--expires", "1s"]);
        eventually("it expires", || company.acs(&["invite", "--list"]).stdout.contains("expired").then_some(()));
        enroll(&brief).exits(2).says("expired");
        enroll(&twice[..100]).exits(2).says("one whole token");
        enroll(&Company::sqlite().invite(&[])).exits(2).says("not one of this Guardian's");

        assert_eq!(company.devices(&[]).len(), 2);
        assert!(!company.acs(&["invite", "--list", "--json"]).stdout.contains(&twice[11..40]));
        assert!(!company.acs(&["receipts", "--json"]).stdout.contains(&twice[11..40]));
    }

    fn a_revoked_laptop_stays_gated_and_a_fleets_token_does_not_let_it_back(company) {
        let token = company.invite(&["--uses", "9"]);
        let laptop = Laptop::new();
        laptop.enroll(&[company.url()], &token).exits(0);
        company.acs(&["devices", "revoke", &laptop.id()]).exits(0);
        assert_eq!(company.devices(&[])[0]["state"], "revoked");

        laptop.acs(&["sync"]).exits(1).says("revoked");
        laptop.acs(&["status"]).says("revoked");
        assert_eq!(["ls", "terraform plan", "reboot-prod"].map(|call| laptop.verdict(call)), ["pass", "deny", "deny"]);
        assert!(laptop.shell("reboot-prod").contains("ask IT for a new token"));
        company.acs(&["approvals"]).says("Nothing waits");
        laptop.enroll(&[company.url()], &token).exits(2).says("revoked");
        assert_eq!(laptop.verdict("terraform plan"), "deny");

        laptop.enroll(&[company.url()], &company.invite(&["--owner", "ann"])).exits(0);
        laptop.sync();
    }
}

#[test]
fn it_needs_no_setting_at_all() {
    let server = Sandbox::new();
    let token = server.acs(&["invite", "--owner", "ann"]).exits(0).stdout;
    let served = server.serve(&[]);
    Laptop::new().enroll(&[&served.url], &token).exits(0).says("of ann");
    server.acs(&["devices"]).exits(0).says("ann").says("active");

    server.write("project/token", server.acs(&["invite"]).stdout);
    server.acs(&["enroll", &served.url, "--token-file", "token"]).exits(2).says("upload its record to itself");
}

#[test]
fn to_enrol_again_ends_the_earlier_device() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    laptop.enroll(&[company.url()], &company.invite(&["--owner", "ann"])).exits(0);
    let states: Vec<_> = company.devices(&[]).iter().map(|device| device["state"].clone()).collect();
    assert_eq!(states, ["left", "active"]);
}

#[test]
fn plain_http_beyond_loopback_is_refused_before_anything_is_sent() {
    let token = Company::sqlite().invite(&[]);
    Laptop::new().enroll(&["http://guardian.invalid/acs"], &token).exits(2).says("use https");
}

#[test]
fn a_credential_renews_itself_and_a_copy_of_the_old_one_stops_working() {
    let company = Company::start(None, &["--device-key-lifetime", "1s"]);
    let laptop = company.laptop("ann");
    let thief = Laptop::new();
    for name in ["enrolment.key", "policy.json"] {
        let path = format!(".local/state/acs/fleet/{name}");
        thief.sandbox.write(&path, laptop.sandbox.read(&path));
    }
    eventually("it has a new key", || {
        laptop.sync();
        company.receipts(&[]).iter().any(|receipt| receipt["outcome"] == "rotated").then_some(())
    });
    thief.acs(&["sync"]).exits(1).says("replaced by a newer one");
    laptop.sync();
}

#[test]
fn the_list_picks_out_the_stale_and_the_ungated() {
    let company = Company::sqlite();
    let [ann, bo] = ["ann", "bo"].map(|owner| company.laptop(owner));
    let bin_dir = acs_tests::bin("acs").parent().unwrap().display().to_string();
    ann.acs(&["install", "cursor", "--bin-dir", &bin_dir]).exits(0);
    bo.sandbox.write(".codex/config.toml", "");
    bo.sync();
    let owners = |filters: &[&str]| crate::rig::sorted(company.devices(filters).iter().map(|device| &device["owner"]));
    assert_eq!(owners(&["--ungated"]), ["bo"]);
    company.acs(&["devices"]).says("cursor gated").says("codex is ungated").says("0 stale, 1 with an ungated agent");
    assert!(owners(&["--stale"]).is_empty());
    eventually("bo is stale", || owners(&["--stale", "--stale-after", "1s"]).contains(&"bo".into()).then_some(()));

    ann.acs(&["pause", "1h"]).exits(0);
    ann.sync();
    let device = &company.devices(&["--owner", "ANN"])[0];
    assert_eq!(device["agents"][0]["state"], "paused");
    assert_eq!(device["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(device["policy_is_current"], true);
    ann.acs(&["uninstall"]).exits(0);
    ann.sandbox.write(".cursor/mcp.json", "{}");
    ann.sync();
    assert_eq!(owners(&["--ungated"]), ["ann", "bo"]);
    ann.acs(&["devices"]).exits(2).says("--token-file");
}

#[test]
fn a_laptop_that_leaves_sends_the_rest_and_drops_the_companys_rules() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    let id = laptop.id();
    assert_eq!(laptop.verdict("terraform plan"), "deny");
    laptop.acs(&["enroll", "--leave"]).exits(0);
    assert_eq!(company.uploaded(&id), laptop.recorded());
    assert_eq!(company.devices(&[])[0]["state"], "left");
    assert_eq!(laptop.verdict("terraform plan"), "pass");
    laptop.acs(&["sync"]).exits(1).says("not enrolled");
}

#[test]
fn it_stays_enrolled_unless_the_company_is_told_or_the_user_insists() {
    let mut company = Company::sqlite();
    let laptop = company.laptop("ann");
    let own = laptop.sandbox.key("own").1.display().to_string();
    let elsewhere = ["--guardian", "http://127.0.0.1:1/acs", "--key-id", "own", "--secret-file", &own];
    laptop.acs(&[&["install", "claude-code"], &elsewhere[..]].concat()).exits(2).says("acs enroll --leave");
    company.replicas[0].kill();
    laptop.acs(&["enroll", "--leave"]).exits(2).says("still enrolled");
    assert_eq!(laptop.verdict("terraform plan"), "deny");
    laptop.acs(&["enroll", "--leave", "--force"]).exits(0).says("was not told");
    assert_eq!(laptop.verdict("terraform plan"), "pass");
}

#[test]
fn a_verified_owner_is_not_shed_by_the_fleets_token() {
    let company = Company::sqlite();
    let laptop = Laptop::new();
    let token = company.invite(&["--uses", "9"]);
    let file = laptop.sandbox.write("fleet.token", &token);
    laptop.sandbox.config(&format!("[fleet]\nurl = '{}'\ntoken_file = '{}'", company.url(), file.display()));
    laptop.sync();
    company.acs(&["devices", "confirm", &laptop.id(), "--owner", "ev"]).exits(0);
    laptop.sync();
    laptop.enroll(&[company.url()], &token).exits(2).says("a token of your own");
}

#[test]
fn an_offboarded_address_bars_its_login_and_a_mistaken_invite_bars_nothing() {
    let company = Company::sqlite();
    let token = company.invite(&["--uses", "9"]);
    let first = Laptop::new();
    let mistake = first.acs(&["invite", "--json"]).exits(0).json();
    first.enroll(&[company.url()], &token).exits(2).says("--withdraw");
    first.acs(&["invite", "--withdraw", mistake["id"].as_str().unwrap()]).exits(0);
    first.enroll(&[company.url()], &token).exits(0);
    let devices = company.devices(&[]);
    let login = devices[0]["owner"].as_str().unwrap().split('@').next().unwrap();
    first.acs(&["enroll", "--leave"]).exits(0);
    company.acs(&["offboard", &format!("{login}@example.com"), "--yes"]).exits(0);
    Laptop::new().enroll(&[company.url()], &token).says("has been offboarded");
}
