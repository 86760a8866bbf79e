//! An exit status of 0 means that all is well.

use std::io;

use acs_tests::{Sandbox, bin};

use crate::rig::{Rig, hook};

/// The exit status of `acs` when no one reads its output or its errors.
fn status_into_closed_pipe(sandbox: &Sandbox, args: &[&str]) -> Option<i32> {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command(bin("acs"));
    command.args(args).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code()
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let rig = Rig::sqlite();
    let (_served, client) = rig.start(&[]);
    client.shell("ls");
    let status = |args: &[&str]| status_into_closed_pipe(&rig.sandbox, args);
    for passing in [&["log"][..], &["check", "ls"], &["report", "--since", "1h"], &["verify", "--export-heads", "h"]] {
        assert_eq!(status(passing), Some(0), "{passing:?}");
    }
    assert!(rig.sandbox.read("project/h").contains(&client.session));

    client.shell("rm -rf /");
    rig.sql("UPDATE records SET rule = 'edited' WHERE seq = 1");
    rig.sandbox.write("project/cases.jsonl", r#"{"command": "ls", "expect": "deny"}"#);
    for finding in [
        &["verify"][..],
        &["verify", "--json"],
        &["report", "--since", "1h"],
        &["report", "--since", "1h", "--json"],
        &["check", "rm -rf /"],
        &["policy", "test", "cases.jsonl"],
        &["doctor", "claude-code"],
        &["guardian", "status"],
    ] {
        assert_eq!(status(finding), Some(1), "{finding:?}");
    }
}

#[test]
fn a_leftover_local_store_does_not_vouch_for_a_remote_guardians_record() {
    let rig = Rig::sqlite();
    let sandbox = &rig.sandbox;
    assert_eq!(hook(sandbox, "ls"), "");
    let remote = sandbox.serve(&["--store", "remote.db"]);
    sandbox.config(&format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = '~/test.key'", remote.url));
    assert!(hook(sandbox, "rm -rf /").contains("\"deny\""));

    sandbox.acs(&["verify"]).exits(2).says(&remote.url).says("--store");
    sandbox.acs(&["report", "--since", "1h"]).exits(2).says(&remote.url).says("--token-file");
    sandbox.acs(&["log"]).says("This is the store on this machine");
    rig.acs(&["verify"]).exits(0);
    sandbox.acs(&["report", "--since", "1h", "--store", "remote.db"]).exits(1).says("1 stopped");

    let own = sandbox.serve(&[]);
    sandbox.config(&format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = '~/test.key'", own.url));
    sandbox.acs(&["verify"]).exits(0);
}
