//! The company's rules on a laptop.

use std::fs;

use acs_tests::eventually;

use crate::relay::{Mode, Relay};
use crate::rig::{Company, Laptop, approval};

const NO_CURL: &str = "[[rule]]\nid = 'no-curl'\ncommand = 'curl'\ndecision = 'deny'";

#[test]
fn they_hold_offline_and_nothing_of_the_users_loosens_them() {
    let mut company = Company::sqlite();
    let laptop = company.laptop("ann");
    company.replicas[0].kill();
    let allow = "[[rule]]\nid = 'a'\ncommand = ['terraform', 'git push']\ndecision = 'allow'";
    let own = "[[rule]]\nid = 'b'\ncommand = 'whoami'\ndecision = 'deny'";
    laptop.sandbox.write(".config/acs/rules.toml", format!("{allow}\n{own}"));
    let verdicts = ["ls", "terraform plan", "git push -f", "whoami", "migrate"].map(|call| laptop.verdict(call));
    assert_eq!(verdicts, ["pass", "deny", "ask", "deny", "ask"]);
    laptop.acs(&["check", "terraform plan"]).exits(1).says("no-terraform");

    laptop.acs(&["allow", approval(&laptop.shell("migrate")), "--yes"]).exits(2);
    laptop.sandbox.write(".config/acs/rules.toml", "mode = 'observe'");
    laptop.acs(&["pause", "1h"]).exits(0);
    assert_eq!(["terraform plan", "migrate"].map(|call| laptop.verdict(call)), ["deny", "ask"]);
    laptop.acs(&["sync"]).exits(1).says("cannot reach");
}

#[test]
fn a_change_reaches_a_running_laptop_by_itself_and_is_in_the_record() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    assert_eq!(laptop.verdict("curl example.com"), "pass");
    company.add_rules(NO_CURL);
    eventually("the new rule applies", || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        (laptop.verdict("curl example.com") == "deny").then_some(())
    });
    company.acs(&["log"]).says("the company's policy is now");
}

#[test]
fn rego_groups_and_a_new_signing_key_arrive() {
    let mut company = Company::sqlite();
    company
        .sandbox
        .write("project/rego/a.rego", "package it\ndeny contains \"No.\" if input.raw_command == \"tunnel\"");
    company.add_rules("[[rule]]\nid = 'interns'\ngroup = 'interns'\ncommand = 'psql'\ndecision = 'deny'");
    company.replicas[0] = company.serve("127.0.0.1:0", &["--policy-dir", "rego", "--identity", "device"]);
    let ann = company.laptop("ann");
    let unknown = Laptop::new();
    unknown.enroll(&[company.url()], &company.invite(&[])).exits(0);
    assert_eq!([ann.verdict("tunnel"), ann.verdict("psql"), unknown.verdict("psql")], ["deny", "pass", "deny"]);

    company.acs(&["devices", "rotate-key"]).exits(0);
    company.acs(&["devices", "confirm", &ann.id(), "--group", "interns"]).exits(0);
    company.acs(&["devices", "confirm", &unknown.id(), "--owner", "bo"]).exits(0);
    [&ann, &unknown].into_iter().for_each(Laptop::sync);
    assert_eq!([ann.verdict("psql"), unknown.verdict("psql")], ["deny", "pass"]);
    ann.sync();
    let call = company.receipts(&["--principal", "ann", "--grep", "psql"]).pop().unwrap();
    assert_eq!(call["groups"], serde_json::json!(["interns"]));
}

#[test]
fn an_altered_answer_is_refused_and_the_company_hears_of_it() {
    let company = Company::sqlite();
    let relay = Relay::to(company.url());
    let laptop = Laptop::new();
    laptop.enroll(&[&relay.url], &company.invite(&[])).exits(0);
    company.sandbox.write("project/rules.toml", NO_CURL);
    relay.set(Mode::Tampers);
    laptop.acs(&["sync"]).exits(1).says("forged");
    assert_eq!(laptop.verdict("terraform plan"), "deny");
    laptop.acs(&["status"]).exits(1).says("forged");
    company.acs(&["devices"]).says("forged");

    relay.set(Mode::Open);
    laptop.sync();
    assert_eq!([laptop.verdict("terraform plan"), laptop.verdict("curl example.com")], ["pass", "deny"]);
}

#[test]
fn an_older_or_missing_copy_on_the_laptop_lets_nothing_through() {
    let company = Company::sqlite();
    let relay = Relay::to(company.url());
    let laptop = Laptop::new();
    laptop.enroll(&[&relay.url], &company.invite(&[])).exits(0);
    let copies = ["policy.json", "policy.copy.json"].map(|name| laptop.sandbox.layout().fleet_dir().join(name));
    let older = laptop.sandbox.read(&copies[0]);
    company.add_rules(NO_CURL);
    laptop.sync();
    relay.set(Mode::Cut);

    fs::remove_file(&copies[0]).unwrap();
    assert_eq!([laptop.verdict("ls"), laptop.verdict("curl example.com")], ["pass", "deny"]);
    laptop.sandbox.write(&copies[1], older);
    laptop.stop_guardian();
    assert_eq!([laptop.verdict("ls"), laptop.verdict("curl example.com")], ["deny", "deny"]);
    relay.set(Mode::Open);
    laptop.sync();
    assert_eq!([laptop.verdict("ls"), laptop.verdict("curl example.com")], ["pass", "deny"]);
}

#[test]
fn broken_rules_at_the_company_reach_no_laptop() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    company.sandbox.write("project/rules.toml", "[[rule");
    laptop.sync();
    assert_eq!([laptop.verdict("ls"), laptop.verdict("terraform plan")], ["pass", "deny"]);
}

#[test]
fn a_guardian_that_starts_without_rules_takes_none_from_the_fleet() {
    let company = Company::sqlite();
    let bare = company.sandbox.serve(&company.store_args());
    let laptop = Laptop::new();
    laptop.enroll(&[&bare.url], &company.invite(&[])).exits(0);
    assert_eq!(laptop.verdict("terraform plan"), "deny");
    assert!(bare.stderr().contains("policy_not_published"));
}
