//! A laptop's record at the company.

use std::fs;

use acs_tests::eventually;

use crate::relay::{Mode, Relay};
use crate::rig::{Company, Laptop};

on_both_stores! {
    fn each_receipt_arrives_once_through_lost_answers_and_kills(company) {
        let relay = Relay::to(company.url());
        let laptop = Laptop::new();
        laptop.enroll(&[&relay.url], &company.invite(&["--owner", "ann"])).exits(0);
        for mode in [Mode::Cut, Mode::LosesAnswers, Mode::Open, Mode::LosesAnswers] {
            relay.set(mode);
            laptop.shell("ls");
            laptop.stop_guardian();
            laptop.shell("terraform plan");
            laptop.kill_guardian();
        }
        relay.set(Mode::Open);
        company.restart(0);
        laptop.sync();
        laptop.acs(&["sync"]).exits(0).says("0 receipt(s)");
        assert_eq!(company.uploaded(&laptop.id()), laptop.recorded());
        assert_eq!(company.devices(&[])[0]["gaps"], 0);
        company.token("siem", "reader");
        company.remotely("siem", &["verify"]).exits(0).says("The record is whole");
    }

    fn a_deleted_or_edited_receipt_shows_as_a_gap(company) {
        for change in [
            "DELETE FROM records WHERE receipt LIKE '%secret-deed%'",
            "UPDATE records SET receipt = replace(receipt, 'secret-deed', 'nothing')",
            "DELETE FROM records WHERE n >= (SELECT n FROM records WHERE receipt LIKE '%secret-deed%')",
        ] {
            let relay = Relay::to(company.url());
            let laptop = Laptop::new();
            laptop.enroll(&[&relay.url], &company.invite(&["--owner", "ann"])).exits(0);
            relay.set(Mode::Cut);
            for command in ["ls", "echo secret-deed", "pwd"] {
                laptop.shell(command);
            }
            laptop.stop_guardian();
            laptop.sql(change);
            relay.set(Mode::Open);
            laptop.sync();
            let log = company.acs(&["log", "--device", &laptop.id()]).stdout;
            assert_eq!(log.matches("has a gap").count(), 1, "{change}: {log}");
            company.acs(&["verify"]).says(&laptop.id());
        }
        assert!(company.devices(&[]).iter().all(|device| device["gaps"] == 1));
    }
}

#[test]
fn it_needs_no_command_and_leaves_out_what_came_before() {
    let company = Company::sqlite();
    let laptop = Laptop::new();
    laptop.shell("echo private");
    laptop.enroll(&[company.url()], &company.invite(&["--owner", "ann"])).exits(0);
    laptop.shell("echo work");
    let call = eventually("the call arrives", || company.receipts(&["--grep", "echo work"]).pop());
    assert_eq!(
        [&call["principal"], &call["device"], &call["version"]],
        ["ann", &laptop.id(), env!("CARGO_PKG_VERSION")]
    );
    assert!(call["agent_id"].as_str().unwrap().starts_with("claude-code"));
    assert!(company.receipts(&["--grep", "private"]).is_empty());
    assert_eq!(company.devices(&[])[0]["gaps"], 0);
    let event = company.acs(&["log", "--format", "ocsf", "--grep", "echo work"]).json_lines().remove(0);
    assert_eq!(event["device"]["uid"], call["device"]);
}

#[test]
fn an_ungated_window_arrives() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    laptop.shell("ls");
    laptop.stop_guardian();
    laptop.sandbox.config(
        "[hook]\non_failure = 'proceed'\nurl = 'http://127.0.0.1:1/acs'\nkey_id = 'local'\nsecret_file = 'hmac.key'",
    );
    assert_eq!(laptop.verdict("terraform plan"), "pass");
    laptop.sandbox.config("");
    laptop.shell("ls");
    laptop.sync();
    company.acs(&["log", "--principal", "ann"]).says("UNGATED");
    assert_eq!(company.devices(&[])[0]["ungated_windows"], 1);
}

#[test]
fn a_company_that_is_restored_from_a_backup_gets_the_rest_again() {
    let mut company = Company::sqlite();
    let laptop = company.laptop("ann");
    company.sql(&format!("VACUUM INTO '{}.backup'", company.store));
    laptop.shell("ls");
    company.add_rules("[[rule]]\nid = 'a'\ncommand = 'curl'\ndecision = 'deny'");
    laptop.stop_guardian();
    laptop.sync();

    company.replicas[0].terminate();
    for ending in ["-wal", "-shm"] {
        let _ = fs::remove_file(format!("{}{ending}", company.store));
    }
    fs::copy(format!("{}.backup", company.store), &company.store).unwrap();
    company.add_rules("[[rule]]\nid = 'b'\ncommand = 'wget'\ndecision = 'deny'");
    company.restart(0);
    laptop.sync();
    assert_eq!(company.uploaded(&laptop.id()), laptop.recorded());
    assert_eq!(laptop.verdict("wget example.com"), "deny");
}

#[test]
fn a_replaced_store_and_hooks_that_run_ungated_show_at_the_company() {
    let company = Company::sqlite();
    let laptop = company.laptop("ann");
    laptop.sandbox.config("[hook]\non_failure = 'proceed'\n[guardian]\nstore = 'another.db'\nretention = '1h'");
    assert_eq!(laptop.verdict("terraform plan"), "pass");
    laptop.sync();
    laptop.sync();
    company.acs(&["devices"]).says("on_failure").says("not in the record yet");
    assert_eq!(company.devices(&[])[0]["gaps"], 1);
    company.acs(&["verify"]).says("store was replaced");
}
