//! `--export-heads` destroys neither evidence nor someone's file.

use std::fs;

use crate::rig::Rig;

#[test]
fn an_export_that_proves_a_deletion_is_not_replaced() {
    let rig = Rig::sqlite();
    let (served, kept) = rig.start(&[]);
    let export = || rig.acs(&["verify", "--export-heads", "heads.jsonl"]);
    export().exits(0);
    kept.shell("ls");
    export().exits(0);
    let deleted = rig.client(&served);
    deleted.shell("ls");
    export().exits(0);
    let proof = rig.sandbox.read("project/heads.jsonl");
    assert_eq!(proof.lines().count(), 2);

    rig.sql(&format!(
        "DELETE FROM records WHERE session_id = '{0}'; DELETE FROM sessions WHERE id = '{0}'",
        deleted.session
    ));
    export().exits(1).says(&deleted.session).says("Nothing was exported");
    assert_eq!(rig.sandbox.read("project/heads.jsonl"), proof);
}

#[test]
fn a_file_that_is_no_export_is_neither_replaced_nor_quoted() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    client.shell("ls");
    let receipts = rig.acs(&["receipts", "--json"]).stdout;
    let newer = r#"{"format":2,"session_id":"s","began":"2026-01-01T00:00:00Z","seq":1,"hash":"h"}"#;
    for content in [b"{\"hooks\": {}}\n", &b"\"hunter2\""[..], b"\xff\x00\x01", receipts.as_bytes(), newer.as_bytes()] {
        let file = rig.sandbox.write("project/other", content);
        let refused = rig.acs(&["verify", "--export-heads", "other"]).exits(2).says("left as it is");
        assert!(!refused.stderr.contains("hunter2"), "{refused:?}");
        assert_eq!(fs::read(file).unwrap(), content);
    }
    rig.acs(&["verify", "--export-heads", "."]).exits(2).says("not a regular file");
}

#[test]
fn an_export_saved_on_windows_or_behind_a_symlink_is_renewed() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    client.shell("ls");
    rig.acs(&["verify", "--export-heads", "heads.jsonl"]).exits(0);
    let saved = format!("\u{feff}{}\r\n", rig.sandbox.read("project/heads.jsonl").replace('\n', "\r\n"));
    let real = rig.sandbox.write("safe/heads.jsonl", saved);
    std::os::unix::fs::symlink(real, rig.sandbox.project.join("link")).unwrap();
    client.shell("ls");
    rig.acs(&["verify", "--export-heads", "link"]).exits(0);
    assert!(rig.sandbox.read("safe/heads.jsonl").contains("\"seq\":2"));
}
