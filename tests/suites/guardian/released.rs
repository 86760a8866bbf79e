//! A store that an earlier release wrote opens whole.

use std::fs;

use acs_tests::repo;
use serde_json::Value;

use crate::rig::{Rig, refund};

/// A rig whose store is the SQLite one of release 0.1.0.
pub(crate) fn rig_of_release() -> Rig {
    let rig = Rig::sqlite();
    for name in ["guardian.db", "receipt.key"] {
        rig.sandbox.write(rig.sandbox.layout().state_dir.join(name), fixture(&rig, name));
    }
    rig.sandbox.write("project/heads.jsonl", fixture(&rig, "heads.jsonl"));
    rig
}

fn postgres_rig_of_release() -> Option<Rig> {
    let rig = Rig::postgres()?;
    rig.sql(str::from_utf8(&fixture(&rig, "dump.sql")).unwrap());
    rig.sandbox.write("project/receipts.key", fixture(&rig, "receipt.key"));
    rig.sandbox.write("project/heads.jsonl", fixture(&rig, "heads.jsonl"));
    Some(rig)
}

/// A file that release 0.1.0 wrote for the rig's kind of store.
fn fixture(rig: &Rig, name: &str) -> Vec<u8> {
    let folder = if rig.postgres.is_some() { "0.1.0-postgres" } else { "0.1.0" };
    fs::read(repo(&format!("tests/stores/{folder}/{name}"))).unwrap()
}

fn list_and_verify(rig: &Rig) {
    let acs = |args: &[&str]| rig.acs(args).exits(0);
    acs(&["verify", "--heads", "heads.jsonl"]).says("The record is whole: 10 records");
    assert_eq!(acs(&["receipts", "--json"]).stdout.into_bytes(), fixture(rig, "receipts.jsonl"));
    acs(&["effects"]).says("committed  refund:p1");
    let approvals = acs(&["approvals", "--all", "--json"]).json_lines();
    let shown = |approval: &Value| (approval["summary"].clone(), approval["waived_until"].is_string());
    let expected = [("git reset --hard".into(), false), ("deploy web".into(), true)];
    assert_eq!(approvals.iter().map(shown).collect::<Vec<_>>(), expected);
}

fn add_to(rig: &Rig) {
    let (_served, client) = rig.start(&[]);
    refund(&client, "p1", 5).is_denied("committed");
    refund(&client, "p2", 5).is("allow");
    rig.acs(&["verify", "--heads", "heads.jsonl"]).exits(0).says("The record is whole: 12 records");
}

#[test]
fn it_is_listed_and_verified_without_a_change() {
    let rig = rig_of_release();
    list_and_verify(&rig);
    assert!(fs::read(&rig.store).unwrap() == fixture(&rig, "guardian.db"));
}

#[test]
fn on_postgres_it_is_listed_and_verified_without_a_change() {
    let Some(rig) = postgres_rig_of_release() else { return };
    rig.sql("ALTER DATABASE postgres SET default_transaction_read_only = on");
    list_and_verify(&rig);
}

#[test]
fn a_guardian_adds_to_it_and_repeats_none_of_its_effects() {
    add_to(&rig_of_release());
}

#[test]
fn on_postgres_a_guardian_adds_to_it_and_repeats_none_of_its_effects() {
    postgres_rig_of_release().inspect(add_to);
}
