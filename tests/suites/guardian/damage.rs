//! A store that is damaged, lost or restored: what is said of it, and the way back.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use acs_tests::Sandbox;
use serde_json::json;

use crate::released::rig_of_release;
use crate::rig::{Rig, event, hook, refund};

const PAGE: u64 = 4096;
const CALLS: usize = 30;

/// A gated home whose stopped Guardian has recorded some calls and the effect `refund:p`.
fn used() -> Rig {
    let rig = Rig::sqlite();
    rig.sandbox.acs(&["install", "claude-code"]).exits(0);
    assert_eq!(refund_by_hook(&rig.sandbox), "");
    for call in 0..CALLS {
        assert_eq!(hook(&rig.sandbox, &format!("echo call-{call}.")), "");
    }
    rig.sandbox.acs(&["guardian", "stop"]).exits(0);
    rig
}

fn refund_by_hook(sandbox: &Sandbox) -> String {
    let id = uuid::Uuid::new_v4().to_string();
    let call = event(sandbox, "PreToolUse", &id, &id, "mcp__billing__refund", json!({"payment_id": "p", "amount": 1}));
    sandbox.hook("claude-code", call).exits(0).stdout
}

fn overwrite(rig: &Rig, offset: u64, length: u64) {
    let file = File::options().write(true).open(&rig.store).unwrap();
    file.write_all_at(&vec![0xAB; length as usize], offset).unwrap();
}

fn cut_to(rig: &Rig, length: u64) {
    File::options().write(true).open(&rig.store).unwrap().set_len(length).unwrap();
}

fn overwrite_root_of(rig: &Rig, name: &str) {
    let db = rusqlite::Connection::open(&rig.store).unwrap();
    let page: i64 =
        db.query_row("SELECT rootpage FROM sqlite_schema WHERE name = ?1", [name], |row| row.get(0)).unwrap();
    drop(db);
    overwrite(rig, (page as u64 - 1) * PAGE, PAGE);
}

fn files_named(rig: &Rig, part: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(rig.sandbox.layout().state_dir).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.to_string_lossy().contains(part)).collect()
}

fn calls_listed(rig: &Rig) -> usize {
    rig.sandbox.acs(&["log", "--json"]).exits(0).stdout.matches("echo call-").count()
}

/// Sees that the damage is named, then follows the advice.
#[track_caller]
fn diagnose_and_repair(rig: &Rig) {
    let sandbox = &rig.sandbox;
    let doctor = sandbox.acs(&["doctor", "claude-code"]).exits(1).says("is damaged").says("acs store repair");
    assert!(!doctor.stdout.contains("full"), "{}", doctor.stdout);
    sandbox.acs(&["verify"]).exits(1).says("is damaged");
    sandbox.acs(&["guardian", "stop"]).exits(0);
    let before = fs::read(&rig.store).unwrap();
    sandbox.acs(&["store", "repair"]).exits(0).says("is kept as");
    assert!(files_named(rig, ".damaged-").iter().any(|kept| fs::read(kept).unwrap() == before));
    assert_eq!(hook(sandbox, "ls"), "");
    sandbox.acs(&["doctor", "claude-code"]).exits(0);
    sandbox.acs(&["log"]).says("the store was damaged");
    sandbox.acs(&["store", "repair"]).exits(0).says("nothing was changed");
}

#[test]
fn damage_outside_the_records_is_repaired_with_every_record_and_effect() {
    let damages: [fn(&Rig); 8] = [
        |rig| overwrite(rig, 0, 100),
        |rig| overwrite(rig, 0, 512),
        |rig| overwrite(rig, 0, PAGE),
        |rig| rig.sql("DROP TABLE marks"),
        |rig| overwrite_root_of(rig, "records_by_time"),
        |rig| overwrite_root_of(rig, "marks"),
        |rig| overwrite_root_of(rig, "effects"),
        |rig| rig.sql("UPDATE effects SET effect = 'garbage'"),
    ];
    for damage in damages {
        let rig = used();
        damage(&rig);
        assert!(refund_by_hook(&rig.sandbox).contains("\"deny\""));
        diagnose_and_repair(&rig);
        assert_eq!(calls_listed(&rig), CALLS);
        assert!(refund_by_hook(&rig.sandbox).contains("The effect"));
        rig.sandbox.acs(&["verify"]).exits(0).says("WARNING");
    }
}

#[test]
fn a_bad_page_of_records_costs_only_those_on_it() {
    let rig = used();
    let bytes = fs::read(&rig.store).unwrap();
    let at = bytes.windows(13).position(|window| window == b"echo call-15.").unwrap() as u64;
    overwrite(&rig, at / PAGE * PAGE, PAGE);
    diagnose_and_repair(&rig);
    assert!((CALLS - 5..CALLS).contains(&calls_listed(&rig)));
    rig.sandbox.acs(&["verify"]).exits(1).says("removed");
}

#[test]
fn a_store_that_lost_its_end_keeps_its_start() {
    let rig = used();
    cut_to(&rig, fs::metadata(&rig.store).unwrap().len() - 3 * PAGE - 100);
    diagnose_and_repair(&rig);
    assert!(calls_listed(&rig) >= CALLS / 2);
}

#[test]
fn a_store_that_was_emptied_is_not_made_anew() {
    for rig in [used(), rig_of_release()] {
        cut_to(&rig, 0);
        let blocked = hook(&rig.sandbox, "ls");
        assert!(blocked.contains("it was emptied") && blocked.contains("acs store repair"), "{blocked}");
        rig.sandbox.acs(&["log"]).exits(2).says("it was emptied");
        rig.sandbox.acs(&["verify"]).exits(1).says("it was emptied");
        assert_eq!(fs::metadata(&rig.store).unwrap().len(), 0);
        rig.acs(&["store", "repair"]).exits(0);
        assert_eq!(hook(&rig.sandbox, "ls"), "");
    }
}

#[test]
fn a_store_that_is_emptied_while_it_serves_denies() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    client.shell("ls").is("allow");
    cut_to(&rig, 0);
    client.shell("ls").is_denied("store_unavailable");
    rig.acs(&["store", "repair"]).exits(2).says("stop that first");
}

#[test]
fn the_removal_of_a_store_is_on_the_record() {
    let rig = Rig::sqlite();
    let (mut served, client) = rig.start(&[]);
    client.shell("ls");
    served.kill();
    let log = fs::read(format!("{}-wal", rig.store)).unwrap();
    fs::remove_file(&rig.store).unwrap();
    rig.sandbox.acs(&["verify"]).exits(1).says("was removed");

    assert_eq!(hook(&rig.sandbox, "ls"), "");
    rig.sandbox.acs(&["log"]).says("the store was removed");
    rig.sandbox.acs(&["report", "--since", "1h"]).exits(1).says("1 alert(s)");
    assert!(!rig.sandbox.acs(&["verify"]).says("the store was removed").stdout.contains("is whole"));
    assert!(fs::read(&files_named(&rig, ".stray-")[0]).unwrap() == log);
}

#[test]
fn a_reader_makes_no_store_but_a_guardian_takes_an_empty_file() {
    let sandbox = Sandbox::new();
    let empty = sandbox.write("project/empty.db", "");
    for reader in ["log", "receipts", "approvals", "effects", "verify"] {
        sandbox.acs(&[reader, "--store", "empty.db"]).exits(2).says("there is no store");
        sandbox.acs(&[reader, "--store", "absent.db"]).exits(2).says("there is no store");
        sandbox.acs(&[reader]);
    }
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 1);
    assert_eq!(fs::metadata(empty).unwrap().len(), 0);
    assert!(!sandbox.layout().state_dir.exists());
    sandbox.serve(&["--store", "empty.db"]).terminate();
    sandbox.acs(&["verify", "--store", "empty.db"]).exits(0).says("is whole");
}

#[test]
fn reading_what_a_crash_left_changes_no_byte() {
    let rig = Rig::sqlite();
    let (mut served, client) = rig.start(&[]);
    client.shell("echo last-words").is("allow");
    served.kill();
    let bytes = || ["", "-wal"].map(|ending| fs::read(format!("{}{ending}", rig.store)).unwrap());
    let before = bytes();
    rig.acs(&["log"]).says("last-words");
    rig.acs(&["verify"]).exits(0);
    assert!(bytes() == before);
}

#[test]
fn another_programs_database_is_left_alone() {
    let rig = Rig::sqlite();
    rig.sandbox.write(&rig.store, "");
    rig.sql("CREATE TABLE theirs (x)");
    let before = fs::read(&rig.store).unwrap();
    for command in [&["store", "repair"][..], &["guardian", "serve", "--port", "0"]] {
        rig.acs(command).exits(2).says("another program's database");
    }
    assert!(fs::read(&rig.store).unwrap() == before);
}

#[test]
fn a_backup_from_vacuum_into_serves_effects_even_beside_the_old_log() {
    let rig = Rig::sqlite();
    let backup = rig.sandbox.home.join("backup.db");
    let (mut served, client) = rig.start(&[]);
    client.finish(&refund(&client, "done", 1), "success");
    client.finish(&refund(&client, "unsure", 1), "timeout");
    rig.sql(&format!("VACUUM INTO '{}'", backup.display()));
    for _ in 0..20 {
        client.shell("ls");
    }
    served.kill();
    fs::copy(&backup, &rig.store).unwrap();

    rig.acs(&["verify"]).exits(0).says("4 records");
    assert!(fs::read(&rig.store).unwrap() == fs::read(&backup).unwrap());
    rig.acs(&["resolve", "refund:unsure", "--failed"]).exits(0);
    let (_served, client) = rig.start(&[]);
    refund(&client, "done", 1).is_denied("committed");
    refund(&client, "unsure", 1).is("allow");
    refund(&client, "new", 1).is("allow");
    rig.acs(&["verify"]).exits(0);
}
