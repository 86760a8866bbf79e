//! A store that an earlier release wrote opens whole.

use std::fs;

use acs_tests::repo;
use serde_json::Value;

use crate::rig::{Rig, refund};

/// A rig whose store is the one of release 0.1.0.
pub(crate) fn rig_of_release() -> Rig {
    let rig = Rig::sqlite();
    for name in ["guardian.db", "receipt.key"] {
        rig.sandbox.write(rig.sandbox.layout().state_dir.join(name), fixture(name));
    }
    rig.sandbox.write("project/heads.jsonl", fixture("heads.jsonl"));
    rig
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(repo(&format!("tests/stores/0.1.0/{name}"))).unwrap()
}

#[test]
fn it_is_listed_and_verified_without_a_change() {
    let rig = rig_of_release();
    let acs = |args: &[&str]| rig.sandbox.acs(args).exits(0);
    acs(&["verify", "--heads", "heads.jsonl"]).says("The record is whole: 10 records");
    assert_eq!(acs(&["receipts", "--json"]).stdout.into_bytes(), fixture("receipts.jsonl"));
    acs(&["effects"]).says("committed  refund:p1");
    let approvals = acs(&["approvals", "--all", "--json"]).json_lines();
    let shown = |approval: &Value| (approval["summary"].clone(), approval["waived_until"].is_string());
    let expected = [("git reset --hard".into(), false), ("deploy web".into(), true)];
    assert_eq!(approvals.iter().map(shown).collect::<Vec<_>>(), expected);
    assert!(fs::read(&rig.store).unwrap() == fixture("guardian.db"));
}

#[test]
fn a_guardian_adds_to_it_and_repeats_none_of_its_effects() {
    let rig = rig_of_release();
    let (_served, client) = rig.start(&[]);
    refund(&client, "p1", 5).is_denied("committed");
    refund(&client, "p2", 5).is("allow");
    rig.acs(&["verify", "--heads", "heads.jsonl"]).exits(0).says("The record is whole: 12 records");
}
