//! `acs verify` names the first record that is not as it was written.

use crate::rig::Rig;

/// Each way to tamper with a session of five records, and what `acs verify` must say of it.
const TAMPERING: [(&str, &str); 10] = [
    ("UPDATE records SET decision = 'allow' WHERE {own} AND seq = 3", "record 3 (request"),
    ("UPDATE records SET decision = 'allow', receipt = replace(receipt, '\"deny\"', '\"allow\"') WHERE {own}", "record 3 (request"),
    ("UPDATE records SET entry = replace(entry, '\"20', '\"19') WHERE {own} AND seq = 2", "record 2 (request"),
    ("UPDATE records SET entry = NULL WHERE {own} AND seq = 4", "record 4 (request"),
    ("DELETE FROM records WHERE {own} AND seq = 2", "record 2: removed"),
    ("DELETE FROM records WHERE {own} AND seq > 3", "record 4: removed: the tail is cut"),
    ("UPDATE records SET seq = 5 - seq WHERE {own} AND seq IN (2, 3)", "record 2 (request"),
    (
        "INSERT INTO records (session_id, seq, at_ms, kind, method, decision, rule, entry, receipt, seal)
         SELECT session_id, 6, at_ms, kind, method, decision, rule, entry, receipt, seal FROM records WHERE {own} AND seq = 5",
        "record 6 (request",
    ),
    (
        "DELETE FROM records WHERE {own} AND seq = 5; UPDATE sessions SET state = replace(state, '\"seq\":5', '\"seq\":4') WHERE id = '{id}'",
        "record 5: the session's head was edited",
    ),
    ("DELETE FROM sessions WHERE id = '{id}'", "the session's head was removed"),
];

on_both_stores! {
    fn each_kind_of_tampering_is_named(rig) {
        let served = rig.serve(&[]);
        let sessions = TAMPERING.map(|_| {
            let client = rig.client(&served);
            ["ls", "ls", "rm -rf /", "ls", "ls"].into_iter().for_each(|command| drop(client.shell(command)));
            client
        });
        rig.acs(&["verify"]).exits(0).says("50 records in 10 session(s)").says("checked 50 of 50");
        for (client, (change, _)) in sessions.iter().zip(TAMPERING) {
            rig.sql(&change.replace("{own}", "session_id = '{id}'").replace("{id}", &client.session));
        }
        sessions[8].shell("ls").fails(-32003);
        let said = rig.acs(&["verify"]).exits(1).stdout;
        for (client, (change, expected)) in sessions.iter().zip(TAMPERING) {
            assert!(said.lines().any(|line| line.contains(&client.session) && line.contains(expected)), "{change}: {said}");
        }
    }

    fn exported_heads_catch_a_deleted_session(rig) {
        let (served, kept) = rig.start(&[]);
        let deleted = rig.client(&served);
        kept.shell("ls");
        deleted.shell("ls");
        rig.acs(&["verify", "--export-heads", "heads.jsonl"]).exits(0);
        kept.shell("ls");
        rig.acs(&["verify", "--heads", "heads.jsonl"]).exits(0);
        rig.sql(&format!("DELETE FROM records WHERE session_id = '{0}'; DELETE FROM sessions WHERE id = '{0}'", deleted.session));
        rig.acs(&["verify"]).exits(0);
        rig.acs(&["verify", "--heads", "heads.jsonl"]).exits(1).says(&deleted.session);
        rig.sandbox.acs(&["verify", "--heads", "heads.jsonl", "--store", "gone.db"]).exits(1).says("BROKEN");
    }
}

#[test]
fn without_its_key_a_store_is_read_but_neither_verified_nor_added_to() {
    let rig = Rig::sqlite();
    rig.serve(&[]).terminate();
    rig.sandbox.write(".local/state/acs/receipt.key", "another key, which is long enough to use");
    rig.acs(&["log"]).exits(0);
    rig.acs(&["guardian", "serve", "--port", "0"]).exits(2).says("receipt key");
    rig.acs(&["verify"]).exits(1).says("receipt key");
}

#[test]
fn after_a_stop_the_main_file_alone_holds_the_record() {
    let rig = Rig::sqlite();
    let (mut served, client) = rig.start(&[]);
    client.shell("ls");
    served.terminate();
    let copy = format!("{}.copy", rig.store);
    std::fs::copy(&rig.store, &copy).unwrap();
    rig.sandbox.acs(&["verify", "--store", &copy]).exits(0).says("1 records");
}
