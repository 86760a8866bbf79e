//! What each token may do, and the end of a person's.

use acs_core::{Key, SecretEncoding};
use acs_tests::Client;

use crate::rig::{Company, Laptop, approval};

on_both_stores! {
    fn each_role_may_do_no_more_than_its_own(company) {
        let laptop = company.laptop("ann");
        let device = laptop.id();
        let reply = laptop.shell("reboot-prod");
        let id = approval(&reply);
        let reading: [&[&str]; 6] = [&["log"], &["approvals"], &["devices"], &["effects"], &["verify"], &["key", "list"]];
        let answering: [&[&str]; 3] = [&["approve", id, "--yes"], &["deny", id], &["allow", id, "--yes"]];
        let running: [&[&str]; 6] = [
            &["invite"],
            &["devices", "confirm", &device],
            &["devices", "rotate-key"],
            &["key", "new", "x", "--owner", "x", "--role", "admin"],
            &["devices", "revoke", &device],
            &["offboard", "ann", "--yes"],
        ];
        for role in ["reader", "approver", "admin"] {
            company.token(role, role);
            reading.iter().for_each(|args| drop(company.remotely(role, args).exits(0)));
        }
        for args in answering.iter().chain(&running) {
            company.remotely("reader", args).exits(2).says("has the role reader");
        }
        company.remotely("reader", &["resolve", "k", "--failed"]).exits(2).says("has the role reader");
        company.remotely("approver", answering[0]).exits(0);
        for args in running {
            company.remotely("approver", args).exits(2).says("needs the role admin");
            company.remotely("admin", args).exits(0);
        }
        let changes = company.receipts(&[]).into_iter().filter(|receipt| receipt["approver"] == "admin");
        let changes: Vec<_> = changes.filter(|receipt| receipt["kind"] == "change").map(|receipt| receipt["outcome"].clone()).collect();
        assert_eq!(changes, ["invited", "confirmed", "rotated", "added", "revoked", "offboarded"]);
    }

    fn one_command_ends_all_that_a_person_has(company) {
        company.token("ann", "approver");
        let [ann, bo] = ["Ann", "bo"].map(|owner| company.laptop(owner));
        let unused = company.invite(&["--owner", "ann"]);
        company.acs(&["approve", approval(&ann.shell("reboot-prod")), "--yes"]).exits(0);
        company.remotely("ann", &["approve", approval(&bo.shell("reboot-prod")), "--yes"]).exits(0);

        company.acs(&["offboard", "ann"]).exits(1).says(&ann.id()).says("Nothing was changed");
        ann.sync();
        company.acs(&["offboard", "ANN", "--yes"]).exits(0);
        ann.acs(&["sync"]).exits(1).says("revoked");
        company.remotely("ann", &["log"]).exits(2);
        Laptop::new().enroll(&[company.url()], &unused).exits(2);
        assert_eq!([ann.verdict("reboot-prod"), bo.verdict("reboot-prod")], ["deny", "deny"]);
        bo.sync();

        company.acs(&["invite", "--owner", "ann"]).exits(2).says("offboarded");
        company.acs(&["offboard", "ann", "--undo"]).exits(0);
        company.laptop("ann");
        company.remotely("ann", &["log"]).exits(2);
        company.acs(&["verify"]).exits(0);
    }

    fn whoever_can_only_edit_the_database_gains_no_role(company) {
        company.token("siem", "reader");
        company.sql("UPDATE documents SET document = replace(document, 'reader', 'admin') WHERE kind = 'token'");
        company.remotely("siem", &["invite"]).exits(2);
        company.acs(&["verify"]).exits(1).says("does not fit its seal");
    }
}

#[test]
fn the_keys_file_has_roles_too_and_an_offboarding_reaches_it() {
    let mut company = Company::sqlite();
    let add =
        |args: &[&str]| company.sandbox.acs(&[&["key", "new", "--keys-file", "keys.toml"], args].concat()).exits(0);
    add(&["root", "--owner", "root", "--role", "admin", "--out", "root"]);
    let secret = add(&["ann-laptop", "--owner", "ann"]).stdout;
    let served = company.serve("127.0.0.1:0", &["--keys-file", "keys.toml"]);
    add(&["siem", "--owner", "siem", "--role", "reader", "--out", "siem"]);
    company.replicas[0] = served;
    let ann = Client::open(company.url(), Key::new("ann-laptop", secret.as_bytes(), SecretEncoding::Text).unwrap());

    company.remotely("siem", &["approve", &ann.shell("reboot-prod").approval(), "--yes"]).exits(2).says("role");
    company.remotely("root", &["offboard", "ann", "--yes"]).exits(0);
    ann.shell("ls").is_denied("revoked");
    acs_tests::eventually("the new token is recorded", || {
        company.acs(&["log"]).stdout.contains("gained siem").then_some(())
    });
}
